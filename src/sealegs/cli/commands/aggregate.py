"""`sealegs aggregate`: compare families over their runs."""

from pathlib import Path
from typing import Annotated, Any

import typer

from sealegs.cli.scoring import (
    Format,
    Sources,
    errors_by_flag,
    print_summary,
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
    everything: Annotated[
        bool, typer.Option("--all", help="Print every table, and not only the ranking.")
    ] = False,
    columns: Annotated[
        str | None,
        typer.Option(metavar="A,B", help="Print one table of these, as in lifetime_reward,regret."),
    ] = None,
    scores: Annotated[
        Path | None, typer.Option(metavar="FILE.csv", help="Also write each run's scores here.")
    ] = None,
    **options: Any,
) -> None:
    """Compare families of runs: who leads, and the metrics with intervals over seeds."""
    from sealegs.analysis.reporting.finding import finding
    from sealegs.analysis.reporting.formats import all_tables

    study = study_of(sources, options)
    if scores is not None:
        study.write_scores(scores)
    chosen = None if columns is None else [name.strip() for name in columns.split(",")]
    with errors_by_flag():
        if format != "table":
            print_text(study.render(format, chosen), study.cautions)
        elif everything or chosen:
            print_tables(all_tables(study, chosen), study.cautions, finding(study))
        else:
            print_summary(study)
