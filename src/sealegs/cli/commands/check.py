"""`sealegs check`."""

from pathlib import Path
from typing import Annotated

import typer

from sealegs.cli.options import Assignments, Plugins, Seed
from sealegs.cli.terminal import out
from sealegs.phrases import printable

app = typer.Typer()

_STYLES = {"ok": "green", "failed": "bold red", "skipped": "dim"}


@app.command()
def check(
    config: Annotated[Path, typer.Option(metavar="FILE", help="An experiment.")],
    assignments: Assignments = None,
    plugins: Plugins = None,
    seed: Seed = None,
    steps: Annotated[int, typer.Option(metavar="N", min=1, help="Steps in each trial.")] = 2000,
) -> None:
    """Try an experiment's environment before training in it. Exits with 1 if a check fails."""
    from sealegs.training.process import prepare_process

    prepare_process()
    from sealegs.config import load_plugins
    from sealegs.entry.job import Job

    load_plugins(plugins or ())
    experiment = Job.compile(config, assignments or (), seed=seed).experiment
    prepare_process(experiment.run.threads, "cpu")
    from sealegs.training.checking.checks import findings

    failures = 0
    for name, status, detail, fix in findings(experiment, steps=steps):
        failures += status == "failed"
        out.print(f"{status:8}", style=_STYLES[status], end="")
        out.print(printable(f"{name}: {detail}"), soft_wrap=True)
        if fix:
            out.print(f"{'':8}{fix}", soft_wrap=True)
    raise typer.Exit(min(failures, 1))
