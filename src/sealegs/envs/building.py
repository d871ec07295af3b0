"""From the `env` section to environments."""

import dataclasses
from collections.abc import Collection, Sequence
from typing import Any

import gymnasium

from sealegs.config.factories import call_factory, check_arguments, constructing, resolve
from sealegs.config.parsing.source import within
from sealegs.config.schemas.environment import EnvConfig, FactoryConfig
from sealegs.envs.arguments import private_copy
from sealegs.envs.compiled import CompiledEnv
from sealegs.envs.gymnasium_adapter import GymnasiumAdapter
from sealegs.envs.layers import Env, is_plainly_wrapped
from sealegs.envs.variants.compiled import CompiledVariants
from sealegs.envs.variants.gymnasium_envs import GymnasiumVariants
from sealegs.errors import SettingError, suggest
from sealegs.extras import require

GYMNAX_PREFIX = "gymnax/"
_MAKE_OPTIONS = ("max_episode_steps", "disable_env_checker")


def build_env(config: EnvConfig, driven: Collection[str] = ()) -> Env | CompiledEnv:
    """One environment: compiled wherever it can be. It is not reset.

    `driven` lists the axes that regimes will set, which variants need to know.
    """
    if config.variants:
        return _build_variants(config, driven)
    env = _build_bare(config)
    if config.wrappers:
        return _wrap(as_gymnasium(env), config.wrappers)
    if isinstance(env, CompiledEnv) or not isinstance(env.unwrapped, GymnasiumAdapter):
        return env
    has_time_limit = env.spec is not None and env.spec.max_episode_steps is not None
    return env.unwrapped.compiled if is_plainly_wrapped(env) and not has_time_limit else env


def as_gymnasium(env: Env | CompiledEnv) -> Env:
    return GymnasiumAdapter(env) if isinstance(env, CompiledEnv) else env


def _build_variants(config: EnvConfig, driven: Collection[str]) -> Env | CompiledEnv:
    envs = {}
    for name, variant in config.each_variant().items():
        with within(*(("variants", name) if name in config.variants else ())):
            envs[name] = env = build_env(variant)
            if isinstance(env, CompiledEnv) and env.schedule is not None:
                problem = "a variant cannot follow a schedule of its own. Put it under regime"
                raise SettingError(("kwargs", "schedule"), problem)
    compiled = {
        name: env
        for name, env in envs.items()
        if isinstance(env, CompiledEnv) and not env.regime_labels
    }
    if len(compiled) == len(envs):
        return CompiledVariants(compiled)
    return GymnasiumVariants({name: as_gymnasium(env) for name, env in envs.items()}, driven)


def _build_bare(config: EnvConfig) -> Env | CompiledEnv:
    if config.id.startswith(GYMNAX_PREFIX):
        require("gymnax", extra="gymnax")
        from sealegs.envs.gymnax_env import GymnaxEnv

        with constructing(config.id):
            return GymnaxEnv(config.id.removeprefix(GYMNAX_PREFIX), private_copy(config.kwargs))
    module, colon, name = config.id.rpartition(":")
    if colon and all(map(str.isidentifier, name.split("."))):
        env = call_factory(config.id, private_copy(config.kwargs))
        if not isinstance(env, gymnasium.Env | CompiledEnv):
            raise SettingError(
                ("id",),
                f"{config.id} returned a {type(env).__name__}, where a gymnasium.Env or a "
                "sealegs.envs.compiled.CompiledEnv was expected",
            )
        return env
    if colon:  # Gymnasium's own `module:Id-v0`, where importing the module registers the id
        with within("id"):
            resolve(module)
    return _make(name, config)


def _make(name: str, config: EnvConfig) -> Env:
    registry = gymnasium.registry
    if name not in registry:
        raise SettingError(
            ("id",),
            f"unknown environment {name!r}. {suggest(name, registry)} "
            "An environment of your own is named as package.module:factory.",
        )
    with constructing(name):
        creator: Any = registry[name].entry_point
        if isinstance(creator, str):
            creator = gymnasium.envs.registration.load_env_creator(creator)
        if creator is not None:
            own = {key: x for key, x in config.kwargs.items() if key not in _MAKE_OPTIONS}
            with within("kwargs"):
                check_arguments(creator, registry[name].kwargs | own)
        # The driver checks shapes and values itself, and never steps before a reset.
        spec = dataclasses.replace(registry[name], disable_env_checker=True, order_enforce=False)
        return gymnasium.make(spec, **private_copy(config.kwargs))


def _wrap(env: Env, wrappers: Sequence[FactoryConfig]) -> Env:
    for index, wrapper in enumerate(wrappers):
        with within("wrappers", index):
            name, stock = wrapper.id, gymnasium.wrappers.__all__
            if name.isidentifier():
                if name not in stock:
                    raise SettingError(("id",), f"unknown wrapper {name!r}. {suggest(name, stock)}")
                name = f"gymnasium.wrappers:{name}"
            env = call_factory(name, private_copy(wrapper.kwargs), env)
            if not isinstance(env, gymnasium.Env):
                raise SettingError(("id",), f"{name} did not return a Gymnasium environment")
    return env
