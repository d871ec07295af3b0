"""`sealegs aggregate`: compare families over their runs."""

from pathlib import Path
from typing import Annotated, Any

import typer

from sealegs.cli.scoring import (
    Format,
    Sources,
    print_tables,
    print_text,
    study_of,
    with_scoring_options,
)

app = typer.Typer()


@app.command()
@with_scoring_options(families=True)
def aggregate(
    sources: Sources,
    format: Format = "table",
    scores: Annotated[
        Path | None, typer.Option(metavar="FILE.csv", help="Also write each run's scores here.")
    ] = None,
    **options: Any,
) -> None:
    """Compare families of runs: the metrics, with intervals over seeds."""
    study = study_of(sources, options)
    if scores is not None:
        study.write_scores(scores)
    if format == "table":
        print_tables(study.tables, study.cautions)
    else:
        print_text(study.render(format), study.cautions)
