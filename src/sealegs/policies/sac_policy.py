"""Soft actor-critic's networks: an actor that chooses its own deviation, and two critics."""

from collections.abc import Mapping

import numpy as np

from sealegs.arrays import Array, Namespace, Tree, stop_gradient
from sealegs.policies.actions import Squashed
from sealegs.policies.network_policy import NetworkPolicy, Prepared
from sealegs.policies.tower import Tower

CRITICS = ("critic_1", "critic_2")


class SACPolicy(NetworkPolicy):
    """Its weights are the actor's, `critic_1`, `critic_2` and `log_alpha`."""

    actions: Squashed
    critics: Mapping[str, Tower] = {}
    """Each reads an observation followed by a squashed action. Acting needs neither."""

    def init(self, rng: np.random.Generator, log_std: float = 0.0) -> Tree:
        params = super().init(rng)
        actor = {k: x for k, x in params["weights"].items() if k not in ("critic", "log_std")}
        critics = {name: tower.init(rng) for name, tower in self.critics.items()}
        return {**params, "weights": {**actor, **critics, "log_alpha": np.zeros((), np.float32)}}

    def prepare(self, xp: Namespace, params: Tree) -> Prepared:
        actor = self.network.unpack_actor(params["weights"])
        return Prepared(self._shift_and_scale(xp, params), None, actor)

    def act(
        self,
        xp: Namespace,
        params: Prepared,
        carry: Array | None,
        observation: Array,
        mask: Array | None,
        noise: Array,
    ) -> tuple[Array, Array | None]:
        mean, log_std = self.actions.mean_and_log_std(xp, self.outputs(xp, params, observation))
        return mean + xp.exp(log_std) * noise, carry

    def evaluate(
        self, xp: Namespace, weights: Tree, inputs: Array, mask: Array | None
    ) -> tuple[Array, Array]:
        """The action distribution, and the critics' mean value of the greedy action."""
        outputs = self.network.actor(xp, weights, inputs)
        first, second = self.action_values(xp, weights, inputs, self._greedy(xp, outputs))
        return self.actions.distribution(xp, outputs, None, None), (first + second) / 2

    def action_values(
        self, xp: Namespace, weights: Tree, inputs: Array, action: Array
    ) -> list[Array]:
        """Each critic's `[rows]` of values, for actions between -1 and 1."""
        both = xp.concatenate([inputs, action], -1)
        return [tower.apply(xp, weights[name], both)[:, 0] for name, tower in self.critics.items()]

    def towers(self) -> dict[str, Tower]:
        actor = {name: x for name, x in super().towers().items() if name == "actor"}
        return {**actor, **self.critics} if actor else {}

    def hidden_activations(self, xp: Namespace, weights: Tree, inputs: Array) -> list[Array]:
        found: list[Array] = []
        outputs = self.towers()["actor"].apply(xp, weights["actor"], inputs, found)
        both = xp.concatenate([inputs, self._greedy(xp, outputs)], -1)
        for name, tower in self.critics.items():
            tower.apply(xp, weights[name], both, found)
        return found

    def _greedy(self, xp: Namespace, outputs: Array) -> Array:
        """A loss on this action's value must train the critics, and not the actor."""
        return xp.tanh(stop_gradient(xp, outputs[:, : self.actions.outputs]))
