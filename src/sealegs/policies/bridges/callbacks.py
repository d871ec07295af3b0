"""A NumPy function and its gradient, as one that JAX can compile, batch and differentiate."""

from collections.abc import Callable, Sequence
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax.custom_derivatives import SymbolicZero
from jax.experimental.buffer_callback import buffer_callback

from sealegs.arrays import Array, Tree
from sealegs.errors import InputError


def as_jax_function(
    forward: Callable[[Array, Array], Tree],
    record: Callable[[Array, Array], Tree],
    backward: Callable[..., Sequence[Array]],
    example: Tree,
) -> Callable[[Array, Array], Tree]:
    """`forward(vector, x)` gives one or more arrays like `example`, with a row for each of `x`.

    `record` does the same, and is called in its place when a gradient is to follow.
    `backward(vector, x, cotangents, for_input=)` gives the gradient for `vector`, and then for `x`.
    """
    config: Any = jax.config
    device = config.jax_default_device or jax.default_backend()
    if getattr(device, "platform", device) != "cpu":  # the callbacks read XLA's buffers in place
        raise InputError("a torch module trains on the CPU only. Set JAX_PLATFORMS=cpu")
    samples = jax.tree.leaves(example)
    structure: Tree = jax.tree.structure(example)

    def through(callback: Callable[[Array, Array], Tree], vector: Array, x: Array) -> list[Array]:
        shapes = [(x.shape[0], *sample.shape[1:]) for sample in samples]
        return _call(lambda *given: structure.flatten_up_to(callback(*given)), shapes, vector, x)

    @jax.custom_vjp
    def function(vector: Array, x: Array) -> list[Array]:
        return through(forward, vector, x)

    def on_the_way_in(vector: Any, x: Any) -> tuple[list[Array], Tree]:
        # The residuals' structure is static, so it can say whether x needs a gradient.
        for_input = () if x.perturbed else None
        return through(record, vector.value, x.value), (vector.value, x.value, for_input)

    def on_the_way_back(residuals: Tree, cotangents: list[Array]) -> tuple[Array, Array | None]:
        vector, x, marker = residuals
        for_input = marker is not None
        gradients = _call(
            lambda vector, x, *rest: backward(vector, x, rest, for_input=for_input),
            [vector.shape, x.shape][: 1 + for_input],
            vector,
            x,
            *(
                jnp.zeros(c.shape, c.dtype) if isinstance(c, SymbolicZero) else c
                for c in cotangents
            ),
        )
        return gradients[0], gradients[1] if for_input else None

    function.defvjp(on_the_way_in, on_the_way_back, symbolic_zeros=True)
    return lambda vector, x: structure.unflatten(function(vector, x))


def _call(
    function: Callable[..., Sequence[Array]], shapes: Sequence[Sequence[int]], *arguments: Array
) -> list[Array]:
    def fill(_: object, buffers: Sequence[Any], *arguments: Any) -> None:
        for buffer, result in zip(buffers, function(*map(np.asarray, arguments)), strict=True):
            np.asarray(buffer)[...] = result

    types = [jax.ShapeDtypeStruct(shape, np.float32) for shape in shapes]  # type: ignore[no-untyped-call]
    return list(buffer_callback(fill, types, vmap_method="sequential")(*arguments))
