"""The paper's measures of how well an encoder and a decoder predict."""

import jax.numpy as jnp
from jax import Array
from jax.scipy.special import xlogy

from ibjax.bottleneck.inputs import (
    JointLike,
    NumbersLike,
    as_encoder,
    as_joint,
    as_masses,
    is_traced,
)
from ibjax.bottleneck.paper import einsum
from ibjax.info.measures import conditional_entropy
from ibjax.info.units import LN2


def risk(joint: JointLike, encoder: NumbersLike, decoder: NumbersLike) -> Array:
    """(10): E[−log₂ P(Y|U,Z)].

    Args:
        joint: the true p(x,y) or p(x,y,z).
        encoder: P(u|x), [X, U].
        decoder: P(y|u,z), [U, Z, Y].

    Returns:
        Bits. It is infinite if the decoder rules out something that happens.

    Examples:
        >>> float(risk([[1, 0], [0, 1]], [[1], [1]], [[[0.5, 0.5]]]))
        1.0
    """
    p_xyz, _ = as_joint(joint)
    p_uzy = einsum("xu,xyz->uzy", as_encoder(encoder, p_xyz), p_xyz)
    decoder = as_masses(decoder, "decoder")
    if decoder.shape != p_uzy.shape:
        raise ValueError(f"decoder must be [U, Z, Y] = {p_uzy.shape}, but is {decoder.shape}")
    if not is_traced(decoder) and abs(decoder.sum(2) - 1).max() > 1e-3:
        raise ValueError("decoder must sum to 1 over its last axis, Y")
    return -jnp.sum(xlogy(p_uzy, jnp.where(p_uzy > 0, decoder, 1))) / LN2


def excess_risk(joint: JointLike, encoder: NumbersLike, decoder: NumbersLike) -> Array:
    """(11): the risk less the least that there can be, H(Y|X,Z).

    Args:
        joint: the true p(x,y) or p(x,y,z).
        encoder: P(u|x), [X, U].
        decoder: P(y|u,z), [U, Z, Y].

    Returns:
        Bits.

    Examples:
        >>> float(excess_risk([[1, 1], [1, 1]], [[1], [1]], [[[0.5, 0.5]]]))
        0.0
    """
    return risk(joint, encoder, decoder) - conditional_entropy(jnp.asarray(as_joint(joint)[0]), 1)
