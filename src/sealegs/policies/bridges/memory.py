"""A user's recurrent module as a `Memory`."""

from collections.abc import Mapping
from functools import cached_property, partial
from typing import Any

import numpy as np

from sealegs.arrays import Array, Namespace, Tree
from sealegs.errors import SettingError
from sealegs.policies.bridges.bridge import Bridge, Build
from sealegs.policies.bridges.inspection import answers, described, inspected, trial_inputs
from sealegs.policies.memory import Memory


class UserMemory(Memory):
    """The module is called as `output, state = module(x, state)`."""

    def __init__(
        self, kind: type[Bridge], build: Build, inputs: int, size: int, origin: Mapping[str, Any]
    ) -> None:
        self.size, self._origin = size, origin
        self.trial = trial_inputs(inputs + size)
        takes = f"float32 batches x of shape [rows, {inputs}] and state of shape [rows, {size}]"
        self.bridge, result = inspected(
            partial(kind, build, self.trial, size), self.trial, self._check, takes
        )
        self.outputs, self.runs_on_numpy = result[0].shape[1], self.bridge.runs_on_numpy

    def init(self, rng: np.random.Generator) -> Tree:
        return self.bridge.weights(int(rng.integers(2**31)))

    def cell(self, xp: Namespace, weights: Tree, x: Array, state: Array) -> tuple[Array, Array]:
        output, state = self.bridge.apply(xp, weights, xp.concatenate([x, state], -1))
        return output, state

    def recipe(self) -> dict[str, Any]:
        return {"kind": "factory", **self._origin, "size": self.size, "answers": self._answers}

    @cached_property
    def _answers(self) -> list[float]:
        return answers(self.bridge, self.trial)

    def _check(self, parts: list[Any]) -> None:
        rows, shapes = len(self.trial), [getattr(x, "shape", ()) for x in parts]
        if shapes[1:] != [(rows, self.size)] or shapes[0][:-1] != (rows,):
            raise SettingError(
                (),
                f"for {rows} inputs it returned {described(parts)}. It must return an output of "
                f"shape [{rows}, any] and the next state, of shape {[rows, self.size]}",
            )
