"""One update of any backend, in the form that both engines compile."""

from dataclasses import dataclass, field

import jax
import jax.numpy as jnp

from sealegs.algorithms.backend import Backend, Learner, Window
from sealegs.arrays import Array, Tree
from sealegs.training.trees import same_type


@jax.tree_util.register_dataclass
@dataclass(frozen=True)
class Measures:
    """An update's diagnostics as one vector, which leaves compiled code in one transfer."""

    names: tuple[str, ...] = field(metadata={"static": True})
    values: Array
    """One for each name, and then 1 if the policy is still finite."""


def learn(
    backend: Backend, learner: Learner, window: Window, drawn: Tree
) -> tuple[Learner, Measures]:
    updated, diagnostics = backend.update(learner, window, drawn)
    # A type that drifted from one update to the next would compile the program a second time.
    updated = jax.tree.map(same_type, learner, updated)
    weights = [x for x in jax.tree.leaves(updated.policy) if jnp.issubdtype(x.dtype, jnp.floating)]
    is_finite = jnp.isfinite(sum(x.sum() for x in weights))
    values = [jnp.asarray(x, jnp.float32).reshape(()) for x in (*diagnostics.values(), is_finite)]
    return updated, Measures(tuple(diagnostics), jnp.stack(values))
