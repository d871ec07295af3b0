"""The `scripted` backend."""

import dataclasses
import inspect
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any, Self

import numpy as np

from sealegs.algorithms.base import Algorithm, TrainState
from sealegs.algorithms.scripted.decoding import as_seen
from sealegs.algorithms.scripted.settings import ScriptedSettings
from sealegs.algorithms.task import Task
from sealegs.arrays import Array, Namespace, Tree
from sealegs.config.factories import check_arguments, named_parameters, resolve
from sealegs.config.parsing.source import within
from sealegs.config.values.frozen import thaw
from sealegs.envs.masks import MASK_KEY, flat_mask, has_mask_key
from sealegs.errors import SettingError
from sealegs.policies.actions import Actions, Continuous, Discrete, MultiDiscrete, actions_from_dict
from sealegs.policies.observations import ObservationLayout, replaced
from sealegs.policies.policy import Policy
from sealegs.policies.recipes import Recipe
from sealegs.policies.space_data import Spaces


class ScriptedPolicy(Policy):
    """Calls the rule once for each env. Its noise is the seed of that call's `rng`."""

    host_only = True
    always_samples = True

    def __init__(
        self,
        observations: ObservationLayout,
        actions: Actions,
        own: Spaces,
        settings: ScriptedSettings,
    ) -> None:
        super().__init__(observations, actions)
        self._spaces, self._settings = own, settings
        self._name, self._space = settings.rule, own.action_space
        self._shows_mask = has_mask_key(own.observation_space)
        with within("rule"):
            rule = _function(settings.rule)
        named, spaces = named_parameters(rule, skip=1), own._asdict()
        fixed = {name: x for name, x in spaces.items() if name in named} | thaw(settings.kwargs)
        self._takes_mask, self._takes_rng = (x in named.keys() - fixed for x in ("mask", "rng"))
        with within("kwargs"):
            check_arguments(rule, fixed | dict.fromkeys(named.keys() & {"mask", "rng"}), skip=1)
        self._rule = partial(rule, **fixed)

    def recipe(self) -> dict[str, Any]:
        kwargs = thaw(self._settings.kwargs)
        return {"rule": self._name, "kwargs": kwargs, "spaces": self._spaces.to_dict()}

    @classmethod
    def from_recipe(cls, recipe: Recipe) -> Self:
        settings = ScriptedSettings(rule=recipe["rule"], kwargs=recipe["kwargs"])
        return cls(
            recipe.observations, recipe.actions, Spaces.from_dict(recipe["spaces"]), settings
        )

    def draw_noise(self, rng: np.random.Generator, shape: tuple[int, ...]) -> Array:
        return rng.integers(2**63, size=shape)

    def act(
        self,
        xp: Namespace,
        params: Tree,
        carry: Array | None,
        observation: Array,
        mask: Array | None,
        noise: Array,
        raw: Sequence[Any] = (),
    ) -> tuple[Array, Array | None]:
        chosen = np.empty((len(raw), *self.actions.shape), self.actions.dtype)
        for index, shown in enumerate(raw):
            allowed = None if mask is None else mask[index]
            shown = as_seen(self.observations, shown, observation[index])
            if self._shows_mask and allowed is not None:
                shown = _with_mask(shown, allowed)
            extras: dict[str, Any] = {}
            if self._takes_mask:
                extras["mask"] = self._mask_to_show(allowed)
            if self._takes_rng:
                extras["rng"] = np.random.default_rng(noise[index])
            chosen[index] = self._as_sample(self._rule(shown, **extras), allowed)
        return chosen, carry

    def _mask_to_show(self, allowed: Array | None) -> Array | None:
        if not self.actions.discrete:
            return None
        return np.ones(self.actions.outputs, bool) if allowed is None else allowed.copy()

    def _as_sample(self, command: Any, allowed: Array | None) -> Any:
        """The inverse of `actions.command`."""
        actions = self.actions
        if isinstance(actions, Discrete) and isinstance(command, int | np.integer):
            index = command - actions.start  # the usual case, without the cost of arrays
            if 0 <= index < actions.outputs and (allowed is None or allowed[index]):
                return index
        values = np.asarray(command)
        if values.dtype.kind not in "biuf" or values.size != np.prod(actions.shape):
            raise self._refusal(command, f"is not an action in {self._space}")
        if not np.isfinite(values).all():
            raise self._refusal(command, "is not finite")
        if not isinstance(actions, Discrete | MultiDiscrete):
            return values.ravel()
        starts = actions.start if isinstance(actions, Discrete) else actions.starts.ravel()
        indices = values.ravel().astype(float) - starts
        if (indices % 1).any() or (indices < 0).any() or (indices >= actions.sizes).any():
            raise self._refusal(command, f"is not an action in {self._space}")
        choices = zip(actions.groups, indices.astype(int), strict=True)
        if allowed is not None and not all(allowed[group][index] for group, index in choices):
            raise self._refusal(command, "the mask forbids. A rule that names `mask` is given it")
        return indices.reshape(actions.shape)

    def _refusal(self, command: Any, reason: str) -> ValueError:
        return ValueError(f"{self._name} returned {command!r}, which {reason}")


class Scripted(Algorithm):
    def __init__(self, task: Task, settings: ScriptedSettings) -> None:
        if isinstance(task.actions, Continuous):
            # Scaling there and back could turn an order of 30 into one of 29.999998.
            unscaled = actions_from_dict({**task.actions.to_dict(), "scaled": False})
            task = dataclasses.replace(task, actions=unscaled)
        super().__init__(task)
        self.seed = settings.seed
        assert task.spaces is not None
        self.policy = ScriptedPolicy(task.observations, task.actions, task.spaces, settings)

    def init(self) -> TrainState:
        return TrainState(params={})


def _function(name: str) -> Callable[..., Any]:
    rule: Callable[..., Any] = resolve(name)
    if not callable(rule) or isinstance(rule, type):
        kind = "class" if isinstance(rule, type) else type(rule).__name__
        raise SettingError((), f"{name} is a {kind}. Name a function of the observation")
    try:
        inspect.signature(rule).bind_partial(None)
    except TypeError:
        raise SettingError((), f"{name} must take the observation as its first argument") from None
    return rule


def _with_mask(shown: Any, allowed: Array) -> Any:
    """An observation that holds its own mask, which `action_permutation` may have reordered."""
    own = shown[MASK_KEY]
    if np.array_equal(flat_mask(own, len(allowed)), allowed):
        return shown
    return replaced(shown, [MASK_KEY], allowed.astype(np.asarray(own).dtype))
