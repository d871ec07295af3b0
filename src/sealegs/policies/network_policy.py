"""The policy that standardises an observation, runs a network and samples from its outputs."""

from typing import Any, NamedTuple, Self

import numpy as np

from sealegs.arrays import Array, Namespace, Tree
from sealegs.policies import normalizer
from sealegs.policies.actions import Actions
from sealegs.policies.networks import MLPNetwork, Network
from sealegs.policies.observations import ObservationLayout
from sealegs.policies.policy import Policy
from sealegs.policies.recipes import Recipe
from sealegs.policies.tower import Tower


class Prepared(NamedTuple):
    """Parameters with everything worked out that does not change within a window."""

    standard: tuple[Array, Array] | None
    noise_scale: Array | None
    actor: Tree


class NetworkPolicy(Policy):
    """Its parameters are `weights`, which are trained, and `normalizer`, which is tracked."""

    def __init__(
        self,
        observations: ObservationLayout,
        actions: Actions,
        network: Network,
        *,
        normalizes: bool,
    ) -> None:
        super().__init__(observations, actions)
        self.network = network
        self.runs_on_numpy = network.runs_on_numpy
        numbers = observations.where("numbers")
        self._numbers = None if numbers.all() else numbers
        self.normalizes = normalizes and bool(numbers.any())

    def recipe(self) -> dict[str, Any]:
        return {"network": self.network.recipe(), "normalizes": self.normalizes}

    @classmethod
    def from_recipe(cls, recipe: Recipe) -> Self:
        spaces = recipe.observations, recipe.actions
        return cls(*spaces, recipe.network("network"), normalizes=recipe["normalizes"])

    def init(self, rng: np.random.Generator, log_std: float = 0.0) -> Tree:
        params: Tree = {"weights": self.network.init(rng)}
        if not self.actions.discrete:
            params["weights"]["log_std"] = np.full(self.actions.outputs, log_std, np.float32)
        if self.normalizes:
            params["normalizer"] = normalizer.initial_moments((self.observations.size,))
        return params

    def prepare(self, xp: Namespace, params: Tree) -> Prepared:
        weights = params["weights"]
        noise_scale = None if self.actions.discrete else xp.exp(weights["log_std"])[None]
        standard = self._shift_and_scale(xp, params)
        return Prepared(standard, noise_scale, self.network.unpack_actor(weights))

    def normalize(self, xp: Namespace, params: Tree, observation: Array) -> Array:
        """What the network reads, for `[rows]` of observations."""
        standard = self._shift_and_scale(xp, params)
        return (
            observation if standard is None else normalizer.standardise(xp, observation, *standard)
        )

    def outputs(self, xp: Namespace, params: Prepared, observation: Array) -> Array:
        """The actor's logits or means."""
        if params.standard is not None:
            observation = normalizer.standardise(xp, observation, *params.standard)
        return self.network.run_actor(xp, params.actor, observation)

    def act(
        self,
        xp: Namespace,
        params: Prepared,
        carry: Array | None,
        observation: Array,
        mask: Array | None,
        noise: Array,
    ) -> tuple[Array, Array | None]:
        outputs = self.outputs(xp, params, observation)
        if params.noise_scale is not None:
            noise = noise * params.noise_scale
        return self.actions.choose(xp, outputs + noise, mask), carry

    def evaluate(
        self, xp: Namespace, weights: Tree, inputs: Array, mask: Array | None
    ) -> tuple[Array, Array]:
        """The action distribution and the critic's output, for `[rows]` of inputs."""
        outputs, value = self.network(xp, weights, inputs)
        log_std = None if self.actions.discrete else weights["log_std"]
        return self.actions.distribution(xp, outputs, mask, log_std), value

    def towers(self) -> dict[str, Tower]:
        """Our own stacks of layers, by the name of their weights. A user's module has none."""
        return dict(self.network.towers) if isinstance(self.network, MLPNetwork) else {}

    def hidden_activations(self, xp: Namespace, weights: Tree, inputs: Array) -> list[Array]:
        """The output of each hidden layer of `towers`, in their order."""
        found: list[Array] = []
        for name, tower in self.towers().items():
            output = tower.apply(xp, weights[name], inputs, found)
            inputs = output if name == "shared" else inputs
        return found

    def track(self, xp: Namespace, params: Tree, observation: Array, horizon: int) -> Tree:
        """`params`, with `[rows]` of observations added to the normaliser."""
        if not self.normalizes:
            return params
        moments = normalizer.track(xp, params["normalizer"], observation, horizon)
        return {**params, "normalizer": moments}

    def _shift_and_scale(self, xp: Namespace, params: Tree) -> tuple[Array, Array] | None:
        if not self.normalizes:
            return None
        return normalizer.shift_and_scale(xp, params["normalizer"], self._numbers)
