"""A sound use of JAX, in which tidemark watch must find nothing."""

import jax
import jax.numpy as jnp


@jax.jit
def step(x: jax.Array) -> jax.Array:
    """Keeps to small whole numbers, which every choice of kernels adds up exactly."""
    return (x @ x + x.sum(axis=1, keepdims=True) + 1) % 17


x = (jnp.arange(64 * 64) % 13).astype(jnp.float32).reshape(64, 64)
for _ in range(300):
    x = step(x)
print(jax.default_backend(), float(x.sum()))
