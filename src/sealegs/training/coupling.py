"""What stands between the agent and the world, written once for both ways of collecting."""

from collections.abc import Collection, Sequence
from typing import NamedTuple

from sealegs.arrays import Array, Namespace, one_hot
from sealegs.envs.distortions import distort_mask, distort_observation, reordered
from sealegs.policies.actions import Actions, Continuous
from sealegs.rewards import RewardEngine, RewardStep
from sealegs.training.course import Conditions


class Unscored(NamedTuple):
    """Steps as the environment reported them."""

    reward: Array
    terminated: Array
    truncated: Array
    signals: Array
    previous: Array
    """`[..., signals]` after the step and before it. NaN where a reset did not publish one."""


class Score(NamedTuple):
    reward: Array
    contributions: Array
    """`[..., components]`"""


class Coupling:
    """Distorts what the agent sees and does, tells it the regime if it may know, and scores it."""

    def __init__(
        self,
        actions: Actions,
        distortions: Collection[str],
        reward: RewardEngine | None,
        info_keys: Sequence[str],
        told_regimes: int,
    ) -> None:
        self.actions = actions
        self.reward = reward
        self.signals = {key: f"trace.info_keys asks for info[{key!r}]" for key in info_keys}
        """The `info` keys to read, traced ones first, each with the reason that it is needed."""
        self.traced = len(self.signals)
        if reward is not None:
            self.signals |= {key: reward.explain_missing(key) for key in reward.signals}
        self._told_regimes = told_regimes
        self.is_noisy = "observation_noise" in distortions
        self.alters_sight = bool(told_regimes) or any("observation" in x for x in distortions)
        self.alters_steps = self.alters_sight or any("action" in x for x in distortions)
        """Whether anything has to be done before each step, as opposed to once a window."""

    def see(self, xp: Namespace, observation: Array, now: Conditions, noise: Array | None) -> Array:
        seen = distort_observation(xp, observation, now.distortions, noise)
        if not self._told_regimes:
            return seen
        label = one_hot(xp, xp.broadcast_to(now.root, seen.shape[:-1]), self._told_regimes)
        return xp.concatenate([seen, label], -1)

    def allow(self, xp: Namespace, mask: Array | None, now: Conditions) -> Array | None:
        return distort_mask(xp, mask, now.distortions)

    def command(self, xp: Namespace, action: Array, now: Conditions) -> Array:
        """What the environment is told to do when the agent samples `action`."""
        actions, distortions = self.actions, now.distortions
        if (order := distortions.get("action_permutation")) is not None:
            if actions.discrete:
                action = reordered(xp, order, action[..., None])[..., 0]
            else:
                action = reordered(xp, action, order)
        command = actions.command(xp, action)
        if isinstance(actions, Continuous) and "action_scale" in distortions:
            scale = distortions["action_scale"]
            command = actions.clip(
                xp, command * scale.reshape(scale.shape + (1,) * actions.low.ndim)
            )
        return command

    def score(self, xp: Namespace, step: Unscored, now: Conditions) -> Score:
        """The reward that the learner gets."""
        reward, contributions = step.reward, step.signals[..., :0]
        if self.reward is not None:
            before = xp.where(xp.isnan(step.previous), step.signals, step.previous)
            info, previous = (
                {key: values[..., index] for index, key in enumerate(self.signals)}
                for values in (step.signals, before)
            )
            scored = RewardStep(reward, step.terminated, step.truncated, info, previous)
            reward, parts = self.reward.score(xp, scored)
            contributions = xp.stack(parts, -1)
        if (scale := now.distortions.get("reward_scale")) is not None:
            reward, contributions = reward * scale, contributions * scale[..., None]
        return Score(reward, contributions)
