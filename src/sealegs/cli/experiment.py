"""One experiment: `sealegs run --config FILE`, or `sealegs -m serial -c FILE`."""

import io
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from ruamel.yaml import YAML

from sealegs.cli.run_table import print_regimes
from sealegs.cli.terminal import notice, out
from sealegs.config.python.main_config import as_document, is_native
from sealegs.config.tracking.file_access import start_logging
from sealegs.config.values.plain_data import as_json_data
from sealegs.training.process import prepare_process
from sealegs.training.setup.resolve import compile_experiment


def run_experiment(
    file: Path, assignments: Sequence[str], seed: int | None, *, dry_run: bool, **permissions: Any
) -> None:
    """Start, resume or extend the run in the place that the file names."""
    document, job = as_document(file), None
    if is_native(document):  # which then need not import DI-engine's types
        experiment = compile_experiment(document, assignments, seed)
        paths = experiment.paths() or experiment.default_paths()
    else:
        from sealegs.entry.job import Job

        job = Job.of_document(document, assignments, seed=seed)
        experiment, paths = job.experiment, job.paths
    if dry_run:
        out.print(_as_yaml(experiment.to_dict()), end="", soft_wrap=True)
        notice(f"Nothing was built or run. The run would be written to {paths.directory}")
        return
    prepare_process(experiment.run.threads, experiment.run.device)
    from sealegs.cli.progress import ProgressBar
    from sealegs.training.trainer import Trainer

    if job is None:  # needs no policy, which a finished run may no longer have
        with Trainer(experiment, paths=paths, hooks=[ProgressBar()], **permissions) as trainer:
            result = trainer.train()
    else:
        result = job.train(paths, notice, [ProgressBar()], **permissions).result
    if result.was_finished:
        limit = "max_env_step" if job else "rollout.total_steps"
        has_room = result.steps == experiment.rollout.total_steps
        notice("This run has already finished." + f" Raise {limit} to extend it." * has_room)
    print_regimes(experiment.run.name, result.summary)
    out.print(f"Trace: {paths.trace}", soft_wrap=True)


def run_serially(file: Path, seeds: Sequence[int], *, on_policy: bool, **fields: Any) -> None:
    """`serial_pipeline` for each seed. Several go in `<exp_name>/seed<N>`."""
    prepare_process()
    start_logging()  # the configuration may import the environment
    from sealegs.entry.job import Job
    from sealegs.entry.pipeline import check_on_policy, run_job

    seeds = list(dict.fromkeys(seeds))
    jobs = [Job.compile(file, seed=seeds[0] if seeds else None, **fields)]
    if len(seeds) > 1:
        root = jobs[0].paths.directory
        jobs = [
            Job.compile(file, seed=seed, **fields | {"exp_name": root / f"seed{seed}"})
            for seed in seeds
        ]
    if on_policy:
        check_on_policy(jobs[0])
    prepare_process(jobs[0].experiment.run.threads, jobs[0].experiment.run.device)
    from sealegs.cli.progress import ProgressBar
    from sealegs.training.programs import ProgramCache

    programs = ProgramCache()
    for job in jobs:
        result = run_job(job, notice, hooks=[ProgressBar()], programs=programs).result
        print_regimes(job.experiment.run.name, result.summary)


def _as_yaml(document: dict[str, Any]) -> str:
    yaml, text = YAML(), io.StringIO()
    yaml.version = (1, 1)  # which quotes "no" and "on", so that the output can be run
    # Spelt out, because a bare `reward:` names the section.
    yaml.representer.add_representer(
        type(None), lambda writer, _: writer.represent_scalar("tag:yaml.org,2002:null", "null")
    )
    yaml.dump(as_json_data(document), text)
    return text.getvalue().partition("---\n")[2]
