"""Random numbers by counter. Each depends only on its key and its index, and not on any padding.

JAX's own generator would take longer to compile than the whole search takes to run.
"""

import jax.numpy as jnp
import numpy as np
from jax import Array
from jax.typing import ArrayLike, DTypeLike


def fold_in(key: ArrayLike, index: ArrayLike) -> Array:
    """A new key, by the finaliser of MurmurHash3."""
    bits = jnp.asarray(key, np.uint32) + jnp.asarray(index, np.uint32) * np.uint32(0x9E3779B9)
    bits = (bits ^ bits >> 16) * np.uint32(0x85EBCA6B)
    bits = (bits ^ bits >> 13) * np.uint32(0xC2B2AE35)
    return bits ^ bits >> 16


def uniform(key: ArrayLike, count: int, dtype: DTypeLike) -> Array:
    """`count` numbers strictly between 0 and 1."""
    bits = fold_in(key, jnp.arange(1, count + 1, dtype=np.uint32)) >> 9
    return (bits.astype(np.int32).astype(dtype) + 0.5) / 2**23
