"""One greedy step of a policy, from a raw observation, as a pure function of named arrays."""

from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np

from sealegs.arrays import Array, Namespace, Tree, one_hot
from sealegs.errors import dotted
from sealegs.policies.network_policy import NetworkPolicy
from sealegs.policies.policy import Feedback, Policy


class Port(NamedTuple):
    """An input of the model, without its batch dimension."""

    dtype: Any
    shape: tuple[int, ...]
    low: Any = 0
    high: Any = 0
    """A range of plausible values, to try the model with."""


class Step:
    """A context model's `memory` is its carry, the last observation and action, and a flag that
    says whether there were any. So zeros are a fresh start."""

    def __init__(self, policy: Policy, params: Tree) -> None:
        self._policy, self._params = policy, params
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
        if policy.carry_size:
            self.inputs["memory"] = Port(np.float32, (self._cuts[-1],), 0, 1)
            self.inputs |= {"reward": Port(np.float32, (), -1, 1), "ended": Port(bool, (), 0, 2)}

    def __call__(self, xp: Namespace, given: Mapping[str, Array]) -> dict[str, Array]:
        policy, actions = self._policy, self._policy.actions
        prepared = policy.prepare(xp, self._params)
        encoded = [part.encode_leaf(xp, given[name]) for name, part in self._parts.items()]
        if regimes := policy.observations.regimes:
            encoded.append(one_hot(xp, given["regime"], len(regimes)))
        seen = xp.concatenate(encoded)[None]
        carry = self._recall(xp, prepared, given, seen) if policy.carry_size else None
        mask = given["mask"][None] if actions.discrete else None
        noise = np.zeros_like(policy.draw_noise(np.random.default_rng(0), (1,)))
        action, after = policy.act(xp, prepared, carry, seen, mask, noise)
        results = {"action": actions.command(xp, action)[0]}
        if actions.discrete and isinstance(policy, NetworkPolicy):
            inputs = policy.inputs(xp, prepared, seen, carry)
            results["logits"] = policy.network.run_actor(xp, prepared.actor, inputs)[0]
        if carry is not None and after is not None:
            ended = given["ended"]
            kept = [xp.where(ended, carry, after)[0], seen[0], action.reshape(-1), ~ended[None]]
            results["next_memory"] = xp.concatenate([x.astype(xp.float32) for x in kept])
        return results

    def _recall(
        self, xp: Namespace, prepared: Tree, given: Mapping[str, Array], seen: Array
    ) -> Array:
        """The carry, once it has taken in the step that led to `seen`."""
        actions = self._policy.actions
        carry, before, action, acted = xp.split(given["memory"][None], self._cuts[:-1], -1)
        action = action.reshape(1, *actions.shape).astype(actions.dtype)
        step = Feedback(before, action, given["reward"][None], seen, given["ended"][None])
        return xp.where(acted > 0.5, self._policy.observe(xp, prepared, carry, step), carry)
