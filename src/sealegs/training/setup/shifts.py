"""What a run's schedule really changes: its axes, checked against the environment."""

from collections.abc import Callable, Collection, Mapping
from dataclasses import replace
from typing import Any

from sealegs.envs.axes.binding import Binding
from sealegs.envs.axes.check import PathOf, axis_names, check_axes, check_starting_values, warn
from sealegs.envs.axes.equivalence import Equivalence, equivalence
from sealegs.envs.axes.kinds import UNKNOWN, Axis, Number
from sealegs.envs.compiled import CompiledEnv
from sealegs.envs.effects.paired_trial import shows_effect
from sealegs.envs.effects.reach import Contrasts, Reach, Values, axis_reach
from sealegs.envs.layers import Env
from sealegs.envs.restoring.global_rng import PrivateGlobalRNG
from sealegs.envs.variants.axes import VARIANT
from sealegs.envs.variants.compiled import CompiledVariants
from sealegs.envs.variants.gymnasium_envs import GymnasiumVariants
from sealegs.errors import SettingError
from sealegs.regimes.provider import Provider
from sealegs.regimes.regime import is_number
from sealegs.regimes.scheduled import Timeline

_MAX_CONTRASTS = 16
_LABELS_ONLY = "the world is the same in every regime: this run's results are marked labels only"


class Shifts:
    """Refuses the axes that cannot work, and finds those that have no effect.

    Args:
        general: The axes that act between the agent and the environment, and the refused ones.
        build: Builds a spare environment. None if the run's environment may not be reset.
        signals: The keys of `info` that the reward reads.
    """

    def __init__(
        self,
        env: Env | CompiledEnv,
        driver: Provider,
        general: tuple[Mapping[str, Axis], Mapping[str, str]],
        build: Callable[[], Env] | None,
        signals: Collection[str],
        path_of: PathOf,
    ) -> None:
        self._driver, self._build, self._path_of = driver, build, path_of
        regimes = driver.known_regimes()
        self._names = axis_names(regimes)
        source = env if isinstance(env, CompiledEnv) else Binding(env, self._names)
        self._is_compiled = isinstance(source, CompiledEnv)
        self.offered = {**general[0], **source.axes}
        bound = [*general[0], *(source.axes if isinstance(source, CompiledEnv) else source.driven)]
        refused = {**general[1], **source.refused_axes}
        use = check_axes(regimes, self.offered, bound, refused, path_of)
        in_order = isinstance(driver, Timeline) and not driver.wraps
        check_starting_values(use, path_of, in_order=in_order)
        self.regimes, self.unread = use.regimes, use.unread
        """The regimes have their values under the names of `axes` and `distortions`."""
        self.axes = {name: axis for name, axis in use.driven.items() if name in source.axes}
        self.distortions = {name: x for name, x in use.driven.items() if name not in source.axes}
        self._by_variant = _axes_by_variant(env, self.offered)

        self._contrasts = self._find_contrasts()
        with PrivateGlobalRNG(0).active():
            reaches = axis_reach(source, self._contrasts, build and self._spare, signals)
        self._unreached = [name for name, reach in reaches.items() if reach is Reach.NEVER]
        for name, reach in reaches.items():
            if reach is Reach.RESET:
                self.axes[name] = replace(self.axes[name], ends_episode=True)
        self._inert: list[str] | None = None
        self._compared: tuple[object, Equivalence] | None = None

    def check_episode_ends(self, *, episodic: bool) -> None:
        """Refuse an axis that only a reset reads, where resets cannot keep up with it."""
        driver = self._driver
        ending = [name for name, axis in self.axes.items() if axis.ends_episode]
        moving = [name for name in ending if name in self._contrasts or name == VARIANT]
        if not episodic and (moving or driver.waits_for_episode_end):
            need = f"the axis {moving[0]}" if moving else "wait_for_episode_end"
            why = ", because only a reset reads it" if moving else ""
            raise SettingError(
                ("rollout", "auto_reset"), f"{need} needs episodes that end and start again{why}"
            )
        if isinstance(driver, Timeline) and driver.drifts and not driver.waits_for_episode_end:
            for name in moving:
                axis = self.axes[name]
                is_whole = isinstance(axis, Number) and axis.integer
                is_numeric = any(is_number(regime.axes.get(name)) for regime in self.regimes)
                if (axis.blends or is_numeric) and not is_whole:
                    raise SettingError(
                        (*self._path_of(0)[:-2], "shift_mode"),
                        f"only a reset reads {name}, so a drift would end the episode at every "
                        "step. Set wait_for_episode_end: true",
                    )

    def try_axes(self, total_steps: int) -> None:
        """Confirm by a paired trial that the axes which no code reads have no effect."""
        if self._inert is not None:
            return
        self._inert = self._unreached
        if self._inert and self._build is not None and not self._is_compiled:
            one = dict(self._contrasts[self._inert[0]][0][0])
            other = dict(one)
            for name in self._inert:
                for values, side in zip((one, other), self._contrasts[name][0], strict=True):
                    values.pop(name, None)
                    values.update({name: side[name]} if name in side else {})
            if shows_effect(self._spare, one, other, total_steps):
                self._inert = []
        if self._inert:
            warn(
                f"the axes {', '.join(self._inert)} have no effect: neither step nor reset reads "
                "what they set. If something is worked out from them once, work it out again in "
                "apply_regime(axes)"
            )

    def adopt(self, summary: Mapping[str, Any]) -> None:
        """Keep what an earlier attempt at the run found."""
        if "inert_axes" in summary:
            self._inert = list(summary["inert_axes"])

    def caveats(self, starts: Mapping[str, Any], *, reports_regime: bool) -> dict[str, Any]:
        """The fields of the trace's header. `starts` are values that the first reset revealed."""
        same = self._compare(starts)
        return {
            "labels_only": same.labels_only and not reports_regime,
            "unread_axes": self.unread,
            "inert_axes": self._inert or [],
            "equivalent_regimes": [] if reports_regime else same.groups,
        }

    def _compare(self, starts: Mapping[str, Any]) -> Equivalence:
        acting = [x for x in (*self.axes, *self.distortions) if x not in (self._inert or ())]
        if self._compared is None or self._compared[0] != (acting, starts):
            offered = self.offered | {
                name: replace(self.offered[name], default=value) for name, value in starts.items()
            }
            same = equivalence(self.regimes, acting, offered, self._by_variant)
            self._compared = (acting, starts), same
            if same.labels_only:
                warn(_LABELS_ONLY)
        return self._compared[1]

    def _spare(self) -> Binding:
        assert self._build is not None
        return Binding(self._build(), self._names)

    def _find_contrasts(self) -> Contrasts:
        """For each axis that takes several values, the regimes of some of them against another."""
        contrasts = {}
        for name, axis in self.axes.items():
            by_value: dict[Any, Values] = {}
            for regime in self.regimes:
                value = regime.axes.get(name, axis.default)
                by_value.setdefault(
                    value if value is UNKNOWN else axis.canonical(value), regime.axes
                )
            if len(by_value) > 1:
                order = sorted(by_value) if all(map(is_number, by_value)) else list(by_value)
                first, *rest = (by_value[value] for value in order)
                base = {name: first[name]} if name in first else {}
                contrasts[name] = [
                    ({key: x for key, x in values.items() if key != name} | base, values)
                    for values in rest[:: -(len(rest) // _MAX_CONTRASTS + 1)]
                ]
        return contrasts


def _axes_by_variant(env: Any, offered: Mapping[str, Axis]) -> dict[str, dict[str, Axis]]:
    """For each variant, its own axes and those that belong to no variant."""
    if not isinstance(env, CompiledVariants | GymnasiumVariants):
        return {}
    members = env.bindings if isinstance(env, GymnasiumVariants) else env.variants
    owned = {name for member in members.values() for name in member.axes} - {VARIANT}
    shared = {name: axis for name, axis in offered.items() if name not in owned}
    return {name: {**member.axes, **shared} for name, member in members.items()}
