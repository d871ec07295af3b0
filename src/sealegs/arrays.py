"""Types for code that is written once and runs on either NumPy or JAX."""

from typing import TYPE_CHECKING, Any, Protocol, TypeAlias

import numpy as np
from numpy.typing import NDArray

if TYPE_CHECKING:
    import jax

    Array: TypeAlias = NDArray[Any] | jax.Array
    """A NumPy array on the host, or a JAX array inside compiled code."""
else:
    Array = NDArray[Any]  # a bundle runs where JAX is not installed

Scalar: TypeAlias = "Array | np.generic | float"
"""One number, in any of the forms that `xp` takes."""

Tree: TypeAlias = Any
"""A pytree: arrays nested in dicts, lists and tuples."""


class ArrayFunction(Protocol):
    def __call__(self, *arguments: Any, **options: Any) -> Array: ...


class Namespace(Protocol):
    """`numpy` or `jax.numpy`, always passed as `xp`."""

    float32: Any
    int32: Any
    int8: Any
    linalg: Any

    def __getattr__(self, name: str, /) -> ArrayFunction: ...


def one_hot(xp: Namespace, index: Array, size: int) -> Array:
    """`[...]` integers as `[..., size]` floats."""
    return (xp.asarray(index)[..., None] == xp.arange(size)).astype(xp.float32)


def stop_gradient(xp: Namespace, x: Array) -> Array:
    if xp is np:
        return x
    from jax import lax

    return lax.stop_gradient(x)
