"""The copies of a Gymnasium environment, stepped from Python on the thread that built them."""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from operator import methodcaller
from typing import Any, NamedTuple

import numpy as np
from gymnasium import spaces
from numpy.typing import NDArray

from sealegs.envs.binding import Binding
from sealegs.envs.layers import Env
from sealegs.envs.masks import MASK_KEY, flat_mask, mask_source
from sealegs.regimes.labels import UNLABELLED, Labels


class WorldFault(Exception):
    """The environment returned something that cannot be used. The message says what."""


@dataclass(frozen=True)
class Readings:
    """What to take from each step, and how."""

    encode: Callable[[Any], Any]
    observation_size: int
    choices: Sequence[slice]
    """Where each discrete choice lies in a mask. Empty for continuous actions."""
    signals: Mapping[str, str]
    """The `info` keys to read, each with the reason that it is needed."""
    labels: Labels

    @property
    def mask_size(self) -> int:
        return self.choices[-1].stop if self.choices else 0


class Outcomes(NamedTuple):
    """Where steps are written. Every array begins `[ticks, copies]`."""

    observation: NDArray[np.float32]
    mask: NDArray[np.bool_]
    reward: NDArray[np.float64]
    terminated: NDArray[np.bool_]
    truncated: NDArray[np.bool_]
    signals: NDArray[np.float64]
    previous_signals: NDArray[np.float64]
    """NaN where a reset did not publish one."""
    label: NDArray[np.int32]
    """What the environment reports, or `UNLABELLED`."""

    @classmethod
    def blank(cls, ticks: int, copies: int, readings: Readings) -> "Outcomes":
        shape = (ticks, copies)
        return cls(
            np.zeros((*shape, readings.observation_size), np.float32),
            np.ones((*shape, readings.mask_size), bool),
            np.zeros(shape),
            np.zeros(shape, bool),
            np.zeros(shape, bool),
            np.zeros((*shape, len(readings.signals))),
            np.zeros((*shape, len(readings.signals))),
            np.full(shape, UNLABELLED, np.int32),
        )


class HostWorld:
    """A list of single environments, and what each one showed last.

    Gymnasium's vector environments are no use here: they insert a step after each episode, and
    give neighbouring runs overlapping seeds. Whatever is kept is copied, because an environment
    may return the same array or `info` every time.
    """

    def __init__(self, envs: Sequence[Env], bindings: Sequence[Binding], readings: Readings):
        self.envs, self.bindings, self.readings = envs, bindings, readings
        copies = len(envs)
        self.observation = np.zeros((copies, readings.observation_size), np.float32)
        self.raw: list[Any] = [None] * copies
        """Each copy's observation as the environment gave it."""
        self.mask = np.ones((copies, readings.mask_size), bool)
        self.signals = np.zeros((copies, len(readings.signals)))
        self.label = np.full(copies, UNLABELLED, np.int32)
        self.waiting = set(range(copies))
        """The copies whose episode has ended. Each is reset just before its next step."""
        self._mask_sources = [mask_source(env) if readings.choices else None for env in envs]
        self.masked = any(self._mask_sources)
        self.labels_itself = False
        space = envs[0].action_space
        is_discrete = isinstance(space, spaces.Discrete)
        self.as_commands = (
            methodcaller("tolist") if is_discrete else methodcaller("astype", space.dtype)
        )
        """Gives an array of actions the types that `step` expects: `int`, or the space's own."""
        self._encode = readings.encode
        self._reads_info = self.masked or bool(readings.signals)

    def apply(self, copy: int, values: Mapping[str, Any]) -> None:
        """Put axis values in force for one copy."""
        self.bindings[copy].apply(values)
        if copy not in self.waiting and (source := self._mask_sources[copy]):
            self._read_mask(copy, source(self.raw[copy]))

    def reset(self, copy: int, seed: int | None = None) -> None:
        result = self.envs[copy].reset(seed=seed)
        if not (isinstance(result, tuple) and len(result) == 2 and isinstance(result[1], Mapping)):
            raise WorldFault("reset must return (observation, info), as Gymnasium's does")
        self.bindings[copy].after_reset()
        self.waiting.discard(copy)
        self.raw[copy], info = result
        encoded = self._encode(self.raw[copy])
        if np.shape(encoded) != self.observation.shape[1:]:
            raise WorldFault(
                f"reset returned an observation of shape {np.shape(encoded)}, "
                f"which is not in {self.envs[copy].observation_space}"
            )
        self.observation[copy] = encoded
        if self._reads_info or info:
            self._read_info(copy, info)
            self.signals[copy] = [_number(info, key, math.nan) for key in self.readings.signals]

    def step(self, copy: int, command: Any, out: Outcomes, tick: int) -> None:
        raw, reward, terminated, truncated, info = self.envs[copy].step(command)
        self.raw[copy] = raw
        self.observation[copy] = out.observation[tick, copy] = self._encode(raw)
        out.reward[tick, copy] = reward
        if terminated or truncated:
            (out.terminated if terminated else out.truncated)[tick, copy] = True
            self.waiting.add(copy)
        if self._reads_info or (info and ("regime" in info or MASK_KEY in info)):
            self._read_info(copy, info)
            out.mask[tick, copy] = self.mask[copy]
            out.label[tick, copy] = self.label[copy]
            if signals := self.readings.signals:
                out.previous_signals[tick, copy] = self.signals[copy]
                self.signals[copy] = out.signals[tick, copy] = _signals(info, signals)

    def _read_info(self, copy: int, info: Mapping[str, Any]) -> None:
        if "regime" in info and (code := self.readings.labels.reported(info)) != UNLABELLED:
            self.label[copy] = code
            self.labels_itself = self._reads_info = True
        if source := self._mask_sources[copy]:
            self._read_mask(copy, source(self.raw[copy]))
        elif self.readings.choices and (self.masked or MASK_KEY in info):
            self.masked = self._reads_info = True
            self._read_mask(copy, info.get(MASK_KEY))

    def _read_mask(self, copy: int, published: Any) -> None:
        mask = self.mask[copy]
        mask[:] = True if published is None else flat_mask(published, len(mask))
        if not all(mask[choice].any() for choice in self.readings.choices):
            if copy not in self.waiting:
                raise WorldFault("its action mask allows no action, and the episode has not ended")
            mask[:] = True

    def state_dict(self) -> dict[str, Any]:
        """What the copies showed last. The environments themselves are restored separately."""
        arrays = {name: getattr(self, name).copy() for name in _SHOWN}
        flags = {"masked": self.masked, "labels_itself": self.labels_itself}
        return {
            **arrays,
            **flags,
            "raw": list(map(_plain, self.raw)),
            "waiting": sorted(self.waiting),
        }

    def load_state_dict(self, state: Mapping[str, Any]) -> None:
        for name in _SHOWN:
            getattr(self, name)[:] = state[name]
        self.raw, self.waiting = list(state["raw"]), set(state["waiting"])
        self.masked, self.labels_itself = state["masked"], state["labels_itself"]
        self._reads_info |= self.masked or self.labels_itself

    def close(self) -> None:
        envs, self.envs = self.envs, ()
        for env in envs:
            env.close()


_SHOWN = ("observation", "mask", "signals", "label")


def _plain(raw: Any) -> Any:
    if isinstance(raw, Mapping):
        return {key: _plain(value) for key, value in raw.items()}
    if isinstance(raw, tuple):
        return tuple(map(_plain, raw))
    return raw if raw is None or isinstance(raw, int | float | str) else np.array(raw)[()]


def _signals(info: Mapping[str, Any], reasons: Mapping[str, str]) -> list[float]:
    try:
        return [float(info[key]) for key in reasons]
    except (KeyError, TypeError, ValueError):
        if missing := [key for key in reasons if key not in info]:
            published = ", ".join(map(str, info)) or "nothing"
            raise WorldFault(f"{reasons[missing[0]]}, but info holds {published}") from None
        return [_number(info, key, math.nan) for key in reasons]


def _number(info: Mapping[str, Any], key: str, default: float) -> float:
    try:
        return float(np.asarray(info.get(key, default)).item())
    except (TypeError, ValueError):
        raise WorldFault(f"info[{key!r}] must be one number, and is {info[key]!r}") from None
