"""`sealegs metrics`: score one trace."""

from pathlib import Path
from typing import Annotated, Any

import typer

from sealegs.cli.scoring import Format, print_tables, print_text, study_of, with_scoring_options
from sealegs.errors import InputError

app = typer.Typer()


@app.command()
@with_scoring_options(families=False)
def metrics(
    trace: Annotated[Path, typer.Argument(help="A trace, or a run directory.")],
    format: Format = "table",
    **options: Any,
) -> None:
    """Score one run: per regime, per shift and over its whole life."""
    from sealegs.analysis.reporting.finding import finding
    from sealegs.analysis.reporting.formats import render_run
    from sealegs.analysis.reporting.run_tables import run_tables
    from sealegs.analysis.traces.runs import find_runs

    if (count := len(find_runs([trace]))) > 1:
        raise InputError(f"{trace}: holds {count} runs. Name one, or use `sealegs aggregate`.")
    study = study_of([trace], options)
    if format == "table":
        print_tables(run_tables(study), study.cautions, finding(study))
    else:
        print_text(render_run(study, format), study.cautions)
