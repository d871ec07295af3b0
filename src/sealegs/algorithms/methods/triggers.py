"""Where a method's boundaries come from: the true label, a timer or a detector."""

from abc import ABC, abstractmethod
from functools import partial

import jax.numpy as jnp
import numpy as np

from sealegs.algorithms.base import BOUNDARIES
from sealegs.algorithms.batches import Batcher, blank_step, transitions_in
from sealegs.algorithms.lapack import load_lapack
from sealegs.algorithms.methods.context import MethodContext
from sealegs.algorithms.methods.settings import Triggered
from sealegs.algorithms.task import Block, Task
from sealegs.arrays import Array, Tree
from sealegs.buffers.rollout import Rollout
from sealegs.errors import SettingError
from sealegs.regimes.detector_settings import DetectorSettings
from sealegs.regimes.page_hinkley import BATCH_STEPS, ChangeDetector


class Trigger(ABC):
    privileges: tuple[str, ...] = ()

    def init(self) -> Tree:
        return ()

    def draw(self, block: Block) -> Tree:
        return ()

    @abstractmethod
    def step(self, state: Tree, rollout: Rollout, drawn: Tree) -> tuple[Tree, Array]:
        """The next state, and whether a boundary fell in this window."""


class OnLabel(Trigger):
    """Follows the first env alone, so that envs which shift one by one make one boundary."""

    privileges = (BOUNDARIES,)

    def init(self) -> Array:
        return np.array(-1, np.int32)

    def step(self, state: Array, rollout: Rollout, drawn: Tree) -> tuple[Array, Array]:
        assert rollout.regime is not None
        labels = rollout.regime[:, 0]
        return labels[-1], (labels != jnp.where(state < 0, labels[0], state)).any()


class OnTimer(Trigger):
    def __init__(self, every_steps: int) -> None:
        self._every_steps = every_steps

    def draw(self, block: Block) -> Array:
        return reaches_multiple(block, self._every_steps)

    def step(self, state: Tree, rollout: Rollout, drawn: Array) -> tuple[Tree, Array]:
        return state, drawn


class OnDetection(Trigger):
    """Sees only what the learner sees, so it needs no privileged information."""

    def __init__(self, settings: DetectorSettings, host: MethodContext) -> None:
        load_lapack()
        self._actions, size = host.policy.actions, host.policy.observations.size
        self._detector = ChangeDetector(settings, size, self._actions.outputs)
        self._batches = Batcher(host.task.window_steps, BATCH_STEPS)
        self._step = blank_step(size, self._actions.outputs)

    def init(self) -> Tree:
        return self._detector.init(), self._batches.init(self._step)

    def step(self, state: Tree, rollout: Rollout, drawn: Tree) -> tuple[Tree, Array]:
        read = partial(self._detector.step, jnp)
        steps = transitions_in(rollout.rows(), self._actions)
        (watch, held), quiet = state, jnp.array(False)
        watch, held, alarms = self._batches.scan(read, watch, held, steps, otherwise=quiet)
        return (watch, held), jnp.any(alarms)


def reaches_multiple(block: Block, every_steps: int) -> Array:
    """For each window, whether a multiple of `every_steps` has been reached by its end."""
    first = block.first_steps
    return (first + block.task.window_steps) // every_steps > first // every_steps


def build_trigger(name: str, settings: Triggered | None, host: MethodContext) -> Trigger | None:
    if settings is None or settings.trigger is None:
        return None
    if settings.every_steps is not None:
        check_in_time(f"{name}'s timer first fires", settings.every_steps, host.task)
        return OnTimer(settings.every_steps)
    if settings.detector is not None:
        check_in_time(f"{name}'s detector is ready", settings.detector.warmup_steps, host.task)
        return OnDetection(settings.detector, host)
    return OnLabel()


def check_in_time(event: str, step: int, task: Task) -> None:
    """Refuse a method that would leave the whole run as it is."""
    update = step + -step % task.window_steps
    if task.total_steps is not None and update >= task.total_steps:
        raise SettingError(
            (),
            f"{event} at step {update:,}, and the run ends at {task.total_steps:,}. Bring it "
            "forward, or raise rollout.total_steps",
        )
