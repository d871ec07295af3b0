"""Gymnasium variants as one Gymnasium environment."""

from collections.abc import Collection, Mapping
from typing import Any

import gymnasium
import numpy as np
from numpy.typing import NDArray

from sealegs.envs.axes.binding import Binding
from sealegs.envs.axes.kinds import Anything
from sealegs.envs.axes.nested import prefixes
from sealegs.envs.layers import Env
from sealegs.envs.mask_sources import mask_source
from sealegs.envs.masks import MASK_KEY, flat_mask
from sealegs.envs.restoring.methods import restoring_method
from sealegs.envs.restoring.snapshots import restore_snapshot, take_snapshot
from sealegs.envs.variants.axes import VARIANT, common_axes
from sealegs.envs.variants.spaces import common_spaces


class GymnasiumVariants(gymnasium.Env[Any, Any]):
    """Each reset begins an episode of the variant that the `variant` axis then names.

    `driven` lists the axes that regimes will set.
    """

    def __init__(self, variants: Mapping[str, Env], driven: Collection[str]) -> None:
        self.variants = variants
        self.observation_space, self.action_space, self.fits = common_spaces(variants)
        written = driven if isinstance(driven, Mapping) else {name: name for name in driven}
        names = {name: axis for name, axis in written.items() if name != VARIANT}
        self.bindings = {name: Binding(env, names) for name, env in variants.items()}
        axes, self.refused_axes = common_axes(self.bindings)
        self._driven = [*dict.fromkeys(name for x in self.bindings.values() for name in x.driven)]
        # A dict whose keys are driven one by one must not be passed on whole as well.
        holders = {prefix for name in self._driven for prefix in prefixes(name)[:-1]}
        # The rest are listed for spelling's sake, without values that every shift would copy.
        self.regime_axes = {
            name: axis if name == VARIANT or name in self._driven else Anything(None)
            for name, axis in axes.items()
            if name not in holders or name in self._driven
        }
        self._mask_sources = {name: mask_source(env) for name, env in variants.items()}
        if any(self._mask_sources.values()) or any(x.needs_mask for x in self.fits.values()):
            self.action_masks = self._mask
        methods = set(map(restoring_method, variants.values()))
        self.is_forgetful = methods == {"replay_episode"}
        """Whether nothing but `np_random` outlives a reset. The variants then draw from it too."""
        if methods == {"snapshot"}:
            self.state_dict, self.load_state_dict = self._save, self._load
        self._playing = next(iter(variants))
        self._axes: Mapping[str, Any] = {}
        self._seeds: dict[str, int] = {}
        """For each variant that has yet to be reset."""
        self._shown: tuple[Any, Any] = (None, None)
        """The variant's own last observation, and the mask in its `info`."""

    def apply_regime(self, axes: Mapping[str, Any]) -> None:
        self._axes = axes
        if axes.get(VARIANT, self._playing) == self._playing:
            self._pass_axes_on()

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Any, dict[str, Any]]:
        super().reset(seed=seed)
        if seed is not None and not self.is_forgetful:
            seeds = self.np_random.integers(2**31, size=len(self.variants)).tolist()
            self._seeds = dict(zip(self.variants, seeds, strict=True))
        wanted = self._axes.get(VARIANT, self._playing)
        if wanted != self._playing or not self._axes:
            self._playing = wanted
            self._pass_axes_on()
        env = self.variants[wanted]
        if self.is_forgetful:
            env.unwrapped.np_random = self.np_random
        observation, info = env.reset(seed=self._seeds.pop(wanted, None), options=options)
        self.bindings[wanted].after_reset()
        return self._show(observation, info), info

    def step(self, action: Any) -> tuple[Any, Any, bool, bool, dict[str, Any]]:
        command = self.fits[self._playing].action(np, action)
        env = self.variants[self._playing]
        observation, reward, terminated, truncated, info = env.step(command)
        return self._show(observation, info), reward, terminated, truncated, info

    def close(self) -> None:
        for env in self.variants.values():
            env.close()

    def _pass_axes_on(self) -> None:
        binding = self.bindings[self._playing]
        # An axis that the regime left out comes as the very object that is its default.
        given = {
            name: self._axes[name]
            for name in self._driven
            if name in binding.driven
            and name in self._axes
            and self._axes[name] is not self.regime_axes[name].default
        }
        binding.apply(given)

    def _show(self, observation: Any, info: Mapping[str, Any]) -> Any:
        self._shown = observation, info.get(MASK_KEY)
        return self.fits[self._playing].observation(np, observation)

    def _mask(self) -> NDArray[np.bool_]:
        observation, own = self._shown
        if source := self._mask_sources[self._playing]:
            own = source(observation)
        if own is not None:
            space = self.variants[self._playing].action_space
            own = flat_mask(own, gymnasium.spaces.flatdim(space))
        return np.asarray(self.fits[self._playing].mask(np, own))

    def _save(self) -> dict[str, Any]:
        begun = {name: env for name, env in self.variants.items() if name not in self._seeds}
        snapshots = {name: take_snapshot(env) for name, env in begun.items()}
        return {
            "playing": self._playing,
            "seeds": dict(self._seeds),
            "shown": self._shown,
            "snapshots": snapshots,
            "starts": {name: self.bindings[name].state_dict() for name in begun},
        }

    def _load(self, state: Mapping[str, Any]) -> None:
        self._playing, self._seeds = state["playing"], dict(state["seeds"])
        self._shown = state["shown"]
        for name in state["snapshots"]:
            self.bindings[name].load_state_dict(state.get("starts", {}).get(name, {}))
        self._pass_axes_on()
        for name, snapshot in state["snapshots"].items():
            restore_snapshot(self.variants[name], snapshot)
