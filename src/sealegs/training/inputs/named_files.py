"""Finds the files that settings and source code name, for readers that raise no audit event."""

import glob
import os
import re
from collections.abc import Collection, Iterable, Mapping
from pathlib import Path, PurePath
from typing import Any

from sealegs.config.tracking import file_access
from sealegs.config.tracking.file_hashes import stamp_of
from sealegs.redaction import is_credential_name
from sealegs.training.inputs.modules import Unit

_COMPILED_READERS = re.compile(
    r"(cv2|duckdb|h5py|mujoco|netCDF4|polars|pyarrow|pybullet|rasterio|safetensors|tables|xarray)\b"
    r"|concurrent|multiprocessing|joblib"  # their workers have none of the user's frames
)
_COMPILED_WRITERS = re.compile(
    r"write_(?!text|bytes)\w+|sink_\w+|to_(parquet|feather|hdf|netcdf|sql)|imwrite|save_file"
    r"|connect|File|Dataset|memmap"
)
_OTHER_PROGRAMS = re.compile(r"subprocess\b.*|multiprocessing\b.*|ctypes\b.*|os\.system")
_PATH_LIKE = re.compile(r"(?=.*\w|\.\.)[^\0\n]{1,255}")
_CREDENTIAL_FILES = re.compile(r"\.env(\..+)?|\.netrc|\.pgpass|id_(rsa|ed25519)|.+\.(pem|key|p12)")
_SETTINGS_SUFFIXES = ("", ".txt", ".json", ".yaml", ".yml", ".toml", ".ini")
_MAX_DEPTH = 8


def strings_in(value: Any, depth: int = _MAX_DEPTH) -> set[str]:
    """The strings and paths in nested settings, and in the attributes of their objects."""
    if isinstance(value, str | PurePath):
        return {str(value)}
    if isinstance(value, Mapping):
        value = list(value.values())
    elif not callable(value) and hasattr(value, "__dict__"):
        value, depth = list(vars(value).values()), min(depth, 3)
    if not isinstance(value, list | tuple) or not depth:
        return set()
    return {text for item in value for text in strings_in(item, depth - 1)}


def named_files(units: Collection[Unit], settings: set[str], attributes: set[str]) -> set[str]:
    """The existing files that `settings` name, and that `units` name if they can read unseen.

    They can if they import a library that opens files in compiled code, or if they were defined
    before the log began. Their strings and `attributes` are then tried as paths, alone and joined.
    """
    uses_compiled = any(_COMPILED_READERS.match(name) for x in units for name in x.source.imports)
    unseen = [x for x in units if uses_compiled or x.file not in file_access.imported]
    strings = {text for unit in unseen for text in unit.source.strings}
    settings = set(filter(_PATH_LIKE.fullmatch, settings))
    if strings:
        templates = [x for x in strings if "{}" in x and Path(x).suffix]
        strings |= attributes | settings | {x.replace("{}", y) for x in templates for y in settings}
    strings = set(filter(_PATH_LIKE.fullmatch, strings))

    roots = {Path.cwd(), *(Path(x.file).parent for x in units if x.file and x.source.strings)}
    folders = set[Path]()
    for _ in range(2):
        folders |= {x for x in _joined(roots | folders, strings) if _is_folder(x)}
    names = {x for x in strings | settings if "." in x or "/" in x}
    found = {str(x) for x in _joined(roots | folders, names)}
    for pattern in (x for x in names if "*" in x and Path(x).suffix and "**" not in x):
        for folder in folders | roots if "/" in pattern else folders - roots:
            found |= {str(folder / x) for x in glob.glob(pattern, root_dir=folder)}  # noqa: PTH207
    stamps = {path: stamp_of(path) for path in found if file_access.is_data(path)}
    return {path for path, x in stamps.items() if x and x.size}  # an empty one is a flag or a lock


def may_write_unseen(units: Iterable[Unit]) -> bool:
    """Whether the code can write a file without an audit event."""
    return any(
        any(map(_COMPILED_WRITERS.fullmatch, unit.source.names))
        or any(map(_OTHER_PROGRAMS.fullmatch, unit.source.imports))
        or not unit.source.names.isdisjoint(("system", "Popen", "check_call", "check_output"))
        for unit in units
    )


def holds_credentials(name: str) -> bool:
    """Whether a file is named as credentials are. Rotating them does not change the environment."""
    path = PurePath(name)
    is_settings = path.suffix in _SETTINGS_SUFFIXES and is_credential_name(path.stem)
    return is_settings or bool(_CREDENTIAL_FILES.fullmatch(path.name))


def _joined(folders: Iterable[Path], names: Collection[str]) -> set[Path]:
    return {absolute(folder / os.path.expanduser(x)) for folder in folders for x in names}  # noqa: PTH111


def absolute(path: str | Path) -> Path:
    """Without `..`, and with links left as they are: one may later point somewhere else."""
    return Path(os.path.abspath(path))  # noqa: PTH100


def _is_folder(path: Path) -> bool:
    return os.path.isdir(path)  # noqa: PTH112 (Path.is_dir raises for a name that is too long)
