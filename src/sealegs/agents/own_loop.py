"""The driver for the caller's own loop: `act`, then `observe`, one step at a time."""

import math
from collections import deque
from collections.abc import Mapping
from typing import Any

import numpy as np

from sealegs.agents.interrupts import deferring_interrupts
from sealegs.arrays import Array
from sealegs.envs.results import MalformedResult, as_flag, as_number
from sealegs.errors import InputError
from sealegs.policies.inputs import checked_mask, regime_number
from sealegs.policies.observation_check import ObservationCheck, OutOfBounds
from sealegs.regimes.labels import Labels
from sealegs.rollouts.building import build_step
from sealegs.rollouts.collector import Collector
from sealegs.rollouts.learner import Learner
from sealegs.rollouts.transform import Conditions

Metrics = dict[str, float] | None
"""Those of the update that a call brought about, if it brought one about."""


class OwnLoop:
    """Checks every argument before it changes anything."""

    def __init__(
        self,
        learner: Learner,
        labels: Labels,
        description: Mapping[str, Any],
        out_of_bounds: OutOfBounds,
        episode_returns: deque[float],
    ) -> None:
        self._learner, self._labels, self._episode_returns = learner, labels, episode_returns
        self._policy = policy = learner.algorithm.policy
        bounds = description.get("observation_bounds")
        self._check = ObservationCheck(learner.task.observations, bounds, out_of_bounds)
        self._collector = Collector(learner, build_step(learner, labels))
        self._needs_conditions = bool(policy.observations.regimes or policy.carry_size)
        self.is_masked = bool(description["masked"])
        self.is_awaiting = False
        """Whether the present row has its action, and waits for `observe`."""
        self._lacks_next_mask = False
        """Whether it has been observed too, and waits for the mask that the next `act` brings."""
        self._is_open, self._first, self._row = False, 0, 0
        """The rows from `_first` up to `_row` are complete, and the learner has yet to get them."""
        self._root, self._return = 0, 0.0

    @property
    def unsent_steps(self) -> int:
        return self._row - self._first + self._lacks_next_mask

    def check_observation(
        self, observation: Any, mask: Any, regime: str | None
    ) -> tuple[Any, Array, Array | None]:
        """The observation after any clipping, its vector, and the mask."""
        if self._policy.observations.regimes:
            regime_number(regime, self._policy.observations.regimes)
        elif not isinstance(regime, str | None):
            raise InputError(f"regime must be a label, and is {regime!r}")
        clipped, vector = self._check.encode(observation)
        actions = self._policy.actions
        return clipped, vector, checked_mask(actions, observation, mask, required=self.is_masked)

    def act(self, observation: Any, mask: Any, regime: str | None) -> tuple[Any, Metrics]:
        if self.is_awaiting:
            raise InputError(
                "act() was called twice in a row. Report each action's result with observe(), "
                "abandon it with reset(), or ask policy() for actions that are not learnt from"
            )
        observation, vector, allowed = self.check_observation(observation, mask, regime)
        collector, metrics = self._collector, None
        if self._lacks_next_mask:
            collector.output.mask[self._row] = allowed
            metrics = self._complete_row()
        if not self._is_open or self._row == collector.length:
            self._open()
        if regime is not None:
            self._root = self._labels.roots_by_code()[self._labels.code(regime)].item()
        row = self._row
        self._roots[row] = self._root
        now = self._conditions(row) if self._needs_conditions else None
        raw = [observation] if self._policy.host_only else None
        command = collector.act(row, vector[None], allowed, now, raw)
        self.is_awaiting, self.is_masked = True, allowed is not None
        return self._policy.actions.for_env(command[0].copy()), metrics

    def observe(
        self, observation: Any, reward: Any, terminated: Any, truncated: Any, mask: Any
    ) -> Metrics:
        if not self.is_awaiting:
            raise InputError("observe() reports the result of an action. Call act() first")
        try:
            reward = reward if type(reward) is float else as_number(reward, "reward")
            if type(terminated) is not bool or type(truncated) is not bool:
                terminated, truncated = (
                    as_flag(terminated, "terminated"),
                    as_flag(truncated, "truncated"),
                )
        except MalformedResult as error:
            raise InputError(str(error)) from None
        if not math.isfinite(reward):
            raise InputError(f"reward is {reward}. Give a finite number")
        _, vector = self._check.encode(observation)
        ended, allowed = terminated or truncated, None
        if self.is_masked:
            allowed = checked_mask(self._policy.actions, observation, mask, may_be_empty=ended)

        row, output = self._row, self._collector.output
        output.observation[row, 0], output.reward[row, 0] = vector, reward
        self._return += reward
        if ended:
            (output.terminated if terminated else output.truncated)[row, 0] = True
            self._episode_returns.append(self._return)
            self._return = 0.0
        if allowed is not None:
            output.mask[row] = allowed
        if self._policy.carry_size:
            self._collector.observe(row, self._conditions(row))
        self.is_awaiting = False
        # Only an off-policy target reads the next mask, so only that waits for it.
        waits = self.is_masked and allowed is None and not ended
        self._lacks_next_mask = waits and self._learner.algorithm.replay is not None
        return None if self._lacks_next_mask else self._complete_row()

    def end_episode(self) -> None:
        """Drop an action that has had no `observe`, and cut the episode after the last step."""
        if self._lacks_next_mask:
            self._collector.output.truncated[self._row] = True
            self._complete_row()
        self._send()
        self._learner.end_episodes()
        self.is_awaiting, self._is_open, self._return = False, False, 0.0

    def state_dict(self) -> dict[str, Any]:
        self._send()
        is_unfinished = self.is_awaiting or self._lacks_next_mask
        return {
            "flags": (self.is_awaiting, self._lacks_next_mask),
            "root": self._root,
            "return": self._return,
            "row": self._collector.row_state(self._row) if is_unfinished else None,
        }

    def load_state_dict(self, state: Mapping[str, Any]) -> None:
        self.is_awaiting, self._lacks_next_mask = state["flags"]
        self._root, self._return = state["root"], state["return"]
        if state["row"] is not None:
            self._open()
            self._roots[self._row] = self._root
            self._collector.load_row(self._row, state["row"])

    def _open(self) -> None:
        self._first = self._row = self._collector.open(0)
        self._roots = np.zeros((self._collector.length, 1), np.int32)
        self._is_open = True

    def _conditions(self, rows: int | slice) -> Conditions:
        return Conditions.of_regime(self._roots[rows])

    def _complete_row(self) -> Metrics:
        self._lacks_next_mask = False
        self._row += 1
        return None if self._row % self._learner.task.window_length else self._send()

    def _send(self) -> Metrics:
        """Give the learner the complete rows, and have it learn if they fill its window."""
        learner, span = self._learner, slice(self._first, self._row)
        if span.start == span.stop:
            return None
        self._collector.is_masked, self._first = self.is_masked, self._row
        window = learner.add(self._collector.rollout(span, self._conditions(span)))
        if window is None or not learner.algorithm.learns:
            return None
        with deferring_interrupts():
            names, values = learner.update(window)
            self._collector.refresh()
        return {name: x for name, x in zip(names, values.tolist(), strict=True) if x == x}
