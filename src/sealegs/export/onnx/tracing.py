"""Turning a function that JAX has traced into the nodes of a graph."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from jax.extend.core import ClosedJaxpr, Literal
from jax.interpreters.partial_eval import dce_jaxpr

from sealegs.export.onnx.graph import Graph, Operand
from sealegs.export.onnx.primitives import Rule, Unsupported

_CALLS = {
    "jit": "jaxpr",
    "closed_call": "call_jaxpr",
    "custom_jvp_call": "call_jaxpr",
    "custom_vjp_call": "call_jaxpr",
}
"""The primitives that only call a function, and the parameter that holds it."""


def translate(
    graph: Graph, traced: ClosedJaxpr, inputs: Sequence[Operand], rules: Mapping[str, Rule]
) -> list[Operand]:
    """Add what the results of `traced` need, which leaves out a critic, and return them."""
    jaxpr, _ = dce_jaxpr(traced.jaxpr, [True] * len(traced.jaxpr.outvars), instantiate=True)
    values = dict(zip([*jaxpr.constvars, *jaxpr.invars], [*traced.consts, *inputs], strict=True))

    def read(variable: Any) -> Operand:
        is_literal = isinstance(variable, Literal)
        return np.asarray(variable.val, variable.aval.dtype) if is_literal else values[variable]

    for equation in jaxpr.eqns:
        name, operands = equation.primitive.name, list(map(read, equation.invars))
        if name in _CALLS:
            results = translate(graph, equation.params[_CALLS[name]], operands, rules)
        elif _is_constant(equation, operands):
            results = equation.primitive.bind(*operands, **equation.params)  # type: ignore[no-untyped-call]
        elif name in rules:
            results = rules[name](graph, equation, *operands)
        else:
            raise Unsupported(f"JAX's operation {name!r}")
        several = isinstance(results, list | tuple)
        values.update(zip(equation.outvars, results if several else [results], strict=True))
    return list(map(read, jaxpr.outvars))


def _is_constant(equation: Any, operands: Sequence[Operand]) -> bool:
    sizes = [size for result in equation.outvars for size in result.aval.shape]
    is_sized = all(isinstance(size, int | np.integer) for size in sizes)
    return is_sized and not any(isinstance(operand, str) for operand in operands)
