"""Private copies of the process-wide random generators, for environments that draw from them."""

import random
import sys
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import Any

import numpy as np

from sealegs.checkpoint.random_state import GlobalRNGState


class PrivateGlobalRNG:
    """The state of `random`, `np.random` and PyTorch's generator while one set of envs runs.

    An environment that draws from these then repeats under one seed and resumes exactly. Training,
    evaluation and the host program cannot disturb each other's draws.
    """

    def __init__(self, seed: int) -> None:
        self._seed = seed
        self.state: Mapping[str, Any] | None = None
        """As `GlobalRNGState` gives it. None until the first use."""

    @contextmanager
    def active(self) -> Iterator[None]:
        """Swap this state in, and the host program's back afterwards."""
        generators = GlobalRNGState()
        outside = generators.state_dict()
        if self.state is None:
            self._seed_all()
        else:
            generators.load_state_dict(self.state)
        try:
            yield
        finally:
            self.state = generators.state_dict()
            generators.load_state_dict(outside)

    def _seed_all(self) -> None:
        random.seed(self._seed)
        np.random.seed(np.random.SeedSequence(self._seed).generate_state(4))
        if torch := sys.modules.get("torch"):
            torch.default_generator.manual_seed(self._seed)
