"""Putting a learner, a vector environment and a schedule together under the right driver."""

from collections.abc import Callable

import numpy as np

from sealegs.algorithms.base import BOUNDARIES
from sealegs.envs.axes.binding import Binding
from sealegs.envs.compiled import CompiledEnv
from sealegs.envs.vector.base import OutputSpec
from sealegs.envs.vector.compiled import CompiledVectorEnv
from sealegs.envs.vector.sync import SyncVectorEnv
from sealegs.policies.jitted import JittedPolicy
from sealegs.regimes.labels import Labels
from sealegs.rollouts.driver import Driver
from sealegs.rollouts.learner import Learner
from sealegs.rollouts.python_driver import PythonDriver
from sealegs.rollouts.scan_driver import ScanDriver
from sealegs.rollouts.schedule_arrays import ScheduleArrays
from sealegs.rollouts.scoring import Scorer
from sealegs.rollouts.step import Step
from sealegs.rollouts.transform import EnvTransform


def build_driver(
    learner: Learner,
    env: CompiledEnv | Callable[[], Binding],
    schedule: ScheduleArrays,
    scorer: Scorer,
    *,
    auto_reset: bool,
    may_replay: bool = False,
) -> Driver:
    """`env` is compiled, or else makes one Gymnasium environment, bound to the schedule's axes."""
    task, is_compiled = learner.task, isinstance(env, CompiledEnv)
    spec = OutputSpec(task.observations, task.actions.groups, scorer.signals, schedule.labels)
    transform = EnvTransform(learner.algorithm.policy, schedule.distortions)
    step = build_step(learner, schedule.labels, transform, scorer, compiled=is_compiled)
    if isinstance(env, CompiledEnv):
        command = task.actions.command(np, np.zeros(task.actions.shape, task.actions.dtype))
        compiled = CompiledVectorEnv(env, task.num_envs, spec, command)
        return ScanDriver(learner, compiled, schedule, step, auto_reset=auto_reset)
    envs = SyncVectorEnv(env, task.num_envs, spec, may_replay=may_replay)
    return PythonDriver(learner, envs, schedule, step, auto_reset=auto_reset)


def build_step(
    learner: Learner,
    labels: Labels,
    transform: EnvTransform | None = None,
    scorer: Scorer | None = None,
    *,
    compiled: bool = False,
) -> Step:
    policy = learner.algorithm.policy
    if not (compiled or policy.runs_on_numpy):
        policy = JittedPolicy(policy, learner.programs.jit)
    sees_regime = BOUNDARIES in learner.algorithm.privileges
    return Step(policy, transform, scorer, labels if sees_regime else None)
