"""Shifting and resetting a Gymnasium world in such a way that it can be brought back exactly."""

import copy as copying
import json
from collections.abc import Mapping
from typing import Any, Literal
from weakref import WeakKeyDictionary

import numpy as np
from gymnasium import spaces
from numpy.typing import NDArray

from sealegs.config.frozen import thaw
from sealegs.config.plain_data import writable
from sealegs.envs.global_rng import PrivateGlobalRNG
from sealegs.envs.host_world import HostWorld, Outcomes
from sealegs.envs.journal import Anchor, Journal, Mix, fingerprint
from sealegs.envs.layers import Env, class_name, is_plainly_wrapped
from sealegs.envs.seeds import copy_seeds
from sealegs.envs.snapshots import restore_snapshot, snapshot_obstacle, take_snapshot
from sealegs.errors import InputError
from sealegs.regimes.regime import Regime

FORGETFUL = frozenset(
    f"gymnasium.envs.{name}"
    for name in [
        "classic_control.cartpole.CartPoleEnv",
        "classic_control.pendulum.PendulumEnv",
        "classic_control.acrobot.AcrobotEnv",
        "classic_control.mountain_car.MountainCarEnv",
        "toy_text.taxi.TaxiEnv",
        "toy_text.blackjack.BlackjackEnv",
        "toy_text.frozen_lake.FrozenLakeEnv",
        "box2d.lunar_lander.LunarLander",
        "mujoco.ant_v5.AntEnv",
        "mujoco.half_cheetah_v5.HalfCheetahEnv",
        "mujoco.hopper_v5.HopperEnv",
        "mujoco.walker2d_v5.Walker2dEnv",
    ]
)
"""Environments in which, as the tests check, nothing but `np_random` outlives a reset.

BipedalWalker is not one: its Box2D world keeps something, and diverges an episode later.
"""

Method = Literal["snapshot", "replay_episode", "replay_all"]

_CHUNK_TICKS = 256


class WorldLost(InputError):
    """The world of a stopped run cannot be brought back."""

    def __init__(self, reason: str) -> None:
        super().__init__(
            f"the world cannot be restored: {reason}. To carry the agent into a fresh world, which "
            "the trace will mark, use --fresh-world. To start again, use --overwrite"
        )


def restoring_method(env: Env) -> Method:
    if snapshot_obstacle(env) is None:
        return "snapshot"
    is_listed = class_name(type(env.unwrapped)) in FORGETFUL or getattr(env, "is_forgetful", False)
    is_forgetful = is_listed and is_plainly_wrapped(env)
    return "replay_episode" if is_forgetful else "replay_all"


class History:
    """Every shift and reset of a `HostWorld` goes through here."""

    def __init__(self, world: HostWorld, *, may_replay: bool) -> None:
        self._world = world
        env = world.envs[0]
        self.method = restoring_method(env)
        self.obstacle: str | None = None
        """Why this world will not be restorable, if it will not."""
        if self.method != "snapshot" and not may_replay:
            self.obstacle = (
                f"{snapshot_obstacle(env)} has no state_dict and load_state_dict, and replaying "
                "its actions would mean resetting it, which checkpoint.replay: true allows"
            )
        self._may_replay = may_replay
        self._values: list[dict[str, Any]] = []
        self._positions: dict[str, int] = {}
        self._seen: WeakKeyDictionary[Regime, int] = WeakKeyDictionary()
        self.begin(0, 0)

    def begin(self, seed: int, tick: int) -> None:
        """Start afresh: each copy's next reset is seeded."""
        world = self._world
        copies, space = len(world.envs), world.envs[0].action_space
        self._seeds = copy_seeds(seed, copies)
        self._unseeded = set(range(copies))
        self._mixes: dict[int, Mix] = {}
        self._ended: list[int] = []
        """The copies whose episode ended, or was cut short, at the last step that was noted."""
        self._newer: list[tuple[int, Anchor]] = []
        """Resets that become anchors once the step after them has been noted."""
        world.waiting = set(range(copies))
        self._journal = Journal(copies, _compact_type(space), space.shape or ())
        self._journal.first_tick = tick
        self._keeps_journal = self.method != "snapshot" and self._may_replay
        self._last_snapshot: dict[str, Any] | None = None
        """With the journal since, it brings back a world whose last step failed half-way."""
        self.global_rng = PrivateGlobalRNG(seed)

    def shift(self, copy: int, tick: int, here: Regime, there: Regime, fraction: float) -> None:
        """Put a regime, or a mixture of two, in force for one copy."""
        first, second = self._position(here), self._position(there)
        new = (first, second, fraction) if first != second else (first, first, 0.0)
        if self._mixes.get(copy) != new:
            self._apply(copy, new)
            if self._keeps_journal:
                self._journal.note_shift(tick, copy, new)

    def reset(self, copy: int, tick: int) -> None:
        if copy in self._unseeded:
            self._unseeded.remove(copy)
            if self.method != "snapshot":
                self._journal.anchors[copy] = Anchor(tick, self._mixes[copy], None)
            self._world.reset(copy, self._seeds[copy])
            return
        if self.method == "replay_episode":
            generator = self._world.envs[copy].unwrapped.np_random.bit_generator.state
            self._newer.append((copy, Anchor(tick, self._mixes[copy], generator)))
        self._world.reset(copy)

    def note_steps(self, commands: NDArray[Any], resets: NDArray[Any], outcomes: Outcomes) -> None:
        if self._keeps_journal:
            end = self._journal.first_tick + self._journal.length + len(commands)
            self._journal.anchors |= {copy: x for copy, x in self._newer if x.tick < end}
            self._journal.note_steps(commands, resets, outcomes)
        self._newer.clear()
        self._ended = np.flatnonzero(outcomes.terminated[-1] | outcomes.truncated[-1]).tolist()

    def state_dict(self, tick: int, *, interrupted: bool = False) -> dict[str, Any]:
        """What brings the world back to the end of the last step that was noted.

        If it was `interrupted`, the environments are in no state to be asked.
        """
        state: dict[str, Any] = {"seeds": self._seeds, "axes": self._values}
        if interrupted:
            state |= self._last_snapshot or {}
            state |= {"journal": self._journal.state_dict()} if self._keeps_journal else {}
            return state | {"interrupted": True, "ended": self._ended}
        present = {"mixes": self._mixes, "global_rng": self.global_rng.state}
        if self.method == "snapshot":
            present["snapshots"] = [take_snapshot(env) for env in self._world.envs]
            present["starts"] = [binding.state_dict() for binding in self._world.bindings]
            shown = self._world.state_dict()
            self._last_snapshot = copying.deepcopy(present | {"shown": shown})
            self._keeps_journal = True
            self._journal.restart(tick)
        elif self._keeps_journal:
            state["journal"] = self._journal.state_dict()
        return state | present

    def restore(self, state: Mapping[str, Any], tick: int) -> None:
        """Bring a newly built world to where `state_dict` left it, or raise `WorldLost`."""
        if "snapshots" not in state and self.obstacle:
            raise WorldLost(self.obstacle)
        if not {"snapshots", "journal"} & state.keys():
            raise WorldLost("its actions were not recorded, because checkpoint.replay was off")
        if ("snapshots" in state) != (self.method == "snapshot"):
            raise WorldLost("it has gained or lost its state_dict since it was saved")
        self.begin(state["seeds"][0], tick)
        self._seeds, self._unseeded = state["seeds"], set()
        self._values = list(state["axes"])
        self._positions = {_key(values): index for index, values in enumerate(self._values)}
        self._seen.clear()
        if self.method == "snapshot":
            with self.global_rng.active():
                for copy, env in enumerate(self._world.envs):
                    starts = state["starts"][copy] if "starts" in state else {}
                    self._world.bindings[copy].load_state_dict(starts)
                    self._apply(copy, state["mixes"][copy])
                    restore_snapshot(env, state["snapshots"][copy])
            self.global_rng.state = state.get("global_rng") or self.global_rng.state
            if "shown" in state:
                self._world.load_state_dict(state["shown"])
        if "journal" in state:
            self._journal.load_state_dict(state["journal"])
            with self.global_rng.active():
                self._replay()
            if "interrupted" in state:
                self._world.waiting.update(state["ended"])
            else:
                self.global_rng.state = state.get("global_rng") or self.global_rng.state

    def _replay(self) -> None:
        """Stops at the first step that differs: the environment may be a real system."""
        world, journal = self._world, self._journal
        steps, shifts = journal.steps(), iter(journal.shifts())
        shift, copies = next(shifts, None), range(len(world.envs))
        starts = [journal.anchors[copy].tick if journal.anchors else -1 for copy in copies]
        for first in range(0, len(steps), _CHUNK_TICKS):
            chunk = np.array(steps[first : first + _CHUNK_TICKS])
            out = Outcomes.blank(len(chunk), len(starts), world.readings)
            commands, resets = world.as_commands(chunk["command"]), chunk["reset"].tolist()
            if not first and not journal.anchors:  # the snapshot may have followed the reset
                resets[0] = [copy in world.waiting for copy in copies]
            for row, checks in enumerate(chunk["check"].tolist()):
                tick = journal.first_tick + first + row
                while shift is not None and shift["tick"] <= tick:
                    when, copy, *new = shift.tolist()
                    if when > starts[copy]:
                        self._apply(copy, tuple(new))
                    shift = next(shifts, None)
                for copy in copies:
                    if tick == starts[copy]:
                        self._replay_anchor(copy)
                    elif tick > starts[copy] and resets[row][copy]:
                        world.reset(copy)
                for copy in (copy for copy in copies if tick >= starts[copy]):
                    world.step(copy, commands[row][copy], out, row)
                    if fingerprint(out, (slice(row, row + 1), copy))[0] != checks[copy]:
                        raise WorldLost(
                            f"replayed, it departs from the record at step "
                            f"{tick * len(starts) + copy}. Draw its random numbers from "
                            "self.np_random, or give it a state_dict that holds all its state"
                        )
        for copy in copies:  # saved between a reset and the next step
            if starts[copy] == journal.first_tick + len(steps):
                self._replay_anchor(copy)

    def _replay_anchor(self, copy: int) -> None:
        _, first_mix, generator = self._journal.anchors[copy]
        self._apply(copy, first_mix)
        if generator is not None:
            self._world.envs[copy].unwrapped.np_random.bit_generator.state = generator
        self._world.reset(copy, self._seeds[copy] if generator is None else None)

    def _apply(self, copy: int, new: Mix) -> None:
        here, there = (self._values[position] for position in new[:2])
        self._mixes[copy] = new
        self._world.apply(copy, self._world.bindings[copy].between(here, there, new[2]))

    def _position(self, regime: Regime) -> int:
        if regime not in self._seen:
            values = self._world.bindings[0].select(regime)
            position = self._positions.setdefault(_key(values), len(self._values))
            if position == len(self._values):
                self._values.append(thaw(values))
            self._seen[regime] = position
        return self._seen[regime]


def _compact_type(space: spaces.Space[Any]) -> Any:
    if isinstance(space, spaces.Discrete):
        return np.min_scalar_type(-abs(int(space.start)) - int(space.n))
    return np.float32 if isinstance(space, spaces.Box) else np.int32


def _key(values: Mapping[str, Any]) -> str:
    return json.dumps(writable(values))
