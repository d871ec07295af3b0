"""Where a method's boundaries come from: the true label, a timer or a detector."""

from abc import ABC, abstractmethod

import jax.numpy as jnp
import numpy as np

from sealegs.algorithms.backend import BOUNDARIES, Block, Task, Window
from sealegs.algorithms.methods.host import Host
from sealegs.algorithms.methods.settings import Triggered
from sealegs.arrays import Array, Tree
from sealegs.errors import SettingError


class Trigger(ABC):
    grants: tuple[str, ...] = ()

    def init(self) -> Tree:
        return ()

    def draw(self, block: Block) -> Tree:
        return ()

    @abstractmethod
    def step(self, state: Tree, window: Window, drawn: Tree) -> tuple[Tree, Array]:
        """The next state, and whether a boundary fell in this window."""


class OnLabel(Trigger):
    """Follows the first copy alone, so that copies which shift one by one make one boundary."""

    grants = (BOUNDARIES,)

    def init(self) -> Array:
        return np.array(-1, np.int32)

    def step(self, state: Array, window: Window, drawn: Tree) -> tuple[Array, Array]:
        assert window.regime is not None
        labels = window.regime[:, 0]
        return labels[-1], (labels != jnp.where(state < 0, labels[0], state)).any()


class OnTimer(Trigger):
    def __init__(self, every_steps: int) -> None:
        self._every_steps = every_steps

    def draw(self, block: Block) -> Array:
        return reaches_multiple(block, self._every_steps)

    def step(self, state: Tree, window: Window, drawn: Array) -> tuple[Tree, Array]:
        return state, drawn


def reaches_multiple(block: Block, every_steps: int) -> Array:
    """For each window, whether a multiple of `every_steps` has been reached by its end."""
    first = block.first_steps
    return (first + block.task.window_steps) // every_steps > first // every_steps


def build_trigger(name: str, settings: Triggered | None, host: Host) -> Trigger | None:
    if settings is None or settings.trigger is None:
        return None
    if settings.every_steps is not None:
        check_in_time(f"{name}'s timer first fires", settings.every_steps, host.task)
        return OnTimer(settings.every_steps)
    return OnLabel()


def check_in_time(event: str, step: int, task: Task) -> None:
    """Refuse a method that would leave the whole run as it is."""
    update = step + -step % task.window_steps
    if update >= task.total_steps:
        raise SettingError(
            (),
            f"{event} at step {update:,}, and the run ends at {task.total_steps:,}. Bring it "
            "forward, or raise rollout.total_steps",
        )
