"""Action spaces, and the distributions that a network's outputs define over them."""

import math
import operator
from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from itertools import accumulate, pairwise
from typing import Any

import numpy as np

from sealegs.arrays import Array, Namespace, one_hot, stop_gradient

_FORBIDDEN = np.float32(-1e30)
"""The score of a masked action. It is finite, so that its zero probability times its log is 0."""
_LOG_STD_RANGE = np.array(-20, np.float32), np.array(2, np.float32)


class Actions(ABC):
    """One action space. `outputs` are a network's last layer: logits, or means."""

    outputs: int
    """The size of the last layer, of the noise and of a mask."""
    shape: tuple[int, ...]
    dtype: type[np.generic]
    """The shape and type of one sampled action."""
    discrete: bool
    groups: Sequence[slice] = ()
    """Where each discrete choice lies among the outputs."""

    @property
    def network_outputs(self) -> int:
        """How many numbers the actor gives for one observation."""
        return self.outputs

    @abstractmethod
    def draw_noise(self, rng: np.random.Generator, shape: tuple[int, ...]) -> Array:
        """`[*shape, outputs]` numbers that, scaled and added to the outputs, make a sample."""

    def draw_uniform_noise(self, rng: np.random.Generator, shape: tuple[int, ...]) -> Array:
        """Scores from which `choose` picks every action with equal chance."""
        return self.draw_noise(rng, shape)

    @abstractmethod
    def choose(self, xp: Namespace, scores: Array, mask: Array | None) -> Array:
        """The action for outputs that have had their noise added."""

    @abstractmethod
    def command(self, xp: Namespace, action: Array) -> Array:
        """A sampled action as the environment takes it."""

    @abstractmethod
    def features(self, xp: Namespace, action: Array) -> Array:
        """A sampled action as `[..., outputs]` floats, for a model to read."""

    @abstractmethod
    def distribution(
        self, xp: Namespace, outputs: Array, mask: Array | None, log_std: Array | None
    ) -> Array:
        """The distribution as one array, which `log_prob`, `entropy` and `kl` take."""

    @abstractmethod
    def log_prob(self, xp: Namespace, distribution: Array, action: Array) -> Array: ...

    @abstractmethod
    def entropy(self, xp: Namespace, distribution: Array) -> Array: ...

    @abstractmethod
    def kl(self, xp: Namespace, distribution: Array, other: Array) -> Array:
        """KL(distribution || other)."""

    @abstractmethod
    def to_dict(self) -> dict[str, Any]:
        """Plain data from which `actions_from_dict` rebuilds this."""

    @property
    def space(self) -> dict[str, Any]:
        """What the environment takes, whatever scale the policy samples on."""
        return self.to_dict()

    def for_env(self, command: Array) -> Any:
        """One environment's command, in the type that its action space declares."""
        return command


class _Categorical(Actions):
    """Independent choices. A distribution is their log-probabilities, side by side."""

    dtype = np.int32
    discrete = True

    def __init__(self, sizes: Sequence[int]) -> None:
        self.sizes = list(sizes)
        self.outputs = sum(sizes)
        self.groups = [slice(*ends) for ends in pairwise(accumulate(sizes, initial=0))]

    def draw_noise(self, rng: np.random.Generator, shape: tuple[int, ...]) -> Array:
        # The argmax of logits plus Gumbel noise is a sample from their softmax.
        waits = rng.standard_exponential((*shape, self.outputs), np.float32)
        return -np.log(np.maximum(waits, np.finfo(np.float32).tiny))

    def distribution(
        self, xp: Namespace, outputs: Array, mask: Array | None, log_std: Array | None = None
    ) -> Array:
        logits = outputs if mask is None else xp.where(mask, outputs, _FORBIDDEN)
        return xp.concatenate([_log_softmax(xp, logits[..., group]) for group in self.groups], -1)

    def log_prob(self, xp: Namespace, distribution: Array, action: Array) -> Array:
        return (distribution * self.features(xp, action)).sum(-1)

    def entropy(self, xp: Namespace, distribution: Array) -> Array:
        return -(xp.exp(distribution) * distribution).sum(-1)

    def kl(self, xp: Namespace, distribution: Array, other: Array) -> Array:
        return (xp.exp(distribution) * (distribution - other)).sum(-1)


class Discrete(_Categorical):
    """One of `size` actions, which the environment numbers from `start`."""

    shape = ()

    def __init__(self, size: int, start: int = 0) -> None:
        super().__init__([size])
        self.start = start

    def choose(self, xp: Namespace, scores: Array, mask: Array | None) -> Array:
        return (scores if mask is None else xp.where(mask, scores, _FORBIDDEN)).argmax(-1)

    def command(self, xp: Namespace, action: Array) -> Array:
        return action + self.start if self.start else action

    def for_env(self, command: Array) -> int:
        return int(command)

    def features(self, xp: Namespace, action: Array) -> Array:
        return one_hot(xp, action, self.outputs)

    def to_dict(self) -> dict[str, Any]:
        return {"kind": "discrete", "size": self.outputs, "start": self.start}


class MultiDiscrete(_Categorical):
    """Several choices at once. A mask lists each choice's actions in turn."""

    def __init__(self, sizes: Any, starts: Any) -> None:
        super().__init__(np.ravel(sizes).tolist())
        self.starts = np.asarray(starts, np.int32)
        self.shape = (len(self.sizes),)

    def choose(self, xp: Namespace, scores: Array, mask: Array | None) -> Array:
        scores = scores if mask is None else xp.where(mask, scores, _FORBIDDEN)
        return xp.stack([scores[..., group].argmax(-1) for group in self.groups], -1)

    def command(self, xp: Namespace, action: Array) -> Array:
        return action.reshape(*action.shape[:-1], *self.starts.shape) + self.starts

    def features(self, xp: Namespace, action: Array) -> Array:
        parts = [one_hot(xp, action[..., index], size) for index, size in enumerate(self.sizes)]
        return xp.concatenate(parts, -1)

    def to_dict(self) -> dict[str, Any]:
        return {"kind": "multi_discrete", "sizes": self.sizes, "starts": self.starts.tolist()}


class Continuous(Actions):
    """A diagonal Gaussian. A distribution is its means and its log deviations, side by side.

    Samples live on a scale where -1 and 1 are the bounds of the space, so the same initial policy
    suits a torque of 2 and an order of 500 units. The learner scores the unclipped sample.
    Without `scaled`, samples are in the space's own units.
    """

    dtype = np.float32
    discrete = False

    def __init__(
        self, low: Any, high: Any, *, scaled: bool = True, env_dtype: str = "float32"
    ) -> None:
        self.env_dtype = np.dtype(env_dtype)
        self.bounds = np.asarray(low, self.env_dtype), np.asarray(high, self.env_dtype)
        self.low, self.high = _rounded_inward(*self.bounds)
        self.outputs, self.scaled = self.low.size, scaled
        self.shape = (self.outputs,)
        # Some environments spell "unbounded" as the largest float.
        self._bounded = (self.low > -1e30) & (self.high < 1e30) & scaled
        self.is_bounded = bool(self._bounded.all())
        low, high = np.where(self._bounded, self.low, -1), np.where(self._bounded, self.high, 1)
        self.centre, self.radius = (high + low) / 2, (high - low) / 2
        self._is_unit = not self.centre.any() and bool((self.radius == 1).all())

    def draw_noise(self, rng: np.random.Generator, shape: tuple[int, ...]) -> Array:
        return rng.standard_normal((*shape, self.outputs), np.float32)

    def draw_uniform_noise(self, rng: np.random.Generator, shape: tuple[int, ...]) -> Array:
        uniform = 2 * rng.random((*shape, self.outputs), np.float32) - 1
        return np.where(self._bounded.ravel(), uniform, self.draw_noise(rng, shape))

    def choose(self, xp: Namespace, scores: Array, mask: Array | None) -> Array:
        return scores

    def command(self, xp: Namespace, action: Array) -> Array:
        if self.low.ndim != 1:
            action = action.reshape(*action.shape[:-1], *self.low.shape)
        return self.clip(xp, action if self._is_unit else self.centre + self.radius * action)

    def clip(self, xp: Namespace, command: Array) -> Array:
        return xp.minimum(xp.maximum(command, self.low), self.high)

    def for_env(self, command: Array) -> Array:
        if self.env_dtype == np.float32:
            return command
        return command.astype(self.env_dtype).clip(*self.bounds)

    def features(self, xp: Namespace, action: Array) -> Array:
        return xp.where(self._bounded.ravel(), xp.clip(action, -1, 1), action)

    def distribution(
        self, xp: Namespace, outputs: Array, mask: Array | None, log_std: Array | None
    ) -> Array:
        return xp.concatenate([outputs, xp.broadcast_to(log_std, outputs.shape)], -1)

    def log_prob(self, xp: Namespace, distribution: Array, action: Array) -> Array:
        mean, log_std = xp.split(distribution, 2, -1)
        standard = (action - mean) * xp.exp(-log_std)
        log_densities: Array = -0.5 * standard**2 - log_std - 0.5 * math.log(2 * math.pi)
        return log_densities.sum(-1)

    def entropy(self, xp: Namespace, distribution: Array) -> Array:
        return (distribution[..., self.outputs :] + 0.5 * math.log(2 * math.pi * math.e)).sum(-1)

    def kl(self, xp: Namespace, distribution: Array, other: Array) -> Array:
        mean, log_std = xp.split(distribution, 2, -1)
        other_mean, other_log_std = xp.split(other, 2, -1)
        spread = (xp.exp(2 * log_std) + (mean - other_mean) ** 2) * xp.exp(-2 * other_log_std)
        divergences: Array = other_log_std - log_std + 0.5 * (spread - 1)
        return divergences.sum(-1)

    def to_dict(self) -> dict[str, Any]:
        low, high = (bound.tolist() for bound in self.bounds)
        dtype = {} if self.env_dtype == np.float32 else {"dtype": self.env_dtype.name}
        return {"kind": "continuous", "low": low, "high": high, "scaled": self.scaled, **dtype}

    @property
    def space(self) -> dict[str, Any]:
        with np.errstate(over="ignore"):
            low, high = (bound.astype(np.float32).tolist() for bound in self.bounds)
        return {"kind": "continuous", "low": low, "high": high}


class Squashed(Continuous):
    """A Gaussian sample that reaches the environment through tanh, as in soft actor-critic.

    The actor gives the log deviations after the means. Actions, `log_prob` and `entropy` are those
    of the sample before tanh, which changes neither `kl` nor the Fisher information.
    """

    @property
    def network_outputs(self) -> int:
        return 2 * self.outputs

    def command(self, xp: Namespace, action: Array) -> Array:
        return super().command(xp, xp.tanh(action))

    def features(self, xp: Namespace, action: Array) -> Array:
        return xp.tanh(action)

    def distribution(
        self, xp: Namespace, outputs: Array, mask: Array | None, log_std: Array | None
    ) -> Array:
        return xp.concatenate(self.mean_and_log_std(xp, outputs), -1)

    def mean_and_log_std(self, xp: Namespace, outputs: Array) -> tuple[Array, Array]:
        lowest, highest = _LOG_STD_RANGE
        log_std = xp.minimum(xp.maximum(outputs[..., self.outputs :], lowest), highest)
        return outputs[..., : self.outputs], log_std

    def to_dict(self) -> dict[str, Any]:
        return super().to_dict() | {"squashed": True}


def _rounded_inward(low: Array, high: Array) -> tuple[Array, Array]:
    """Bounds as float32, such that whatever lies between them lies between the originals."""
    with np.errstate(over="ignore"):
        below, above = low.astype(np.float32), high.astype(np.float32)
    return (
        np.where(below < low, np.nextafter(below, np.float32(np.inf)), below),
        np.where(above > high, np.nextafter(above, np.float32(-np.inf)), above),
    )


def actions_from_dict(data: Mapping[str, Any]) -> Actions:
    if data["kind"] == "discrete":
        return Discrete(operator.index(data["size"]), operator.index(data["start"]))
    if data["kind"] == "multi_discrete":
        return MultiDiscrete(data["sizes"], data["starts"])
    dtype = data.get("dtype", "float32")
    kind = Squashed if data.get("squashed") else Continuous
    return kind(data["low"], data["high"], scaled=data["scaled"], env_dtype=dtype)


def _log_softmax(xp: Namespace, logits: Array) -> Array:
    shifted = logits - stop_gradient(xp, logits.max(-1, keepdims=True))  # no shift matters
    return shifted - xp.log(xp.exp(shifted).sum(-1, keepdims=True))
