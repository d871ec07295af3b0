"""What `gymnasium.make` calls to build an operations world."""

import functools
from typing import Any

from sealegs.envs.face import GymnasiumFace, Programs
from sealegs.envs.operations.inbound import Inbound
from sealegs.envs.operations.outbound import Outbound
from sealegs.envs.operations.world import OperationsWorld


def outbound(**kwargs: Any) -> GymnasiumFace:
    return _face(Outbound, **kwargs)


def inbound(**kwargs: Any) -> GymnasiumFace:
    return _face(Inbound, **kwargs)


def _face(
    world: type[OperationsWorld[Any]], /, render_mode: str | None = None, **kwargs: Any
) -> GymnasiumFace:
    if render_mode is not None:
        # Stable-Baselines3 asks for pictures first, and asks again without on a TypeError.
        raise TypeError(f"render_mode: {world.__name__} draws nothing, so leave it unset")
    return GymnasiumFace(world(**kwargs), _programs(world))


@functools.cache
def _programs(world: type[OperationsWorld[Any]]) -> Programs:
    """A world's arguments change only the values of its axes, which are data to its code."""
    return Programs(world())
