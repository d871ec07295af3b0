"""A PyTorch module inside the traced policy. JAX cannot see into it, so PyTorch exports that part."""

import io
import warnings
from typing import Any

import jax
import numpy as np
import onnx
import torch

from sealegs.arrays import Array, Namespace, Tree
from sealegs.errors import describe
from sealegs.export.onnx.graph import OPSET
from sealegs.export.onnx.primitives import Rule, Unsupported
from sealegs.policies.bridges.network import UserNetwork
from sealegs.policies.bridges.torch_module import TorchBridge


class Placeholder:
    """Stands where the network did, and leaves a call in the trace that `rule` fills in."""

    def __init__(self, network: UserNetwork, outputs: int) -> None:
        self._network, self._result = network, jax.ShapeDtypeStruct((outputs,), np.float32)

    def unpack_actor(self, weights: Tree) -> None:
        return None

    def run_actor(self, xp: Namespace, unpacked: None, x: Array) -> Array:
        call: Any = jax.ffi.ffi_call("torch_module", self._result, vmap_method="broadcast_all")
        return call(self._network.shaped(x)[0])[None]

    def rule(self, bridge: TorchBridge, weights: Tree) -> Rule:
        example = self._network.shaped(np.zeros((2, self._network.inputs), np.float32))
        bridge.sample(weights["module"], example)  # which loads the weights into the module
        file = io.BytesIO()
        try:
            # The newer exporter would need onnxscript, and takes seconds to start.
            with warnings.catch_warnings(action="ignore", category=DeprecationWarning):
                torch.onnx.export(
                    _Actor(bridge.module).eval(),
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
        model = onnx.load_from_string(file.getvalue())
        return lambda graph, equation, x: graph.splice(model, x)


class _Actor(torch.nn.Module):
    def __init__(self, module: torch.nn.Module) -> None:
        super().__init__()
        self.module = module

    def forward(self, x: torch.Tensor) -> Any:
        result = self.module(x)
        return result[0] if isinstance(result, tuple | list) else result
