"""A PyTorch module inside the traced policy. JAX cannot see into it, so PyTorch exports it."""

import io
import warnings
from itertools import accumulate, pairwise
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
import onnx
import torch

from sealegs.arrays import Array, Namespace
from sealegs.errors import describe
from sealegs.export.onnx.graph import OPSET, Graph
from sealegs.export.onnx.primitives import Unsupported
from sealegs.policies.bridges.bridge import Bridge, Weights
from sealegs.policies.bridges.torch_module import TorchBridge


class Placeholder:
    """Stands where the bridge did, and leaves a call in the trace that `rule` fills in.

    The call's one result is the actor's outputs, or a memory's output followed by its state.
    """

    def __init__(self, name: str, bridge: Bridge, example: Array) -> None:
        assert isinstance(bridge, TorchBridge)
        self._name, self._bridge, self._example = name, bridge, torch.tensor(example[:2])
        self._module = _Joined(bridge, 2 if name == "memory" else 1).eval()
        self._sizes = [x.shape[1] for x in self._module.parts(self._example.clone())]
        self._spliced: dict[tuple[str, bytes], str] = {}

    def apply(self, xp: Namespace, weights: Weights, x: Array) -> list[jax.Array]:
        result = jax.ShapeDtypeStruct((sum(self._sizes),), np.float32)  # type: ignore[no-untyped-call]
        call: Any = jax.ffi.ffi_call(self._name, result, vmap_method="expand_dims")
        joined = call(x[0], self._bridge.flatten(jnp, weights))[None]
        return [joined[:, a:b] for a, b in pairwise(accumulate(self._sizes, initial=0))]

    def rule(self, graph: Graph, x: str, vector: Array) -> str:
        weights = np.ravel(vector)
        if (key := (x, weights.tobytes())) not in self._spliced:
            self._bridge.load(weights)
            self._spliced[key] = graph.splice(self._export(), x)
        return self._spliced[key]

    def _export(self) -> onnx.ModelProto:
        file = io.BytesIO()
        try:
            # The newer exporter would need onnxscript, and takes seconds to start.
            with warnings.catch_warnings(action="ignore", category=DeprecationWarning):
                torch.onnx.export(
                    self._module,
                    (self._example,),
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


class _Joined(torch.nn.Module):
    """The first `count` of a module's results, side by side."""

    def __init__(self, bridge: TorchBridge, count: int) -> None:
        super().__init__()
        self.module, self._call, self._count = bridge.module, bridge.call, count

    def parts(self, x: torch.Tensor) -> list[torch.Tensor]:
        result = self._call(x)
        return list(result[: self._count]) if isinstance(result, tuple | list) else [result]

    def forward(self, x: torch.Tensor) -> torch.Tensor:
        return torch.cat(self.parts(x), -1)
