"""A trained policy that takes one raw observation at a time."""

import math
from collections.abc import Mapping
from typing import Any

import numpy as np

from sealegs.arrays import Array, Tree
from sealegs.envs.vector.output import EnvOutput
from sealegs.errors import InputError
from sealegs.policies.inputs import checked_mask, regime_number
from sealegs.policies.observation_check import Bounds, ObservationCheck, OutOfBounds
from sealegs.policies.policy import Policy
from sealegs.rollouts.step import Step
from sealegs.rollouts.transform import Conditions, EnvTransform


class TrainedPolicy:
    """Acts in one environment, with the very step that acted in training. It learns nothing.

    Args:
        policy: An algorithm's policy.
        params: Its parameters, which are copied.
        greedy: Take the likeliest action. If false, sample one as training does.
        seed: Seeds the sampling.
        bounds: Those of the observation space, if they are known.
        out_of_bounds: Whether a value outside them is an error, is clipped, or passes unchanged.
        masked: Whether it was trained with masks, and so must be given them.
        moments: Those of a `NormalizeObservation` wrapper that it is to stand in for.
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
        masked: bool = False,
        moments: tuple[Array, Array] | None = None,
    ) -> None:
        self.policy, self.params, self._is_masked = policy, _copied(params), masked
        on_host = policy
        if not policy.runs_on_numpy:
            from sealegs.policies.jitted import JittedPolicy

            on_host = JittedPolicy(policy)
        self._step = Step(on_host, EnvTransform(policy, moments=moments))
        self._prepared = on_host.prepare(np, self.params)
        self._rng = np.random.default_rng(seed)
        self._samples = not greedy or policy.always_samples
        self._no_noise = np.zeros_like(policy.draw_noise(np.random.default_rng(0), (1,)))
        self._check = ObservationCheck(policy.observations, bounds, out_of_bounds)
        self._reads_rewards = bool(policy.carry_size) and policy.carry_outlasts_episodes
        self._needs_conditions = self._reads_rewards or self._step.transform.acts_each_step
        self.reset()

    def reset(self) -> None:
        """Forget every step so far. A policy with a memory needs this between episodes."""
        self._carry = self.policy.initial_carry(1)
        self._last: tuple[Array, Array, Conditions] | None = None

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
        policy, now = self.policy, None
        clipped, vector = self._check.encode(observation)
        allowed = checked_mask(policy.actions, observation, mask, required=self._is_masked)
        if self._needs_conditions:
            regimes = policy.observations.regimes
            now = Conditions.of_regime(np.array([regime_number(regime, regimes) if regimes else 0]))
        if self._last is not None:
            self._observe(vector, reward, ended=False)
        noise = policy.draw_noise(self._rng, (1,)) if self._samples else self._no_noise
        raw = [clipped] if policy.host_only else None
        seen, _, action, command, self._carry = self._step.act(
            np, self._prepared, self._carry, vector[None], allowed, noise, now, None, raw
        )
        if self._reads_rewards and now is not None:
            self._last = seen, action, now
        return policy.actions.for_env(command[0])

    def end_episode(self, observation: Any, *, reward: float) -> None:
        """As in training: a context model sees the episode's last step, and a memory is cleared."""
        if not self._reads_rewards:
            self.reset()
        if self._last is not None:
            self._observe(self._check.encode(observation)[1], reward, ended=True)

    def _observe(self, vector: Array, reward: float | None, *, ended: bool) -> None:
        assert self._last is not None
        assert self._carry is not None
        if reward is None or not math.isfinite(reward):
            raise InputError(
                f"this policy infers the regime from rewards, and reward is {reward}. Pass what "
                "the last action earned, or between episodes call end_episode() or reset()"
            )
        seen, action, now = self._last
        output = EnvOutput.of(vector[None], np.array([reward], np.float32), np.array([ended]))
        self._carry = self._step.observe(np, self._prepared, self._carry, seen, action, output, now)
        self._last = None


def _copied(tree: Tree) -> Tree:
    if isinstance(tree, Mapping):
        return {key: _copied(value) for key, value in tree.items()}
    if isinstance(tree, list | tuple):
        return getattr(tree, "_make", type(tree))(map(_copied, tree))
    return None if tree is None else np.array(tree)
