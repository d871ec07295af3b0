"""Looking through a Gymnasium environment's wrappers, which forward no attributes."""

import inspect
from typing import Any, TypeAlias

import gymnasium
from gymnasium.wrappers import OrderEnforcing, PassiveEnvChecker, TimeLimit

Env: TypeAlias = gymnasium.Env[Any, Any]

MADE_WRAPPERS = (PassiveEnvChecker, OrderEnforcing, TimeLimit)
"""What `gymnasium.make` puts around an environment."""

_ABSENT = object()


class Transparent:
    """Marks a wrapper that Sealegs inserts only to watch, and that `layers` leaves out."""


def layers(env: Env) -> list[Any]:
    """The wrappers, outermost first, and then the environment itself."""
    found = [env]
    while isinstance(found[-1], gymnasium.Wrapper):
        found.append(found[-1].env)
    return [layer for layer in found if not isinstance(layer, Transparent)]


def owns(layer: object, name: str) -> bool:
    """Whether this very layer has the attribute, as opposed to forwarding it."""
    return inspect.getattr_static(layer, name, _ABSENT) is not _ABSENT


def owner_of(env: Env, name: str) -> Any:
    """The outermost layer that has the attribute, or None."""
    return next((layer for layer in layers(env) if owns(layer, name)), None)


def is_plainly_wrapped(env: Env) -> bool:
    return all(type(layer) in MADE_WRAPPERS for layer in layers(env)[:-1])


def class_name(kind: type) -> str:
    return f"{kind.__module__}.{kind.__qualname__}"
