"""What `gymnasium.make` calls to build an operations environment."""

import functools
from typing import Any

from sealegs.envs.gymnasium_adapter import GymnasiumAdapter, Programs
from sealegs.envs.operations.inbound import Inbound
from sealegs.envs.operations.outbound import Outbound
from sealegs.envs.operations.world import OperationsWorld


def outbound(**kwargs: Any) -> GymnasiumAdapter:
    return _adapter(Outbound, **kwargs)


def inbound(**kwargs: Any) -> GymnasiumAdapter:
    return _adapter(Inbound, **kwargs)


def _adapter(
    world: type[OperationsWorld[Any]], /, render_mode: str | None = None, **kwargs: Any
) -> GymnasiumAdapter:
    if render_mode is not None:
        # Stable-Baselines3 asks for pictures first, and asks again without on a TypeError.
        raise TypeError(f"render_mode: {world.__name__} draws nothing, so leave it unset")
    return GymnasiumAdapter(world(**kwargs), _programs(world))


@functools.cache
def _programs(world: type[OperationsWorld[Any]]) -> Programs:
    """An environment's arguments change only the values of its axes, which are data to its code."""
    return Programs(world())
