"""The policy that standardises an observation, runs a network and samples from its outputs."""

from typing import Any, NamedTuple, Self

import numpy as np

from sealegs.arrays import Array, Namespace, Tree
from sealegs.policies import normalizer
from sealegs.policies.actions import Actions
from sealegs.policies.memory import Memory
from sealegs.policies.networks import MLPNetwork, Network
from sealegs.policies.observations import ObservationLayout
from sealegs.policies.policy import Feedback, Policy
from sealegs.policies.recipes import Recipe
from sealegs.policies.tower import Tower


class Prepared(NamedTuple):
    """Parameters with everything worked out that does not change within a window."""

    standard: tuple[Array, Array] | None
    noise_scale: Array | None
    actor: Tree
    memory: Tree = None


class NetworkPolicy(Policy):
    """Its parameters are `weights`, which are trained, and `normalizer`, which is tracked.

    With a `memory`, the network reads its output after the observation. Learning then sees each
    observation joined to its carry, in rows of `input_size`.
    """

    carry_outlasts_episodes = False

    def __init__(
        self,
        observations: ObservationLayout,
        actions: Actions,
        network: Network,
        *,
        normalizes: bool,
        memory: Memory | None = None,
    ) -> None:
        super().__init__(observations, actions)
        self.network, self.memory = network, memory
        self.runs_on_numpy = network.runs_on_numpy and (memory is None or memory.runs_on_numpy)
        self.carry_size = 0 if memory is None else actions.outputs + memory.size
        self.input_size = observations.size + self.carry_size
        numbers = observations.where("numbers")
        self._numbers = None if numbers.all() else numbers
        self.normalizes = normalizes and bool(numbers.any())

    def recipe(self) -> dict[str, Any]:
        memory = {} if self.memory is None else {"memory": self.memory.recipe()}
        return {"network": self.network.recipe(), "normalizes": self.normalizes, **memory}

    @classmethod
    def from_recipe(cls, recipe: Recipe) -> Self:
        parts = recipe.observations, recipe.actions, recipe.network("network")
        return cls(*parts, normalizes=recipe["normalizes"], memory=recipe.memory("memory"))

    def init(self, rng: np.random.Generator, log_std: float = 0.0) -> Tree:
        params: Tree = {"weights": self.network.init(rng)}
        if self.memory is not None:
            params["weights"]["memory"] = self.memory.init(rng)
        if not self.actions.discrete:
            params["weights"]["log_std"] = np.full(self.actions.outputs, log_std, np.float32)
        if self.normalizes:
            params["normalizer"] = normalizer.initial_moments((self.observations.size,))
        return params

    def prepare(self, xp: Namespace, params: Tree) -> Prepared:
        weights = params["weights"]
        noise_scale = xp.exp(weights["log_std"])[None] if "log_std" in weights else None
        # A new mapping tells a bridge that the arrays have new values.
        memory = None if self.memory is None else dict(weights["memory"])
        standard = self._shift_and_scale(xp, params)
        return Prepared(standard, noise_scale, self.network.unpack_actor(weights), memory)

    def outputs(
        self, xp: Namespace, params: Prepared, observation: Array, carry: Array | None = None
    ) -> tuple[Array, Array | None]:
        """The actor's logits or means, and the memory's next state."""
        if params.standard is not None:
            observation = normalizer.standardise(xp, observation, *params.standard)
        if self.memory is None:
            return self.network.run_actor(xp, params.actor, observation), None
        recalled, state = self.memory.step(
            xp, params.memory, xp.concatenate([observation, carry], -1)
        )
        features = xp.concatenate([observation, recalled], -1)
        return self.network.run_actor(xp, params.actor, features), state

    def act(
        self,
        xp: Namespace,
        params: Prepared,
        carry: Array | None,
        observation: Array,
        mask: Array | None,
        noise: Array,
    ) -> tuple[Array, Array | None]:
        outputs, state = self.outputs(xp, params, observation, carry)
        action = self._sample(xp, params, outputs, mask, noise)
        return action, None if state is None else self.carry_after(xp, action, state)

    def observe(self, xp: Namespace, params: Tree, carry: Array, feedback: Feedback) -> Array:
        return carry * ~feedback.ended[:, None]

    def carry_after(self, xp: Namespace, action: Array, state: Array) -> Array:
        return xp.concatenate([self.actions.features(xp, action), state], -1, dtype=state.dtype)

    def split(self, rows: Array) -> tuple[Array | None, Array]:
        """The carry and the observation, of rows that hold both."""
        size = self.observations.size
        return (rows[..., size:], rows[..., :size]) if self.carry_size else (None, rows)

    def normalize(self, xp: Namespace, params: Tree, observation: Array) -> Array:
        """What `evaluate` reads, for `[rows]` of observations."""
        if (standard := self._shift_and_scale(xp, params)) is None:
            return observation
        carry, observation = self.split(observation)
        observation = normalizer.standardise(xp, observation, *standard)
        return observation if carry is None else xp.concatenate([observation, carry], -1)

    def features(
        self, xp: Namespace, weights: Tree, inputs: Array, follows: Array | None = None
    ) -> Array:
        """What the network reads. With `follows`, the rows are sequences: see `Memory.unroll`."""
        if self.memory is None:
            return inputs
        if follows is None:
            recalled, _ = self.memory.step(xp, weights["memory"], inputs)
        else:
            recalled = self.memory.unroll(xp, weights["memory"], inputs, follows)
        return xp.concatenate([self.split(inputs)[1], recalled], -1)

    def evaluate(
        self,
        xp: Namespace,
        weights: Tree,
        inputs: Array,
        mask: Array | None,
        follows: Array | None = None,
    ) -> tuple[Array, Array]:
        """The action distribution and the critic's output, for `[rows]` of inputs."""
        outputs, value = self.network(xp, weights, self.features(xp, weights, inputs, follows))
        log_std = None if self.actions.discrete else weights["log_std"]
        return self.actions.distribution(xp, outputs, mask, log_std), value

    def towers(self) -> dict[str, Tower]:
        """Our own stacks of layers, by the name of their weights. A user's module has none."""
        return dict(self.network.towers) if isinstance(self.network, MLPNetwork) else {}

    def hidden_activations(self, xp: Namespace, weights: Tree, inputs: Array) -> list[Array]:
        """The output of each hidden layer of `towers`, in their order."""
        found: list[Array] = []
        inputs = self.features(xp, weights, inputs)
        for name, tower in self.towers().items():
            output = tower.apply(xp, weights[name], inputs, found)
            inputs = output if name == "shared" else inputs
        return found

    def track(self, xp: Namespace, params: Tree, observation: Array, horizon: int) -> Tree:
        """`params`, with `[rows]` of observations added to the normaliser."""
        if not self.normalizes:
            return params
        moments = normalizer.track(xp, params["normalizer"], self.split(observation)[1], horizon)
        return {**params, "normalizer": moments}

    def _sample(
        self, xp: Namespace, params: Prepared, outputs: Array, mask: Array | None, noise: Array
    ) -> Array:
        if params.noise_scale is not None:
            noise = noise * params.noise_scale
        return self.actions.choose(xp, outputs + noise, mask)

    def _shift_and_scale(self, xp: Namespace, params: Tree) -> tuple[Array, Array] | None:
        if not self.normalizes:
            return None
        return normalizer.shift_and_scale(xp, params["normalizer"], self._numbers)
