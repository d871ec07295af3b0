"""The report: one HTML file with no scripts and no links to anything outside it."""

import base64
from collections.abc import Iterator
from importlib import resources
from pathlib import Path
from string import Template

import vl_convert

from sealegs.analysis.comparing.comparison import Comparison
from sealegs.analysis.reporting import formats, markup, wording
from sealegs.analysis.reporting.figures import Figure, study_figures
from sealegs.analysis.reporting.markup import html_text
from sealegs.analysis.reporting.output import check_suffix, write_file
from sealegs.analysis.reporting.report_files import FIGURE_MARKS, TITLE, figure_folder, make_room
from sealegs.analysis.reporting.tables import study_tables
from sealegs.analysis.scoring.worlds import grouped

_MEDIA_TYPES = {
    ".svg": "image/svg+xml",
    ".pdf": "application/pdf",
    ".csv": "text/csv",
    ".tex": "application/x-tex",
    ".md": "text/markdown",
}


def write_report(study: Comparison, path: Path) -> Path:
    """Write the page, and each figure as SVG and PDF in the folder beside it."""
    check_suffix(path, ".html", ".htm")
    figures = study_figures(study)
    drawings = {figure.name: _draw(figure) for figure in figures}

    sections = {
        "Curves": [],
        "Metrics": [*map(markup.html_table, study_tables(study)), _exports(study)],
    }
    for section, own in grouped(figures, lambda figure: figure.section).items():
        parts = [_figure(figure, drawings[figure.name]) for figure in own]
        sections.setdefault(section, []).extend(parts)
    sections = {title: parts for title, parts in sections.items() if parts}
    template = resources.files(__package__).joinpath("report.html").read_text(encoding="utf-8")
    page = Template(template).substitute(
        title=html_text(wording.marked(_title(study), study)),
        summary=html_text(_summary(study)),
        contents="".join(f'<a href="#s{n}">{title}</a>' for n, title in enumerate(sections)),
        cautions=markup.html_cautions(study.cautions),
        sections="".join(
            f'<section id="s{n}">\n<h2>{title}</h2>\n{"".join(parts)}</section>\n'
            for n, (title, parts) in enumerate(sections.items())
        ),
    )

    make_room(path, (name + suffix for name, files in drawings.items() for suffix in files))
    for name, files in drawings.items():
        for suffix, content in files.items():
            write_file(figure_folder(path) / f"{name}{suffix}", content)
    write_file(path, page.encode())
    return path


def _draw(figure: Figure) -> dict[str, bytes]:
    svg = vl_convert.vegalite_to_svg(figure.chart.to_dict(validate=False), allowed_base_urls=[])
    files = {".svg": svg.encode(), ".pdf": vl_convert.svg_to_pdf(svg)}
    return {suffix: content + FIGURE_MARKS[suffix] for suffix, content in files.items()}


def _figure(figure: Figure, files: dict[str, bytes]) -> str:
    links = " ".join(
        _download(suffix[1:].upper(), figure.name + suffix, content)
        for suffix, content in files.items()
    )
    return (
        f'<figure id="{figure.name}">\n{files[".svg"].decode()}\n'
        f"<figcaption>{html_text(figure.caption)} {links}</figcaption>\n</figure>\n"
    )


def _exports(study: Comparison) -> str:
    def links() -> Iterator[str]:
        yield _download("LaTeX", "tables.tex", formats.render(study, "latex").encode())
        yield _download("Markdown", "tables.md", formats.render(study, "markdown").encode())
        yield _download("CSV", "metrics.csv", formats.render(study, "csv").encode())
        yield _download("Scores of each run", "scores.csv", formats.scores_csv(study).encode())

    return f'<p class="caption">Save these tables: {" ".join(links())}</p>\n'


def _download(text: str, name: str, content: bytes) -> str:
    address = f"data:{_MEDIA_TYPES[Path(name).suffix]};base64,{base64.b64encode(content).decode()}"
    return f'<a class="save" download="{name}" href="{address}">{text}</a>'


def _title(study: Comparison) -> str:
    names = {digest.run.setting("env", "id") for digest in study.digests}
    return f"{TITLE}: {names.pop()}" if len(names) == 1 and None not in names else TITLE


def _summary(study: Comparison) -> str:
    families, runs = len(study.families), len(study.results)
    steps = max(digest.end_step for digest in study.digests)
    return (
        f"{families} famil{'y' if families == 1 else 'ies'}, {runs} run{'s' * (runs > 1)} of up to "
        f"{steps:,} steps. {wording.method(study)}"
    )
