"""A trained policy that takes one raw observation at a time."""

import math
from collections.abc import Callable, Mapping
from functools import partial
from typing import Any

import numpy as np

from sealegs.arrays import Array, Tree
from sealegs.envs.masks import flat_mask, mask_in
from sealegs.errors import InputError, suggest
from sealegs.policies.observation_check import Bounds, ObservationCheck, OutOfBounds
from sealegs.policies.policy import Feedback, Policy


class TrainedPolicy:
    """Acts in one environment, with the very code that acted in training. It learns nothing.

    Args:
        policy: A backend's policy.
        params: Its parameters, which are copied.
        greedy: Take the likeliest action. If false, sample one as training does.
        seed: Seeds the sampling.
        bounds: Those of the observation space, if they are known.
        out_of_bounds: Whether a value outside them is an error, is clipped, or passes unchanged.
    """

    def __init__(
        self,
        policy: Policy,
        params: Tree,
        *,
        greedy: bool = True,
        seed: int | None = None,
        bounds: Bounds | None = None,
        out_of_bounds: OutOfBounds = "raise",
    ) -> None:
        self.policy, self.params = policy, _copied(params)
        self._layout, self._actions = policy.observations, policy.actions
        self._prepared = policy.prepare(np, self.params)
        self._act, self._observe = self._on_host(policy.act), self._on_host(policy.observe)
        self._rng = np.random.default_rng(seed)
        self._samples = not greedy or policy.always_samples
        self._no_noise = np.zeros_like(policy.draw_noise(np.random.default_rng(0), (1,)))
        self._check = ObservationCheck(self._layout, bounds, out_of_bounds)
        self.reset()

    def reset(self) -> None:
        """Forget every step so far. Only a policy with a context model remembers any."""
        self._carry = self.policy.initial_carry(1)
        self._last: tuple[Array, Array, str | None] | None = None

    def act(
        self,
        observation: Any,
        *,
        reward: float | None = None,
        mask: Any = None,
        regime: str | None = None,
    ) -> Any:
        """The action, ready for the environment's `step`.

        Args:
            observation: As the environment gave it, after any `env.wrappers`.
            reward: What the previous action earned, as scored in training. A policy with a context
                model needs it at every step of an episode but the first. Others ignore it.
            mask: Which actions are allowed. One inside a Dict observation is found there.
            regime: The present regime, for a policy that was told it in training.
        """
        observation, seen = self._encode(observation, regime)
        allowed = self._allowed(mask_in(observation) if mask is None else mask)
        if self._last is not None:
            self._remember(observation, reward, ended=False)
        noise = self.policy.draw_noise(self._rng, (1,)) if self._samples else self._no_noise
        act = partial(self._act, raw=[observation]) if self.policy.host_only else self._act
        action, self._carry = act(self._prepared, self._carry, seen, allowed, noise)
        if self._carry is not None:
            self._last = seen, action, regime
        return self._command(action)

    def end_episode(self, observation: Any, *, reward: float) -> None:
        """Show a context model an episode's last step. As in training, it keeps what it knows."""
        if self._last is not None:
            self._remember(observation, reward, ended=True)

    def _command(self, action: Array) -> Any:
        return self._actions.for_env(self._actions.command(np, action)[0])

    def _remember(self, observation: Any, reward: float | None, *, ended: bool) -> None:
        assert self._last is not None
        if reward is None or not math.isfinite(reward):
            raise InputError(
                f"this policy infers the regime from rewards, and reward is {reward}. Pass what "
                "the last action earned, or between episodes call end_episode() or reset()"
            )
        before, action, regime = self._last
        _, after = self._encode(observation, regime)
        step = Feedback(before, action, np.array([reward], np.float32), after, np.array([ended]))
        self._carry, self._last = self._observe(self._prepared, self._carry, step), None

    def _encode(self, observation: Any, regime: str | None) -> tuple[Any, Array]:
        """The observation after any clipping, and the policy's input `[1, size]`."""
        layout = self._layout
        observation, vector = self._check.encode(observation)
        if not layout.regimes:
            return observation, vector[None]
        if regime not in layout.regimes:
            raise InputError(
                f"this policy was told the regime in training, and regime is {regime!r}. "
                f"{suggest(regime, layout.regimes)}"
            )
        one_hot = np.array(layout.regimes) == regime
        return observation, np.concatenate([vector, one_hot], dtype=np.float32)[None]

    def _allowed(self, mask: Any) -> Array | None:
        if mask is None or not self._actions.discrete:
            return None
        try:
            allowed = flat_mask(mask, self._actions.outputs)
        except ValueError as error:
            raise InputError(str(error)) from None
        if not all(allowed[choice].any() for choice in self._actions.groups):
            raise InputError("the action mask allows no action")
        return allowed[None]

    def _on_host(self, function: Callable[..., Any]) -> Callable[..., Any]:
        if self.policy.runs_on_numpy:
            return partial(function, np)
        from sealegs.export.jitting import jitted

        return jitted(function, self._prepared)


def _copied(tree: Tree) -> Tree:
    if isinstance(tree, Mapping):
        return {key: _copied(value) for key, value in tree.items()}
    if isinstance(tree, list | tuple):
        return getattr(tree, "_make", type(tree))(map(_copied, tree))
    return None if tree is None else np.array(tree)
