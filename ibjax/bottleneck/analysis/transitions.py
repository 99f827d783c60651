"""Where clusters appear as λ grows.

A search finds the optima at a few dozen λ. Between them each optimum is followed from both sides,
since searches at close λ would end in different local optima, and the count would waver.
"""

import itertools
from typing import NamedTuple

import numpy as np

from ibjax.bottleneck import inputs
from ibjax.bottleneck.inputs import JointLike
from ibjax.bottleneck.kernel.candidates import Candidates, constant
from ibjax.bottleneck.kernel.final import noise
from ibjax.bottleneck.kernel.lanes import solve_lanes
from ibjax.bottleneck.kernel.measure import EMPTY, value
from ibjax.bottleneck.optimise import starts_for
from ibjax.bottleneck.search.job import Job
from ibjax.bottleneck.solver import MAX_STEPS, request_for
from ibjax.display import brief
from ibjax.programs import outside_transforms
from ibjax.progress import progress
from ibjax.seeds import Seed, as_seed

# The β − 1 at which the search runs.
SEARCHED = np.geomspace(2e-3, 2e3, 30)
# A bracket is no wider in λ than the first, nor than the second as a share of λ − ½: near β = 1,
# splits lie close together. Below the third, float32 cannot tell its ends apart.
WIDTH, RELATIVE_WIDTH, LEAST_WIDTH = 1e-3, 0.02, 1e-5
# The count falls with λ only if that gains over this many bits. Less is a tie of local optima.
LEAST_GAIN = 2e-5
# Bisection takes about ten rounds. The rest are for the falls, which can move along the λ.
MAX_ROUNDS = 60


@brief
class Transitions(NamedTuple):
    """Where the number of clusters in use changes.

    Attributes:
        below: a λ just below each change.
        above: a λ just above it.
        clusters: those in use above it.
    """

    below: np.ndarray
    above: np.ndarray
    clusters: np.ndarray

    @property
    def beta(self) -> np.ndarray:
        """β = λ/(1−λ) in the middle of each bracket."""
        return inputs.beta_of((self.below + self.above) / 2)


class Optimum(NamedTuple):
    lam: float
    table: np.ndarray  # of the clusters that f needs, [U, C]
    point: np.ndarray

    @property
    def count(self) -> int:  # type: ignore[override]
        return len(self.table)

    @property
    def objective(self) -> float:
        return float(value(self.point, self.lam))


def solved(
    job: Job, pool: list[Candidates], lams: np.ndarray, own: np.ndarray | None
) -> list[Optimum]:
    batches, places = solve_lanes(
        job.problem, pool, lams.astype(job.dtype), MAX_STEPS, lambda _: None, own
    )
    lanes = [own for b in batches for own in zip(*map(np.asarray, (b.table, b.point)), strict=True)]
    found = zip(lams.tolist(), (lanes[place] for place in places), strict=True)
    return [Optimum(lam, t[t.sum(1) > EMPTY], point.astype(float)) for lam, (t, point) in found]


def followed(job: Job, starts: list[Optimum], lams: list[float]) -> list[Optimum]:
    """Each optimum, carried to its new λ."""
    pool = [
        constant(job.p_c),
        *(Candidates(s.table[None], s.point[None].astype(job.dtype)) for s in starts),
    ]
    return solved(job, pool, np.array(lams), np.arange(1, len(pool)))


def refined(job: Job, path: list[Optimum], tried: set[tuple]) -> list[Optimum] | None:
    """The path with its wide brackets halved, and its falls tried from both sides; None if done."""
    falls, wide = [], []
    for i, (a, b) in enumerate(itertools.pairwise(path)):
        width = np.clip(RELATIVE_WIDTH * (b.lam - 0.5), LEAST_WIDTH, WIDTH)
        if a.count > b.count and (key := (a.lam, a.count, b.lam, b.count)) not in tried:
            tried.add(key)
            falls.append(i)
        elif a.count != b.count and b.lam - a.lam > width:
            wide.append(i)
    if not falls and not wide:
        return None
    middles = [(path[i].lam + path[i + 1].lam) / 2 for i in wide]
    # For a fall, each end is carried to the other. For a wide bracket, both are to its middle.
    starts = [path[i + side] for side in (0, 1) for i in falls + wide]
    lams = [path[i + 1].lam for i in falls] + middles + [path[i].lam for i in falls] + middles
    found, path = followed(job, starts, lams), list(path)
    upward, downward = found[: len(lams) // 2], found[len(lams) // 2 :]
    for i, up, down in zip(falls, upward, downward, strict=False):
        if down.objective > path[i].objective - LEAST_GAIN:
            path[i] = down
        elif up.objective > path[i + 1].objective - LEAST_GAIN:
            path[i + 1] = up
    for pair in list(zip(upward, downward, strict=True))[len(falls) :]:
        fewer, more = sorted(pair, key=lambda optimum: optimum.count)
        path.append(more if more.objective > fewer.objective + noise(job.p_c) / 4 else fewer)
    return sorted(path, key=lambda optimum: optimum.lam)


def transitions(
    joint: JointLike, clusters: int | None = None, *, alpha: float = 1.0, seed: Seed = 0
) -> Transitions:
    """Every λ at which the number of clusters that f needs changes.

    Args:
        joint: probabilities or counts, [X, Y] or [X, Y, Z]; dense, or SciPy sparse.
        clusters: the most that an encoder may use. By default |X|.
        alpha: as in `solve`.
        seed: as in `solve`.

    Returns:
        `Transitions`: brackets of λ, each no wider than 0.001 nor than 2% of λ − ½.

    Examples:
        >>> found = transitions([[9, 1], [1, 9]])
        >>> found.above.round(2).tolist(), found.clusters.tolist()
        ([0.61], [2])
    """
    inputs.require_concrete(joint)
    p_xyz, _ = inputs.as_joint(joint, keep_sparse=True)
    lams = np.r_[0.5, (1 + SEARCHED) / (2 + SEARCHED), 1]
    with outside_transforms(), progress("Following the optimum") as report:
        request = request_for(p_xyz, clusters, alpha, seed=as_seed(seed))
        job, pool, _ = starts_for(p_xyz, lams.astype(p_xyz.dtype), request)
        path, tried = solved(job, pool, lams, None), set[tuple]()
        for done in range(MAX_ROUNDS):
            report(done / (done + 4))
            if (better := refined(job, path, tried)) is None:
                break
            path = better
    lams, counts = np.array([o.lam for o in path]), np.array([o.count for o in path])
    changes = np.flatnonzero(np.diff(counts))
    return Transitions(lams[changes], lams[changes + 1], counts[changes + 1])
