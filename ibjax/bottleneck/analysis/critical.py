"""The first transition: where the constant encoder stops being optimal."""

import numpy as np

from ibjax.bottleneck import inputs
from ibjax.bottleneck.analysis.growth import (
    LOOKAHEAD,
    Source,
    log_ratios,
    log_suitability,
    most_starts,
    normalised,
    row_profiles,
    source_of,
)
from ibjax.bottleneck.inputs import JointLike
from ibjax.info.units import TINY

# Divergences below this are mostly rounding, even in float64.
NEGLIGIBLE = 1e-10
# A start has settled once its λ falls by less than this in a step.
TOLERANCE, MAX_STEPS = 1e-9, 500
# The starts set out from this λ, where β is still finite.
HIGHEST = 1 - 1e-9


def unstable_lam(p_xyz: np.ndarray) -> float:
    """Where a slight split of the constant encoder first pays: a singular value problem."""
    p_x, p_xz, p_yz = p_xyz.sum((1, 2)), p_xyz.sum(1), p_xyz.sum(0)
    root_x, p_z = np.sqrt(p_x + TINY)[:, None], p_yz.sum(0) + TINY
    surprise = (p_xyz - p_xz[:, None] * p_yz / p_z) / np.sqrt(p_yz + TINY)
    surprise = surprise.reshape(len(p_x), -1) / root_x
    # What Z tells the decoder costs no rate. What it tells for certain has no relevance either.
    known, share, _ = np.linalg.svd(p_xz / root_x / np.sqrt(p_z), full_matrices=False)
    unknown = 1 - share**2
    stretch = (unknown > NEGLIGIBLE) / np.sqrt(unknown.clip(NEGLIGIBLE))
    surprise += (known * (stretch - 1)) @ (known.T @ surprise)
    return 1 / (1 + np.linalg.norm(surprise, 2) ** 2)


def distant_lam(source: Source) -> float:
    """Where a light cluster far from the average first pays.

    Each start climbs at the λ where it breaks even, which can only lower that λ (Dinkelbach).
    """
    profiles, log_p_x, least = row_profiles(source), np.log(source.p_x), 1.0
    lams = np.full(count := len(profiles), HIGHEST)
    for step in range(MAX_STEPS):
        logits = log_p_x + log_suitability(source, profiles, inputs.beta_of(lams)[:, None])
        members = normalised(logits, 1)[0]
        profiles = members @ source.given_x
        in_cells, in_tasks = (np.vecdot(profiles, logs) for logs in log_ratios(source, profiles))
        rate, relevance = (
            np.vecdot(members, np.log(members) - log_p_x) - in_tasks,
            in_cells - in_tasks,
        )
        even = np.divide(rate, rate + relevance, lams.copy(), where=relevance > NEGLIGIBLE)
        ranked = np.argsort(even - LOOKAHEAD * (lams - even))
        falling = ranked[(even < lams - TOLERANCE)[ranked]][: most_starts(source, count, step)]
        if not falling.size:
            break
        profiles, lams = profiles[falling], even[falling]
        least = min(least, lams.min())
    return least


def critical_lam(joint: JointLike) -> float:
    """The λ above which the constant encoder stops being optimal: min R/(R + L) over encoders.

    Args:
        joint: probabilities or counts, [X, Y] or [X, Y, Z].

    Returns:
        λ in [½, 1]. It is 1 if X says nothing about Y.

    Examples:
        >>> round(ibjax.critical_lam([[9, 1], [1, 9]]), 4)
        0.6098
    """
    inputs.require_concrete(joint)
    p_xyz = np.asarray(inputs.as_joint(joint, np.float64)[0])
    return max(float(min(unstable_lam(p_xyz), distant_lam(source_of(p_xyz)))), 0.5)
