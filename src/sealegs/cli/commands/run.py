"""`sealegs run`."""

from pathlib import Path
from typing import Annotated, Literal

import typer

from sealegs.cli.options import Assignments, Plugins
from sealegs.errors import InputError

app = typer.Typer()

_SWEEPS = "With --matrix"


@app.command()
def run(
    config: Annotated[
        Path | None, typer.Option(metavar="FILE", help="An experiment: YAML, JSON or Python.")
    ] = None,
    matrix: Annotated[
        Path | None, typer.Option(metavar="FILE", help="A sweep of experiments.")
    ] = None,
    assignments: Assignments = None,
    plugins: Plugins = None,
    seed: Annotated[
        int | None, typer.Option(metavar="N", help="Set run.seed, or a sweep's one seed.")
    ] = None,
    dry_run: Annotated[
        bool, typer.Option("--dry-run", help="Show what would run, and run nothing.")
    ] = False,
    overwrite: Annotated[
        bool, typer.Option("--overwrite", help="Replace an existing run instead of resuming it.")
    ] = False,
    allow_code_change: Annotated[
        bool, typer.Option("--allow-code-change", help="Resume although code or data changed.")
    ] = False,
    fresh_world: Annotated[
        bool, typer.Option("--fresh-world", help="If the world is lost, go on in a new one.")
    ] = False,
    workers: Annotated[
        int | None,
        typer.Option(
            metavar="N", min=1, help="Cells at once. Default: all cores.", rich_help_panel=_SWEEPS
        ),
    ] = None,
    cells: Annotated[
        list[str] | None,
        typer.Option(
            "--cell",
            metavar="NAME|K",
            help="Run only these: a name, a position from 0, a family or a pattern. Repeatable.",
            rich_help_panel=_SWEEPS,
        ),
    ] = None,
    executor: Annotated[
        Literal["local", "dask"] | None,
        typer.Option(help="Where cells run. Default: local.", rich_help_panel=_SWEEPS),
    ] = None,
    scheduler: Annotated[
        str | None,
        typer.Option(metavar="ADDRESS", help="The Dask scheduler to use.", rich_help_panel=_SWEEPS),
    ] = None,
    no_report: Annotated[
        bool,
        typer.Option(
            "--no-report", help="End without the table and report.", rich_help_panel=_SWEEPS
        ),
    ] = False,
) -> None:
    """Train an experiment or a sweep. The same command resumes it."""
    if (config is None) == (matrix is None):
        raise InputError("give either --config with an experiment, or --matrix with a sweep")
    if config is not None and (workers or cells or executor or scheduler or no_report):
        raise InputError(
            "--workers, --cell, --executor, --scheduler and --no-report go with --matrix"
        )
    from sealegs.training.process import prepare_process

    prepare_process()
    from sealegs.config import load_plugins

    load_plugins(plugins or ())
    flags = {
        "dry_run": dry_run,
        "overwrite": overwrite,
        "allow_code_change": allow_code_change,
        "fresh_world": fresh_world,
    }
    if config is not None:
        from sealegs.cli.experiment import run_experiment

        run_experiment(config, assignments or (), seed, **flags)
    elif matrix is not None:
        from sealegs.cli.sweep import run_matrix

        run_matrix(
            matrix,
            assignments or (),
            seed,
            cells=cells or (),
            workers=workers,
            executor=executor or "local",
            scheduler=scheduler,
            report=not no_report,
            **flags,
        )
