"""A PyTorch module inside the traced policy. JAX cannot see into it, so PyTorch exports it."""

import io
import warnings
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
import onnx
import torch

from sealegs.arrays import Array, Namespace, Tree
from sealegs.errors import describe
from sealegs.export.onnx.graph import OPSET, Graph
from sealegs.export.onnx.primitives import Unsupported
from sealegs.policies.bridges.network import UserNetwork
from sealegs.policies.bridges.torch_module import TorchBridge


class Placeholder:
    """Stands where the network did, and leaves a call in the trace that `rule` fills in."""

    def __init__(self, network: UserNetwork, outputs: int) -> None:
        assert isinstance(network.bridge, TorchBridge)
        self._network, self._bridge = network, network.bridge
        self._result = jax.ShapeDtypeStruct((outputs,), np.float32)  # type: ignore[no-untyped-call]
        self._spliced: dict[tuple[str, bytes], str] = {}

    def unpack_actor(self, weights: Tree) -> Array:
        return self._bridge.flatten(jnp, weights["module"])

    def run_actor(self, xp: Namespace, vector: Array, x: Array) -> Array:
        call: Any = jax.ffi.ffi_call("torch_module", self._result, vmap_method="expand_dims")
        outputs: Array = call(self._network.shaped(x)[0], vector)
        return outputs[None]

    def rule(self, graph: Graph, equation: Any, x: str, vector: Array) -> str:
        weights = np.ravel(vector)
        if (key := (x, weights.tobytes())) not in self._spliced:
            self._bridge.load(weights)
            self._spliced[key] = graph.splice(self._export(), x)
        return self._spliced[key]

    def _export(self) -> onnx.ModelProto:
        example = self._network.shaped(np.zeros((2, self._network.inputs), np.float32))
        file = io.BytesIO()
        try:
            # The newer exporter would need onnxscript, and takes seconds to start.
            with warnings.catch_warnings(action="ignore", category=DeprecationWarning):
                torch.onnx.export(
                    _Actor(self._bridge.module).eval(),
                    (torch.tensor(example),),
                    file,  # type: ignore[arg-type]
                    input_names=["x"],
                    dynamic_axes={"x": {0: "batch"}},
                    opset_version=OPSET,
                    dynamo=False,
                )
        except Exception as error:
            raise Unsupported(
                f"something that PyTorch cannot export ({describe(error)})"
            ) from error
        return onnx.load_from_string(file.getvalue())


class _Actor(torch.nn.Module):
    def __init__(self, module: torch.nn.Module) -> None:
        super().__init__()
        self.module = module

    def forward(self, x: torch.Tensor) -> Any:
        result = self.module(x)
        return result[0] if isinstance(result, tuple | list) else result
