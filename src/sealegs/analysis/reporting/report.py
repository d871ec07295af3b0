"""The report: one HTML file that needs nothing outside it, and its figures as files."""

import base64
import gzip
import hashlib
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from importlib import resources
from pathlib import Path
from string import Template

from sealegs.analysis.comparing.comparison import Comparison
from sealegs.analysis.reporting import formats, markup, setup_tables, wording
from sealegs.analysis.reporting.drawing import svg_drawer
from sealegs.analysis.reporting.figures import Figure, scored_families, study_figures
from sealegs.analysis.reporting.finding import finding
from sealegs.analysis.reporting.libraries import vega_script
from sealegs.analysis.reporting.markup import html_table, html_text
from sealegs.analysis.reporting.output import check_suffix, write_file
from sealegs.analysis.reporting.page_data import page_data
from sealegs.analysis.reporting.report_files import FIGURE_MARKS, TITLE, figure_folder, make_room
from sealegs.analysis.reporting.run_tables import run_tables
from sealegs.analysis.reporting.static import as_files, for_paper
from sealegs.analysis.reporting.tables import Table, ranked, study_tables, summary_table
from sealegs.errors import SettingError

_SECTIONS = (
    *("Result", "Curves", "Shifts", "Metrics", "Frozen policy"),
    *("Traced values", "The learner", "Setup"),
)
_FORMATS: tuple[formats.Format, ...] = ("latex", "markdown", "csv")
_EXPORTS = {
    "tables.tex": "LaTeX",
    "tables.md": "Markdown",
    "metrics.csv": "CSV",
    "scores.csv": "Each run's scores",
}
_MAX_ROWS = 200
_OPEN_ROWS = 25


def write_report(study: Comparison, path: Path, figure_width: float) -> Path:
    """Write the page, and each figure as SVG and PDF in the folder beside it."""
    check_suffix(path, ".html", ".htm")
    if not 2 <= figure_width <= 20:
        raise SettingError(("figure_width",), f"must be from 2 to 20 inches, not {figure_width!r}.")
    with svg_drawer() as draw:
        figures, families = study_figures(study), scored_families(study)
        if len(study.results) == 1:  # Its tables say as much as a plot of one dot each.
            figures = [figure for figure in figures if figure.kind != "intervals"]
        exports, sections = _exports(study), _sections(study, figures)
        specs = [for_paper(figure, families, figure_width) for figure in figures]
        drawings = {
            figure.name + suffix: content + FIGURE_MARKS[suffix]
            for figure, svg in zip(figures, draw(specs), strict=True)
            for suffix, content in as_files(svg, figure_width).items()
        }
    files = {k: _base64(gzip.compress(x, 6, mtime=0)) for k, x in (drawings | exports).items()}
    page = _page(study, sections, page_data(study, figures, files))

    make_room(path, drawings)
    for name, content in drawings.items():
        write_file(figure_folder(path) / name, content)
    write_file(path, page.encode())
    return path


def _exports(study: Comparison) -> dict[str, bytes]:
    render = formats.render_run if len(study.results) == 1 else formats.render
    texts = (*(render(study, x) for x in _FORMATS), formats.scores_csv(study))
    return {name: text.encode() for name, text in zip(_EXPORTS, texts, strict=True)}


def _page(study: Comparison, sections: Mapping[str, Sequence[str]], data: str) -> str:
    scripts = [vega_script(), _asset("report.js")]
    hashes = (_base64(hashlib.sha256(script.encode()).digest()) for script in scripts)
    first, *rest = map(html_text, finding(study))
    name = wording.marked(_name(study), study)
    return Template(_asset("report.html")).substitute(
        title=html_text(f"{TITLE}: {name}"),
        name=html_text(name),
        extent=html_text(_extent(study)),
        finding=" ".join([f"<strong>{first}</strong>", *rest]),
        cautions=markup.html_cautions(study.cautions),
        contents="".join(f'<a href="#s{n}">{title}</a>' for n, title in enumerate(sections)),
        sections="".join(
            f'<section id="s{n}">\n<h2>{title}</h2>\n{"".join(parts)}</section>\n'
            for n, (title, parts) in enumerate(sections.items())
        ),
        style=_asset("report.css"),
        data=data,
        hashes=" ".join(f"'sha256-{digest}'" for digest in hashes),
        licences=_asset("VEGA_LICENSE"),
        scripts="\n".join(f"<script>{script}</script>" for script in scripts),
    )


def _sections(study: Comparison, figures: Iterable[Figure]) -> dict[str, list[str]]:
    sections: dict[str, list[str]] = {title: [] for title in _SECTIONS}
    for figure in figures:
        sections[figure.section].append(_figure(figure))
    if len(study.results) == 1:
        regimes, *shifts, life = (html_table(_capped(table)) for table in run_tables(study))
        sections["Result"] += [life, regimes]
        sections["Shifts"][:0] = shifts
    else:
        sections["Result"].append(html_table(summary_table(study)))
        sections["Metrics"] += [html_table(ranked(study, table)) for table in study_tables(study)]
    buttons = " ".join(_save(label, name) for name, label in _EXPORTS.items())
    sections["Metrics" if sections["Metrics"] else "Result"].append(
        f'<p class="tools">Save all the tables: {buttons}</p>\n'
    )

    differing, shared = setup_tables.settings_tables(study)
    schedules, searches = setup_tables.schedule_tables(study), setup_tables.search_tables(study)
    for table in (*schedules, differing, *searches, setup_tables.provenance_table(study), shared):
        rows, text = len(table.columns[0].cells), html_table(table)
        if rows > _OPEN_ROWS and table is shared:
            text = (
                f'<details class="more"><summary>{table.title} ({rows})</summary>{text}</details>'
            )
        sections["Setup"] += [text] * bool(rows)
    return {title: parts for title, parts in sections.items() if parts}


def _capped(table: Table) -> Table:
    if (rows := len(table.columns[0].cells)) <= _MAX_ROWS:
        return table
    columns = [replace(column, cells=column.cells[:_MAX_ROWS]) for column in table.columns]
    caption = f"{table.caption} These are the first {_MAX_ROWS} of {rows:,}. The CSV has them all."
    return replace(table, columns=columns, caption=caption)


def _figure(figure: Figure) -> str:
    buttons = " ".join(_save(suffix[1:].upper(), figure.name + suffix) for suffix in FIGURE_MARKS)
    return (
        f'<figure id="{figure.name}">\n<div class="head"><h3>{html_text(figure.title)}</h3>'
        f'<span class="tools">{buttons}</span></div>\n'
        f"<figcaption>{html_text(figure.caption)}</figcaption>\n</figure>\n"
    )


def _save(label: str, name: str) -> str:
    return f'<button data-file="{name}" title="Save {name}">{html_text(label)}</button>'


def _name(study: Comparison) -> str:
    if len(study.results) == 1:
        return study.digests[0].run.name
    names = {digest.run.setting("env", "id") for digest in study.digests}
    families = wording.count(len(study.families), "family")
    return f"{families} on {names.pop()}" if len(names) == 1 and None not in names else families


def _extent(study: Comparison) -> str:
    run, steps = study.digests[0].run, {digest.end_step for digest in study.digests}
    length = f"{'up to ' * (len(steps) > 1)}{max(steps):,} steps"
    if len(study.results) > 1:
        return f"{len(study.results):,} runs of {length}. {wording.method(study)}"
    where = f" on {name}" if (name := run.setting("env", "id")) else ""
    return f"One run of {run.family}{where}, {length}. {wording.method(study)}"


def _asset(name: str) -> str:
    return resources.files(__package__).joinpath(f"page/{name}").read_text(encoding="utf-8")


def _base64(content: bytes) -> str:
    return base64.b64encode(content).decode()
