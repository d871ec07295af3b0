"""Where a user's environment reads each axis: in `step`, only in `reset`, or nowhere.

Whatever cannot be decided counts as read in `step`, so that a real shift is never dropped.
"""

import enum
import functools
import inspect
from collections.abc import Callable, Collection, Mapping, Sequence
from contextlib import closing
from types import FunctionType, MemberDescriptorType, ModuleType
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax.interpreters.partial_eval import dce_jaxpr

from sealegs.envs.axes import nested
from sealegs.envs.axes.binding import Binding, is_built_in
from sealegs.envs.axes.object_state import OPAQUE, SCALARS, Path, changed_paths, flat_state
from sealegs.envs.axes.table import starting_values
from sealegs.envs.compiled import CompiledEnv
from sealegs.envs.effects.code_reads import CodeReads, is_library
from sealegs.envs.gymnasium_adapter import GymnasiumAdapter
from sealegs.envs.layers import layers
from sealegs.envs.masks import MASK_KEY
from sealegs.envs.variants.compiled import CompiledVariants
from sealegs.envs.variants.gymnasium_envs import GymnasiumVariants

Values = Mapping[str, Any]
Contrasts = Mapping[str, Sequence[tuple[Values, Values]]]
"""For each axis, pairs of regimes' values that differ in that axis alone."""


class Reach(enum.IntEnum):
    NEVER = 0
    RESET = 1
    STEP = 2


def axis_reach(
    source: CompiledEnv | Binding,
    contrasts: Contrasts,
    spare: Callable[[], Binding] | None,
    signals: Collection[str],
) -> dict[str, Reach]:
    """The reach of each axis of `contrasts`. `source` is neither changed nor reset.

    `spare` builds another environment, on which `apply_regime` and `reset` may be called.
    `signals` are the keys of `info` that the reward reads.
    """
    env = source if isinstance(source, CompiledEnv) else source.receiver
    members: Any = ()
    if isinstance(env, GymnasiumAdapter):
        members = [env.compiled]
    elif isinstance(env, CompiledVariants | GymnasiumVariants):
        members = (env.bindings if isinstance(env, GymnasiumVariants) else env.variants).values()
    found: dict[str, set[Reach]] = {name: set() for name in contrasts}
    for member in members:
        own = {name: pairs for name, pairs in contrasts.items() if name in member.axes}
        for name, reach in axis_reach(member, own, None, signals).items():
            found[name].add(reach)
    # One variant that needs a reset is enough to end the episode.
    reaches = {name: Reach.RESET if Reach.RESET in x else max(x) for name, x in found.items() if x}
    rest = [name for name in contrasts if name not in reaches]
    if isinstance(source, Binding):
        reaches |= _HostReach(source, spare, signals).of({name: contrasts[name] for name in rest})
    elif rest and not is_built_in(source):
        reaches |= _compiled_reach(source, rest)
    return dict.fromkeys(contrasts, Reach.STEP) | reaches


def _compiled_reach(env: CompiledEnv, names: Sequence[str]) -> dict[str, Reach]:
    """From the inputs that JAX's dead-code elimination keeps."""
    constants, key = starting_values(env.axes), jax.random.key(0)
    values = [constants[name] for name in names]

    def reset(values: list[Any]) -> Any:
        start = env.reset(key, constants | dict(zip(names, values, strict=True)))
        return start.state, start.observation, dict(start.info)

    def step(values: list[Any], state: Any) -> Any:
        action = jnp.asarray(np.zeros(env.action_space.shape or (), env.action_space.dtype))
        params = constants | dict(zip(names, values, strict=True))
        *results, info = env.step(state, action, params, env.draw(key))
        return results, dict(info)

    def used(function: Callable[..., Any], *arguments: Any) -> list[bool]:
        program = jax.make_jaxpr(function)(*arguments).jaxpr
        return list(dce_jaxpr(program, [True] * len(program.outvars))[1])

    try:
        in_reset, in_step = (
            used(reset, values),
            used(step, values, jax.eval_shape(reset, values)[0]),
        )
    except Exception:  # training reports it, with the place in the document
        return {}
    return {
        name: Reach.STEP if in_step[at] else Reach.RESET if in_reset[at] else Reach.NEVER
        for at, name in enumerate(names)
    }


class _HostReach:
    def __init__(
        self, binding: Binding, spare: Callable[[], Binding] | None, signals: Collection[str]
    ) -> None:
        self._signals = [*signals, MASK_KEY, "regime"]
        self._binding, self._spare, self._env = binding, spare, binding.env

    @functools.cached_property
    def _step(self) -> CodeReads:
        return CodeReads(self._env, ["step", "action_masks", *self._signals])

    @functools.cached_property
    def _reset(self) -> CodeReads:
        return CodeReads(self._env, ["reset", *self._signals])

    def of(self, contrasts: Contrasts) -> dict[str, Reach]:
        binding = self._binding
        kinds: list[Any] = [type(layer) for layer in layers(self._env)]
        if any(is_library(x.__module__) or not isinstance(x.step, FunctionType) for x in kinds):
            return {}
        reaches = {
            name: self._of_attribute(owner, name.split("."))
            for name in contrasts
            if (owner := binding.attribute_owner(name)) is not None
        }
        passed = {name: pairs for name, pairs in contrasts.items() if name in binding.passed}
        if passed and not is_built_in(binding.receiver):
            reaches |= self._of_passed(passed)
        return reaches

    def _of_attribute(self, owner: Any, keys: Sequence[str]) -> Reach:
        for depth, key in enumerate(keys):
            if _runs_code(nested.read(owner, keys[:depth]), key):
                return Reach.STEP
        return self._reach(lambda code: _may_read(code, owner, tuple(keys)))

    def _of_passed(self, contrasts: Contrasts) -> dict[str, Reach]:
        """From what `apply_regime` changes in a spare environment, and what reads that."""
        code = CodeReads(self._env, ["apply_regime"])
        if (
            self._spare is None
            or not self._step.is_complete
            or _has_hidden_effects(code, self._env)
        ):
            return {}
        is_plainly_live = bool(code.stored) and code.stored <= self._step.loaded
        suspects = [name for name in contrasts if not (is_plainly_live and name in code.loaded)]
        if not suspects:
            return {}
        try:
            spare = self._spare()
            with closing(spare.env):
                spare.apply(contrasts[suspects[0]][0][0])
                spare.env.reset(seed=0)
                if _has_hidden_effects(code, spare.env):
                    return {}
                written = {name: _written(spare, contrasts[name]) for name in suspects}
                trial = _HostReach(spare, None, self._signals)
                return {
                    name: trial._reach(lambda x, own=paths: _may_read(x, spare.env, *own))  # type: ignore[misc]
                    for name, paths in written.items()
                    # With no visible change, code that names the axis may act on it later.
                    if paths or name not in code.loaded
                }
        except Exception:  # such as a simulator that allows one instance
            return {}

    def _reach(self, is_read: Callable[[CodeReads], bool]) -> Reach:
        if is_read(self._step):
            return Reach.STEP
        if not self._reset.is_complete:
            return Reach.STEP
        return Reach.RESET if is_read(self._reset) else Reach.NEVER


def _written(binding: Binding, pairs: Sequence[tuple[Values, Values]]) -> set[Path]:
    paths: set[Path] = set()
    for one, other in pairs:
        binding.apply(one)
        before = flat_state(binding.env)
        binding.apply(other)
        paths.update(changed_paths(before, flat_state(binding.env)))
    return paths


def _may_read(code: CodeReads, root: Any, *paths: Path) -> bool:
    for *keys, last in paths:
        holder = functools.reduce(_child, keys, root)
        value = _child(holder, last)
        if holder is None or code.may_read(holder, last):
            return True
        if isinstance(value, np.ndarray) and code.may_reach(value):
            return True
    return False


def _child(holder: Any, key: Any) -> Any:
    if isinstance(holder, list | tuple) and isinstance(key, int):
        return holder[key] if key < len(holder) else None
    return None if (child := nested.read(holder, [str(key)])) is nested.ABSENT else child


def _runs_code(holder: Any, key: str) -> bool:
    """Whether setting the field does more than store the value under that key."""
    if isinstance(holder, Mapping):
        return type(holder) is not dict or key not in holder
    if getattr(getattr(holder, "__dataclass_params__", None), "frozen", False):
        return hasattr(holder, "__post_init__")
    static = inspect.getattr_static(type(holder), key, None)
    has_setter = hasattr(static, "__set__") and not isinstance(static, MemberDescriptorType)
    return has_setter or isinstance(type(holder).__setattr__, FunctionType)


def _has_hidden_effects(code: CodeReads, env: Any) -> bool:
    """Whether `apply_regime` may change something that `flat_state` does not show."""
    harmless = (*SCALARS, tuple, frozenset, type, FunctionType)
    opaque = {path[-1] for path, value in flat_state(env).items() if value is OPAQUE and path}
    return (
        code.rebinds
        or bool(code.loaded & {"open", *opaque})
        or not all(
            value.__name__ in ("math", "numpy", "dataclasses")
            if isinstance(value, ModuleType)
            else isinstance(value, harmless)
            for value in code.globals
        )
    )
