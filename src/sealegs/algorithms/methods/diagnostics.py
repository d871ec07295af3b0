"""The signs that a network is losing plasticity, layer by layer."""

from collections.abc import Iterator
from itertools import product

import jax
import jax.numpy as jnp

from sealegs.algorithms.base import Metrics
from sealegs.algorithms.lapack import load_lapack
from sealegs.algorithms.methods.context import MethodContext
from sealegs.algorithms.methods.method import Method, Update
from sealegs.algorithms.methods.triggers import reaches_multiple
from sealegs.algorithms.methods.units import LayerId, Units
from sealegs.algorithms.parameters import Params
from sealegs.algorithms.task import Block
from sealegs.arrays import Array, Tree
from sealegs.policies.networks import MLPNetwork

SATURATION = 0.99
"""A tanh unit is saturated on an input that takes it further from zero than this."""


class LayerDiagnostics(Method):
    """A method that only measures. Its state is the weights that the run began with."""

    def __init__(self, every_steps: int, dormant_threshold: float) -> None:
        self._every_steps, self._dormant_threshold = every_steps, dormant_threshold

    def attach(self, host: MethodContext) -> None:
        super().attach(host)
        self._is_ever_due = (host.task.total_steps or self._every_steps) >= self._every_steps
        self._units: Units | None = None
        self._saturates = False
        if isinstance(network := host.policy.network, MLPNetwork):
            self._units = Units(host, network)
            self._saturates = network.mlp.style.activation == "tanh"
            if self._is_ever_due:
                load_lapack()

    def init(self, params: Params) -> Array:
        return params.weights

    def draw(self, block: Block) -> Array:
        return reaches_multiple(block, self._every_steps)

    def measure(self, params: Params, state: Array, update: Update) -> Metrics:
        names = self._names()
        if not self._is_ever_due:  # the fields stay, so that an extended run equals an unbroken one
            return dict.fromkeys(names, jnp.array(jnp.nan))
        # One vector leaves the branch, because each array would cost time at every update.
        values = jax.lax.cond(
            update.drawn,
            lambda: jnp.stack(list(self._values(params, state, update.steps.observation))),
            lambda: jnp.full(len(names), jnp.nan, jnp.float32),
        )
        return dict(zip(names, values, strict=True))

    def _names(self) -> list[str]:
        of_units = ("saturated_share" if self._saturates else "dormant_share", "effective_rank")
        pairs = [
            *product(_layers(self.host.groups.example), ("weight_norm", "distance_from_init")),
            *product(self._units.widths if self._units else (), of_units),
        ]
        return [f"{measure}/{layer}" for layer, measure in pairs]

    def _values(self, params: Params, initial: Array, observation: Array) -> Iterator[Array]:
        """In the order of `_names`."""
        squares = jnp.stack([params.weights, params.weights - initial]) ** 2
        for layer in _layers(jax.vmap(self.host.unflatten)(squares)).values():
            yield from jnp.sqrt(sum(x.reshape(2, -1).sum(1) for x in jax.tree.leaves(layer)))
        if (units := self._units) is None:
            return
        for x in units.activations(params, observation).values():
            if self._saturates:
                yield (jnp.abs(x) > SATURATION).mean(dtype=jnp.float32)
            else:
                yield (units.relative_activity(x) <= self._dormant_threshold).mean(
                    dtype=jnp.float32
                )
            yield effective_rank(x)


def _layers(weights: Tree) -> dict[str, Tree]:
    """By name. A user's module is one layer, as are a memory and a tower's convolutions."""
    layers = {}
    for tower in sorted(
        weights.keys() - {"log_std", "log_alpha"}, key=lambda x: (x != "module", x)
    ):
        if weights[tower].keys() != {"images", "layers"}:
            layers[tower] = weights[tower]
            continue
        if weights[tower]["images"]:
            layers[f"{tower}/images"] = weights[tower]["images"]
        layers |= {str(LayerId(tower, n)): x for n, x in enumerate(weights[tower]["layers"])}
    return layers


def effective_rank(activation: Array) -> Array:
    """exp of the entropy of the singular values, scaled to sum to 1 (Roy and Vetterli, 2007)."""
    values = jnp.linalg.svd(activation, compute_uv=False)
    shares = values / jnp.maximum(values.sum(), 1e-30)
    return (values.sum() > 0) * jnp.exp(-(shares * jnp.log(jnp.maximum(shares, 1e-30))).sum())
