"""The relevance-rate function L(R), (3), and its inverse.

L is the upper concave hull of the optimal points. Where a target lies on an edge of the hull so
far, solving at that edge's slope either finds a point above it or shows that it is part of L.
Time-sharing the encoders at its two ends then achieves the target.
"""

from typing import NamedTuple

import jax
import numpy as np

from ibjax.bottleneck import inputs
from ibjax.bottleneck.analysis.curve import lam_between, lam_grid, limits, sweeper
from ibjax.bottleneck.inputs import JointLike, NumbersLike
from ibjax.bottleneck.kernel.measure import resolution
from ibjax.bottleneck.solution import Solution
from ibjax.display import brief
from ibjax.seeds import Seed

RATE, RELEVANCE = 0, 1
# A relevance asked for may be over the limit by the rounding of a printed one.
ROUNDING_BITS = 1e-4


@brief
class Frontier(NamedTuple):
    """Points of L(R), with the shape of the targets in front.

    Attributes:
        rate: in bits.
        relevance: in bits.
        encoder: [X, 2·clusters]: two encoders side by side, each scaled by its share.
        lam: the λ at which the point is optimal.
    """

    rate: np.ndarray
    relevance: np.ndarray
    encoder: np.ndarray
    lam: np.ndarray

    @property
    def beta(self) -> np.ndarray:
        """β = λ/(1−λ)."""
        return inputs.beta_of(self.lam)


class Corner(NamedTuple):
    point: tuple[float, float]
    encoder: np.ndarray


def upper_hull(corners: list[Corner], noise: float) -> list[Corner]:
    """The corners of the rising, concave curve above all the points."""
    hull: list[Corner] = []
    for corner in sorted(corners, key=lambda corner: corner.point):
        if hull and corner.point[RELEVANCE] <= hull[-1].point[RELEVANCE] + noise:
            continue
        while len(hull) > 1 and not rises_above(hull[-1], hull[-2], corner, 0):
            hull.pop()
        hull.append(corner)
    return hull


def rises_above(corner: Corner, left: Corner, right: Corner, noise: float) -> bool:
    lam, (rate, relevance) = (
        lam_between(left.point, right.point),
        np.subtract(corner.point, left.point),
    )
    return lam * relevance - (1 - lam) * rate > noise


def locate(hull: list[Corner], axis: int, target: float) -> tuple[Corner, Corner, float]:
    """The ends of the edge that holds the target, and the share of the second."""
    place = np.interp(target, [corner.point[axis] for corner in hull], range(len(hull)))
    left = max(min(int(place), len(hull) - 2), 0)
    return hull[left], hull[min(left + 1, len(hull) - 1)], float(place - left)


def trace(
    joint: JointLike,
    clusters: int | None,
    targets: list[tuple[int, float]],
    alpha: float,
    seed: Seed,
) -> list[Corner]:
    """The corners of L, exact at these values of rate or of relevance."""
    solve_at = sweeper(joint, clusters, alpha, seed)

    def corners_of(solution: Solution) -> list[Corner]:
        found = jax.device_get(solution)
        return [Corner((float(s.rate), float(s.relevance)), s.encoder.copy()) for s in found]

    corners = corners_of(solve_at(lam_grid(solve_at)))
    corners[0] = corners[0]._replace(point=(0.0, 0.0))  # The constant encoder, less its rounding.
    noise = max(2 * resolution(corners[0].encoder.dtype), 1e-9)
    hull, tried = upper_hull(corners, noise), set()
    while len(hull) > 1:
        ends = (locate(hull, *target)[:2] for target in targets)
        edges = {(a.point, b.point): (a, b) for a, b in ends if (a.point, b.point) not in tried}
        batch = list(edges)
        if not batch:
            break
        tried.update(batch)
        lams = np.array([lam_between(*edge) for edge in batch])
        found = zip(batch, corners_of(solve_at(lams)), strict=True)
        higher = [corner for edge, corner in found if rises_above(corner, *edges[edge], noise)]
        hull = upper_hull(hull + higher, noise)
    return hull


def slope_of(left: Corner, right: Corner) -> float:
    """The λ of an edge."""
    return 1.0 if left is right else float(lam_between(left.point, right.point))


def trace_along(
    joint: JointLike, clusters: int | None, axis: int, values: np.ndarray, seed: Seed
) -> Frontier:
    def time_share(a: Corner, b: Corner, share: float) -> tuple[float, float, np.ndarray, float]:
        rate, relevance = (1 - share) * np.array(a.point) + share * np.array(b.point)
        encoder = np.hstack([(1 - share) * a.encoder, share * b.encoder])
        return rate, relevance, encoder, slope_of(a, b)

    targets = [(axis, value) for value in values.ravel()]
    hull = trace(joint, clusters, targets, 1.0, seed)
    points = (time_share(*locate(hull, *target)) for target in targets)
    fields = map(np.array, zip(*points, strict=True))
    return Frontier(*(field.reshape(values.shape + field.shape[1:]) for field in fields))


def as_targets(values: NumbersLike, name: str) -> np.ndarray:
    inputs.require_concrete(values)
    array = inputs.as_masses(values, name)
    if not array.size:
        raise ValueError(f"{name} is empty")
    return np.asarray(array)


def relevance_at(
    joint: JointLike, rates: NumbersLike, clusters: int | None = None, *, seed: Seed = 0
) -> Frontier:
    """L(R) = max I(Y;U|Z) subject to I(X;U|Z) ≤ R, and an encoder that achieves it.

    Args:
        joint: probabilities or counts, [X, Y] or [X, Y, Z]; dense, or SciPy sparse.
        rates: in bits; one, or an array.
        clusters: as in `solve`.
        seed: as in `solve`.

    Returns:
        A `Frontier`. Past saturation, its `rate` is the rate really used.

    Examples:
        >>> relevance_at([[1, 0], [1, 0], [0, 2]], [0.25, 5]).rate.round(3).tolist()
        [0.25, 1.0]
    """
    return trace_along(joint, clusters, RATE, as_targets(rates, "rates"), seed)


def rate_for(
    joint: JointLike, relevances: NumbersLike, clusters: int | None = None, *, seed: Seed = 0
) -> Frontier:
    """The inverse of `relevance_at`: min I(X;U|Z) subject to I(Y;U|Z) ≥ the relevance.

    Args:
        joint: probabilities or counts, [X, Y] or [X, Y, Z]; dense, or SciPy sparse.
        relevances: in bits; one, or an array.
        clusters: as in `solve`.
        seed: as in `solve`.

    Returns:
        A `Frontier`.

    Examples:
        >>> round(float(rate_for([[9, 1], [1, 9]], 0.407234).rate), 3)
        0.696
    """
    inputs.require_concrete(joint)
    wanted, limit = as_targets(relevances, "relevances"), float(limits(joint).relevance)
    if wanted.max() > limit + ROUNDING_BITS:
        raise ValueError(
            f"a relevance of {wanted.max():g} is above the limit, I(X;Y|Z) = {limit:.6f} bits"
        )
    found = trace_along(joint, clusters, RELEVANCE, wanted, seed)
    if wanted.max() > found.relevance.max() + 2 * ROUNDING_BITS:
        raise ValueError(
            f"a relevance of {wanted.max():g} is above the {found.relevance.max():.6f} bits that "
            f"{clusters} clusters reach; pass more `clusters`"
        )
    return found
