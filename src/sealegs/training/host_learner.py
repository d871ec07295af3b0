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
        leaves, self._structure = jax.tree.flatten(example)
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

    def pack(self, xp: Namespace, tree: Tree) -> list[Array]:
        leaves = jax.tree.leaves(tree)
        return [
            xp.concatenate([xp.ravel(leaves[i]) for i in group]) if group[1:] else leaves[group[0]]
            for group in self._groups
        ]

    def unpack(self, packed: Sequence[Array]) -> Tree:
        leaves = [
            packed[number] if span is None else packed[number][span].reshape(shape)
            for number, span, shape in self._places
        ]
        return jax.tree.unflatten(self._structure, leaves)


class HostLearner:
    """Holds a backend's state in the form that is cheapest to update, and to act with."""

    def __init__(self, backend: Backend, learner: Learner, program: Callable[..., Any]) -> None:
        self._packers = Packer(learner.policy), Packer((learner.optimizer, learner.loss))
        self._update = program("update", partial(_update, backend, self._packers), donate_argnums=2)
        self.put(learner)

    def put(self, learner: Learner) -> None:
        self._policy = self._packers[0].pack(np, learner.policy)
        self._rest = self._packers[1].pack(np, (learner.optimizer, learner.loss))
        self._buffer = learner.replay_buffer

    def get(self) -> Learner:
        optimizer, loss = self._packers[1].unpack(list(map(on_host, self._rest)))
        return Learner(self.policy(), optimizer, loss, self._buffer)

    def policy(self) -> Tree:
        """The policy's parameters, as NumPy arrays."""
        return self._packers[0].unpack(list(map(on_host, self._policy)))

    def learn(self, window: Window, drawn: Tree) -> Measures:
        measures: Measures
        self._policy, self._rest, self._buffer, measures = self._update(
            self._policy, self._rest, self._buffer, window, drawn
        )
        return measures


def _update(
    backend: Backend,
    packers: tuple[Packer, Packer],
    policy: Sequence[Array],
    rest: Sequence[Array],
    buffer: Tree,
    window: Window,
    drawn: Tree,
) -> Tree:
    optimizer, loss = packers[1].unpack(rest)
    learner = Learner(packers[0].unpack(policy), optimizer, loss, buffer)
    learner, measures = learn(backend, learner, window, drawn)
    rest = packers[1].pack(jnp, (learner.optimizer, learner.loss))
    return packers[0].pack(jnp, learner.policy), rest, learner.replay_buffer, measures
