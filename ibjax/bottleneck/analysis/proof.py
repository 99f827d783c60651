"""Branch and bound over every profile r, which turns the estimate of max D into a proof.

Write φ(r) = β·KL(r(y,z) ‖ p(y,z)) − (β−1)·KL(r(z) ‖ p(z)), which is convex. Then max log D is the
maximum, over distributions w on X with mean profile r, of φ(r) − KL(w ‖ p/Z). On a simplex of
profiles φ lies below the plane through its corners, and with a plane in φ's place that maximum is a
log-sum-exp. The bound tightens with the square of the simplex's size.
"""

import numpy as np

MAX_CORNERS = 6
# The most simplices to look at, fewer with many rows, before settling for an estimate.
MAX_WORK = 2_000_000


def prove_ceiling(
    p_xyz: np.ndarray, log_demand: np.ndarray, beta: float, target: float
) -> float | None:
    """A bound on log D over all profiles that is at most `target`, if one can be afforded."""
    from scipy.special import logsumexp, rel_entr

    p_x, p_yz = p_xyz.sum((1, 2)), p_xyz.sum(0)
    rows, cells = p_xyz.reshape(len(p_x), -1)[p_x > 0] / p_x[p_x > 0, None], p_yz.ravel() > 0
    # Every profile is a mixture of the rows, and also of the cells: take whichever are fewer.
    corners = min(len(rows), cells.sum())
    if corners > MAX_CORNERS:
        return None
    by_rows = corners == len(rows)
    basis = rows if by_rows else np.eye(len(cells))[cells]
    coordinates = np.eye(corners) if by_rows else rows[:, cells]

    def phi(mixtures: np.ndarray) -> np.ndarray:
        r = (mixtures @ basis).reshape(*mixtures.shape[:-1], *p_yz.shape)
        tasks = rel_entr(r.sum(-2), p_yz.sum(0)).sum(-1)
        return beta * rel_entr(r, p_yz).sum((-2, -1)) - (beta - 1) * tasks

    simplices, ceiling, work = np.eye(corners)[None], -np.inf, 0
    while len(simplices):
        work += len(simplices) * (len(rows) + corners * len(cells))
        if work > MAX_WORK or np.abs(np.linalg.det(simplices)).min() < 1e-100:
            return None
        planes = np.linalg.solve(simplices, phi(simplices)[..., None])[..., 0]
        bounds = logsumexp(log_demand[p_x > 0] + planes @ coordinates.T, 1)
        settled = bounds <= target
        ceiling = bounds[settled].max(initial=ceiling)
        simplices = bisect(simplices[~settled])
    return ceiling


def bisect(simplices: np.ndarray) -> np.ndarray:
    """Halve each simplex across its longest edge, by the Hellinger distance, as φ curves."""
    count, corners, _ = simplices.shape
    roots, each = np.sqrt(simplices), np.arange(count)
    ends = np.divmod((roots @ roots.mT).reshape(count, corners**2).argmin(1), corners)
    middle = (simplices[each, ends[0]] + simplices[each, ends[1]]) / 2
    halves = np.stack([simplices, simplices])
    for half, end in zip(halves, ends, strict=True):
        half[each, end] = middle
    return np.concatenate(halves)
