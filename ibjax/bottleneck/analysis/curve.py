"""The whole rate-relevance curve, and the limits that it runs between."""

import dataclasses
import functools
from collections.abc import Callable
from typing import NamedTuple

import jax
import numpy as np
from jax import Array
from numpy.typing import ArrayLike

from ibjax.arrays import Numbers, is_traced, namespace
from ibjax.bottleneck import inputs
from ibjax.bottleneck.inputs import JointLike
from ibjax.bottleneck.kernel.final import noise
from ibjax.bottleneck.kernel.lanes import Solved
from ibjax.bottleneck.kernel.measure import value
from ibjax.bottleneck.kernel.table import Joint3, row_masses
from ibjax.bottleneck.runtime.flow import fetch
from ibjax.bottleneck.runtime.sizes import resize
from ibjax.bottleneck.solution import Solution, solution_of, with_labels, with_table
from ibjax.bottleneck.solver import sweep
from ibjax.bottleneck.tracking import aligned
from ibjax.display import brief
from ibjax.info.joint import AxisLabels
from ibjax.info.sparse import is_sparse, margin
from ibjax.info.units import TINY
from ibjax.inputs import as_count
from ibjax.seeds import Seed, as_seed

POINTS = 24
# The first sweep scouts this range of β − 1.
SCOUTED = 1e-2, 1e4
# A gap between points is wide if it is this many times the even spacing.
WIDE_GAP = 2
# A gap that still has new points in it after this many sweeps is curved, and no straight part.
MAX_PROBES = 4


type Sweeper = Callable[[np.ndarray], Solution]  # `sweep`, with all but the λ fixed


@brief
class Limits(NamedTuple):
    """The scores of keeping X whole, in bits.

    Attributes:
        rate: H(X|Z).
        relevance: I(X;Y|Z).
    """

    rate: Array
    relevance: Array


def limits_of(p_xyz: Joint3) -> Numbers:
    """[H(X|Z), I(X;Y|Z)]."""
    xp, kept = namespace(p_xyz), ((2,), (0, 2), (1, 2), (0, 1, 2))
    if is_sparse(p_xyz):
        margins: list[Numbers] = [margin(p_xyz, *axes)[0] for axes in kept]
    else:
        whole = p_xyz if is_traced(p_xyz) else p_xyz.astype(float)
        margins = [whole.sum(tuple({0, 1, 2} - set(axes))) for axes in kept]
    z, xz, yz, xyz = (-xp.sum(p * xp.log2(p + TINY)) for p in margins)
    return xp.stack([xz - z, xz + yz - xyz - z]).clip(0).astype(p_xyz.dtype)


def limits(joint: JointLike) -> Limits:
    """The most rate, H(X|Z), and the most relevance, I(X;Y|Z), of any encoder.

    Args:
        joint: probabilities or counts, [X, Y] or [X, Y, Z]; dense, or SciPy sparse.

    Returns:
        The `Limits`, in bits.

    Examples:
        >>> ibjax.limits([[9, 1], [1, 9]])
        Limits(rate=1, relevance=0.531)
    """
    rate, relevance = limits_of(inputs.as_joint(joint, keep_sparse=True)[0])
    return jax.device_put(Limits(rate, relevance))


def points_of(solution: Solution) -> np.ndarray:
    """Rates and relevances, [..., 2]."""
    return np.stack([np.asarray(solution.rate), np.asarray(solution.relevance)], -1).astype(float)


def lam_between(a: ArrayLike, b: ArrayLike) -> np.ndarray:
    """The λ that is indifferent between two points."""
    rate, relevance = np.moveaxis(np.asarray(b) - np.asarray(a), -1, 0)
    return rate / (rate + relevance)


def gaps_between(points: np.ndarray) -> np.ndarray:
    """The distances of neighbouring points as a plot shows them."""
    return np.hypot(*np.diff(points / (points.max(0) + 1e-6), axis=0).T)


def sweeper(joint: JointLike, clusters: int | None, alpha: float = 1.0, seed: Seed = 0) -> Sweeper:
    inputs.require_concrete(joint)
    return functools.partial(sweep, joint, clusters=clusters, alpha=alpha, seed=as_seed(seed))


def lam_grid(solve_at: Sweeper, points: int = POINTS) -> np.ndarray:
    """λ from ½ to 1, placed so that their solutions spread along the curve.

    Where the curve lies in λ depends on the table, so a first sweep scouts it.
    """
    points = as_count(points, "points", 4)

    def lams_at(log_excess: np.ndarray) -> np.ndarray:
        beta = 1 + np.exp(log_excess)
        return np.r_[0.5, beta / (1 + beta), 1.0]

    log_excess = np.log(np.geomspace(*SCOUTED, min(points, 2 * POINTS) - 2))
    scout = solve_at(lams_at(log_excess))
    # The small constant keeps the length rising where the curve stalls.
    length = np.r_[0, (gaps_between(points_of(scout))[1:-1] + 1e-3).cumsum()]
    even = np.linspace(0, length[-1], points)[1:-1]
    return lams_at(np.interp(even, length, log_excess))


def joined(parts: list[Solution]) -> Solution:
    """One sweep, in the order of rate along the curve, with encoders as wide as the widest."""
    width = max(part.encoder.shape[-1] for part in parts)

    def widened(part: Solution) -> Solution:
        bare = dataclasses.replace(part, table=None, p_u=None, alpha=1.0)
        return dataclasses.replace(
            with_labels(bare, AxisLabels()), encoder=resize(part.encoder, width)
        )

    whole = jax.tree.map(lambda *fields: np.concatenate(fields), *map(widened, parts))
    return whole[np.lexsort((whole.rate, whole.lam))]


def used_columns(solution: Solution) -> np.ndarray:
    return np.asarray(solution.encoder)[:, np.asarray(solution.encoder).any(0)]


def time_shared(a: Solution, b: Solution, count: int) -> Solution:
    """`count` evenly spaced points between two: both encoders side by side, each scaled."""
    share, dtype = np.linspace(0, 1, count + 2)[1:-1, None], a.encoder.dtype
    parts = (1 - share[..., None]) * used_columns(a), share[..., None] * used_columns(b)
    points = ((1 - share) * points_of(a) + share * points_of(b)).astype(dtype)
    lam = np.full(count, np.clip(lam_between(points_of(a), points_of(b)), a.lam, b.lam), dtype)
    converged, steps = np.full(count, a.converged & b.converged), np.zeros(count, np.int32)
    encoder = np.concatenate(parts, 2).astype(dtype)
    return solution_of(Solved(encoder, points, converged, steps), lam)


def straight_parts(solve_at: Sweeper, swept: Solution) -> tuple[Solution, np.ndarray]:
    """The sweep with more points in its wide gaps, and the gaps after them that no λ reaches.

    Solving at a gap's own slope either finds a point above it, or shows that it is straight.
    """
    spacing = WIDE_GAP * gaps_between(points_of(swept)).sum() / len(swept.lam)
    for probe in range(MAX_PROBES + 1):
        points = points_of(swept)
        rises = (np.diff(points, axis=0) > 10 * noise(swept.lam)).all(1)
        wide = np.flatnonzero((gaps_between(points) > spacing) & rises)
        if not wide.size:
            return swept, wide
        lams = lam_between(points[wide], points[wide + 1]).clip(
            swept.lam[wide], swept.lam[wide + 1]
        )
        found = fetch(solve_at(lams))
        above = value(points_of(found) - points[wide], lams) > noise(swept.lam)
        if probe == MAX_PROBES or not above.any():
            break
        swept = joined([swept, found[above]])
    return swept, wide[~above]


def curve_through(
    joint: JointLike,
    clusters: int | None,
    points: int,
    lam: float | None = None,
    alpha: float = 1.0,
    seed: Seed = 0,
) -> Solution:
    """`curve` on the host, with `lam` among its λ. A time-shared point has taken no steps."""
    solve_at = sweeper(joint, clusters, alpha, seed)
    lams = lam_grid(solve_at, points)
    if lam is not None:
        lams[1 + abs(lams[1:-1] - lam).argmin()] = lam
    swept, straight = straight_parts(solve_at, fetch(solve_at(np.sort(lams))))
    # Time-sharing takes the clusters of both ends, which a limit may not allow. Below α = 1 its
    # own coin would cost rate.
    used = swept.encoder.any(1).sum(1)
    straight = straight[
        used[straight] + used[straight + 1] <= (alpha == 1 and (clusters or np.inf))
    ]

    # Drop the point that is missed least, for as long as there are too many or a straight part
    # has more need of one.
    along = np.r_[0, gaps_between(points_of(swept)).cumsum()]
    lengths, shared = np.diff(along)[straight], np.zeros(len(straight), int)
    kept = np.arange(len(along))
    fixed = np.r_[straight, straight + 1, [] if lam is None else abs(swept.lam - lam).argmin()]
    while len(kept) > 2:
        left = np.where(np.isin(kept[1:-1], fixed), np.inf, along[kept[2:]] - along[kept[:-2]])
        if len(kept) <= points:
            pieces = lengths / (shared + 1)
            if left.min() >= pieces.max(initial=0):
                break
            shared[pieces.argmax()] += 1
        kept = np.delete(kept, 1 + left.argmin())
    fills = (
        time_shared(swept[i], swept[i + 1], n) for i, n in zip(straight, shared, strict=True) if n
    )
    whole, (p_xyz, labels) = joined([swept[kept], *fills]), inputs.as_joint(joint, keep_sparse=True)
    aligned(row_masses(p_xyz), whole.encoder, whole.lam)
    return with_labels(with_table(whole, p_xyz, alpha), labels)


def curve(
    joint: JointLike,
    clusters: int | None = None,
    *,
    points: int = POINTS,
    alpha: float = 1.0,
    seed: Seed = 0,
) -> Solution:
    """The whole curve, from rate zero to full relevance, at points that spread along it.

    No λ reaches the inside of a straight part, so points there time-share the encoders at its ends.

    Args:
        joint: probabilities or counts, [X, Y] or [X, Y, Z]; dense, or SciPy sparse.
        clusters: the most that an encoder may use. By default there is no limit, and the encoders
            have |X| columns, or more if time-sharing needs them.
        points: how many.
        alpha: as in `solve`. Below 1 nothing is time-shared, so points may repeat.
        seed: as in `solve`.

    Returns:
        A `Solution` with a leading axis of `points`, in the order of rate.

    Examples:
        >>> whole = curve([[9, 1], [1, 9]])
        >>> round(float(whole.relevance[0]), 3), round(float(whole.relevance[-1]), 3)
        (0.0, 0.531)
    """
    return jax.device_put(curve_through(joint, clusters, points, alpha=alpha, seed=seed))
