"""A report on disk: its page, the folder of its figures, and telling them from other files."""

import base64
import re
from collections.abc import Iterable
from contextlib import suppress
from functools import partial
from pathlib import Path

from sealegs.analysis.reporting.output import check_replaceable, read_existing

TITLE = "Sealegs report"
"""How every report's title begins."""
_SCORES_LINKS = (b'<button data-file="scores.csv"', b'download="scores.csv" href="data:')
"""How a page offers its scores, and how those of version 0.1 did."""
FIGURE_MARKS = {".svg": b"\n<!-- Drawn by Sealegs -->\n", ".pdf": b"\n% Drawn by Sealegs\n"}
"""The comment that ends each figure's file, by which it is known without its page."""


def figure_folder(report: Path) -> Path:
    """Where a report's figures are written as files."""
    return report.with_name(f"{report.stem}-figures")


def make_room(path: Path, figure_files: Iterable[str]) -> None:
    """Refuse to replace a page or a figure that is not ours, and remove earlier figures."""
    check_replaceable(path, TITLE, _is_report)
    page = read_existing(path)
    for name in figure_files:
        check_replaceable(
            figure_folder(path) / name, f"figure of a {TITLE}", partial(_is_figure, page)
        )
    _remove_figures(path, page)


def remove_report(path: Path) -> None:
    """Remove a report and its figures. Any other file stays."""
    if _is_report(page := read_existing(path)):
        _remove_figures(path, page)
        with suppress(OSError):
            path.unlink()


def _is_report(page: bytes) -> bool:
    return f"<title>{TITLE}".encode() in page and any(link in page for link in _SCORES_LINKS)


def _is_figure(page: bytes, content: bytes) -> bool:
    """Whether a file has the mark, or is one that a page of version 0.1 links to byte for byte."""
    link = b';base64,%b"' % base64.b64encode(content)
    return content.endswith(tuple(FIGURE_MARKS.values())) or link in page


def _remove_figures(path: Path, page: bytes) -> None:
    folder = figure_folder(path)
    with suppress(OSError):  # the folder is absent, or holds something else too
        for name in re.findall(rb'<figure id="(\w+)">', page):
            for suffix in FIGURE_MARKS:
                if _is_figure(page, read_existing(file := folder / f"{name.decode()}{suffix}")):
                    file.unlink()
        folder.rmdir()
