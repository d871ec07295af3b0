"""`sealegs run --config`: one experiment."""

import io
from collections.abc import Sequence
from pathlib import Path

from ruamel.yaml import YAML

from sealegs.cli.run_table import print_regimes
from sealegs.cli.terminal import notice, out
from sealegs.config.plain_data import as_json_data
from sealegs.training.compiling import CompiledExperiment, compile_experiment
from sealegs.training.process import prepare_process


def run_experiment(
    file: Path, assignments: Sequence[str], seed: int | None, *, dry_run: bool, **permissions: bool
) -> None:
    config = compile_experiment(file, assignments, seed)
    paths = config.paths() or config.default_paths()
    if dry_run:
        out.print(_as_yaml(config), end="", soft_wrap=True)
        notice(f"Nothing was built or run. The run would be written to {paths.directory}")
        return
    prepare_process(config.run.threads, config.run.device)
    from sealegs.cli.progress import ProgressBar
    from sealegs.training.trainer import Trainer

    with Trainer(config, paths=paths, hooks=[ProgressBar()], **permissions) as trainer:  # type: ignore[arg-type]
        result = trainer.train()
    if result.was_finished:
        notice("This run has already finished. Raise rollout.total_steps to extend it.")
    print_regimes(config.run.name, result.summary)
    out.print(f"Trace: {paths.trace}", soft_wrap=True)


def _as_yaml(config: CompiledExperiment) -> str:
    yaml, text = YAML(), io.StringIO()
    yaml.version = (1, 1)  # which quotes "no" and "on", so that the output can be run
    yaml.dump(as_json_data(config.to_dict()), text)
    return text.getvalue().partition("---\n")[2]
