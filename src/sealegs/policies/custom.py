"""The networks that `algorithm.policy` and a backend's `params` name."""

import importlib
import sys
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from functools import partial
from typing import Any

from sealegs.config.factories import check_arguments, constructing, named_parameters, resolve
from sealegs.config.parsing.source import within
from sealegs.config.schemas.environment import FactoryConfig
from sealegs.config.values.frozen import thaw
from sealegs.errors import SettingError
from sealegs.policies.bridges.bridge import Bridge, bridge_for
from sealegs.policies.bridges.memory import UserMemory
from sealegs.policies.bridges.network import UserNetwork
from sealegs.policies.networks import MLPNetwork, Network
from sealegs.policies.observations import ObservationLayout
from sealegs.policies.settings import MLP
from sealegs.policies.space_data import Spaces

_SEEDED: dict[str, Callable[[int], Any]] = {
    "seed": int,
    "key": lambda seed: importlib.import_module("jax.random").key(seed),
    "rngs": lambda seed: importlib.import_module("flax.nnx").Rngs(seed),
}
"""The forms in which a factory can ask for its seed."""


def custom_network(
    factory: FactoryConfig, env: Any, layout: ObservationLayout, inputs: int, outputs: int
) -> Network:
    """Call the user's factory, and adapt what it returns to `[rows, inputs]` and `outputs`.

    `env` is anything that has the two spaces.
    """
    build = partial(_build, factory, _spaces(env) | {"inputs": inputs, "outputs": outputs})
    made = build(0)
    if isinstance(made, MLP):
        return MLPNetwork(made, layout, inputs, outputs)
    with _adapting(factory, made, "a sealegs.policies.MLP, or a module") as bridge:
        # `rebuilt_by` is plain data, in place of a live argument.
        origin = _origin(factory, env) | (getattr(made, "rebuilt_by", None) or {})
        return UserNetwork(bridge, build, layout, inputs, outputs, origin)


def custom_memory(factory: FactoryConfig, env: Any, inputs: int, size: int) -> UserMemory:
    """Call the user's factory of a recurrent module, whose state is `[rows, size]`."""
    build = partial(_build, factory, _spaces(env) | {"inputs": inputs, "state_size": size})
    with _adapting(factory, build(0), "a module") as bridge:
        return UserMemory(bridge, build, inputs, size, _origin(factory, env))


def _spaces(env: Any) -> dict[str, Any]:
    return {"observation_space": env.observation_space, "action_space": env.action_space}


def _origin(factory: FactoryConfig, env: Any) -> dict[str, Any]:
    return {**factory.to_dict(), "spaces": Spaces.of(env).to_dict()}


@contextmanager
def _adapting(factory: FactoryConfig, made: Any, expected: str) -> Iterator[type[Bridge]]:
    if (bridge := bridge_for(made)) is None:
        raise SettingError(
            ("id",),
            f"{factory.id} returned a {type(made).__name__}. It must return {expected} of "
            "PyTorch, Flax or Equinox",
        )
    try:
        yield bridge
    except SettingError as error:
        problem = f"the network from {factory.id} cannot be trained: {error}"
        raise SettingError(("id",), problem) from error.__cause__


def _build(factory: FactoryConfig, offered: dict[str, Any], seed: int) -> Any:
    with within("id"):
        target = resolve(factory.id)
        if not callable(target):
            raise SettingError((), f"{factory.id} is a {type(target).__name__}, not a factory")
    # The metaclass of an NNX module hides its constructor's signature.
    signed = partial(target.__init__, None) if isinstance(target, type) else target  # type: ignore[misc]
    named = named_parameters(signed)
    seeds = {name: form(seed) for name, form in _SEEDED.items() if name in named}
    arguments = {name: x for name, x in offered.items() if name in named} | seeds
    arguments |= thaw(factory.kwargs)
    with within("kwargs"):
        check_arguments(signed, arguments)
    with ExitStack() as stack, constructing(factory.id):
        # PyTorch's layers draw from its global generator, which the host program gets back.
        if torch := sys.modules.get("torch"):
            stack.enter_context(torch.random.fork_rng(devices=[]))
            torch.default_generator.manual_seed(seed)
        return target(**arguments)
