"""The directory that `exp_name` names, and the two Python files that record a configuration."""

import glob
import itertools
import re
import time
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from sealegs.config.plugins import loaded_plugins
from sealegs.config.python.codegen import python_file
from sealegs.config.python.main_config import as_written, parted
from sealegs.config.values.credentials import Placeholders
from sealegs.errors import InputError

_PURPOSE = "The compiled configuration."
"""How every saved configuration begins, a run's own included."""
_SUFFIX = re.compile(r"(?<=.)_\d{6}_\d{6}(_\d+)?$")


def plain_name(directory: Path) -> str:
    """A directory's name without the suffix that `fresh_directory` may have given it."""
    return _SUFFIX.sub("", directory.resolve().name)


def namesakes(directory: Path) -> list[Path]:
    """The existing directories that differ from this one by a suffix at most, newest first."""
    name = plain_name(directory)
    found = directory.parent.glob(f"{glob.escape(name)}*")
    return sorted((x for x in found if x.is_dir() and plain_name(x) == name), reverse=True)


def fresh_directory(directory: Path) -> Path:
    """Create `directory` or, if it exists, one with `_YYMMDD_HHMMSS` after its name.

    Creating it is what claims it, so two runs that start in the same second get one each.
    """
    stamped = f"{plain_name(directory)}_{time.strftime('%y%m%d_%H%M%S')}"
    names = itertools.chain(
        [directory.name, stamped], (f"{stamped}_{n}" for n in itertools.count(2))
    )
    try:
        directory.parent.mkdir(parents=True, exist_ok=True)
        return next(path for name in names if _create(path := directory.parent / name))
    except OSError as error:
        raise InputError(f"exp_name {directory}: cannot be created: {error.strerror}") from None


def saved_definitions(cfg: Mapping[str, Any]) -> tuple[dict[str, Any], dict[str, Any]]:
    """What total_config.py and formatted_total_config.py define. Neither holds a credential."""
    cfg = Placeholders().hide(as_written(cfg))
    main, create = parted(cfg)
    return {"exp_config": cfg}, {"main_config": main, "create_config": create}


def save_config(cfg: Mapping[str, Any], path: str | Path) -> None:
    """Write a configuration to `path`, and as a pair to `formatted_<its name>` beside it.

    Only a file that an earlier save wrote is replaced.
    """
    path = Path(path)
    files = path, path.with_name(f"formatted_{path.name}")
    texts = [python_file(_PURPOSE, x, list(loaded_plugins())) for x in saved_definitions(cfg)]
    try:
        for file in files:
            _refuse_foreign(file)
        path.parent.mkdir(parents=True, exist_ok=True)
        for file, text in zip(files, texts, strict=True):
            file.write_text(text, encoding="utf-8")
    except OSError as error:
        raise InputError(f"{error.filename}: cannot be written to: {error.strerror}") from None


def _refuse_foreign(file: Path) -> None:
    if not file.exists() or file.stat().st_size == 0:
        return
    heading = f'"""{_PURPOSE}'.encode()
    with file.open("rb") as content:
        if content.read(len(heading)) != heading:
            raise InputError(
                f"{file} exists, and Sealegs did not write it. Move it, or save under another name"
            )


def _create(directory: Path) -> bool:
    try:
        directory.mkdir()
    except FileExistsError:
        return False
    return True
