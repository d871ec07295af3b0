"""Building the ONNX model, and checking it against the policy before it is written."""

import copy
from collections.abc import Mapping
from functools import partial
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
import onnxruntime

from sealegs.arrays import Array, Tree
from sealegs.errors import InputError, SealegsError, describe
from sealegs.export.onnx.graph import Graph
from sealegs.export.onnx.primitives import RULES, Rule, Unsupported
from sealegs.export.onnx.step import ModelFunction
from sealegs.export.onnx.tracing import translate
from sealegs.policies.bridges.memory import UserMemory
from sealegs.policies.bridges.network import UserNetwork
from sealegs.policies.context_policy import ContextPolicy
from sealegs.policies.policy import Policy
from sealegs.rollouts.transform import normalizes_observations, wrapper_moments

_TRIAL_ROWS = 32
_TOLERANCE = 1e-3
"""Of an output's largest value. This catches a wrong translation, and passes any rounding."""

_WITHOUT = "Export without --onnx: the bundle itself works"


def onnx_model(policy: Policy, params: Tree, statistics: Mapping[str, Any]) -> bytes:
    """The greedy policy, from raw observations to the environment's own actions."""
    if policy.host_only or policy.always_samples:
        what = "is plain Python" if policy.host_only else "has no greedy action"
        raise InputError(f"this policy {what}, so it has no ONNX form. {_WITHOUT}")
    moments = wrapper_moments(statistics)
    if moments is None and normalizes_observations(statistics):
        raise InputError(f"a wrapper changes what NormalizeObservation gives. {_WITHOUT}")
    try:
        traceable, rules = _traceable(policy)
        model = _build(ModelFunction(traceable, jax.device_put(params), moments), rules)
    except Unsupported as error:
        raise InputError(f"the network uses {error}, which ONNX export lacks. {_WITHOUT}") from None
    _check(model, ModelFunction(policy, params, moments), on_numpy=policy.runs_on_numpy)
    return model


def _traceable(policy: Policy) -> tuple[Policy, dict[str, Rule]]:
    """The same policy, in a form that has no loop, indexing or callback."""
    traceable: Any = copy.copy(policy)
    if isinstance(policy, ContextPolicy):
        traceable.runs_every_expert = True
        traceable.expert, rules = _traceable(policy.expert)
        return traceable, rules
    placeholders = {}
    for name in ("network", "memory"):
        part = getattr(policy, name, None)
        if isinstance(part, UserNetwork | UserMemory) and part.runs_on_numpy:
            from sealegs.export.onnx.torch_module import Placeholder

            setattr(traceable, name, part := copy.copy(part))
            part.bridge = placeholders[name] = Placeholder(name, part.bridge, part.trial)  # type: ignore[assignment]

    def call(graph: Graph, equation: Any, *inputs: Any) -> str:
        return placeholders[equation.params["target_name"]].rule(graph, *inputs)

    return traceable, {**RULES, "ffi_call": call} if placeholders else RULES


def _build(function: ModelFunction, rules: dict[str, Rule]) -> bytes:
    (batch,) = jax.export.symbolic_shape("batch")
    graph, names = Graph(batch), list(function.inputs)
    types, inputs = [], []
    for name, port in function.inputs.items():
        dtype = jax.dtypes.canonicalize_dtype(port.dtype)
        types.append(jax.ShapeDtypeStruct((batch, *port.shape), dtype))  # type: ignore[no-untyped-call]
        inputs.append(graph.cast(graph.input(name, port.dtype, port.shape), dtype))
    batched = jax.vmap(lambda *arrays: function(jnp, dict(zip(names, arrays, strict=True))))
    traced, results = jax.make_jaxpr(batched, return_shape=True)(*types)
    for name, value in zip(sorted(results), translate(graph, traced, inputs, rules), strict=True):
        wide = np.float32 if results[name].dtype.kind == "f" else np.int64
        graph.output(name, value, wide, results[name].shape[1:])
    return bytes(graph.model().SerializeToString())


def _check(model: bytes, function: ModelFunction, *, on_numpy: bool) -> None:
    rng = np.random.default_rng(0)
    given = {
        name: _as_type(rng.uniform(low, high, (_TRIAL_ROWS, *shape)), dtype)
        for name, (dtype, shape, low, high) in function.inputs.items()
    }
    try:
        session = onnxruntime.InferenceSession(model, providers=["CPUExecutionProvider"])
        names = [output.name for output in session.get_outputs()]
        found = dict(zip(names, session.run(None, given), strict=True))
    except Exception as error:
        raise SealegsError(
            f"onnxruntime refuses the model: {describe(error)}. {_WITHOUT}"
        ) from error
    one_row = partial(function, np) if on_numpy else jax.jit(partial(function, jnp))
    rows = [one_row({name: x[i, ...] for name, x in given.items()}) for i in range(_TRIAL_ROWS)]
    for name, values in found.items():
        expected = np.stack([row[name] for row in rows])
        is_close = np.isclose(values, expected, rtol=0, atol=_TOLERANCE * np.abs(expected).max())
        # Rounding may break a near tie between two actions the other way, but seldom.
        if is_close.reshape(_TRIAL_ROWS, -1).all(-1).mean() < (1 if name == "logits" else 0.9):
            raise SealegsError(f"the ONNX model's {name} differs from the policy's. {_WITHOUT}")


def _as_type(values: Array, dtype: Any) -> Array:
    return (values if dtype is np.float32 else np.floor(values)).astype(dtype)
