"""The paper's measures of how well an encoder and a decoder predict."""

from typing import Any

import jax.numpy as jnp
from jax import Array
from jax.scipy.special import xlogy

from ibjax.bottleneck.inputs import as_encoder, as_joint, as_masses, is_traced
from ibjax.bottleneck.paper import einsum
from ibjax.info.measures import conditional_entropy
from ibjax.info.units import LN2


def risk(joint: Any, encoder: Any, decoder: Any) -> Array:
    """(10): E[−log₂ P(Y|U,Z)] under the true `joint`, for a decoder [U, Z, Y].

    It is infinite if the decoder rules out something that happens.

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


def excess_risk(joint: Any, encoder: Any, decoder: Any) -> Array:
    """(11): the risk less the least that there can be, H(Y|X,Z)."""
    return risk(joint, encoder, decoder) - conditional_entropy(jnp.asarray(as_joint(joint)[0]), 1)
