"""The files that hold one value, in each payload format. Reading tells them apart by name."""

import io
import json
import math
import pickle
import re
import zipfile
from pathlib import Path
from typing import IO, Any, cast

import numpy as np

from sealegs.checkpoint import safetensors_file
from sealegs.checkpoint.containers import open_zip
from sealegs.checkpoint.options import ReadOptions, StateDictFormat
from sealegs.checkpoint.streams import Reader, Sink, Source, Writer
from sealegs.checkpoint.values import torch_values
from sealegs.checkpoint.values.arrays import NATIVE, Array, bytes_of
from sealegs.checkpoint.values.decoding import decode
from sealegs.checkpoint.values.encoding import encode

CONSOLIDATED = "state.safetensors"
STRUCTURE = "state.json"
ARCHIVE = "state.npz"
TORCH = "state.pt"
VALUE = "value.json"
VALUE_ARRAYS = "arrays.safetensors"


def write_state(state: Any, sink: Sink, payload_format: StateDictFormat, *, deflate: bool) -> None:
    if payload_format == "torch":
        _write_torch(state, sink)
        return
    tree, table = encode(state)
    if payload_format == "consolidated":
        with sink.create(CONSOLIDATED) as file:
            safetensors_file.write(file, table, {"structure": _text(tree)})
        return
    sink.write(STRUCTURE, _text({"structure": tree, "arrays": list(table.arrays)}).encode())
    if payload_format == "directory":
        for index, array in enumerate(table.arrays.values()):
            with sink.create(_npy_name(index)) as file:
                _write_npy(file, array)
        return
    method = zipfile.ZIP_DEFLATED if deflate else zipfile.ZIP_STORED
    with sink.create(ARCHIVE) as file, zipfile.ZipFile(cast(IO[bytes], file), "w", method) as npz:
        for index, array in enumerate(table.arrays.values()):
            with npz.open(_npy_name(index), "w", force_zip64=True) as entry:
                _write_npy(entry, array)


def _write_torch(state: Any, sink: Sink) -> None:
    with sink.create(TORCH) as file:
        try:
            torch_values.library().save(state, file)
        except RuntimeError as error:  # PyTorch reports a full disk as a fault in its ZIP writer
            if isinstance(error.__context__, OSError):
                raise error.__context__ from None
            raise


def write_value(value: Any, sink: Sink) -> None:
    """A plain value, as JSON that a person can read, and its arrays if it has any."""
    tree, table = encode(value)
    sink.write(VALUE, _text(tree).encode())
    if table.arrays:
        with sink.create(VALUE_ARRAYS) as file:
            safetensors_file.write(file, table, {})


def read(source: Source, like: Any, options: ReadOptions) -> Any:
    if TORCH in source.files:
        return read_torch(source, TORCH, options)
    arrays: dict[str, Array] = {}
    if CONSOLIDATED in source.files:
        with source.open(CONSOLIDATED) as file:
            arrays, metadata = safetensors_file.read(file)
        tree = json.loads(metadata["structure"])
    elif STRUCTURE in source.files:
        document = source.read_json(STRUCTURE)
        tree, npys = document["structure"], _npy_files(source)
        for index, name in enumerate(document["arrays"]):
            with npys.open(_npy_name(index)) as file:
                arrays[name] = _read_npy(file)
    else:
        tree = source.read_json(VALUE)
        if VALUE_ARRAYS in source.files:
            with source.open(VALUE_ARRAYS) as file:
                arrays, _ = safetensors_file.read(file)
    return decode(tree, arrays, like, options)


def read_torch(source: Source, name: str, options: ReadOptions) -> Any:
    data = source.read(name)
    entries = _entries(data, source.checkpoint)
    if source.files[name] is None:
        entries.verify()  # with no checksum of ours, there are still the ZIP's CRCs
    return load_torch(io.BytesIO(data), options)


def load_torch(file: IO[bytes], options: ReadOptions) -> Any:
    """A `torch.save` file, with `weights_only` unless the caller says otherwise."""
    arguments = {"weights_only": True, **options.tensor_load_kwargs}
    arguments["mmap"] = False  # a mapped tensor would stay tied to the file
    if options.map_location is not None:
        arguments["map_location"] = options.map_location
    try:
        return torch_values.library().load(file, **arguments)
    except pickle.UnpicklingError as error:
        named = re.search(r"GLOBAL (\S+)", str(error))
        raise ValueError(
            f"it holds a pickle that would run {named[1] if named else 'code'}. If you trust the "
            "file, pass tensor_load_kwargs={'weights_only': False}"
        ) from error


def unzipped(source: Source, name: str) -> Source:
    """The entries of a ZIP file that is itself one of a component's files."""
    return _entries(source.read(name), source.checkpoint)


def _entries(data: bytes, checkpoint: Path) -> Source:
    archive = open_zip(io.BytesIO(data), checkpoint)

    def open_entry(entry: str) -> tuple[IO[bytes], int]:
        return archive.open(entry), archive.getinfo(entry).file_size

    return Source(checkpoint, "", dict.fromkeys(archive.namelist()), open_entry)


def _npy_files(source: Source) -> Source:
    return unzipped(source, ARCHIVE) if ARCHIVE in source.files else source


def _text(tree: Any) -> str:
    return json.dumps(tree, separators=(",", ":"), check_circular=False)


def _npy_name(index: int) -> str:
    return f"{index:06d}.npy"


def _write_npy(file: Writer | IO[bytes], array: Array) -> None:
    header = {"descr": array.dtype.str, "fortran_order": False, "shape": array.shape}
    np.lib.format.write_array_header_1_0(file, header)
    file.write(bytes_of(array).data)


def _read_npy(file: Reader) -> Array:
    """Like `np.load`, but a header cannot claim more memory than its file has bytes."""
    np.lib.format.read_magic(file)
    shape, fortran_order, dtype = np.lib.format.read_array_header_1_0(file)
    if fortran_order or dtype not in NATIVE or math.prod(shape) * dtype.itemsize != file.remaining:
        raise EOFError("its header does not describe its data")
    array = np.empty(shape, dtype)
    file.fill(bytes_of(array))
    return array
