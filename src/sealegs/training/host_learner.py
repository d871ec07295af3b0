"""The compiled update as the Python loop calls it, once a window."""

from collections.abc import Callable, Sequence
from functools import partial
from itertools import accumulate, pairwise
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np

from sealegs.algorithms.backend import Backend, Learner, Window
from sealegs.arrays import Array, Namespace, Tree
from sealegs.training.learning import Measures, learn
from sealegs.training.trees import is_key, on_host

_LARGE = 2**13
"""From this many elements, copying an array costs more than passing it separately."""


class Packer:
    """Joins a tree's small arrays into one vector for each type.

    Each array that enters and leaves a compiled call costs microseconds, and a learner has dozens.
    """

    def __init__(self, example: Tree) -> None:
        leaves = jax.tree.leaves(example)
        self.structure: Tree = jax.tree.structure(example)
        groups: dict[Any, list[int]] = {}
        for index, leaf in enumerate(leaves):
            is_alone = is_key(leaf) or leaf.size >= _LARGE
            groups.setdefault(index if is_alone else leaf.dtype.name, []).append(index)
        self._groups = list(groups.values())
        self._places: list[Any] = [None] * len(leaves)
        for number, group in enumerate(self._groups):
            ends = pairwise(accumulate((leaves[index].size for index in group), initial=0))
            for index, (start, stop) in zip(group, ends, strict=True):
                span = slice(start, stop) if len(group) > 1 else None
                self._places[index] = number, span, leaves[index].shape
        self._identity = repr((self.structure, self._places))

    def __hash__(self) -> int:
        return hash(self._identity)

    def __eq__(self, other: object) -> bool:
        """Equal packers select the same compiled program."""
        return isinstance(other, Packer) and self._identity == other._identity

    def pack(self, xp: Namespace, leaves: Sequence[Array]) -> list[Array]:
        return [
            xp.concatenate([leaves[i].ravel() for i in group]) if group[1:] else leaves[group[0]]
            for group in self._groups
        ]

    def unpack(self, packed: Sequence[Array]) -> Tree:
        leaves = [
            packed[number] if span is None else packed[number][span].reshape(shape)
            for number, span, shape in self._places
        ]
        return jax.tree.unflatten(self.structure, leaves)


class HostLearner:
    """Holds a backend's state in the form that is cheapest to update, and to act with."""

    def __init__(self, backend: Backend, learner: Learner, program: Callable[..., Any]) -> None:
        self._packers = Packer(learner.policy), Packer((learner.optimizer, learner.loss))
        update = partial(_update, backend, self._packers)
        self._update = program("update", update, static_argnums=0, donate_argnums=3)
        self._inputs: Packer | None = None
        self.put(learner)

    def put(self, learner: Learner) -> None:
        self._policy = self._packers[0].pack(np, jax.tree.leaves(learner.policy))
        self._rest = self._packers[1].pack(np, jax.tree.leaves((learner.optimizer, learner.loss)))
        self._buffer = learner.replay_buffer

    def get(self) -> Learner:
        optimizer, loss = self._packers[1].unpack(list(map(on_host, self._rest)))
        return Learner(self.policy(), optimizer, loss, self._buffer)

    def policy(self) -> Tree:
        """The policy's parameters, as NumPy arrays."""
        return self._packers[0].unpack(list(map(on_host, self._policy)))

    def learn(self, window: Window, drawn: Tree) -> Measures:
        leaves, structure = jax.tree.flatten((window, drawn))
        # A window gains masks when the environment first publishes one.
        if self._inputs is None or self._inputs.structure != structure:
            self._inputs = Packer((window, drawn))
        self._policy, self._rest, self._buffer, measured = self._update(
            self._inputs, self._policy, self._rest, self._buffer, self._inputs.pack(np, leaves)
        )
        measures: Measures = measured
        return measures


def _update(
    backend: Backend,
    packers: tuple[Packer, Packer],
    inputs: Packer,
    policy: Sequence[Array],
    rest: Sequence[Array],
    buffer: Tree,
    given: Sequence[Array],
) -> Tree:
    optimizer, loss = packers[1].unpack(rest)
    learner = Learner(packers[0].unpack(policy), optimizer, loss, buffer)
    learner, measures = learn(backend, learner, *inputs.unpack(given))
    policy = packers[0].pack(jnp, jax.tree.leaves(learner.policy))
    rest = packers[1].pack(jnp, jax.tree.leaves((learner.optimizer, learner.loss)))
    return policy, rest, learner.replay_buffer, measures
