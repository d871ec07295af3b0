"""An Equinox module. As is that library's custom, it takes one input, and the bridge batches it."""

from collections.abc import Callable, Iterator
from typing import Any

import equinox
import jax
from equinox.nn import BatchNorm, Dropout

from sealegs.arrays import Tree
from sealegs.policies.bridges.bridge import BATCH_STATISTICS, DROPOUT
from sealegs.policies.bridges.jax_module import JaxBridge, dotted_name


class EquinoxBridge(JaxBridge):
    def _split(self, module: Any, seed: int) -> tuple[Tree, Callable[..., Any]]:
        params, fixed = equinox.partition(module, equinox.is_inexact_array)
        return params, lambda params, *x: jax.vmap(equinox.combine(params, fixed))(*x)

    def unfit_layers(self) -> Iterator[str]:
        layers = jax.tree.leaves_with_path(
            self.module, lambda x: isinstance(x, Dropout | BatchNorm)
        )
        for path, layer in layers:
            if isinstance(layer, Dropout) and layer.p and not layer.inference:
                yield f"{dotted_name(path)} {DROPOUT}. Remove it, or use inference_mode"
            if isinstance(layer, BatchNorm):
                yield f"{dotted_name(path)} {BATCH_STATISTICS}. Use LayerNorm"
