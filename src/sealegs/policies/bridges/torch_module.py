"""A `torch.nn.Module`: called directly on the host, and through callbacks inside compiled code."""

import copy
import sys
import threading
from collections.abc import Callable, Iterator, Sequence
from functools import cached_property
from typing import Any

import numpy as np
import torch
from threadpoolctl import threadpool_info
from torch.nn.modules.batchnorm import _BatchNorm
from torch.nn.modules.dropout import _DropoutNd

from sealegs.arrays import Array, Namespace
from sealegs.errors import SettingError
from sealegs.policies.bridges.bridge import BATCH_STATISTICS, DROPOUT, Bridge, Build, Weights

_NOTHING_RECORDED: tuple[bytes | None, Any] = None, None


class TorchBridge(Bridge):
    """Runs a private copy of the module, whose parameters are views of one vector.

    So one copy loads them all, and one buffer takes them across a callback.
    """

    runs_on_numpy = True

    def __init__(self, build: Build, example: Array, state_size: int = 0) -> None:
        super().__init__(build, example, state_size)
        _refuse_gpu()
        self.module = self._built(0)
        trained = _trained(self.module)
        self._names, self._parameters = list(trained), list(trained.values())
        for name, parameter in trained.items():
            if parameter.dtype != torch.float32 or not parameter.is_cpu:
                kind = f"{parameter.dtype} on {parameter.device}"
                raise SettingError((), f"{name} is {kind}. Weights must be float32, on the CPU")
        sizes = [parameter.numel() for parameter in self._parameters]
        vector = torch.zeros(sum(sizes), dtype=torch.float32)
        for parameter, piece in zip(self._parameters, torch.split(vector, sizes), strict=True):
            parameter.data = piece.view_as(parameter)
        self._vector = vector.numpy()
        self._loaded: Weights | None = None
        self._recorded = _NOTHING_RECORDED
        """The input and results of the last call of `record`, while its weights are loaded."""
        self._row = _tensor(example[:1])
        self._row_view = self._row.numpy()
        self._turn = _Turn()

    def weights(self, seed: int) -> Weights:
        trained = _trained(self._built(seed))
        return {name: parameter.detach().numpy() for name, parameter in trained.items()}

    def apply(self, xp: Namespace, weights: Weights, x: Array) -> Any:
        if xp is np:
            return self.sample(weights, x)
        return self._jax_function(self.flatten(xp, weights), x)

    def sample(self, weights: Weights, x: Array) -> Any:
        with self._turn:
            if weights is not self._loaded:  # the same mapping serves a whole window
                self.load(self.flatten(np, weights))
                self._loaded = weights
            return self._forward(x)

    def call(self, x: torch.Tensor) -> Any:
        return self.module(*self.arguments(x))

    def load(self, vector: Array) -> None:
        """Put flattened weights into `module`."""
        self._vector[:], self._loaded, self._recorded = vector, None, _NOTHING_RECORDED

    def forward(self, vector: Array, x: Array) -> Any:
        with self._turn:
            self.load(vector)
            return self._forward(x)

    def record(self, vector: Array, x: Array) -> Any:
        """`forward`, keeping the graph, because `backward` is likely to come next."""
        with self._turn, torch.enable_grad():
            self.load(vector)
            self._recorded = x.tobytes(), self.call(_tensor(x))
            return _as_numpy(self._recorded[1])

    def backward(
        self, vector: Array, x: Array, cotangents: Sequence[Array], *, for_input: bool
    ) -> list[Array]:
        """The gradient for the flattened weights, and then for `x` if it is wanted.

        A loss may call the network several times before it differentiates any of them. So the
        recorded graph serves only for the very same weights and input, and otherwise is made again.
        """
        with self._turn, torch.enable_grad():
            (seen, results), self._recorded = self._recorded, _NOTHING_RECORDED
            inputs = [_tensor(x).requires_grad_()] if for_input else []
            if inputs or seen != x.tobytes() or self._vector.tobytes() != vector.tobytes():
                self.load(vector)
                results = self.call(inputs[0].clone() if inputs else _tensor(x))
            results = [results] if isinstance(results, torch.Tensor) else results
            live = [i for i, result in enumerate(results) if result.requires_grad]
            gradients = torch.autograd.grad(
                [results[i] for i in live],
                [*self._parameters, *inputs],
                [_tensor(cotangents[i]) for i in live],
                materialize_grads=True,
            )
        count = len(self._parameters)
        flat = np.concatenate([gradient.numpy() for gradient in gradients[:count]], None)
        return [flat, *(gradient.numpy() for gradient in gradients[count:])]

    def unfit_layers(self) -> Iterator[str]:
        for name, layer in self.module.named_modules():
            if isinstance(layer, _DropoutNd) and layer.training and layer.p:
                yield f"{name} {DROPOUT}. Remove it, or call eval() in the factory"
            if isinstance(layer, _BatchNorm) and (layer.training or layer.running_mean is None):
                yield f"{name} {BATCH_STATISTICS}. Use LayerNorm"

    def is_differentiable(self, weights: Weights) -> bool:
        self.load(self.flatten(np, weights))
        with torch.enable_grad():
            results = self.call(torch.tensor(self._example))
        return bool((results if isinstance(results, torch.Tensor) else results[0]).requires_grad)

    def _built(self, seed: int) -> torch.nn.Module:
        module: torch.nn.Module = copy.deepcopy(self._build(seed))
        if any(map(torch.nn.parameter.is_lazy, module.parameters())):
            with torch.random.fork_rng(devices=[]):
                torch.default_generator.manual_seed(seed)
                module(*self.arguments(torch.tensor(self._example)))
        return module

    def flatten(self, xp: Namespace, weights: Weights) -> Array:
        """The weights as the one vector that `load` takes."""
        return xp.concatenate([weights[name].ravel() for name in self._names])

    def _forward(self, x: Array) -> Any:
        with torch.no_grad():
            if len(x) > 1:
                return _as_numpy(self.call(_tensor(x)))
            self._row_view[...] = x  # the usual case in acting, where a new tensor costs a layer
            return _as_numpy(self.call(self._row))

    @cached_property
    def _jax_function(self) -> Callable[[Array, Array], Any]:
        from sealegs.policies.bridges.callbacks import as_jax_function

        example = self.forward(self._vector, self._example)
        return as_jax_function(self.forward, self.record, self.backward, example)


class _Turn:
    """Gives one thread at a time the module, with as many of PyTorch's threads as NumPy has.

    A trainer limits NumPy's to `run.threads`. That limit does not reach the threads on which JAX
    may call back, and exact results depend on it.
    """

    def __init__(self) -> None:
        self._lock = threading.Lock()
        pools = [pool["num_threads"] for pool in threadpool_info()]
        self._threads = self._before = min([*pools, torch.get_num_threads()])

    def __enter__(self) -> None:
        self._lock.acquire()
        self._before = torch.get_num_threads()
        if self._before != self._threads:
            torch.set_num_threads(self._threads)

    def __exit__(self, *_: object) -> None:
        if self._before != self._threads:
            torch.set_num_threads(self._before)
        self._lock.release()


def _trained(module: torch.nn.Module) -> dict[str, torch.nn.Parameter]:
    return {name: x for name, x in module.named_parameters() if x.requires_grad}


def _tensor(x: Array) -> torch.Tensor:
    """A copy, because the module may write to its input, and sums can depend on alignment."""
    tensor = torch.empty(x.shape, dtype=torch.float32)
    tensor.numpy()[...] = x
    return tensor


def _as_numpy(result: Any) -> Any:
    if isinstance(result, torch.Tensor):
        return result.detach().numpy()
    return tuple(map(_as_numpy, result)) if isinstance(result, tuple | list) else result


def _refuse_gpu() -> None:
    device = "jax" in sys.modules and sys.modules["jax"].config.jax_default_device
    if getattr(device, "platform", "cpu") != "cpu":
        raise SettingError((), "a torch module trains on the CPU only. Set run.device: cpu")
