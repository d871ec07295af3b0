"""Names for code that is written once and runs on either NumPy or JAX."""

from typing import Any, TypeAlias

Array: TypeAlias = Any
"""A NumPy array on the host, or a JAX array or tracer inside compiled code."""

Namespace: TypeAlias = Any
"""`numpy` or `jax.numpy`, always passed as `xp`."""

Tree: TypeAlias = Any
"""Arrays nested in dicts, lists and tuples."""


def one_hot(xp: Namespace, index: Array, size: int) -> Array:
    """`[...]` integers as `[..., size]` floats."""
    return (xp.asarray(index)[..., None] == xp.arange(size)).astype(xp.float32)
