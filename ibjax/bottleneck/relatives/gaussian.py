"""The bottleneck of jointly Gaussian X, Y and Z, in closed form (Chechik et al. 2005, given Z)."""

from typing import NamedTuple

import jax.numpy as jnp
import numpy as np
from jax import Array
from jax.scipy.linalg import solve_triangular

from ibjax.arrays import is_traced
from ibjax.bottleneck.inputs import NumbersLike, as_lams, lam_or_beta
from ibjax.display import brief
from ibjax.inputs import as_count
from ibjax.programs import standard_promotion


@brief
class GaussianSolution(NamedTuple):
    """A linear encoder and its scores in bits. Each field has the shape of `lam` in front.

    Attributes:
        lam: λ.
        projection: A, [min(X, Y), X], where U = A·x + standard normal noise.
        rate: I(X;U|Z).
        relevance: I(Y;U|Z).
        objective: λ·relevance − (1−λ)·rate.
    """

    lam: Array
    projection: Array
    rate: Array
    relevance: Array
    objective: Array


@standard_promotion()
def gaussian_bottleneck(
    covariance: NumbersLike,
    lam: NumbersLike | None = None,
    x: int | None = None,
    y: int | None = None,
    *,
    beta: NumbersLike | None = None,
) -> GaussianSolution:
    """The best encoder of a Gaussian source, which is linear with Gaussian noise.

    Let ρᵢ be the canonical correlations of X and Y given Z, νᵢ = 1 − ρᵢ² and β = λ/(1−λ). Once
    β·ρᵢ² > 1, direction i adds ½·log₂((β−1)·ρᵢ²/νᵢ) to the rate and ½·log₂((β−1)/(β·νᵢ)) to the
    relevance. The scores have derivatives in `covariance` and `lam`.

    Args:
        covariance: of (X, Y, Z) in that order, [D, D], and positive definite.
        lam: λ in [0, 1], or an array of them. At 1 the rate is infinite.
        x: how many dimensions X has. It must be given.
        y: likewise for Y. Any others are Z's.
        beta: β, in place of `lam`.

    Returns:
        A `GaussianSolution`.

    Examples:
        >>> found = gaussian_bottleneck([[1, 0.8], [0.8, 1]], 0.9, x=1, y=1)
        >>> round(float(found.rate), 3), round(float(found.relevance), 3)
        (1.915, 0.652)
    """
    matrix, x, y = jnp.asarray(covariance) * 1.0, as_count(x, "x"), as_count(y, "y")
    if matrix.ndim != 2 or not x + y <= len(matrix) == len(matrix.T):
        raise ValueError(f"covariance must be square and cover x + y, but has shape {matrix.shape}")
    lams = jnp.asarray(as_lams(lam_or_beta(lam, beta), matrix.dtype, "lam"))
    # In the order (Z, X, Y), Cholesky's factor holds X and Y given Z in its last rows.
    order = np.roll(np.arange(len(matrix)), -(x + y))
    factor = jnp.linalg.cholesky(matrix[np.ix_(order, order)])[-(x + y) :, -(x + y) :]
    if not is_traced(matrix) and not (np.isfinite(factor).all() and jnp.allclose(matrix, matrix.T)):
        raise ValueError("covariance must be symmetric and positive definite")
    # How Y moves with the whitened X, in units of the noise that X leaves in it.
    signal = solve_triangular(factor[x:, x:], factor[x:, :x], lower=True)
    ratios, axes = jnp.linalg.eigh(signal.T @ signal)  # ρ²/ν
    ratios, axes = ratios[::-1][: min(x, y)].clip(0), axes[:, ::-1][:, : min(x, y)]

    share = lams[..., None]
    used = (2 * share - 1) * ratios > 1 - share
    share, ratios = jnp.where(used, share, 2 / 3), jnp.where(used, ratios, 1)
    gains = jnp.where(used, (2 * share - 1) / (1 - share) * ratios, 1)
    rate = jnp.log2(gains).sum(-1) / 2
    relevance = (used * jnp.log2((2 * share - 1) / share * (1 + ratios))).sum(-1) / 2
    directions = solve_triangular(factor[:x, :x].T, axes).T
    objective = lams * relevance - (1 - lams) * jnp.where(lams < 1, rate, 0)
    projection = jnp.sqrt(gains - 1)[..., None] * directions
    return GaussianSolution(lams, projection, rate, relevance, objective)
