"""How a regime's axes reach one Gymnasium environment."""

import dataclasses
import functools
import inspect
from collections.abc import Collection, Mapping
from typing import Any

import gymnasium

from sealegs.config.parsing.spelling import near_miss
from sealegs.config.values.frozen import is_mapping, thaw
from sealegs.envs.arguments import private_copy
from sealegs.envs.axes import nested
from sealegs.envs.axes.accessors import Accessor
from sealegs.envs.axes.distortions import DISTORTIONS
from sealegs.envs.axes.kinds import UNKNOWN, Anything, Axis, axis_like
from sealegs.envs.axes.known import is_gymnasiums_own, known_axes
from sealegs.envs.axes.object_state import SCALARS, Path, changed_paths, flat_state
from sealegs.envs.axes.shared_state import static_state, unshare
from sealegs.envs.axes.table import check_regime
from sealegs.envs.layers import MADE_WRAPPERS, Env, layers, owner_of
from sealegs.errors import InputError, SettingError, suggest
from sealegs.regimes.regime import Regime, mix

_GYMNASIUM_NAMES = frozenset(dir(gymnasium.Wrapper)) | {"env", "regime_axes"}


class Binding:
    """For each name: the environment's `apply_regime`, else a stock axis, else an attribute.

    `names` are the axes that regimes will set, as `axis_check.axis_names` gives them. Owners and
    starting values are found before the first reset. No attribute is ever created. `is_probe`
    marks an environment that runs beside the training one, under another regime.
    """

    def __init__(self, env: Env, names: Collection[str], *, is_probe: bool = False) -> None:
        self.env, self._is_probe = env, is_probe
        self.receiver = owner_of(env, "apply_regime")
        wanted = {prefix for name in names for prefix in nested.prefixes(name)}
        stock = known_axes(env.unwrapped)
        self._declared = declared = self._find_declared(names)
        self.refused_axes = {
            name: why for name, why in stock.refused.items() if name not in declared
        }
        """Names that would do nothing, each with the reason."""
        self.refused_axes |= getattr(self.receiver, "refused_axes", {})
        self._owners = self._find_owners(wanted, {*declared, *stock.accessors, *self.refused_axes})
        self._offered = {name: self._attribute(name) for name in self._owners} | {**stock.accessors}
        self.axes: dict[str, Axis] = {name: x.axis for name, x in self._offered.items()} | declared
        """Everything that this environment offers."""
        self.defaults = {
            name: x.default for name, x in declared.items() if x.default is not UNKNOWN
        }
        """What a regime that leaves an axis out gets."""
        self.passed: list[str] = []
        """The driven axes that go to `apply_regime`."""
        self._accessors: dict[str, Accessor] = {}
        self._given: Mapping[str, Any] = {}
        self._reset_values: dict[str, Any] | None = None
        """The starting values that the first reset wrote over the constructor's."""
        self._overwritten: dict[Path, Any] = {}
        """What `apply_regime` has replaced, by its path from the receiver."""
        self._written: dict[Path, Any] = {}
        self._unwatched = set() if is_built_in(self.receiver) else set(declared)
        for name in sorted(names, key=len):
            self._bind(name)
        if self.passed and (code := getattr(self.receiver.apply_regime, "__code__", None)):
            unshare(self.receiver, {*code.co_names, *self.passed} - _GYMNASIUM_NAMES)

    @property
    def driven(self) -> list[str]:
        """The names under which `select` gives values."""
        return [*self.passed, *self._accessors]

    def attribute_owner(self, name: str) -> Any:
        """The wrapper or environment on which the axis is set as an attribute, or None."""
        return self._owners.get(name.partition(".")[0]) if name in self._accessors else None

    def select(self, regime: Regime) -> dict[str, Any]:
        """The part of a regime that this environment reads, checked."""
        values = self._own(regime.axes)
        check_regime(dataclasses.replace(regime, axes=values), self.axes)
        return values

    def between(
        self, here: Mapping[str, Any], there: Mapping[str, Any], fraction: float
    ) -> dict[str, Any]:
        """The values part-way through a drift between two results of `select`."""
        if fraction == 0:
            return dict(here)
        ends = [dict(here), dict(there)]
        for name in {**here, **there}.keys() & self.defaults.keys():
            start, merges = self.defaults[name], isinstance(self.axes[name], Anything)
            for own, other in zip(ends, (there, here), strict=True):
                if merges and is_mapping(other.get(name)) and nested.has_fields(start):
                    own[name] = nested.completed(own.get(name, {}), other[name], start)
                else:
                    own.setdefault(name, start)
        return mix(ends[0], ends[1], fraction)

    def apply(self, values: Mapping[str, Any]) -> None:
        """Put the axes in force from the next step on. One left out takes its starting value."""
        if any(name not in self.defaults for name in values):
            values = self._own(values)
        before, self._given = self._given, values
        for name in self.passed:
            if name in before and name not in values and name not in self.defaults:
                raise SettingError((name,), needs_starting_value(name))
        if self.passed:
            self._pass_on(before)
        for name in self._accessors:
            self._turn(name)

    def after_reset(self) -> None:
        """Put back the axes that the reset has replaced with the environment's own values."""
        if self._reset_values is None:
            now = {
                name: accessor.read() for name, accessor in self._accessors.items() if accessor.read
            }
            self.load_state_dict(
                {
                    name: value
                    for name, value in now.items()
                    if isinstance(value, SCALARS)
                    and isinstance(self._value(name), SCALARS)
                    and value != self._value(name)
                }
            )
        if any(self._is_undone(path) for path in self._overwritten):
            self._pass_on(self._given)
        for name in self._accessors:
            self._turn(name)

    def state_dict(self) -> dict[str, Any]:
        """The starting values that only the first reset revealed."""
        return dict(self._reset_values or {})

    def load_state_dict(self, state: Mapping[str, Any]) -> None:
        self._reset_values = dict(state)
        self.defaults |= state

    def _value(self, name: str) -> Any:
        return self._given.get(name, self.defaults.get(name))

    def _filled(self, name: str, value: Any) -> Any:
        """`value`, with the starting values of the keys that it leaves out."""
        if is_mapping(value) and isinstance(self.axes.get(name), Anything):
            return nested.merged(self.defaults.get(name), value)
        return value

    def _turn(self, name: str) -> None:
        self._accessors[name].write(private_copy(self._filled(name, self._value(name))))

    def _pass_on(self, before: Mapping[str, Any]) -> None:
        """Call `apply_regime`. The first call that moves each axis shows what it overwrites."""
        axes = {
            name: private_copy(self._filled(name, self._value(name)))
            for name in self._declared
            if name in self._given or name in self.defaults
        }
        moved = {
            name
            for name in self._unwatched & self._given.keys()
            if flat_state(self._given[name])
            != flat_state(before.get(name, self.defaults.get(name)))
        }
        state = flat_state(self.receiver) if moved else {}
        self._call(axes)
        if moved:
            self._unwatched -= moved
            for path in changed_paths(state, flat_state(self.receiver)):
                if isinstance(state.get(path, self), SCALARS):
                    self._overwritten.setdefault(path, state[path])
        self._written = {path: self._read(path) for path in self._overwritten}

    def _call(self, axes: Mapping[str, Any]) -> None:
        method = self.receiver.apply_regime
        if not self._is_probe or is_built_in(self.receiver):
            method(axes)
            return
        before, given = static_state(method), list(flat_state(axes).values())
        method(axes)
        after = static_state(method)
        for path in changed_paths(before, after):
            if (
                path in before
                and isinstance(after.get(path, self), SCALARS)
                and after[path] in given
            ):
                raise InputError(
                    f"apply_regime writes to {'.'.join(map(str, path))}, which all instances "
                    "share, so evaluating would change the world of training. Keep it on self"
                )

    def _read(self, path: Path) -> Any:
        value = nested.read(self.receiver, list(map(str, path)))
        return value if isinstance(value, SCALARS) else nested.ABSENT

    def _is_undone(self, path: Path) -> bool:
        return bool(self._written[path] != self._read(path) == self._overwritten[path])

    def _own(self, axes: Mapping[str, Any]) -> dict[str, Any]:
        for name, _ in nested.leaves(axes):
            if "." in name and name not in self._accessors:
                self._bind(name)  # a provider may set a key that its known regimes do not
                if name in self.refused_axes:
                    raise SettingError((name,), self.refused_axes[name])
        driven = self.driven
        return {name: x for name, x in nested.grouped(axes, driven).items() if name in driven}

    def _bind(self, name: str) -> None:
        """Drive `name`, or the axis that it is a part of."""
        prefixes = nested.prefixes(name)
        if any(prefix in self._accessors for prefix in prefixes):
            return
        if declared := next((prefix for prefix in prefixes if prefix in self._declared), None):
            if isinstance(self._declared[declared], Anything):
                self._find_field(name, declared, self._declared[declared].default)
            self.passed += [declared] * (declared not in self.passed)
            return
        if prefixes[0] in self._owners:
            owner = self._owners[prefixes[0]]
            if (found := self._find_field(name, prefixes[0], getattr(owner, prefixes[0]))) is None:
                return
            unshare(owner, prefixes[:1] * ("." in found))
            name, accessor = found, self._attribute(found)
            accessor = accessor._replace(axis=axis_like(private_copy(accessor.axis.default)))
        elif prefixes[0] in self._offered:
            name, accessor = prefixes[0], self._offered[prefixes[0]]
        else:
            return
        self._accessors[name], self.axes[name], self.defaults[name] = (
            accessor,
            accessor.axis,
            accessor.axis.default,
        )

    def _find_field(self, name: str, root: str, holder: Any) -> str | None:
        """The longest part of a dotted name that can be set in `holder`. A dict may gain a key."""
        keys = name.split(".")
        for depth, key in list(enumerate(keys))[root.count(".") + 1 :]:
            if not nested.has_fields(holder):
                return ".".join(keys[:depth])
            fields = nested.field_names(holder)
            if key not in fields and (not is_mapping(holder) or near_miss(key, fields)):
                parent = ".".join(keys[:depth])
                self.refused_axes[name] = f"{parent} has no {key!r}. {suggest(key, fields)}"
                return None
            holder = nested.read(holder, [key])
        return name

    def _attribute(self, name: str) -> Accessor:
        keys = name.split(".")
        read = functools.partial(nested.read, self._owners[keys[0]], keys)
        write = functools.partial(nested.write, self._owners[keys[0]], keys)
        return Accessor(axis_like(thaw(read())), write, read)

    def _find_declared(self, names: Collection[str]) -> dict[str, Axis]:
        if self.receiver is None:
            return {}
        declared = getattr(self.receiver, "regime_axes", None)
        if declared is None:
            written = names.values() if isinstance(names, Mapping) else names
            declared = [name for name in written if name not in DISTORTIONS]
        if isinstance(declared, Mapping):
            return {name: axis_like(value) for name, value in declared.items()}
        if isinstance(declared, str):
            declared = [declared]
        return {name: self._axis_from_attribute(name) for name in declared}

    def _axis_from_attribute(self, name: str) -> Axis:
        keys = name.split(".")
        start = nested.read(owner_of(self.env, keys[0]), keys)
        return Anything(UNKNOWN if start is nested.ABSENT else private_copy(start))

    def _find_owners(self, names: Collection[str], known: set[str]) -> dict[str, Any]:
        """Each public attribute that can be set, with the outermost layer that has it."""
        owners: dict[str, Any] = {}
        for layer in layers(self.env):
            if type(layer) in MADE_WRAPPERS:
                continue
            if is_gymnasiums_own(layer):
                inert = {*dir(layer), *inspect.signature(type(layer)).parameters} - known
                self.refused_axes |= dict.fromkeys(
                    inert & {*names}, "setting it would change nothing"
                )
                continue
            for name in sorted({*dir(layer)} - known - _GYMNASIUM_NAMES - owners.keys()):
                static = inspect.getattr_static(layer, name, None)
                if name.startswith("_") or (isinstance(static, property) and name not in names):
                    continue
                if callable(static) or (isinstance(static, property) and static.fset is None):
                    if name in names:
                        self.refused_axes[name] = "it is a method or a read-only property"
                else:
                    owners[name] = layer
        return owners


def is_built_in(env: object) -> bool:
    """Whether the class is one of Sealegs's own environments, whose axes are known to act."""
    return type(env).__module__.startswith("sealegs.envs.")


def needs_starting_value(name: str) -> str:
    return (
        "a regime leaves this axis out after another has set it, and its starting value is not "
        f"known. Give it in the environment, as regime_axes = {{{name!r}: VALUE}}, or set it in "
        "every regime"
    )
