"""`sealegs eval`."""

from pathlib import Path
from typing import Annotated

import typer

from sealegs.cli.allowing import Allow, allowed_modules
from sealegs.cli.options import Assignments, Plugins, Seed
from sealegs.cli.terminal import notice, out
from sealegs.errors import InputError

app = typer.Typer()


@app.command("eval")
def evaluate(
    bundle: Annotated[Path, typer.Argument(metavar="BUNDLE", help="What `export` wrote.")],
    config: Annotated[
        Path, typer.Option(metavar="FILE", help="An experiment. Its algorithm is not used.")
    ],
    assignments: Assignments = None,
    seed: Seed = None,
    sample: Annotated[
        bool, typer.Option("--sample", help="Sample actions instead of taking the likeliest.")
    ] = False,
    plugins: Plugins = None,
    allow: Allow = None,
    overwrite: Annotated[
        bool, typer.Option("--overwrite", help="Replace an earlier score instead of resuming it.")
    ] = False,
) -> None:
    """Score a bundle under a document's schedule, as a run that `aggregate` reads."""
    params = {
        "allow": allowed_modules(plugins, allow),
        "actions": "sampled" if sample else "greedy",
    }
    from sealegs.cli.run_table import print_regimes
    from sealegs.config.python.main_config import as_document, is_native
    from sealegs.entry.job import Job
    from sealegs.entry.translation import UNLIMITED_STEPS
    from sealegs.training.evaluation.bundle_run import evaluation_of
    from sealegs.training.process import prepare_process

    document = as_document(config)
    if not (is_experiment := is_native(document)):
        document = Job.compile(config).experiment.to_document()
    job = Job(evaluation_of(bundle, document, config.stem, params, assignments or (), seed))
    if not is_experiment and job.experiment.rollout.total_steps >= UNLIMITED_STEPS:
        raise InputError(
            f"{config} sets no limit, and stop_value ends only a run that learns. "
            "Say how long to score for: --set rollout.total_steps=N"
        )
    prepare_process(job.experiment.run.threads, job.experiment.run.device)
    from sealegs.cli.progress import ProgressBar

    result = job.train(job.paths, notice, [ProgressBar()], overwrite=overwrite).result
    if result.was_finished:
        notice("This bundle has already been scored under this document.")
    print_regimes(job.experiment.run.name, result.summary)
    out.print(f"Trace: {job.paths.trace}", soft_wrap=True)
