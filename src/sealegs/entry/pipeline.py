"""`serial_pipeline`: train a configuration in one call."""

import sys
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any

from sealegs.config.python.exp_name import fresh_directory, namesakes
from sealegs.config.python.main_config import ConfigLike
from sealegs.entry.job import Job
from sealegs.entry.trained import PipelinePolicy
from sealegs.entry.translation import is_off_policy
from sealegs.errors import InputError, SettingError


def _print(message: str) -> None:
    print(message, file=sys.stderr)


def serial_pipeline(
    input_cfg: ConfigLike,
    seed: int | None = None,
    model: Any = None,
    max_train_iter: int | None = None,
    max_env_step: int | None = None,
    *,
    report: Callable[[str], None] = _print,
    **options: Any,
) -> PipelinePolicy:
    """Train until the mean return reaches `env.stop_value`, or until a limit.

    An unfinished run of the same configuration is resumed. Otherwise an `exp_name` that is taken
    gets a suffix, so nothing is ever replaced.

    Args:
        input_cfg: The pair `(main_config, create_config)`, or a file that defines it.
        seed: Replaces the configuration's own, whose default is 0.
        model: A PyTorch module to train in place of the network that `policy.model` describes.
        max_train_iter: The limit on gradient steps.
        max_env_step: The limit on environment steps.
        report: Is given each line of news, such as a new best return.
        **options: Those of `Trainer`, such as `hooks`.
    """
    limits = {"max_train_iter": max_train_iter, "max_env_step": max_env_step}
    return run_job(Job.compile(input_cfg, seed=seed, model=model, **limits), report, **options)


def serial_pipeline_onpolicy(
    input_cfg: ConfigLike,
    seed: int | None = None,
    model: Any = None,
    max_train_iter: int | None = None,
    max_env_step: int | None = None,
    *,
    report: Callable[[str], None] = _print,
    **options: Any,
) -> PipelinePolicy:
    """`serial_pipeline` for a policy that replays nothing."""
    limits = {"max_train_iter": max_train_iter, "max_env_step": max_env_step}
    job = Job.compile(input_cfg, seed=seed, model=model, **limits)
    check_on_policy(job)
    return run_job(job, report, **options)


def serial_pipeline_reward_model_offpolicy(
    input_cfg: ConfigLike,
    seed: int | None = None,
    model: Any = None,
    max_train_iter: int | None = None,
    max_env_step: int | None = None,
    *,
    report: Callable[[str], None] = _print,
    **options: Any,
) -> PipelinePolicy:
    """`serial_pipeline` for a configuration that must have a `reward_model`."""
    limits = {"max_train_iter": max_train_iter, "max_env_step": max_env_step}
    job = Job.compile(input_cfg, seed=seed, model=model, **limits)
    _check_reward_model(job)
    return run_job(job, report, **options)


def serial_pipeline_reward_model_onpolicy(
    input_cfg: ConfigLike,
    seed: int | None = None,
    model: Any = None,
    max_train_iter: int | None = None,
    max_env_step: int | None = None,
    *,
    report: Callable[[str], None] = _print,
    **options: Any,
) -> PipelinePolicy:
    """`serial_pipeline_onpolicy` for a configuration that must have a `reward_model`."""
    limits = {"max_train_iter": max_train_iter, "max_env_step": max_env_step}
    job = Job.compile(input_cfg, seed=seed, model=model, **limits)
    check_on_policy(job, instead="serial_pipeline_reward_model_offpolicy")
    _check_reward_model(job)
    return run_job(job, report, **options)


def check_on_policy(job: Job, instead: str = "serial_pipeline, or -m serial") -> None:
    if is_off_policy(name := job.experiment.algorithm.name):
        raise SettingError(("policy", "type"), f"{name} is off-policy: use {instead}")


def _check_reward_model(job: Job) -> None:
    if job.translation is not None and not job.translation.cfg.get("reward_model"):
        problem = "is required: name its type in create_config, or else use serial_pipeline"
        raise SettingError(("reward_model",), problem)


def run_job(job: Job, report: Callable[[str], None], **options: Any) -> PipelinePolicy:
    """Train in the first place that will have this run."""
    wanted = job.paths
    if job.translation is not None and job.translation.policy.fields.learn.resume_training:
        return job.train(wanted, report, **options)
    for directory in namesakes(wanted.directory):
        if _is_resumable(job, directory):
            # Its code has changed, say, or another process is training it.
            with suppress(InputError):
                return job.train(job.paths_in(directory), report, **options)
    directory = fresh_directory(wanted.directory)
    try:
        paths = wanted if directory == wanted.directory else job.paths_in(directory)
        trained = job.train(paths, report, **options)
    finally:
        with suppress(OSError):
            directory.rmdir()  # which only an empty one allows
    report(f"The run is in {directory}")
    return trained


def _is_resumable(job: Job, directory: Path) -> bool:
    from sealegs.training.session.store import saved_in_directory

    with suppress(InputError):
        saved = saved_in_directory(job.paths_in(directory))
        if saved is not None and saved.summary["status"] != "finished":
            saved.check_same(saved.seeded(saved.with_defaults(job.experiment)), anneals=True)
            return True
    return False
