"""One greedy step of a policy, from a raw observation, as a pure function of named arrays."""

from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np

from sealegs.arrays import Array, Namespace, Tree
from sealegs.envs.vector.output import EnvOutput
from sealegs.errors import dotted
from sealegs.policies.network_policy import NetworkPolicy
from sealegs.policies.policy import Policy
from sealegs.rollouts.step import Step
from sealegs.rollouts.transform import Conditions, EnvTransform


class Port(NamedTuple):
    """An input of the model, without its batch dimension."""

    dtype: Any
    shape: tuple[int, ...]
    low: Any = 0
    high: Any = 0
    """A range of plausible values, to try the model with."""


class ModelFunction:
    """`memory` is the policy's carry. A context model's also holds the last observation and action,
    and a flag that says whether there were any. Either way, zeros are a fresh start."""

    def __init__(self, policy: Policy, params: Tree, moments: tuple[Array, Array] | None) -> None:
        self._policy, self._params = policy, params
        self._step = Step(policy, EnvTransform(policy, moments=moments))
        layout, actions = policy.observations, policy.actions
        self._parts = {dotted(("observation", *part.path)): part for part in layout.parts}
        self.inputs: dict[str, Port] = {}
        for name, part in self._parts.items():
            if part.kind == "categories":
                low, size = (np.reshape(x, part.shape) for x in (part.starts, part.sizes))
                self.inputs[name] = Port(np.int64, tuple(part.shape), low, low + size)
            else:
                self.inputs[name] = Port(np.float32, tuple(part.shape), 0, 1 / part.scale)
        if actions.discrete:
            self.inputs["mask"] = Port(bool, (actions.outputs,), 0, 4)
        if layout.regimes:
            self.inputs["regime"] = Port(np.int64, (), 0, len(layout.regimes))
        sizes = [policy.carry_size, layout.size, int(np.prod(actions.shape)), 1]
        self._cuts = np.cumsum(sizes).tolist()
        self._reads_rewards = bool(policy.carry_size) and policy.carry_outlasts_episodes
        if policy.carry_size:
            width = self._cuts[-1] if self._reads_rewards else policy.carry_size
            self.inputs["memory"] = Port(np.float32, (width,), 0, 1)
        if self._reads_rewards:
            self.inputs |= {"reward": Port(np.float32, (), -1, 1), "ended": Port(bool, (), 0, 2)}

    def __call__(self, xp: Namespace, given: Mapping[str, Array]) -> dict[str, Array]:
        policy, actions = self._policy, self._policy.actions
        prepared = policy.prepare(xp, self._params)
        encoded = [part.encode_leaf(xp, given[name]) for name, part in self._parts.items()]
        observation = xp.concatenate(encoded)[None]
        now = Conditions.of_regime(given["regime"][None] if "regime" in given else np.zeros(1))
        carry = given["memory"][None] if policy.carry_size else None
        if self._reads_rewards:
            carry = self._recall(xp, prepared, given, observation, now)
        mask = given["mask"][None] if actions.discrete else None
        noise = np.zeros_like(policy.draw_noise(np.random.default_rng(0), (1,)))
        seen, _, action, command, after = self._step.act(
            xp, prepared, carry, observation, mask, noise, now
        )
        results = {"action": command[0]}
        if actions.discrete and isinstance(policy, NetworkPolicy):
            results["logits"] = policy.outputs(xp, prepared, seen, carry)[0][0]
        if after is not None and not self._reads_rewards:
            results["next_memory"] = after[0]
        elif carry is not None and after is not None:
            ended = given["ended"]
            kept = [xp.where(ended, carry, after)[0], seen[0], action.reshape(-1), ~ended[None]]
            results["next_memory"] = xp.concatenate([x.astype(xp.float32) for x in kept])
        return results

    def _recall(
        self,
        xp: Namespace,
        prepared: Tree,
        given: Mapping[str, Array],
        observation: Array,
        now: Conditions,
    ) -> Array:
        """The carry, once it has taken in the step that led to `observation`."""
        actions = self._policy.actions
        carry, before, action, acted = xp.split(given["memory"][None], self._cuts[:-1], -1)
        action = action.reshape(1, *actions.shape).astype(actions.dtype)
        output = EnvOutput.of(observation, given["reward"][None], given["ended"][None])
        after = self._step.observe(xp, prepared, carry, before, action, output, now)
        return xp.where(acted > 0.5, after, carry)
