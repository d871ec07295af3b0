"""JAX's operations in ONNX, against JAX itself, and what happens when one cannot be translated."""

import jax
import jax.numpy as jnp
import numpy as np
import onnx
import onnxruntime
import pytest
from bundles import PPO, exported
from experiments import experiment
from flax import linen

from sealegs.errors import SealegsError
from sealegs.export.onnx.graph import Graph
from sealegs.export.onnx.primitives import RULES, Unsupported
from sealegs.export.onnx.tracing import translate

ROWS = np.random.default_rng(0).standard_normal((5, 4, 6), np.float32)
KERNEL = np.random.default_rng(1).standard_normal((3, 3, 6), np.float32)

FUNCTIONS = {
    "activations": lambda x: jnp.stack(
        [f(x) for f in (jax.nn.elu, jax.nn.softplus, jax.nn.silu, jax.nn.relu6, jax.nn.log_softmax)]
        + [jax.nn.gelu(x, approximate=False), jnp.sin(x) * jnp.cos(x), x**3, jnp.round(x)]
    ),
    "attention": lambda x: jax.nn.softmax(jnp.einsum("qd,kd->qk", x, x)) @ x,
    "rearranging": lambda x: jnp.tile(jnp.pad(x[::-1, 1::2], ((1, 0), (0, 2))), (2, 1)).T.ravel(),
    "unstacking": lambda x: jnp.unstack(x, axis=1)[2] - jnp.split(x, [1], 1)[1].min(1),
    "logic": lambda x: jnp.where((x > 0).any(0), (x != 0).all(0), x[0] <= 1) + x.argmin(0) * 1.0,
    "pooling": lambda x: (
        linen.avg_pool(x, (2,), padding="SAME") + linen.max_pool(x, (3,), padding="SAME")
    ),
    "convolution": lambda x: jax.lax.conv_general_dilated(
        x[None], KERNEL, [1], [(2, 1)], None, [2], ("NWC", "WIO", "NWC"), feature_group_count=2
    ),
}


def through_onnx(function):
    (batch,) = jax.export.symbolic_shape("batch")
    graph, rows = Graph(batch), jax.ShapeDtypeStruct((batch, *ROWS.shape[1:]), np.float32)
    traced, result = jax.make_jaxpr(jax.vmap(function), return_shape=True)(rows)
    (value,) = translate(graph, traced, [graph.input("x", np.float32, ROWS.shape[1:])], RULES)
    graph.output("y", value, np.float32, result.shape[1:])
    onnx.checker.check_model(graph.model(), full_check=True)
    return onnxruntime.InferenceSession(graph.model().SerializeToString()).run(None, {"x": ROWS})[0]


@pytest.mark.parametrize("name", FUNCTIONS)
def test_onnxruntime_computes_what_jax_does(name):
    expected = jax.jit(jax.vmap(FUNCTIONS[name]))(ROWS)
    np.testing.assert_allclose(through_onnx(FUNCTIONS[name]), expected, rtol=1e-5, atol=1e-5)


def test_an_operation_without_a_translation_is_named():
    with pytest.raises(Unsupported, match="'sort'"):
        through_onnx(jnp.sort)


def test_a_wrong_translation_is_never_written(tmp_path, monkeypatch):
    monkeypatch.setitem(RULES, "tanh", RULES["logistic"])
    with pytest.raises(SealegsError, match="differs from the policy's"):
        exported(experiment(algorithm=PPO, steps=8), tmp_path, onnx=True)
    assert not (tmp_path / "bundle").exists()
