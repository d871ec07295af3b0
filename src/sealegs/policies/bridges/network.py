"""A user's module as a `Network`."""

from collections.abc import Mapping
from functools import cached_property, partial
from typing import Any

import numpy as np

from sealegs.arrays import Array, Namespace, Tree
from sealegs.errors import SettingError
from sealegs.policies.bridges.bridge import Bridge, Build
from sealegs.policies.bridges.inspection import answers, described, inspected, trial_inputs
from sealegs.policies.networks import Network
from sealegs.policies.observations import ObservationLayout, Part
from sealegs.policies.tower import LayerStyle, Tower

_CRITIC_SIZES = (64, 64)


class UserNetwork(Network):
    """Its weights are `module`, and `critic` too if the module returns no values of its own."""

    def __init__(
        self,
        kind: type[Bridge],
        build: Build,
        layout: ObservationLayout,
        inputs: int,
        outputs: int,
        origin: Mapping[str, Any],
    ) -> None:
        self.inputs, self._origin = inputs, origin
        self._box = _shaped_box(layout, inputs)
        self.trial = self.shaped(trial_inputs(inputs))
        self.bridge, result = inspected(
            partial(kind, build, self.trial),
            self.trial,
            partial(_check_result, rows=len(self.trial), outputs=outputs),
            f"a float32 batch of shape [rows, {', '.join(map(str, self.trial.shape[1:]))}]",
        )
        self.runs_on_numpy = self.bridge.runs_on_numpy
        self._critic = None
        if len(result) == 1:
            self._critic = Tower(inputs, _CRITIC_SIZES, 1, LayerStyle(), layout=layout)

    def init(self, rng: np.random.Generator) -> dict[str, Tree]:
        weights = {"module": self.bridge.weights(int(rng.integers(2**31)))}
        return weights if self._critic is None else {**weights, "critic": self._critic.init(rng)}

    def __call__(self, xp: Namespace, weights: Tree, x: Array) -> tuple[Array, Array]:
        if self._critic is not None:
            return self.actor(xp, weights, x), self._critic.apply(xp, weights["critic"], x)[:, 0]
        outputs, value = self.bridge.apply(xp, weights["module"], self.shaped(x))
        return outputs, value.reshape(x.shape[0])

    def actor(self, xp: Namespace, weights: Tree, x: Array) -> Array:
        result = self.bridge.apply(xp, weights["module"], self.shaped(x))
        outputs: Array = result[0] if isinstance(result, tuple | list) else result
        return outputs

    def unpack_actor(self, weights: Tree) -> Tree:
        """A new mapping, by which a bridge knows that the arrays have new values."""
        return {"module": dict(weights["module"])}

    def recipe(self) -> dict[str, Any]:
        return {"kind": "factory", **self._origin, "inputs": self.inputs, "answers": self._answers}

    @cached_property
    def _answers(self) -> list[float]:
        return answers(self.bridge, self.trial)

    def shaped(self, x: Array) -> Array:
        """Rows of inputs as the module takes them."""
        if self._box is None:
            return x
        if self._box.axis_order:
            return self._box.decode_image(x)
        return x.reshape(x.shape[0], *self._box.shape)


def _check_result(parts: list[Any], rows: int, outputs: int) -> None:
    shapes = [x.shape if isinstance(x, np.ndarray) else None for x in parts]
    if shapes[:1] != [(rows, outputs)] or shapes[1:] not in ([], [(rows,)], [(rows, 1)]):
        raise SettingError(
            (),
            f"for {rows} inputs it returned {described(parts)}. It must return "
            f"logits or means of shape {[rows, outputs]}, alone or with values of shape {[rows]}",
        )
    if outputs > 1 and (parts[0] >= 0).all() and np.allclose(parts[0].sum(-1), 1):
        raise SettingError((), "it returns probabilities, and must return logits. Drop the softmax")


def _shaped_box(layout: ObservationLayout, inputs: int) -> Part | None:
    """The whole input, if it is one array of several dimensions. A module gets it in that shape."""
    part = layout.parts[0]
    is_whole = part.size == inputs and not part.path and part.kind != "categories"
    return part if is_whole and len(part.shape) > 1 else None
