"""A report on disk: its page, the folder of its figures, and telling it from other files."""

import re
from contextlib import suppress
from pathlib import Path

from sealegs.errors import InputError

TITLE = "Sealegs report"
"""How every report's title begins."""


def figure_folder(report: Path) -> Path:
    """Where a report's figures are written as files."""
    return report.with_name(f"{report.stem}-figures")


def make_room(path: Path) -> None:
    """Refuse to replace a page that is not a report, and remove an earlier report's figures."""
    page = _read(path)
    if page and not _is_report(page):
        raise InputError(f"{path} exists and is not a {TITLE}. Move it, or name another file.")
    _remove_figures(path, page)


def remove_report(path: Path) -> None:
    """Remove a report and its figures. Any other file stays."""
    if _is_report(page := _read(path)):
        _remove_figures(path, page)
        with suppress(OSError):
            path.unlink()


def _read(path: Path) -> str:
    try:
        return path.read_text(encoding="utf-8", errors="replace") if path.is_file() else ""
    except OSError as error:
        raise InputError(f"{path}: cannot be read: {error.strerror}.") from None


def _is_report(page: str) -> bool:
    return f"<title>{TITLE}" in page


def _remove_figures(path: Path, page: str) -> None:
    folder = figure_folder(path)
    with suppress(OSError):  # the folder is absent, or holds something else too
        for name in re.findall(r'<figure id="(\w+)">', page):
            for suffix in (".svg", ".pdf"):
                (folder / f"{name}{suffix}").unlink(missing_ok=True)
        folder.rmdir()
