"""`sealegs report`: write the tables and figures as one page."""

from pathlib import Path
from typing import Annotated, Any

import typer

from sealegs.cli.scoring import (
    Sources,
    errors_by_flag,
    print_cautions,
    study_of,
    with_scoring_options,
)
from sealegs.cli.terminal import notice

app = typer.Typer()


@app.command()
@with_scoring_options(families=True)
def report(
    sources: Sources,
    output: Annotated[
        Path, typer.Option("--output", "-o", metavar="FILE.html", help="Where to write the page.")
    ] = Path("report.html"),
    figure_width: Annotated[
        float, typer.Option(metavar="INCHES", help="The width of the SVG and PDF figures.")
    ] = 3.25,
    **options: Any,
) -> None:
    """Write one interactive page that works offline, and its figures as SVG and PDF."""
    from sealegs.analysis.reporting.report_files import figure_folder

    study = study_of(sources, options)
    with errors_by_flag():
        study.write_report(output, figure_width)
    print_cautions(study.cautions)
    notice(f"Wrote {output}, and its figures in {figure_folder(output)}")
