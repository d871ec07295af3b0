"""Flax's two kinds of module. Both take a whole batch."""

from collections.abc import Callable, Iterator
from functools import cached_property
from typing import Any

import jax
from flax import linen, nnx

from sealegs.arrays import Tree
from sealegs.policies.bridges.bridge import BATCH_STATISTICS, DROPOUT
from sealegs.policies.bridges.jax_module import JaxBridge


class LinenBridge(JaxBridge):
    def _split(self, module: Any, seed: int) -> tuple[Tree, Callable[..., Any]]:
        fixed = dict(self._init(jax.random.key(seed), *self.arguments(self._example)))
        params = fixed.pop("params", {})
        return params, lambda params, *x: module.apply({**fixed, "params": params}, *x)

    @cached_property
    def _init(self) -> Callable[..., Tree]:
        """A Linen module holds no weights, so one compiled initialiser serves every seed."""
        return jax.jit(self.module.init)

    def unfit_layers(self) -> Iterator[str]:
        found: list[str] = []

        # A layer exists only while it runs, and may get its mode as an argument.
        def watch(call: Any, arguments: Any, options: Any, context: Any) -> Any:
            layer = context.module
            if context.method_name == "__call__":
                name = ".".join(layer.path)
                modes = [*arguments[1:2], *options.values()]
                if isinstance(layer, linen.Dropout):
                    if layer.rate and not (layer.deterministic or any(x is True for x in modes)):
                        found.append(f"{name} {DROPOUT}. Give it deterministic=True")
                elif isinstance(layer, linen.BatchNorm) and not (
                    layer.use_running_average or any(x is True for x in modes)
                ):
                    found.append(f"{name} {BATCH_STATISTICS}. Use LayerNorm")
            return call(*arguments, **options)

        with linen.intercept_methods(watch):
            arguments = self.arguments(self._example)
            jax.eval_shape(lambda: self.module.init(jax.random.key(0), *arguments))
        yield from found


class NNXBridge(JaxBridge):
    def _split(self, module: Any, seed: int) -> tuple[Tree, Callable[..., Any]]:
        parts: Any = nnx.split(module, nnx.Param, ...)
        graph, params, fixed = parts
        return nnx.to_pure_dict(params), (
            lambda params, *x: nnx.merge(graph, params, fixed, copy=True)(*x)
        )

    def unfit_layers(self) -> Iterator[str]:
        for path, layer in nnx.iter_modules(self.module):
            name = ".".join(map(str, path))
            if isinstance(layer, nnx.Dropout) and layer.rate and not layer.deterministic:
                yield f"{name} {DROPOUT}. Remove it, or call eval() in the factory"
            if isinstance(layer, nnx.BatchNorm) and not layer.use_running_average:
                yield f"{name} {BATCH_STATISTICS}. Use LayerNorm"
