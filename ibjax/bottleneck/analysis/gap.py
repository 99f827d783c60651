"""How far an encoder can be from the global optimum, with any number of clusters.

With Z(x) and D(r) as in `growth`, by Jensen's inequality no encoder's f is above

    (1−λ) · [ Σₓ p(x)·log Z(x) + log max_r D(r) ]
"""

from typing import NamedTuple

import numpy as np

from ibjax.bottleneck import inputs
from ibjax.bottleneck.analysis.curve import limits_of
from ibjax.bottleneck.analysis.growth import (
    LOOKAHEAD,
    STEP_WORK,
    Source,
    log_ratios,
    log_suitability,
    most_starts,
    normalised,
    row_profiles,
    source_of,
)
from ibjax.bottleneck.analysis.proof import prove_ceiling
from ibjax.bottleneck.inputs import JointLike, NumbersLike
from ibjax.bottleneck.kernel.measure import EMPTY
from ibjax.bottleneck.kernel.table import Joint3
from ibjax.display import brief
from ibjax.info.units import LN2, TINY

MAX_STEPS = 300
# The gap may be overstated by this much, to save work.
SLACK_BITS = 2e-5
# A start has settled once a step adds less than this share of the slack.
SETTLED = 1e-3
# An estimate adds this share of it, for the steps that a settled start did not take.
UNCLIMBED = 0.1
# How often growing clusters may join, and the steps of the masses for each of the profiles.
ADMISSIONS, MASS_STEPS = 3, 50


@brief
class Gap(NamedTuple):
    """What any encoder could still gain.

    Attributes:
        bits: the most that f could rise.
        proven: whether that is a proof. If not, it is an estimate, which can be too low.
    """

    bits: np.ndarray | float
    proven: np.ndarray | bool


class Estimate(NamedTuple):
    base: float  # Σ p(x)·log Z(x)
    log_demand: np.ndarray  # log p(x)/Z(x), [X]
    profiles: np.ndarray  # local maximisers of D, [R, C]
    log_growth: np.ndarray  # log D at each, [R]

    @property
    def ceiling(self) -> float:
        return self.base + self.log_growth.max()


def estimate(source: Source, table: np.ndarray, beta: float, slack: float) -> Estimate:
    """Climb D from the clusters themselves and from the rows."""
    log_z = normalised(log_suitability(source, table, beta), 0)[1]
    log_demand = np.log(source.p_x) - log_z
    profiles = np.concatenate([table / table.sum(1, keepdims=True), row_profiles(source)])
    log_growth, climbing = np.full(len(profiles), -np.inf), np.arange(len(profiles))
    for step in range(MAX_STEPS):
        logits = log_demand + log_suitability(source, profiles[climbing], beta)
        members, now = normalised(logits, 1)
        rise = now - log_growth[climbing]
        profiles[climbing], log_growth[climbing] = members @ source.given_x, now
        most = most_starts(source, len(profiles), step)
        ranked = np.argsort(-(now + LOOKAHEAD * rise), stable=True)
        climbing = climbing[ranked[rise[ranked] > SETTLED * slack][:most]]
        if not climbing.size:
            break
    return Estimate(source.p_x @ log_z, log_demand, profiles, log_growth)


def admit(
    source: Source, table: np.ndarray, found: Estimate, beta: float, slack: float
) -> np.ndarray:
    """The table after the clusters that would grow have joined it, and all have settled."""
    growing = np.argsort(-found.log_growth)[: (found.log_growth > 0).sum()]
    # Starts that reached the same height reached the same place.
    growing = growing[np.diff(found.log_growth[growing], prepend=np.inf) < -SETTLED * slack]
    table = np.concatenate([table, found.profiles[growing] * 1e-3 / len(growing)])
    for _ in range(int(np.clip(2 * STEP_WORK / source.cost / len(table), 3, MAX_STEPS // 4))):
        members = normalised(log_suitability(source, table, beta), 0)[0]
        # Light clusters grow slowly, and a step of the masses alone costs far less.
        scale = np.ones(len(table))
        for _ in range(MASS_STEPS):
            growth = members @ (source.p_x / (scale @ members)) / table.sum(1)
            scale = (scale * growth).clip(1e-12)
        members *= scale[:, None] * source.p_x / (scale @ members)
        table = members[members.sum(1) > EMPTY] @ source.given_x
        if scale.max() < 1 + slack:
            break
    return table


def gap_at(p_xyz: Joint3, source: Source, encoder: np.ndarray, lam: float, limit: float) -> Gap:
    """`limit` is I(X;Y|Z)."""
    encoder = encoder[source.rows][:, source.p_x @ encoder[source.rows] > TINY].astype(float)
    encoder /= encoder.sum(1, keepdims=True)
    table = (encoder.T * source.p_x) @ source.given_x
    in_cells, in_tasks = (np.sum(table * logs) for logs in log_ratios(source, table))
    rate = source.p_x @ (encoder * np.log(encoder + TINY)).sum(1) - in_tasks
    achieved = (lam * (in_cells - in_tasks) - (1 - lam) * rate) / LN2
    # Relevance is never above the rate. That bound is exact for λ up to ½, and at 1.
    ceiling, proven = max(2 * lam - 1, 0) * limit, True
    if 0.5 < lam < 1:
        bits, beta = (1 - lam) / LN2, lam / (1 - lam)
        slack = SLACK_BITS / bits
        found = estimate(source, table, beta, slack)
        for _ in range(ADMISSIONS):
            if (last := found).log_growth.max() <= slack:
                break
            # The bound holds for any Z, and a better encoder's makes it tighter.
            table = admit(source, table, found, beta, slack)
            found = min(last, estimate(source, table, beta, slack), key=lambda one: one.ceiling)
            if last.ceiling - found.ceiling < slack:
                break
        if bits * found.ceiling < ceiling:
            highest, log_demand = found.log_growth.max(), np.zeros(p_xyz.shape[0])
            log_demand[source.rows] = found.log_demand
            bound = None
            if isinstance(p_xyz, np.ndarray):
                bound = prove_ceiling(p_xyz, log_demand, beta, highest + slack)
            proven = bound is not None
            ceiling = bits * (found.base + max(bound or highest + UNCLIMBED * slack, highest))
    return Gap(max(ceiling - achieved, 0.0), proven)


def optimality_gap(
    joint: JointLike,
    encoder: NumbersLike,
    lam: NumbersLike | None = None,
    *,
    beta: NumbersLike | None = None,
) -> Gap:
    """The most that any encoder, with any number of clusters, could gain in f over this one.

    It is a proof where there are few rows or few cells (y, z), and otherwise an estimate.

    Args:
        joint: probabilities or counts, [X, Y] or [X, Y, Z]; dense, or SciPy sparse.
        encoder: P(u|x), [X, U], or a sweep's, [L, X, U].
        lam: λ, or a sweep's, [L].
        beta: β, in place of `lam`.

    Returns:
        A `Gap`, with the shape of `lam`.

    Examples:
        >>> gap = ibjax.optimality_gap([[9, 1], [1, 9]], [[1, 0], [0, 1]], 0.9)
        >>> bool(gap.bits < 1e-4), bool(gap.proven)
        (True, True)
    """
    inputs.require_concrete(joint, encoder, lam, beta)
    p_xyz, _ = inputs.as_joint(joint, np.float64, keep_sparse=True)
    encoders, lams = inputs.as_encoders_at(encoder, inputs.lam_or_beta(lam, beta), p_xyz)
    source, limit = source_of(p_xyz), float(limits_of(p_xyz)[1])
    gaps = [
        gap_at(p_xyz, source, np.asarray(encoders[i]), float(lams[i]), limit)
        for i in np.ndindex(lams.shape)
    ]
    return Gap(*(np.reshape(field, lams.shape)[()] for field in zip(*gaps, strict=True)))
