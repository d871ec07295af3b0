"""`sealegs report`: write the tables and figures as one page."""

from pathlib import Path
from typing import Annotated, Any

import typer

from sealegs.cli.scoring import Sources, print_cautions, study_of, with_scoring_options
from sealegs.cli.terminal import notice

app = typer.Typer()


@app.command()
@with_scoring_options(families=True)
def report(
    sources: Sources,
    output: Annotated[
        Path, typer.Option("--output", "-o", metavar="FILE.html", help="Where to write the page.")
    ] = Path("report.html"),
    **options: Any,
) -> None:
    """Write one HTML file that works offline, and each of its figures as SVG and PDF."""
    from sealegs.analysis.reporting.report_files import figure_folder

    study = study_of(sources, options)
    study.write_report(output)
    print_cautions(study.cautions)
    notice(f"Wrote {output}, and its figures in {figure_folder(output)}")
