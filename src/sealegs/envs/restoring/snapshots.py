"""Saving a Gymnasium environment through `state_dict`, wrappers and all.

Never by pickling: a pickled Box2D or MuJoCo environment silently comes back as a fresh one.
"""

import copy
from collections.abc import Mapping, Sequence
from typing import Any

from gymnasium import wrappers

from sealegs.envs.layers import Env, layers, owns

_WRAPPER_STATE: dict[type, tuple[str, ...]] = {
    wrappers.TimeLimit: ("_elapsed_steps",),
    wrappers.OrderEnforcing: ("_has_reset",),
    wrappers.PassiveEnvChecker: ("checked_reset", "checked_step"),
    **dict.fromkeys(
        [
            wrappers.ClipAction,
            wrappers.ClipReward,
            wrappers.DtypeObservation,
            wrappers.FilterObservation,
            wrappers.FlattenObservation,
            wrappers.RescaleAction,
            wrappers.RescaleObservation,
            wrappers.ReshapeObservation,
        ],
        (),
    ),
}
"""The wrappers whose state is known, and the attributes that hold it."""


def _saves_itself(layer: object) -> bool:
    return owns(layer, "state_dict") and owns(layer, "load_state_dict")


def snapshot_obstacle(env: Env) -> str | None:
    """The class that stands in the way of a snapshot, or None if nothing does.

    The innermost layer with a `state_dict` answers for whatever it wraps.
    """
    stack = layers(env)
    depths = [depth for depth, layer in enumerate(stack) if _saves_itself(layer)]
    if not depths:
        return type(env.unwrapped).__name__
    unknown = (
        x for x in stack[: depths[-1]] if not _saves_itself(x) and type(x) not in _WRAPPER_STATE
    )
    return next((type(layer).__name__ for layer in unknown), None)


def take_snapshot(env: Env) -> dict[str, Any]:
    states = [
        layer.state_dict()
        if _saves_itself(layer)
        else {name: getattr(layer, name) for name in _WRAPPER_STATE.get(type(layer), ())}
        for layer in layers(env)
    ]
    # The generator is Gymnasium's and not the author's, so it is the thing most often left out.
    return {"layers": states, "np_random": copy.deepcopy(env.unwrapped.np_random)}


def restore_snapshot(env: Env, snapshot: Mapping[str, Any]) -> None:
    """Restore an environment that has been built and never reset."""
    states: Sequence[Any] = snapshot["layers"]
    env.unwrapped.np_random = snapshot["np_random"]
    for layer, state in reversed(list(zip(layers(env), states, strict=True))):
        if _saves_itself(layer):
            layer.load_state_dict(state)
        else:
            vars(layer).update(state)
