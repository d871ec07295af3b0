"""`sealegs run`."""

from pathlib import Path
from typing import Annotated

import typer

app = typer.Typer()


@app.command()
def run(
    config: Annotated[
        Path, typer.Option(metavar="FILE", help="An experiment: YAML, JSON or Python.")
    ],
    assignments: Annotated[
        list[str] | None,
        typer.Option("--set", metavar="a.b=VALUE", help="Change one setting. Repeatable."),
    ] = None,
    plugins: Annotated[
        list[str] | None,
        typer.Option("--plugin", metavar="MODULE_OR_FILE", help="Import this first. Repeatable."),
    ] = None,
    seed: Annotated[int | None, typer.Option(metavar="N", help="Set run.seed.")] = None,
    dry_run: Annotated[
        bool, typer.Option("--dry-run", help="Show what would run, and run nothing.")
    ] = False,
    overwrite: Annotated[
        bool, typer.Option("--overwrite", help="Replace an existing run instead of resuming it.")
    ] = False,
    allow_code_change: Annotated[
        bool, typer.Option("--allow-code-change", help="Resume although your code has changed.")
    ] = False,
    fresh_world: Annotated[
        bool, typer.Option("--fresh-world", help="If the world is lost, go on in a new one.")
    ] = False,
) -> None:
    """Train an experiment. The same command resumes it."""
    from sealegs.training.process import prepare_process

    prepare_process()
    from sealegs.cli.experiment import run_experiment
    from sealegs.config import load_plugins

    load_plugins(plugins or ())
    run_experiment(
        config,
        assignments or (),
        seed,
        dry_run=dry_run,
        overwrite=overwrite,
        allow_code_change=allow_code_change,
        fresh_world=fresh_world,
    )
