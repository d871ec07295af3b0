"""Trying a user's module on a few inputs, so that what would spoil training is named first."""

from collections.abc import Callable
from typing import Any

import numpy as np

from sealegs.arrays import Array
from sealegs.errors import InputError, SettingError, describe_with_place
from sealegs.policies.bridges.bridge import Bridge

_TRIAL_ROWS = 7


def trial_inputs(size: int) -> Array:
    return np.random.default_rng(0).random((_TRIAL_ROWS, size), np.float32)


def inspected(
    make: Callable[[], Bridge], x: Array, check: Callable[[list[Any]], None], takes: str
) -> tuple[Bridge, list[Array]]:
    """The bridge to a module that passes every trial, and the arrays that it returns for `x`.

    `check` refuses results of the wrong shape. `takes` says what the module is called with.
    """
    try:
        bridge = make()
        if problems := list(bridge.unfit_layers()):
            raise SettingError((), "; ".join(f"its layer {problem}" for problem in problems))
        weights = bridge.weights(0)
        _check_weights(weights, bridge.weights(0))
        result = bridge.sample(weights, x)
        check(_parts(result))
        if not all(y.dtype == np.float32 and np.isfinite(y).all() for y in _parts(result)):
            raise SettingError((), "its outputs must be finite float32 numbers, and are not")
        if not _agree(result, bridge.sample(weights, x)):
            raise SettingError(
                (),
                "it gives two answers for one input, so something in it is random or keeps state "
                "between calls. Remove that. A recurrent module belongs in params.memory",
            )
        others_changed = bridge.sample(weights, np.concatenate([x[:1], 1 - 3 * x[1:]]))
        if not _agree(result, others_changed, rows=slice(1)):
            raise SettingError(
                (), "its answer for one input depends on the rest of the batch, and must not"
            )
        if not _agree(result, make().sample(weights, x)):
            raise SettingError(
                (),
                "built twice and given the same weights, it computes two different functions, so "
                "no checkpoint could restore it. Seed whatever it draws for its untrained parts",
            )
        if not bridge.is_differentiable(weights):
            raise SettingError((), "no gradient reaches its outputs. Remove the detach or no_grad")
    except InputError:
        raise
    except Exception as error:
        raise SettingError(
            (),
            f"given {takes}, it raised {describe_with_place(error)}. "
            "A factory that names `inputs` and `outputs`, or `state_size`, is told those sizes",
        ) from error
    return bridge, _parts(result)


def answers(bridge: Bridge, x: Array) -> list[float]:
    """A few outputs for set weights and inputs, which change if the module's code does."""
    weights: dict[str, Array] = {
        name: np.cos(np.arange(w.size, dtype=np.float32) ** 0.5 + len(name)).reshape(w.shape)
        * np.float32((len(w) / w.size if w.ndim else 1) ** 0.5)
        for name, w in bridge.weights(0).items()
    }
    return list(np.nan_to_num(_parts(bridge.sample(weights, x))[0][:2, :8]).ravel().tolist())


def described(parts: list[Any]) -> str:
    """What a module returned, for a message."""
    found = [str(list(x.shape)) if isinstance(x, np.ndarray) else type(x).__name__ for x in parts]
    return " and ".join(found) or "nothing"


def _check_weights(weights: dict[str, Array], again: dict[str, Array]) -> None:
    if not weights:
        raise SettingError((), "it has no weights to train")
    for name, array in weights.items():
        if array.dtype != np.float32:
            raise SettingError((), f"{name} is {array.dtype}. Weights must be float32")
        if not np.array_equal(array, again[name]):
            raise SettingError(
                (),
                f"under one seed, {name} starts differently each time, so no run could be "
                "repeated. Draw it with torch, or from the `key`, `rngs` or `seed` that a factory "
                "is given if it names them",
            )


def _agree(one: Any, other: Any, rows: slice = slice(None)) -> bool:
    pairs = zip(_parts(one), _parts(other), strict=True)
    return all(np.allclose(a[rows], b[rows], rtol=1e-5, atol=1e-7) for a, b in pairs)


def _parts(result: Any) -> list[Any]:
    return list(result) if isinstance(result, tuple | list) else [result]
