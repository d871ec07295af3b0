"""The copies of a Gymnasium environment, stepped from Python on the thread that built them."""

import reprlib
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from operator import methodcaller
from typing import Any, NamedTuple

import numpy as np
from gymnasium import spaces
from numpy.typing import NDArray

from sealegs.envs.binding import Binding
from sealegs.envs.layers import Env
from sealegs.envs.mask_sources import mask_source
from sealegs.envs.masks import MASK_KEY, flat_mask
from sealegs.envs.results import (
    MalformedResult,
    checked_reset,
    checked_step,
    reset_signals,
    step_signals,
)
from sealegs.phrases import shortened
from sealegs.regimes.labels import UNLABELLED, Labels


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
        self.as_commands = _converter(space)
        """Gives an array of actions the types that `step` expects: `int`, or the space's own."""
        self._encode = readings.encode
        self._plain_shape = (readings.observation_size,) if self._encode is np.asarray else None
        self._reads_info = self.masked or bool(readings.signals)

    def apply(self, copy: int, values: Mapping[str, Any]) -> None:
        """Put axis values in force for one copy."""
        self.bindings[copy].apply(values)
        source = None if copy in self.waiting else self._mask_sources[copy]
        if source and (published := source(self.raw[copy])) is not None:
            self._read_mask(copy, published)

    def reset(self, copy: int, seed: int | None = None) -> None:
        raw, info = checked_reset(self.envs[copy].reset(seed=seed))
        self.bindings[copy].after_reset()
        self.waiting.discard(copy)
        self.raw[copy], self.observation[copy] = raw, self._encoded(raw, "reset")
        if self._reads_info or info:
            self._read_info(copy, info)
            self.signals[copy] = reset_signals(info, self.readings.signals)

    def step(self, copy: int, command: Any, out: Outcomes, tick: int) -> None:
        result = self.envs[copy].step(command)
        if type(result) is not tuple or len(result) != 5:
            result = checked_step(result)
        raw, reward, terminated, truncated, info = result
        # The usual types need no closer look, which would cost as much as a simple step.
        if not (
            isinstance(reward, float)
            and type(info) is dict
            and (terminated is False or terminated is np.False_)
            and (truncated is False or truncated is np.False_)
        ):
            raw, reward, terminated, truncated, info = checked_step(result)
        self.raw[copy] = raw
        is_ready = type(raw) is np.ndarray and raw.shape == self._plain_shape
        encoded = raw if is_ready and raw.dtype.kind == "f" else self._encoded(raw, "step")
        self.observation[copy] = out.observation[tick, copy] = encoded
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
                self.signals[copy] = out.signals[tick, copy] = step_signals(info, signals)

    def _encoded(self, raw: Any, call: str) -> NDArray[np.float32]:
        try:
            encoded = np.asarray(self._encode(raw))
            if encoded.dtype.kind not in "biuf":
                raise ValueError(f"it is {reprlib.repr(raw)}")
            if encoded.size != self.readings.observation_size or encoded.squeeze().ndim > 1:
                raise ValueError(f"its shape is {encoded.shape}")
        except (LookupError, TypeError, ValueError) as error:
            cause = f"it lacks {error}" if isinstance(error, KeyError) else error
            space = shortened(str(self.envs[0].observation_space), 120)
            problem = f"{call} returned an observation that is not in {space}: {cause}"
            raise MalformedResult(problem) from None
        return encoded.ravel()

    def _read_info(self, copy: int, info: Mapping[str, Any]) -> None:
        try:
            code = self.readings.labels.reported(info) if "regime" in info else UNLABELLED
        except ValueError as error:
            raise MalformedResult(str(error)) from None
        if code != UNLABELLED:
            self.label[copy] = code
            self.labels_itself = self._reads_info = True
        if source := self._mask_sources[copy]:
            self._read_mask(copy, source(self.raw[copy]))
        elif self.readings.choices and (self.masked or MASK_KEY in info):
            self.masked = self._reads_info = True
            self._read_mask(copy, info.get(MASK_KEY))

    def _read_mask(self, copy: int, published: Any) -> None:
        mask = self.mask[copy]
        try:
            mask[:] = True if published is None else flat_mask(published, len(mask))
        except ValueError as error:
            raise MalformedResult(str(error)) from None
        if not all(mask[choice].any() for choice in self.readings.choices):
            if copy not in self.waiting:
                raise MalformedResult(
                    "its action mask allows no action, and the episode has not ended"
                )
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


def _converter(space: spaces.Space[Any]) -> Callable[[NDArray[Any]], Any]:
    if isinstance(space, spaces.Discrete):
        return methodcaller("tolist")
    # Two bounds may be so close that no float32 lies between them.
    if isinstance(space, spaces.Box) and np.isclose(space.low, space.high, 1e-6, 0).any():
        return lambda action: action.astype(space.dtype).clip(space.low, space.high)
    return methodcaller("astype", space.dtype)


_SHOWN = ("observation", "mask", "signals", "label")


def _plain(raw: Any) -> Any:
    if isinstance(raw, Mapping):
        return {key: _plain(value) for key, value in raw.items()}
    if isinstance(raw, tuple):
        return tuple(map(_plain, raw))
    return raw if raw is None or isinstance(raw, int | float | str) else np.array(raw)[()]
