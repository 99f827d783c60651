"""Entropies of known distributions, in bits."""

import jax.numpy as jnp
from jax import Array
from numpy.typing import ArrayLike

from ibjax.info.units import LN2, TINY


def entropy(p: ArrayLike, axis: int | None = None) -> Array:
    """H = −Σ p·log₂ p. For counts, see `estimate_entropy`.

    Args:
        p: probabilities, of any shape.
        axis: the one to sum along. By default all.

    Returns:
        The entropy in bits, with the shape of the other axes.

    Examples:
        >>> round(float(ibjax.info.entropy([0.5, 0.25, 0.25])), 4)
        1.5
    """
    p = jnp.asarray(p) * 1.0
    return -jnp.sum(p * jnp.log(p + TINY), axis) / LN2


def conditional_entropy(p: ArrayLike, axis: int) -> Array:
    """H(A | the others) = −Σ p·log₂ p(a | the others).

    Args:
        p: a joint distribution, with an axis for each variable.
        axis: that of A.

    Returns:
        The entropy in bits.

    Examples:
        >>> round(float(ibjax.info.conditional_entropy([[0.25, 0.25], [0.5, 0]], 1)), 4)
        0.5
    """
    p = jnp.asarray(p) * 1.0
    given = p.sum(axis, keepdims=True)
    return -jnp.sum(p * (jnp.log(p + TINY) - jnp.log(given + TINY))) / LN2
