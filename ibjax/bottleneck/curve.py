"""The whole rate-relevance curve, and the limits that it runs between."""

from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from ibjax.bottleneck import inputs
from ibjax.bottleneck.solution import Solution
from ibjax.bottleneck.solver import sweep
from ibjax.info.measures import conditional_entropy
from ibjax.info.sparse import is_sparse, margin
from ibjax.info.units import TINY
from ibjax.inputs import as_count

POINTS = 24


class Limits(NamedTuple):
    rate: Array  # H(X|Z): the rate of keeping X whole
    relevance: Array  # I(X;Y|Z): the relevance of keeping X whole


@jax.jit
def limits_of(p_xyz: Array) -> Limits:
    relevance = conditional_entropy(p_xyz.sum(0), 0) - conditional_entropy(p_xyz, 1)
    return Limits(abs(conditional_entropy(p_xyz.sum(1), 0)), relevance.clip(0))


def limits(joint: Any) -> Limits:
    """The most rate and the most relevance that any encoder can have, in bits."""
    p_xyz, _ = inputs.as_joint(joint, keep_sparse=True)
    if not is_sparse(p_xyz):
        return limits_of(p_xyz)
    margins = (margin(p_xyz, *axes)[0] for axes in ((2,), (0, 2), (1, 2), (0, 1, 2)))
    z, xz, yz, xyz = (-p @ np.log2(p + TINY) for p in margins)
    return Limits(*jnp.array([xz - z, xz + yz - xyz - z], p_xyz.dtype).clip(0))


def lam_grid(joint: Any, clusters: int | None = None, points: int = POINTS) -> np.ndarray:
    """λ from ½ to 1, placed so that their solutions spread along the curve.

    Where the curve lies in λ depends on the table, so a first sweep scouts it.
    """
    points = as_count(points, "points", 4)
    inputs.require_concrete(joint)

    def lams_at(log_excess: np.ndarray) -> np.ndarray:
        beta = 1 + np.exp(log_excess)
        return np.r_[0.5, beta / (1 + beta), 1.0]

    log_excess = np.linspace(np.log(1e-2), np.log(1e4), points - 2)
    scout = sweep(joint, lams_at(log_excess), clusters)
    path = np.stack([scout.rate, scout.relevance])
    # Lengths as a plot shows them. The small constant keeps them rising where the curve stalls.
    strides = np.hypot(*np.diff(path[:, 1:-1] / (path.max(1, keepdims=True) + 1e-6))) + 1e-3
    length = np.r_[0, strides.cumsum()]
    even = np.linspace(0, length[-1], points)[1:-1]
    return lams_at(np.interp(even, length, log_excess))


def curve(joint: Any, clusters: int | None = None, *, points: int = POINTS) -> Solution:
    """A sweep over the whole curve, from rate zero to full relevance, on a grid that suits it.

    >>> whole = curve([[9, 1], [1, 9]])
    >>> round(float(whole.relevance[0]), 3), round(float(whole.relevance[-1]), 3)
    (0.0, 0.531)
    """
    return sweep(joint, lam_grid(joint, clusters, points), clusters)
