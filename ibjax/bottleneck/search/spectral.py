"""The spectral start: cluster the rows along the directions in which the first splits grow.

Near the constant encoder the update is linear. Its operator is A = B·Bᵀ − B_z·B_zᵀ, where
B = p(x,c)/√(p(x)·p(c)), and B_z is the same for the tasks. The leading eigenvectors see blocks and
chains that no row sees by itself. All this is a few products, so it needs no compiled program.
"""

from typing import NamedTuple

import numpy as np

from ibjax.arrays import Flag, Numbers, Scalar, namespace
from ibjax.bottleneck.kernel.measure import resolution
from ibjax.bottleneck.kernel.table import Table, per, product, total
from ibjax.bottleneck.runtime import flow
from ibjax.bottleneck.search.settings import Spectral
from ibjax.info.units import TINY

# A filter may stretch one direction e to this power times as much as another. Any more, and
# float32 would lose the weaker one.
MOST_STRETCH = 4.0
# What float32 can tell apart. It serves for float64 too, so that both stop alike.
ROUNDING = resolution(np.float32)


class Subspace(NamedTuple):
    vectors: Numbers  # orthonormal, [X, N], the leading one first
    images: Numbers  # A·vectors
    values: Numbers  # their Rayleigh quotients, [N]
    products: Scalar  # with A, so far


def leading_vectors(
    table: Table, count: int, most_products: Scalar, rng: np.random.Generator, settings: Spectral
) -> Numbers:
    """`count` eigenvectors of A, by subspace iteration with Chebyshev filters. [X, count]."""
    xp, dtype = namespace(table.by_task, most_products), table.joint.dtype
    per_root = (per(table.p_x) ** 0.5).astype(dtype)[:, None]
    terms = [
        (m, (sign * per(total(m))).astype(dtype))
        for m, sign in zip(table[:2], (1, -1), strict=True)
    ]

    def apply(vectors: Numbers) -> Numbers:
        scaled = per_root * vectors
        return per_root * sum(product(m, w[:, None] * product(m.T, scaled)) for m, w in terms)

    def rayleigh_ritz(vectors: Numbers, products: Scalar) -> Subspace:
        lengths, axes = xp.linalg.eigh(product(vectors.T, vectors))
        # Directions that are lost in rounding are dropped.
        found = lengths > lengths[-1] * ROUNDING
        vectors = product(vectors, axes * (found / xp.sqrt(abs(lengths) + TINY)))
        images = apply(vectors)
        values, axes = xp.linalg.eigh(-product(vectors.T, images))
        return Subspace(product(vectors, axes), product(images, axes), -values, products + 1)

    def refine(space: Subspace) -> Subspace:
        """Damp all the eigenvalues from 0 to the least of the subspace."""
        top = space.values[0].clip(ROUNDING**2)
        # A lower cut would stretch too much in a single step.
        cut = xp.clip(space.values[-1], top / 10, top * (1 - ROUNDING))
        degree = xp.minimum(
            MOST_STRETCH / xp.arccosh(2 * top / cut - 1), most_products - space.products
        )

        def raise_degree(state: tuple) -> tuple:
            older, old, reached = state
            return old, 4 / cut * apply(old) - 2 * old - older, reached + 1

        first = space.vectors, 2 / cut * space.images - space.vectors, 1
        _, filtered, reached = flow.while_loop(
            lambda state: state[2] + 1 <= degree, raise_degree, first
        )
        return rayleigh_ritz(filtered, space.products + reached - 1)

    def goes_on(space: Subspace) -> Flag:
        residual = (space.images - space.vectors * space.values)[:, :count]
        gap = space.values[count - 1] - space.values[-1]
        unsettled = xp.sqrt((residual**2).sum(0).max()) > settings.tolerance * gap + ROUNDING
        return unsettled & (space.products < most_products)

    start = rng.standard_normal((table.shape[0], count + settings.spare_vectors)).astype(dtype)
    return flow.while_loop(goes_on, refine, rayleigh_ritz(apply(start), 1)).vectors[:, :count]


def k_means(points: Numbers, p_x: Numbers, draws: Numbers, steps: int) -> tuple[Numbers, Numbers]:
    """Labels for points of length 1, by greedy k-means++ and Lloyd's steps; and how well they fit.

    `draws` are uniform numbers, [clusters, trials].
    """
    xp, clusters = namespace(points, draws), len(draws)
    # By √p(x): rare rows often stand far from every cluster, but matter less.
    weights = p_x**0.5

    def add_centre(state: tuple) -> tuple:
        labels, distances, number = state
        cumulative = (weights * distances).cumsum()
        trials = cumulative.searchsorted(draws[number] * cumulative[-1]).clip(max=len(p_x) - 1)
        nearer = xp.minimum(distances, (1 - product(points[trials], points.T)).clip(0))
        best = nearer[product(nearer, weights).argmin()]
        return xp.where(best < distances, number, labels), best, number + 1

    def lloyd(state: tuple) -> tuple:
        labels, _, _, done = state
        members = (labels[:, None] == np.arange(clusters)) * p_x[:, None]
        centres = product(members.T, points) * per(members.sum(0))[:, None]
        nearness = product(points, centres.T) - (centres**2).sum(1) / 2
        nearest = nearness.argmax(1).astype(labels.dtype)
        return nearest, product(p_x, nearness.max(1)), (nearest != labels).any(), done + 1

    # No two points of length 1 are further apart than 2.
    start = np.zeros(len(p_x), np.int32), 0 * weights + 3, np.int32(0)
    labels = flow.while_loop(lambda state: state[2] < clusters, add_centre, start, draws)[0]
    first = labels, 0 * p_x[0], np.True_, 0
    return flow.while_loop(lambda state: state[2] & (state[3] < steps), lloyd, first)[:2]


def spectral_start(
    table: Table, clusters: int, most_products: Scalar, rng: np.random.Generator, settings: Spectral
) -> Numbers:
    """A hard encoder, [X, U]."""
    xp, p_x = namespace(table.by_task), table.p_x.astype(table.joint.dtype)
    draws = xp.asarray(rng.random((settings.restarts, clusters, settings.trials)), p_x.dtype)
    vectors = leading_vectors(table, clusters - 1, most_products, rng, settings)
    points = xp.concatenate([p_x[:, None] ** 0.5, vectors], 1)
    points = points / xp.sqrt((points**2).sum(1, keepdims=True) + TINY)

    def restart(state: tuple) -> tuple:
        best, best_fit, done = state
        labels, fit = k_means(points, p_x, draws[done], settings.lloyd_steps)
        better = fit > best_fit + ROUNDING
        return xp.where(better, labels, best), xp.where(better, fit, best_fit), done + 1

    runs = xp.clip(settings.restart_work / clusters**2 / (p_x > 0).sum(), 1, settings.restarts)
    start = np.zeros(len(p_x), np.int32), 0 * p_x[0] - 1, 0
    labels = flow.while_loop(lambda state: state[2] + 1 <= runs, restart, start)[0]
    return (labels[:, None] == np.arange(clusters)).astype(p_x.dtype)
