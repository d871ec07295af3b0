"""Stepping live Gymnasium environments, and reading what they return into arrays."""

import reprlib
from collections.abc import Callable, Container, Mapping, Sequence
from functools import partial
from operator import methodcaller
from typing import Any

import numpy as np
from gymnasium import spaces
from numpy.typing import NDArray

from sealegs.arrays import Array
from sealegs.envs.axes.binding import Binding
from sealegs.envs.mask_sources import mask_source
from sealegs.envs.masks import MASK_KEY, flat_mask
from sealegs.envs.results import (
    MalformedResult,
    checked_reset,
    checked_step,
    reset_signals,
    step_signals,
)
from sealegs.envs.vector.base import OutputSpec
from sealegs.envs.vector.output import EnvOutput
from sealegs.phrases import shortened
from sealegs.regimes.labels import UNLABELLED

_FLOAT32 = np.dtype(np.float32)


class EnvList:
    """Single environments, and what each one showed last.

    Whatever is kept is copied: an environment may return the same array or `info` each time.
    """

    def __init__(self, bindings: Sequence[Binding], spec: OutputSpec) -> None:
        self.bindings, self.spec = bindings, spec
        self._envs = envs = [binding.env for binding in bindings]
        num_envs, layout = len(envs), spec.observations
        self.observation = np.zeros((num_envs, layout.size), np.float32)
        """After a step, a view of the row of output that the step wrote."""
        self.raw: list[Any] = [None] * num_envs
        """Each env's observation as it gave it."""
        self.mask = np.ones((num_envs, spec.mask_size), bool)
        self.signals = np.zeros((num_envs, len(spec.signals)))
        self.label = np.full(num_envs, UNLABELLED, np.int32)
        self.waiting = set(range(num_envs))
        """The envs whose episode has ended. Each is reset just before its next step."""
        self._mask_sources = [mask_source(env) if spec.choices else None for env in envs]
        self.is_masked, self.reports_regime = any(self._mask_sources), False
        self.action_space = envs[0].action_space
        self.as_commands = _converter(self.action_space)
        """Gives an array of actions the types that `step` expects: `int`, or the space's own."""
        self._encode = np.asarray if layout.is_plain_vector else partial(layout.encode, np)
        self._plain_shape = (layout.size,) if layout.is_plain_vector else None
        self._reads_info = self.is_masked or bool(spec.signals)
        self._is_closed = False

    def apply(self, index: int, values: Mapping[str, Any]) -> None:
        """Put axis values in force for one env."""
        self.bindings[index].apply(values)
        source = None if index in self.waiting else self._mask_sources[index]
        if source and (published := source(self.raw[index])) is not None:
            self._read_mask(index, published)

    def reset(self, index: int, seed: int | None = None) -> None:
        raw, info = checked_reset(self._envs[index].reset(seed=seed))
        self.bindings[index].after_reset()
        self.waiting.discard(index)
        self.observation = self.observation.copy()
        self.raw[index], self.observation[index] = raw, self._encoded(raw, "reset")
        if self._reads_info or info:
            self._read_info(index, info)
            self.signals[index] = reset_signals(info, self.spec.signals)

    def step(self, commands: Array, out: EnvOutput, row: int, skip: Container[int] = ()) -> None:
        """Step each env that is not in `skip`, and write the results into one row of `out`."""
        self.observation = observation = out.observation[row]
        for index, command in enumerate(self.as_commands(commands)):
            if index in skip:
                continue
            result: Any = self._envs[index].step(command)
            try:
                raw, reward, terminated, truncated, info = result
            except (TypeError, ValueError):
                reward = None
            # The usual types need no closer look, which would cost as much as a simple step.
            if not (
                isinstance(reward, float)
                and type(info) is dict
                and (terminated is False or terminated is np.False_)
                and (truncated is False or truncated is np.False_)
            ):
                raw, reward, terminated, truncated, info = checked_step(result)
            self.raw[index] = raw
            is_ready = type(raw) is np.ndarray and raw.shape == self._plain_shape
            if not (is_ready and (raw.dtype is _FLOAT32 or raw.dtype.kind == "f")):
                raw = self._encoded(raw, "step")
            observation[index] = raw
            out.reward[row, index] = reward
            if terminated or truncated:
                (out.terminated if terminated else out.truncated)[row, index] = True
                self.waiting.add(index)
            if self._reads_info or (info and ("regime" in info or MASK_KEY in info)):
                self._read_info(index, info)
                out.mask[row, index] = self.mask[index]
                out.label[row, index] = self.label[index]
                if signals := self.spec.signals:
                    out.previous_signals[row, index] = self.signals[index]
                    self.signals[index] = out.signals[row, index] = step_signals(info, signals)

    def _encoded(self, raw: Any, call: str) -> NDArray[np.float32]:
        try:
            encoded = np.asarray(self._encode(raw))
            if encoded.dtype.kind not in "biuf":
                raise ValueError(f"it is {reprlib.repr(raw)}")
            if encoded.size != self.spec.observations.size or encoded.squeeze().ndim > 1:
                raise ValueError(f"its shape is {encoded.shape}")
        except (LookupError, TypeError, ValueError) as error:
            cause = f"it lacks {error}" if isinstance(error, KeyError) else error
            space = shortened(str(self._envs[0].observation_space), 120)
            problem = f"{call} returned an observation that is not in {space}: {cause}"
            raise MalformedResult(problem) from None
        return encoded.ravel()

    def _read_info(self, index: int, info: Mapping[str, Any]) -> None:
        try:
            code = self.spec.labels.reported(info) if "regime" in info else UNLABELLED
        except ValueError as error:
            raise MalformedResult(str(error)) from None
        if code != UNLABELLED:
            self.label[index] = code
            self.reports_regime = self._reads_info = True
        if source := self._mask_sources[index]:
            self._read_mask(index, source(self.raw[index]))
        elif self.spec.choices and (self.is_masked or MASK_KEY in info):
            self.is_masked = self._reads_info = True
            self._read_mask(index, info.get(MASK_KEY))

    def _read_mask(self, index: int, published: Any) -> None:
        mask = self.mask[index]
        try:
            mask[:] = True if published is None else flat_mask(published, len(mask))
        except ValueError as error:
            raise MalformedResult(str(error)) from None
        if not all(mask[choice].any() for choice in self.spec.choices):
            if index not in self.waiting:
                raise MalformedResult(
                    "its action mask allows no action, and the episode has not ended"
                )
            mask[:] = True

    def state_dict(self) -> dict[str, Any]:
        """What the envs showed last. The environments themselves are restored separately."""
        arrays = {name: getattr(self, name).copy() for name in _SHOWN}
        flags = {"masked": self.is_masked, "labels_itself": self.reports_regime}
        return {
            **arrays,
            **flags,
            "raw": list(map(_plain, self.raw)),
            "waiting": sorted(self.waiting),
        }

    def load_state_dict(self, state: Mapping[str, Any]) -> None:
        self.observation = self.observation.copy()
        for name in _SHOWN:
            getattr(self, name)[:] = state[name]
        self.raw[:], self.waiting = state["raw"], set(state["waiting"])
        self.is_masked, self.reports_regime = state["masked"], state["labels_itself"]
        self._reads_info |= self.is_masked or self.reports_regime

    def close(self) -> None:
        envs, self._is_closed = () if self._is_closed else self._envs, True
        for env in envs:
            env.close()


def _converter(space: spaces.Space[Any]) -> Callable[[Array], Any]:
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
