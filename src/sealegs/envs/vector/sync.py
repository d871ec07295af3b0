"""Gymnasium environments that step in turn, on the thread that built them."""

import copy
import json
from collections.abc import Callable, Iterable, Mapping
from contextlib import AbstractContextManager
from typing import Any
from weakref import WeakKeyDictionary

import numpy as np

from sealegs.arrays import Array
from sealegs.config.values.frozen import thaw
from sealegs.config.values.plain_data import writable
from sealegs.envs.axes.binding import Binding
from sealegs.envs.restoring.global_rng import PrivateGlobalRNG
from sealegs.envs.restoring.journal import Anchor, Journal, Mix
from sealegs.envs.restoring.methods import EnvironmentLost, restoring_method
from sealegs.envs.restoring.snapshots import restore_snapshot, snapshot_obstacle, take_snapshot
from sealegs.envs.running_statistics import Statistics, read_statistics, write_statistics
from sealegs.envs.seeds import env_seeds
from sealegs.envs.vector.base import OutputSpec, VectorEnv
from sealegs.envs.vector.env_list import EnvList
from sealegs.envs.vector.output import EnvOutput
from sealegs.envs.vector.replaying import replay
from sealegs.errors import describe_with_place
from sealegs.regimes.regime import Regime


class SyncVectorEnv(VectorEnv):
    """Every shift and reset goes through here, so that the envs can be brought back exactly.

    Args:
        make_env: Builds one environment, bound to its axes.
        may_replay: Whether envs without a `state_dict` may be reset, to replay their actions.
    """

    envs: EnvList
    _given_statistics: tuple[Statistics, bool] | None
    _values: list[dict[str, Any]]
    """The distinct sets of axis values so far. A `Mix` holds positions in this."""
    _positions: dict[str, int]

    def __init__(
        self, make_env: Callable[[], Binding], num_envs: int, spec: OutputSpec, *, may_replay: bool
    ) -> None:
        super().__init__(num_envs, spec)
        self._make_env, self._may_replay = make_env, may_replay
        self._build()
        first = self.envs.bindings[0].env
        self._method = restoring_method(first)
        if self._method != "snapshot" and not may_replay:
            self.unrestorable = (
                f"{snapshot_obstacle(first)} has no state_dict and load_state_dict, and replaying "
                "its actions would mean resetting it, which checkpoint.replay: true allows"
            )

    @property
    def is_masked(self) -> bool:
        return self.envs.is_masked

    @property
    def reports_regime(self) -> bool:
        return self.envs.reports_regime

    def statistics(self) -> Statistics:
        return read_statistics(self.envs.bindings[0].env)

    def set_statistics(self, statistics: Statistics, *, frozen: bool) -> None:
        for binding in self.envs.bindings:
            write_statistics(binding.env, statistics, frozen=frozen)
        self._given_statistics = statistics, frozen

    def renew(self) -> None:
        if self._is_used:
            self.close()
            self._build()

    def close(self) -> None:
        self.envs.close()

    def begin(self, seed: int, timestep: int) -> None:
        """Start afresh: each env's next reset is seeded."""
        self._is_used, self._seeds = True, env_seeds(seed, self.num_envs)
        self._unseeded = set(range(self.num_envs))
        self.envs.waiting.update(self._unseeded)
        self._mixes: dict[int, Mix] = {}
        self._journal = Journal(self.num_envs, self.envs.action_space, timestep)
        self._keeps_journal = self._method != "snapshot" and self._may_replay
        self._last_snapshot: dict[str, Any] = {}
        """With the journal since, it brings back envs whose last step failed half-way."""
        self._ended: list[int] = []
        """The envs whose episode ended, or was cut short, at the last step that was recorded."""
        self._global_rng = PrivateGlobalRNG(seed)

    def running(self) -> AbstractContextManager[None]:
        """Shift, reset and step the envs within this."""
        return self._global_rng.active()

    def set_regime(
        self, indices: Iterable[int], timestep: int, here: Regime, there: Regime, fraction: float
    ) -> None:
        """Put a regime, or a mixture of two, in force for some envs."""
        first, second = self._position(here), self._position(there)
        mix = (first, second, fraction if first != second else 0.0)
        for index in indices:
            if self._mixes.get(index) != mix:
                self._apply(index, mix)
                if self._keeps_journal:
                    self._journal.note_shift(timestep, index, mix)

    def reset(self, indices: Iterable[int], timestep: int) -> None:
        for index in indices:
            is_first, anchor = index in self._unseeded, None
            self._unseeded.discard(index)
            if is_first and self._method != "snapshot":
                self._journal.anchors[index] = Anchor(timestep, self._mixes[index], None)
            elif self._method == "replay_episode" and self._keeps_journal:
                generator = self.envs.bindings[index].env.unwrapped.np_random.bit_generator
                anchor = Anchor(timestep, self._mixes[index], generator.state)
            if self._keeps_journal:
                self._journal.note_reset(timestep, index, anchor)
            self.envs.reset(index, self._seeds[index] if is_first else None)

    def record(self, commands: Array, output: EnvOutput) -> None:
        """Note the `[time, envs]` steps that have been taken since the last call."""
        if self._keeps_journal:
            self._journal.note_steps(commands, output)
        if len(commands):
            self._ended = np.flatnonzero(output.terminated[-1] | output.truncated[-1]).tolist()

    def latest_state(self) -> dict[str, Any]:
        """What the envs showed last."""
        return self.envs.state_dict()

    def state_dict(self, timestep: int, *, interrupted: bool = False) -> dict[str, Any]:
        """What brings the envs back to the end of the last step that was recorded.

        If that step was followed by a failure, the envs are in no state to be asked.
        """
        state = {"seeds": self._seeds, "axes": self._values, "statistics": self._given_statistics}
        journal = {"journal": self._journal.state_dict()} if self._keeps_journal else {}
        if interrupted:
            return state | self._last_snapshot | journal | {"ended": self._ended}
        present: dict[str, Any] = {"mixes": self._mixes, "global_rng": self._global_rng.state}
        if self._method != "snapshot":
            return state | present | journal
        present["snapshots"] = [take_snapshot(binding.env) for binding in self.envs.bindings]
        present["starts"] = [binding.state_dict() for binding in self.envs.bindings]
        self._last_snapshot = copy.deepcopy(present | {"shown": self.latest_state()})
        self._keeps_journal = True
        self._journal.restart(timestep)
        return state | present

    def restore(
        self, state: Mapping[str, Any], latest: Mapping[str, Any] | None, timestep: int
    ) -> None:
        """Bring new envs to where `state_dict` and `latest_state` left the old ones."""
        if "snapshots" not in state and self.unrestorable:
            raise EnvironmentLost(self.unrestorable)
        if not {"snapshots", "journal"} & state.keys():
            raise EnvironmentLost(
                "its actions were not recorded, because checkpoint.replay was off"
            )
        if ("snapshots" in state) != (self._method == "snapshot"):
            raise EnvironmentLost("it has gained or lost its state_dict since it was saved")
        self.renew()
        self.begin(state["seeds"][0], timestep)
        self._seeds, self._unseeded, self._values = state["seeds"], set(), list(state["axes"])
        self._positions = {_key(values): index for index, values in enumerate(self._values)}
        if given := state.get("statistics"):
            self.set_statistics(given[0], frozen=given[1])
        try:
            self._bring_back(state)
        except EnvironmentLost:
            raise
        except (Exception, SystemExit) as error:
            raise EnvironmentLost(f"it raised {describe_with_place(error)}") from error
        if latest is None:
            self.envs.waiting.update(state["ended"])
        else:
            self.envs.load_state_dict(latest)
            self._global_rng.state = state.get("global_rng") or self._global_rng.state
        self._ended = sorted(self.envs.waiting)
        if self._method == "snapshot":
            self.state_dict(timestep)  # which a failure before the next save goes back to

    def _bring_back(self, state: Mapping[str, Any]) -> None:
        if self._method == "snapshot":
            with self.running():
                for index, binding in enumerate(self.envs.bindings):
                    binding.load_state_dict(state["starts"][index] if "starts" in state else {})
                    self._apply(index, state["mixes"][index])
                    restore_snapshot(binding.env, state["snapshots"][index])
            self._global_rng.state = state.get("global_rng") or self._global_rng.state
            if "shown" in state:
                self.envs.load_state_dict(state["shown"])
        if "journal" in state:
            self._journal.load_state_dict(state["journal"])
            with self.running():
                replay(self._journal, self.envs, self._seeds, self._apply)

    def _build(self) -> None:
        self.envs = EnvList([self._make_env() for _ in range(self.num_envs)], self.spec)
        self._is_used = False
        self._given_statistics, self._values, self._positions = None, [], {}
        self._seen: WeakKeyDictionary[Regime, int] = WeakKeyDictionary()

    def _apply(self, index: int, mix: Mix) -> None:
        self._mixes[index] = first, second, fraction = mix
        binding = self.envs.bindings[index]
        self.envs.apply(index, binding.between(self._values[first], self._values[second], fraction))

    def _position(self, regime: Regime) -> int:
        if regime not in self._seen:
            values = self.envs.bindings[0].select(regime)
            position = self._positions.setdefault(_key(values), len(self._values))
            if position == len(self._values):
                self._values.append(thaw(values))
            self._seen[regime] = position
        return self._seen[regime]


def _key(values: Mapping[str, Any]) -> str:
    return json.dumps(writable(values))
