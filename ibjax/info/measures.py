"""Entropies of known distributions, in bits."""

import math

import jax.numpy as jnp
from jax import Array

LN2 = math.log(2)

# Added under every logarithm: keeps values and gradients finite at zero, and is a normal float32.
TINY = 1e-30


def entropy(p: Array, axis: int | None = None) -> Array:
    """H = −Σ p·log₂ p of the probabilities `p`, over all entries or along `axis`."""
    return -jnp.sum(p * jnp.log(p + TINY), axis) / LN2


def conditional_entropy(p: Array, axis: int) -> Array:
    """The entropy of the variable on `axis` of the joint distribution `p`, given all the others."""
    given = p.sum(axis, keepdims=True)
    return -jnp.sum(p * (jnp.log(p + TINY) - jnp.log(given + TINY))) / LN2
