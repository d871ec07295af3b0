"""`sealegs export` and `sealegs eval`: making a bundle, and scoring one."""

from pathlib import Path
from typing import Annotated

import typer

from sealegs.cli.options import Assignments, Plugins, Seed
from sealegs.cli.terminal import notice, out

app = typer.Typer()

Allow = Annotated[
    list[str] | None,
    typer.Option(
        "--allow",
        metavar="MODULE",
        help="Let the bundle run this module, as --plugin does. Repeatable.",
    ),
]


@app.command()
def export(
    run: Annotated[Path, typer.Argument(metavar="RUN_DIR", help="A run, or one checkpoint.")],
    output: Annotated[Path, typer.Option(metavar="BUNDLE", help="The directory to make.")],
    onnx: Annotated[bool, typer.Option("--onnx", help="Also write policy.onnx.")] = False,
    plugins: Plugins = None,
    allow: Allow = None,
    overwrite: Annotated[
        bool, typer.Option("--overwrite", help="Replace a bundle that is already there.")
    ] = False,
) -> None:
    """Write a run's policy as a bundle, which acts without the run."""
    allowed = _allowed(plugins, allow)
    from sealegs.export.writing import export_bundle

    bundle = export_bundle(run, output, onnx=onnx, allow=allowed, overwrite=overwrite)
    out.print(f"Bundle: {bundle}", soft_wrap=True)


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
    params = {"allow": _allowed(plugins, allow), "actions": "sampled" if sample else "greedy"}
    from sealegs.cli.run_table import print_regimes
    from sealegs.config.main_config import as_document, is_native
    from sealegs.entry.job import Job
    from sealegs.export.evaluating import evaluation_of
    from sealegs.training.process import prepare_process

    document = as_document(config)
    if not is_native(document):
        document = Job.compile(config).experiment.to_document()
    job = Job(evaluation_of(bundle, document, config.stem, params, assignments or (), seed))
    prepare_process(job.experiment.run.threads, job.experiment.run.device)
    from sealegs.cli.progress import ProgressBar

    result = job.train(job.paths, notice, [ProgressBar()], overwrite=overwrite).result
    if result.was_finished:
        notice("This bundle has already been scored under this document.")
    print_regimes(job.experiment.run.name, result.summary)
    out.print(f"Trace: {job.paths.trace}", soft_wrap=True)


def _allowed(plugins: list[str] | None, allow: list[str] | None) -> list[str]:
    from sealegs.training.process import prepare_process

    prepare_process()
    from sealegs.config.plugins import load_plugins, loaded_plugins

    load_plugins(plugins or ())
    return sorted({*loaded_plugins().values(), *(allow or ())})
