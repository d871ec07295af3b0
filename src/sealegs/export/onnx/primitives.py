"""Each of JAX's primitives that a policy is likely to use, as ONNX operators."""

import math
from collections.abc import Callable
from string import ascii_lowercase
from typing import Any

import numpy as np

from sealegs.export.onnx.graph import Graph, Operand, integers

Rule = Callable[..., Operand | list[Operand]]
"""Takes the graph, JAX's equation, and its operands. It returns the result, or a list of them."""

_END = np.iinfo(np.int64).max


class Unsupported(Exception):
    """The message names what has no counterpart here."""


def _like(equation: Any, number: float) -> Operand:
    return np.array(number, equation.invars[0].aval.dtype)


def _plain(operator: str) -> Rule:
    return lambda g, e, *operands: g.add(operator, *operands)


def _dot_general(g: Graph, e: Any, left: Operand, right: Operand) -> Operand:
    summed, paired = e.params["dimension_numbers"]
    ranks = [x.aval.ndim for x in e.invars]
    if ranks[1] == 2 and not paired[0] and list(map(tuple, summed)) == [(ranks[0] - 1,), (0,)]:
        return g.add("MatMul", left, right)
    first, second = ascii_lowercase[: ranks[0]], list(ascii_lowercase[ranks[0] : sum(ranks)])
    for here, there in (*zip(*summed, strict=True), *zip(*paired, strict=True)):
        second[there] = first[here]
    unshared = [x for x in (*first, *second) if (x in first) != (x in second)]
    result = "".join([*(first[axis] for axis in paired[0]), *unshared])
    return g.add("Einsum", left, right, equation=f"{first},{''.join(second)}->{result}")


def _reshape(g: Graph, e: Any, x: Operand) -> Operand:
    if e.params.get("dimensions") is not None and e.primitive.name == "reshape":
        x = g.add("Transpose", x, perm=e.params["dimensions"])
    return g.add("Reshape", x, g.shape(e.outvars[0].aval.shape), allowzero=1)


def _broadcast(g: Graph, e: Any, x: Operand) -> Operand:
    shape = e.outvars[0].aval.shape
    if added := [
        axis for axis in range(len(shape)) if axis not in e.params["broadcast_dimensions"]
    ]:
        x = g.add("Unsqueeze", x, integers(added))
    return g.add("Expand", x, g.shape(shape))


def _slice(g: Graph, e: Any, x: Operand) -> Operand:
    starts, limits = e.params["start_indices"], e.params["limit_indices"]
    steps = integers(e.params["strides"] or [1] * len(starts))
    return g.add("Slice", x, g.shape(starts), g.shape(limits), integers(range(len(starts))), steps)


def _split(g: Graph, e: Any, x: Operand) -> list[Operand]:
    ends, axis = np.cumsum([0, *e.params["sizes"]], dtype=np.int64), integers([e.params["axis"]])
    return [
        g.add("Slice", x, ends[i : i + 1], ends[i + 1 : i + 2], axis) for i in range(len(ends) - 1)
    ]


def _unstack(g: Graph, e: Any, x: Operand) -> list[Operand]:
    return [g.add("Gather", x, np.int64(i), axis=e.params["axis"]) for i in range(len(e.outvars))]


def _stack(g: Graph, e: Any, *parts: Operand) -> Operand:
    axis = int(e.params["axis"])
    return g.add("Concat", *(g.add("Unsqueeze", x, integers([axis])) for x in parts), axis=axis)


def _reverse(g: Graph, e: Any, x: Operand) -> Operand:
    axes = integers(e.params["dimensions"])
    back = np.full_like(axes, -1)
    return g.add("Slice", x, back, back * _END, axes, back)


def _pad(g: Graph, e: Any, x: Operand, value: Operand) -> Operand:
    before, after, between = zip(*e.params["padding_config"], strict=True)
    if any(between):
        raise Unsupported("padding between elements")
    return g.add("Pad", x, integers(before + after), value)


def _select(g: Graph, e: Any, which: Operand, *cases: Operand) -> Operand:
    if e.invars[0].aval.dtype != bool:
        raise Unsupported("a choice among more than two arrays")
    if e.outvars[0].aval.dtype == bool:  # onnxruntime's Where takes no booleans
        otherwise = g.add("And", g.add("Not", which), cases[0])
        return g.add("Or", g.add("And", which, cases[1]), otherwise)
    return g.add("Where", which, cases[1], cases[0])


def _reduce(operator: str) -> Rule:
    def rule(g: Graph, e: Any, x: Operand) -> Operand:
        is_logical = e.invars[0].aval.dtype == bool
        x = g.cast(x, np.int32) if is_logical else x
        x = g.add(operator, x, integers(e.params["axes"]), keepdims=0, noop_with_empty_axes=1)
        return g.cast(x, bool) if is_logical else x

    return rule


def _position(operator: str) -> Rule:
    def rule(g: Graph, e: Any, x: Operand) -> Operand:
        x = g.cast(x, np.int32) if e.invars[0].aval.dtype == bool else x
        found = g.add(operator, x, axis=int(e.params["axes"][0]), keepdims=0)
        return g.cast(found, e.params["index_dtype"])

    return rule


def _convolution(g: Graph, e: Any, x: Operand, kernel: Operand) -> Operand:
    given = e.params
    if max(given["lhs_dilation"]) > 1 or given["batch_group_count"] > 1:
        raise Unsupported("a transposed convolution")
    inputs, weights, outputs = given["dimension_numbers"]
    before, after = zip(*given["padding"], strict=True)
    result = g.add(
        "Conv",
        g.add("Transpose", x, perm=inputs),
        g.add("Transpose", kernel, perm=weights),
        strides=given["window_strides"],
        pads=before + after,
        dilations=given["rhs_dilation"],
        group=given["feature_group_count"],
    )
    return g.add("Transpose", result, perm=np.argsort(outputs).tolist())


def _pool(g: Graph, e: Any, x: Operand) -> Operand:
    """ONNX pools the axes after the first two, so all the others are folded into those."""
    window, strides, pads = (
        e.params[x] for x in ("window_dimensions", "window_strides", "padding")
    )
    if max(*e.params["base_dilation"], *e.params["window_dilation"]) > 1:
        raise Unsupported("dilated pooling")
    pooled = [i for i in range(len(window)) if window[i] > 1 or strides[i] > 1 or any(pads[i])]
    order = [i for i in range(len(window)) if i not in pooled] + pooled
    sides = [e.invars[0].aval.shape[i] for i in pooled]
    x = g.add("Reshape", g.add("Transpose", x, perm=order), integers([-1, 1, *sides]))
    options = {
        "kernel_shape": [window[i] for i in pooled],
        "strides": [strides[i] for i in pooled],
        "pads": [pads[i][end] for end in (0, 1) for i in pooled],
    }
    if e.primitive.name == "reduce_window_max":
        x = g.add("MaxPool", x, **options)
    else:
        x = g.add("AveragePool", x, count_include_pad=1, **options)
        x = g.add("Mul", x, _like(e, math.prod(window)))
    x = g.add("Reshape", x, g.shape([e.outvars[0].aval.shape[i] for i in order]))
    return g.add("Transpose", x, perm=np.argsort(order).tolist())


_SAME = {
    **{x: x.capitalize() for x in ("abs", "add", "and", "ceil", "cos", "div", "erf", "exp")},
    **{x: x.capitalize() for x in ("floor", "log", "max", "min", "mul", "neg", "not", "or")},
    **{x: x.capitalize() for x in ("pow", "round", "sign", "sin", "sqrt", "sub", "tanh", "xor")},
    **dict.fromkeys(["copy", "name", "stop_gradient"], "Identity"),
    "eq": "Equal",
    "ge": "GreaterOrEqual",
    "gt": "Greater",
    "le": "LessOrEqual",
    "logistic": "Sigmoid",
    "lt": "Less",
}

RULES: dict[str, Rule] = {
    **{name: _plain(operator) for name, operator in _SAME.items()},
    "argmax": _position("ArgMax"),
    "argmin": _position("ArgMin"),
    "broadcast_in_dim": _broadcast,
    "clamp": lambda g, e, low, x, high: g.add("Min", g.add("Max", x, low), high),
    "concatenate": lambda g, e, *parts: g.add("Concat", *parts, axis=e.params["dimension"]),
    "conv_general_dilated": _convolution,
    "convert_element_type": lambda g, e, x: g.cast(x, e.params["new_dtype"]),
    "dot_general": _dot_general,
    "erfc": lambda g, e, x: g.add("Sub", _like(e, 1), g.add("Erf", x)),
    "expm1": lambda g, e, x: g.add("Sub", g.add("Exp", x), _like(e, 1)),
    "integer_pow": lambda g, e, x: g.add("Pow", x, _like(e, e.params["y"])),
    "log1p": lambda g, e, x: g.add("Log", g.add("Add", x, _like(e, 1))),
    "ne": lambda g, e, x, y: g.add("Not", g.add("Equal", x, y)),
    "pad": _pad,
    "reduce_and": _reduce("ReduceMin"),
    "reduce_max": _reduce("ReduceMax"),
    "reduce_min": _reduce("ReduceMin"),
    "reduce_or": _reduce("ReduceMax"),
    "reduce_sum": _reduce("ReduceSum"),
    "reduce_window_max": _pool,
    "reduce_window_sum": _pool,
    "reshape": _reshape,
    "rev": _reverse,
    "rsqrt": lambda g, e, x: g.add("Reciprocal", g.add("Sqrt", x)),
    "select_n": _select,
    "slice": _slice,
    "split": _split,
    "square": lambda g, e, x: g.add("Mul", x, x),
    "squeeze": _reshape,
    "stack": _stack,
    "tile": lambda g, e, x: g.add("Tile", x, integers(e.params["reps"])),
    "transpose": lambda g, e, x: g.add("Transpose", x, perm=e.params["permutation"]),
    "unstack": _unstack,
}
