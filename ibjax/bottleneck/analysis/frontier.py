"""The relevance-rate function L(R), (3), its inverse, and an encoder's distance from it.

L is the upper concave hull of the optimal points. Where a target lies on an edge of the hull so
far, solving at that edge's slope either finds a point above it or shows that it is part of L.
Time-sharing the encoders at its two ends then achieves the target.
"""

from typing import NamedTuple

import jax
import numpy as np

from ibjax.bottleneck import inputs
from ibjax.bottleneck.analysis.curve import lam_between, lam_grid, limits
from ibjax.bottleneck.inputs import JointLike, NumbersLike
from ibjax.bottleneck.kernel.measure import points_on_sparse, resolution
from ibjax.bottleneck.paper import rate_and_relevance
from ibjax.bottleneck.solution import Solution
from ibjax.bottleneck.solver import sweep
from ibjax.info.sparse import is_sparse

RATE, RELEVANCE = 0, 1
# A relevance asked for may be over the limit by the rounding of a printed one.
ROUNDING_BITS = 1e-4


class Frontier(NamedTuple):
    """Points of L(R), with the shape of the targets in front."""

    rate: np.ndarray
    relevance: np.ndarray
    encoder: np.ndarray  # [X, 2·clusters]: two encoders side by side, each scaled by its share
    lam: np.ndarray  # the λ at which the point is optimal


class Efficiency(NamedTuple):
    rate: np.ndarray
    relevance: np.ndarray
    shortfall: np.ndarray  # L(rate) − relevance
    excess_rate: np.ndarray  # rate − the least rate with this relevance
    lam: np.ndarray  # the λ at which the encoder comes closest to optimal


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


def trace(joint: JointLike, clusters: int | None, targets: list[tuple[int, float]]) -> Frontier:
    """The points of L at these values of rate or of relevance."""

    def corners_of(solution: Solution) -> list[Corner]:
        found = jax.device_get(solution)
        return [Corner((float(s.rate), float(s.relevance)), s.encoder.copy()) for s in found]

    corners = corners_of(sweep(joint, lam_grid(joint, clusters), clusters))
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
        lams = [lam_between(*edge) for edge in batch]
        found = zip(batch, corners_of(sweep(joint, lams, clusters)), strict=True)
        higher = [corner for edge, corner in found if rises_above(corner, *edges[edge], noise)]
        hull = upper_hull(hull + higher, noise)

    def time_share(a: Corner, b: Corner, share: float) -> tuple:
        rate, relevance = (1 - share) * np.array(a.point) + share * np.array(b.point)
        encoder = np.hstack([(1 - share) * a.encoder, share * b.encoder])
        return rate, relevance, encoder, 1.0 if a is b else lam_between(a.point, b.point)

    points = [time_share(*locate(hull, *target)) for target in targets]
    return Frontier(*map(np.array, zip(*points, strict=True)))


def trace_along(joint: JointLike, clusters: int | None, axis: int, values: np.ndarray) -> Frontier:
    found = trace(joint, clusters, [(axis, value) for value in values.ravel()])
    return Frontier(*(field.reshape(values.shape + field.shape[1:]) for field in found))


def as_targets(values: NumbersLike, name: str) -> np.ndarray:
    inputs.require_concrete(values)
    array = inputs.as_masses(values, name)
    if not array.size:
        raise ValueError(f"{name} is empty")
    return np.asarray(array)


def relevance_at(joint: JointLike, rates: NumbersLike, clusters: int | None = None) -> Frontier:
    """L(R): the most relevance at each rate, and an encoder that achieves it.

    Past saturation, `.rate` is the rate really used.

    >>> relevance_at([[1, 0], [1, 0], [0, 2]], [0.25, 5]).rate.round(3).tolist()
    [0.25, 1.0]
    """
    return trace_along(joint, clusters, RATE, as_targets(rates, "rates"))


def rate_for(joint: JointLike, relevances: NumbersLike, clusters: int | None = None) -> Frontier:
    """The inverse of `relevance_at`: the least rate that gives each relevance.

    >>> round(float(rate_for([[9, 1], [1, 9]], 0.407234).rate), 3)
    0.696
    """
    inputs.require_concrete(joint)
    wanted, limit = as_targets(relevances, "relevances"), float(limits(joint).relevance)
    if wanted.max() > limit + ROUNDING_BITS:
        raise ValueError(
            f"a relevance of {wanted.max():g} is above the limit, I(X;Y|Z) = {limit:.6f} bits"
        )
    found = trace_along(joint, clusters, RELEVANCE, wanted)
    if wanted.max() > found.relevance.max() + 2 * ROUNDING_BITS:
        raise ValueError(
            f"a relevance of {wanted.max():g} is above the {found.relevance.max():.6f} bits that "
            f"{clusters} clusters reach; pass more `clusters`"
        )
    return found


def efficiency(joint: JointLike, encoder: NumbersLike, clusters: int | None = None) -> Efficiency:
    """How far an encoder [X, U], or each of several [N, X, U], lies from the curve, in bits.

    `shortfall` is also the least of (best f − its f)/λ over λ, the inefficiency of colour-naming
    studies.

    >>> round(float(efficiency([[1, 0], [1, 0], [0, 2]], [[1, 0], [0, 1], [0, 1]]).shortfall), 3)
    0.5
    """
    inputs.require_concrete(joint, encoder)
    p_xyz, _ = inputs.as_joint(joint, keep_sparse=True)
    encoders = inputs.as_encoder(encoder, p_xyz, batch=True)
    flat, shape = encoders.reshape(-1, *encoders.shape[-2:]), encoders.shape[:-2]
    measure = points_on_sparse if is_sparse(p_xyz) else rate_and_relevance
    points = np.array([measure(p_xyz, one) for one in flat], float).T.clip(0)
    best = trace(joint, clusters, [(axis, value) for axis in (0, 1) for value in points[axis]])
    above, beside = slice(len(flat)), slice(len(flat), None)
    distances = best.relevance[above] - points[RELEVANCE], points[RATE] - best.rate[beside]
    return Efficiency(*(np.reshape(a, shape)[()] for a in (*points, *distances, best.lam[above])))
