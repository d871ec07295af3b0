"""The tables of `sealegs list`."""

import inspect
import json
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from typing import Any

from rich.table import Table

from sealegs.cli.terminal import out
from sealegs.config.factories import named_parameters
from sealegs.config.registry import (
    BACKENDS,
    HOOKS,
    METHODS,
    PROVIDERS,
    REWARD_COMPONENTS,
    REWARD_MODELS,
    Entry,
)
from sealegs.config.schemas.environment import EnvConfig
from sealegs.config.values.plain_data import writable
from sealegs.envs.axes.binding import Binding
from sealegs.envs.axes.distortions import DISTORTIONS, distortion_axes
from sealegs.envs.axes.kinds import Axis
from sealegs.envs.building import build_env
from sealegs.envs.compiled import CompiledEnv
from sealegs.errors import InputError, suggest
from sealegs.phrases import printable, shortened
from sealegs.rewards.specs import resolve_reward_spec, reward_spec_names

_REGISTRIES = {
    "backends": BACKENDS,
    "methods": METHODS,
    "reward-models": REWARD_MODELS,
    "providers": PROVIDERS,
    "components": REWARD_COMPONENTS,
    "hooks": HOOKS,
}
ENVIRONMENTS = (
    "sealegs/Outbound-v0",
    "sealegs/Inbound-v0",
    "CartPole-v1",
    "Pendulum-v1",
    "Acrobot-v1",
    "MountainCar-v0",
    "MountainCarContinuous-v0",
    "FrozenLake-v1",
    "CliffWalking-v1",
    "Taxi-v4",
    "LunarLander-v3",
    "Hopper-v5",
)
"""Those whose axes are known to act. The last is one example of the MuJoCo tasks."""

Row = tuple[str, ...]


def print_kinds(only: str | None) -> None:
    for kind in [only] if only else [*_REGISTRIES, "specs", "environments"]:
        _print(kind.capitalize(), _rows_of(kind))
    out.print(f"For more about one of them: sealegs list {only or 'KIND'} NAME")


def print_one(kind: str, name: str) -> None:
    if kind == "environments":
        own, refused, general = axes_of(name)
        rows = [(key, _shown(x.default), x.description) for key, x in {**own, **general}.items()]
        _print(f"The axes of {name}, with their starting values", rows)
        if refused:
            _print("Not axes", refused.items())
    elif kind == "specs":
        out.print(json.dumps(resolve_reward_spec(name).to_dict(), indent=2), soft_wrap=True)
    else:
        entries = _REGISTRIES[kind].entries()
        if name not in entries:
            raise InputError(f"none of the {kind} is called {name!r}. {suggest(name, entries)}")
        skip = kind in ("backends", "reward-models")
        _print(f"{name}: {_summary(entries[name])}", _params(entries[name], skip=skip))


def _rows_of(kind: str) -> Iterator[Row]:
    if kind in _REGISTRIES:
        yield from ((name, _summary(x)) for name, x in _REGISTRIES[kind].entries().items())
    elif kind == "specs":
        for name in reward_spec_names():
            yield name, ", ".join(part.type for part in resolve_reward_spec(name).components)
    else:
        for name in ENVIRONMENTS:
            with suppress(InputError):  # it needs a package that is not installed
                yield name, ", ".join(axes_of(name)[0])
        yield "gymnax/<id>", "the fields of its EnvParams"
        yield "any environment", ", ".join(DISTORTIONS)


def _summary(entry: Entry) -> str:
    described = entry.settings_model() or entry.load()
    return " ".join((described.__doc__ or "").partition("\n\n")[0].split())


def _params(entry: Entry, *, skip: int) -> Iterator[Row]:
    if model := entry.settings_model():
        defaults = model.default_config()
        for name, field in model.model_fields.items():
            default = _shown(defaults[name]) if name in defaults else "required"
            yield name, default, " ".join((field.description or "").split())
    else:
        for name, each in named_parameters(entry.load(), skip=skip).items():
            yield (
                name,
                "required" if each.default is inspect.Parameter.empty else _shown(each.default),
            )


def axes_of(name: str) -> tuple[Mapping[str, Axis], Mapping[str, str], Mapping[str, Axis]]:
    """An environment's own axes, the names that it refuses, and the axes that any one has."""
    env = build_env(EnvConfig(id=name))
    source = env if isinstance(env, CompiledEnv) else Binding(env, ())
    if not isinstance(env, CompiledEnv):
        env.close()
    return source.axes, source.refused_axes, distortion_axes(0, env.action_space)[0]


def _shown(value: Any) -> str:
    return "unknown" if type(value) is object else shortened(json.dumps(writable(value)))


def _print(title: str, rows: Iterable[Row]) -> None:
    table = Table(box=None, show_header=False, padding=(0, 0, 0, 2))
    table.add_column(style="cyan", no_wrap=True)
    for _ in range(2):
        table.add_column(overflow="fold")
    for row in rows:
        table.add_row(*map(printable, row))
    out.print(printable(title), style="bold")
    out.print(table)
    out.print()
