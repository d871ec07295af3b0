"""Acting with a Flax or Equinox module, which only JAX can run."""

from collections.abc import Callable
from functools import partial
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np

from sealegs.arrays import Tree


def jitted(function: Callable[..., Any], prepared: Tree) -> Callable[..., Any]:
    """A policy's function, NumPy in and out, with parameters that need no transfer at each call."""
    compiled, params = jax.jit(partial(function, jnp)), jax.device_put(prepared)
    return lambda _, *arguments: jax.tree.map(np.asarray, compiled(params, *arguments))
