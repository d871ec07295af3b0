"""Trying a user's module on a few inputs, so that what would spoil training is named first."""

from typing import Any

import numpy as np

from sealegs.arrays import Array
from sealegs.errors import InputError, SettingError, describe_with_place
from sealegs.policies.bridges.bridge import Bridge, Build


def inspected(kind: type[Bridge], build: Build, x: Array, outputs: int) -> tuple[Bridge, bool]:
    """The bridge to a module that passes every trial, and whether it also returns values."""
    try:
        bridge = kind(build, x)
        if problems := list(bridge.unfit_layers()):
            raise SettingError((), "; ".join(f"its layer {problem}" for problem in problems))
        weights = bridge.weights(0)
        _check_weights(weights, bridge.weights(0))
        result = bridge.sample(weights, x)
        has_values = _check_result(result, len(x), outputs)
        if not _agree(result, bridge.sample(weights, x)):
            raise SettingError(
                (),
                "it gives two answers for one input, so something in it is random or keeps state "
                "between calls, as dropout and recurrent layers do. Remove that",
            )
        others_changed = bridge.sample(weights, np.concatenate([x[:1], 1 - 3 * x[1:]]))
        if not _agree(result, others_changed, rows=slice(1)):
            raise SettingError(
                (), "its answer for one input depends on the rest of the batch, and must not"
            )
        if not _agree(result, kind(build, x).sample(weights, x)):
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
            f"given a float32 batch of shape [rows, {', '.join(map(str, x.shape[1:]))}], it raised "
            f"{describe_with_place(error)}. A factory that names `inputs` and `outputs` is told "
            "both sizes",
        ) from error
    return bridge, has_values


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


def _check_result(result: Any, rows: int, outputs: int) -> bool:
    parts = _parts(result)
    shapes = [x.shape if isinstance(x, np.ndarray) else None for x in parts]
    if shapes[:1] != [(rows, outputs)] or shapes[1:] not in ([], [(rows,)], [(rows, 1)]):
        found = [
            type(x).__name__ if shape is None else str(list(shape))
            for x, shape in zip(parts, shapes, strict=True)
        ]
        raise SettingError(
            (),
            f"for {rows} inputs it returned {' and '.join(found) or 'nothing'}. It must return "
            f"logits or means of shape {[rows, outputs]}, alone or with values of shape {[rows]}",
        )
    if not all(x.dtype == np.float32 and np.isfinite(x).all() for x in parts):
        raise SettingError((), "its outputs must be finite float32 numbers, and are not")
    if outputs > 1 and (parts[0] >= 0).all() and np.allclose(parts[0].sum(-1), 1):
        raise SettingError((), "it returns probabilities, and must return logits. Drop the softmax")
    return len(parts) == 2


def _agree(one: Any, other: Any, rows: slice = slice(None)) -> bool:
    pairs = zip(_parts(one), _parts(other), strict=True)
    return all(np.allclose(a[rows], b[rows], rtol=1e-5, atol=1e-7) for a, b in pairs)


def _parts(result: Any) -> list[Any]:
    return list(result) if isinstance(result, tuple | list) else [result]
