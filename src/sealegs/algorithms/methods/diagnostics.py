"""The signs that a network is losing plasticity, layer by layer."""

from collections.abc import Iterator

import jax
import jax.numpy as jnp

from sealegs.algorithms.backend import Block, Diagnostics
from sealegs.algorithms.methods.method import Learnt, Method, Update
from sealegs.algorithms.methods.triggers import reaches_multiple
from sealegs.algorithms.methods.units import Place, Units, relative_activity
from sealegs.arrays import Array, Tree
from sealegs.policies.networks import MLPNetwork

SATURATION = 0.99
"""A tanh unit is saturated on an input that takes it further from zero than this."""


class LayerDiagnostics(Method):
    """A method that only measures. Its state is the weights that the run began with."""

    def __init__(self, every_steps: int, dormant_threshold: float) -> None:
        self._every_steps, self._dormant_threshold = every_steps, dormant_threshold

    def init(self, learnt: Learnt) -> Array:
        return learnt.weights

    def draw(self, block: Block) -> Array:
        return reaches_multiple(block, self._every_steps) | (block.first_steps == 0)

    def measure(self, learnt: Learnt, state: Array, update: Update) -> Diagnostics:
        @jax.jit
        def measured(learnt: Learnt, initial: Array, observation: Array) -> Diagnostics:
            return dict(self._of_weights(learnt, initial)) | dict(
                self._of_units(learnt, observation)
            )

        # One vector leaves the branch, because each array would cost time at every update.
        operands = (learnt, state, update.steps.observation)
        names = list(measured.eval_shape(*operands))
        values = jax.lax.cond(
            update.drawn,
            lambda: jnp.stack(jax.tree.leaves(measured(*operands))),
            lambda: jnp.full(len(names), jnp.nan, jnp.float32),
        )
        return dict(zip(names, values, strict=True))

    def _of_weights(self, learnt: Learnt, initial: Array) -> Iterator[tuple[str, Array]]:
        squares = jnp.stack([learnt.weights, learnt.weights - initial]) ** 2
        for name, layer in self._layers(jax.vmap(self.host.unflatten)(squares)):
            norms = jnp.sqrt(sum(x.reshape(2, -1).sum(1) for x in jax.tree.leaves(layer)))
            yield f"weight_norm/{name}", norms[0]
            yield f"distance_from_init/{name}", norms[1]

    def _layers(self, weights: Tree) -> Iterator[tuple[str, Tree]]:
        """A user's module counts as one layer."""
        if "module" in weights:
            yield "module", weights["module"]
        for name in sorted(weights.keys() - {"module", "log_std"}):
            if weights[name]["images"]:
                yield f"{name}/images", weights[name]["images"]
            for depth, layer in enumerate(weights[name]["layers"]):
                yield str(Place(name, depth)), layer

    def _of_units(self, learnt: Learnt, observation: Array) -> Iterator[tuple[str, Array]]:
        network = self.host.policy.network
        if not isinstance(network, MLPNetwork):
            return
        for place, x in Units(self.host, network).activations(learnt, observation).items():
            if network.mlp.style.activation == "tanh":
                yield f"saturated_share/{place}", (abs(x) > SATURATION).mean(dtype=jnp.float32)
            else:
                dormant = relative_activity(x) <= self._dormant_threshold
                yield f"dormant_share/{place}", dormant.mean(dtype=jnp.float32)
            yield f"effective_rank/{place}", effective_rank(x)


def effective_rank(activation: Array) -> Array:
    """exp of the entropy of the singular values, scaled to sum to 1 (Roy and Vetterli, 2007)."""
    values = jnp.linalg.svd(activation, compute_uv=False)
    shares = values / jnp.maximum(values.sum(), 1e-30)
    return (values.sum() > 0) * jnp.exp(-(shares * jnp.log(jnp.maximum(shares, 1e-30))).sum())
