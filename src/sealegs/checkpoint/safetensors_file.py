"""The safetensors format, streamed.

The library reads and writes whole files, which would take a second pass to hash. The format is a
length, a JSON header and the arrays' bytes end to end: https://github.com/huggingface/safetensors
"""

import json
import math

import numpy as np

from sealegs.checkpoint.streams import Reader, Writer
from sealegs.checkpoint.values.arrays import CARRIED, NATIVE, Array, Table, bytes_of

_DTYPES = {label: dtype for dtype, label in NATIVE.items()} | dict(CARRIED.values())
_LENGTH_BYTES = 8


def write(file: Writer, table: Table, metadata: dict[str, str]) -> None:
    # Widest first, so that every array is aligned for readers that map the file.
    ordered = sorted(table.arrays.items(), key=lambda entry: -entry[1].itemsize)
    header: dict[str, object] = {"__metadata__": metadata}
    offset = 0
    for name, array in ordered:
        label = table.labels.get(name) or NATIVE[array.dtype]
        span = (offset, offset := offset + array.nbytes)
        header[name] = {"dtype": label, "shape": array.shape, "data_offsets": span}
    text = json.dumps(header, separators=(",", ":")).encode()
    text += b" " * (-len(text) % _LENGTH_BYTES)
    file.write(len(text).to_bytes(_LENGTH_BYTES, "little") + text)
    for _, array in ordered:
        file.write(bytes_of(array))


def read(file: Reader) -> tuple[dict[str, Array], dict[str, str]]:
    """The arrays, each in memory of its own, and the metadata."""
    header = json.loads(file.read(int.from_bytes(file.read(_LENGTH_BYTES), "little")))
    metadata = header.pop("__metadata__", {})
    arrays = {}
    offset = 0
    for name, entry in sorted(header.items(), key=lambda item: item[1]["data_offsets"]):
        dtype, shape = _DTYPES[entry["dtype"]], entry["shape"]
        size = math.prod(shape) * dtype.itemsize
        if entry["data_offsets"] != [offset, offset := offset + size] or size > file.remaining:
            raise EOFError(f"the array {name!r} does not fit its place in the file")
        arrays[name] = array = np.empty(shape, dtype)
        file.fill(bytes_of(array))
    return arrays, metadata
