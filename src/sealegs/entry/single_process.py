"""What DI-engine's multi-GPU files wrap their pipeline in. Here the world is one process."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TypeVar

from sealegs.errors import InputError

Config = TypeVar("Config")


@contextmanager
def DDPContext() -> Iterator[None]:
    """Refuses a launch of several processes, each of which would train a run of its own."""
    _check_world()
    yield


DistContext = DDPContext


def to_ddp_config(cfg: Config) -> Config:
    """Each process's share of the batches, which for one process is all of them."""
    _check_world()
    return cfg


def _check_world() -> None:
    if (size := os.environ.get("WORLD_SIZE", "1")) != "1":
        raise InputError(
            f"WORLD_SIZE is {size}, and a run does not span processes. Start the file with python"
        )
