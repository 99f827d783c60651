"""Entropies of known distributions, in bits."""

import jax.numpy as jnp
from jax import Array

from ibjax.info.units import LN2, TINY


def entropy(p: Array, axis: int | None = None) -> Array:
    """H = −Σ p·log₂ p of the probabilities `p`, over all entries or along `axis`."""
    return -jnp.sum(p * jnp.log(p + TINY), axis) / LN2


def conditional_entropy(p: Array, axis: int) -> Array:
    """The entropy of the variable on `axis` of the joint distribution `p`, given all the others."""
    given = p.sum(axis, keepdims=True)
    return -jnp.sum(p * (jnp.log(p + TINY) - jnp.log(given + TINY))) / LN2
