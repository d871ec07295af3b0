"""The act-and-observe step, as pure functions against an array namespace.

The Python loop, the compiled scan, an `Agent` in the user's loop, a bundle and the ONNX graph all
run this code. Only `act`, and `observe` for a policy with a carry, run at every step. `finalize`
and `record` work on many steps at once.
"""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from sealegs.arrays import Array, Namespace, Tree
from sealegs.buffers.rollout import Rollout
from sealegs.envs.vector.output import EnvOutput
from sealegs.policies.policy import Feedback, Policy
from sealegs.rollouts.records import StepRecords, find_faults
from sealegs.rollouts.transform import Conditions, EnvTransform

if TYPE_CHECKING:
    from sealegs.regimes.labels import Labels
    from sealegs.rollouts.scoring import Scorer


class Rows(NamedTuple):
    """Steps as they were taken. Every array begins `[time, envs]`."""

    observation: Array
    mask: Array | None
    """Both as the agent saw them."""
    action: Array
    carry: Array | None
    next_carry: Array | None
    output: EnvOutput


class Step:
    """A policy, and everything between it and the environment.

    Args:
        policy: What acts.
        transform: By default, one that distorts nothing.
        scorer: Without one, the reward is the environment's.
        labels: The regimes' numbers. With them, a rollout shows each step's regime.
    """

    def __init__(
        self,
        policy: Policy,
        transform: EnvTransform | None = None,
        scorer: "Scorer | None" = None,
        labels: "Labels | None" = None,
    ) -> None:
        self.policy, self.transform = policy, transform or EnvTransform(policy)
        self._actions, self._scorer, self._labels = policy.actions, scorer, labels

    def act(
        self,
        xp: Namespace,
        params: Tree,
        carry: Array | None,
        observation: Array,
        mask: Array | None,
        noise: Array,
        now: Conditions | None = None,
        sensor_noise: Array | None = None,
        raw: Sequence[Any] | None = None,
    ) -> tuple[Array, Array | None, Array, Array, Array | None]:
        """Choose an action for each env.

        `params` come from `policy.prepare`. `now` may be left out unless the transform acts at
        each step. `raw` is for a policy that is `host_only`.

        Returns:
            The observation and the mask as the agent saw them, its action, the command for the
            environment, and the carry.
        """
        if now is not None:
            observation = self.transform.transform_observation(xp, observation, now, sensor_noise)
            mask = self.transform.transform_mask(xp, mask, now)
        if raw is None:
            action, carry = self.policy.act(xp, params, carry, observation, mask, noise)
        else:
            action, carry = self.policy.act(xp, params, carry, observation, mask, noise, raw=raw)  # type: ignore[call-arg]
        if xp is not np:
            action = action.astype(self._actions.dtype)
        if now is None:
            return observation, mask, action, self._actions.command(xp, action), carry
        return observation, mask, action, self.transform.transform_action(xp, action, now), carry

    def truncated(self, xp: Namespace, output: EnvOutput, now: Conditions) -> Array:
        """Termination wins over truncation, and a shift that needs a reset truncates."""
        truncated: Array = output.truncated if now.cut is None else output.truncated | now.cut
        return xp.logical_and(truncated, ~output.terminated)

    def observe(
        self,
        xp: Namespace,
        params: Tree,
        carry: Array,
        observation: Array,
        action: Array,
        output: EnvOutput,
        now: Conditions,
        sensor_noise: Array | None = None,
    ) -> Array:
        """The carry after a step. `observation` is as `act` returned it."""
        reward = self._score(xp, output, now)[0].astype(xp.float32)
        seen = self.transform.transform_observation(xp, output.observation, now, sensor_noise)
        feedback = Feedback(observation, action, reward, seen, output.terminated | output.truncated)
        return self.policy.observe(xp, params, carry, feedback)

    def finalize(
        self, xp: Namespace, rows: Rows, conditions: Conditions, sensor_noise: Array | None
    ) -> Rollout:
        """The rollout to learn from.

        `sensor_noise` is that of each row's next timestep, so a state is seen in one way only.
        """
        output, transform = rows.output, self.transform
        next_mask = transform.transform_mask(xp, output.mask, conditions)
        regime = None
        if self._labels is not None:
            roots = None if output.label is None else xp.asarray(self._labels.roots_by_code())
            regime = _reported_or(xp, conditions.root, output, roots)
        return Rollout(
            rows.observation,
            rows.action,
            self._score(xp, output, conditions)[0].astype(xp.float32),
            transform.transform_observation(xp, output.observation, conditions, sensor_noise),
            output.terminated,
            output.truncated,
            rows.mask,
            None if next_mask is None else next_mask | output.terminated[..., None],
            rows.carry,
            rows.next_carry,
            regime,
        )

    def record(
        self, xp: Namespace, rows: Rows, conditions: Conditions, *, resets: bool
    ) -> StepRecords:
        """What the trace holds of some steps. Unless the env `resets`, an ending is a fault."""
        output = rows.output
        reward, contributions = self._score(xp, output, conditions)
        stops = (output.terminated | output.truncated) & (not resets)
        observations = rows.observation, output.observation
        columns = (
            self._actions.command(xp, rows.action),
            reward,
            contributions,
            output.signals[..., : self._scorer.traced if self._scorer else 0],
            output.terminated,
            output.truncated,
            _reported_or(xp, conditions.label, output),
            find_faults(xp, observations, reward, stops, rows.mask, self._actions.groups),
        )
        return StepRecords._make(columns)

    def _score(self, xp: Namespace, output: EnvOutput, now: Conditions) -> tuple[Array, Array]:
        if self._scorer is None:
            reward, contributions = output.reward, output.signals
        else:
            reward, contributions = self._scorer.score(xp, output)
        if (scale := now.distortions.get("reward_scale")) is None:
            return reward, contributions
        return reward * scale, contributions * scale[..., None]


def _reported_or(
    xp: Namespace, planned: Array, output: EnvOutput, table: Array | None = None
) -> Array:
    """For each step: what the environment reports, looked up in `table`, or else `planned`."""
    if output.label is None:
        return xp.broadcast_to(planned, output.reward.shape)
    return xp.where(
        output.label < 0, planned, output.label if table is None else table[output.label]
    )
