"""The most operations a second that XLA reaches on one large matrix product. See ../speed.py."""

import timeit

import jax
import jax.numpy as jnp

SIDE = 2048

matrix, product = jnp.ones((SIDE, SIDE)), jax.jit(jnp.dot)
seconds = timeit.repeat(lambda: product(matrix, matrix).block_until_ready(), number=1, repeat=10)
print(2 * SIDE**3 / min(seconds))
