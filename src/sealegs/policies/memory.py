"""A recurrent cell in front of a network, which reads the cell's output beside the observation.

The policy's carry is the previous action and the cell's state. In learning, a row of inputs is an
observation followed by its carry, so that one step can be scored alone, or a sequence unrolled.
"""

from abc import ABC, abstractmethod
from dataclasses import replace
from typing import Any

import numpy as np

from sealegs.arrays import Array, Namespace, Tree
from sealegs.policies.layers import new_layer
from sealegs.policies.observations import ObservationLayout
from sealegs.policies.tower import LayerStyle, Tower


class Memory(ABC):
    """Maps `[rows, inputs]` and a `[rows, size]` state to `[rows, outputs]` and the next state."""

    size: int
    outputs: int
    runs_on_numpy: bool

    @abstractmethod
    def init(self, rng: np.random.Generator) -> Tree:
        """Fresh weights, all float32."""

    def encode(self, xp: Namespace, weights: Tree, x: Array) -> Array:
        """The part of the work that needs no state, and so is done for a whole sequence at once."""
        return x

    @abstractmethod
    def cell(self, xp: Namespace, weights: Tree, x: Array, state: Array) -> tuple[Array, Array]:
        """The output and the next state, for what `encode` returned."""

    @abstractmethod
    def recipe(self) -> dict[str, Any]:
        """Plain data from which `Recipe.memory` rebuilds it."""

    def step(self, xp: Namespace, weights: Tree, inputs: Array) -> tuple[Array, Array]:
        """`cell`, for rows that end in their own state."""
        x = self.encode(xp, weights, inputs[:, : -self.size])
        return self.cell(xp, weights, x, inputs[:, -self.size :])

    def unroll(self, xp: Namespace, weights: Tree, inputs: Array, follows: Array) -> Array:
        """The outputs for `[time * sequences]` rows. `follows` is `[time, sequences]`.

        A row that follows takes its state from the row before, and gradients flow back through
        it. Any other row, such as an episode's first, starts from the state that it holds.
        """
        import jax

        def advance(state: Array, row: tuple[Array, ...]) -> tuple[Array, Array]:
            x, stored, goes_on = row
            output, state = self.cell(xp, weights, x, xp.where(goes_on, state, stored))
            return state, output

        columns = self.encode(xp, weights, inputs[:, : -self.size]), inputs[:, -self.size :]
        x, stored = (column.reshape(*follows.shape, -1) for column in columns)
        _, outputs = jax.lax.scan(advance, stored[0], (x, stored, follows[..., None]))
        return outputs.reshape(len(inputs), self.outputs)


class GRU(Memory):
    """A dense layer, and then a gated recurrent unit (Cho et al., 2014) as PyTorch defines it.

    r, z = sigmoid(x W + h U), n = tanh(x W_n + r (h U_n)), h' = (1 - z) n + z h, with biases.
    """

    runs_on_numpy = True

    def __init__(
        self, layout: ObservationLayout, inputs: int, size: int, style: LayerStyle
    ) -> None:
        self.size = self.outputs = size
        self._style = replace(style, head_per_regime=False)
        self._encoder = Tower(inputs, [size], 3 * size, self._style, layout=layout)

    def init(self, rng: np.random.Generator) -> Tree:
        gates = [
            new_layer(rng, self.size, self.size, initializer="orthogonal", gain=1) for _ in "rzn"
        ]
        recurrent = {name: np.concatenate([x[name] for x in gates], -1) for name in gates[0]}
        return {"encoder": self._encoder.init(rng), "recurrent": recurrent}

    def encode(self, xp: Namespace, weights: Tree, x: Array) -> Array:
        return self._encoder.apply(xp, weights["encoder"], x)

    def cell(self, xp: Namespace, weights: Tree, x: Array, state: Array) -> tuple[Array, Array]:
        size, recurrent = self.size, weights["recurrent"]
        hidden = state.dot(recurrent["weight"]) + recurrent["bias"]
        gates = 0.5 + 0.5 * xp.tanh(0.5 * (x[:, : 2 * size] + hidden[:, : 2 * size]))
        new = xp.tanh(x[:, 2 * size :] + gates[:, :size] * hidden[:, 2 * size :])
        state = new + gates[:, size:] * (state - new)
        return state, state

    def recipe(self) -> dict[str, Any]:
        return {"kind": "gru", "size": self.size, **self._style.recipe()}
