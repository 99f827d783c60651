"""How far an encoder can be from the global optimum, with any number of clusters.

Let K(x,r) be how well a cluster of profile r = p(y,z|u) suits x, and Z(x) the sum of K over the
encoder's clusters, each weighted by its mass. D(r) = Σ_x p(x)·K(x,r)/Z(x) is the factor by which a
new, light cluster r would grow in one step. By Jensen's inequality no encoder's f is above

    (1−λ) · [ Σ_x p(x)·log Z(x) + log max_r D(r) ]
"""

from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array
from jax.nn import logsumexp, softmax

from ibjax.arrays import Numbers
from ibjax.bottleneck import inputs
from ibjax.bottleneck.analysis.curve import limits_of
from ibjax.bottleneck.analysis.proof import prove_ceiling
from ibjax.bottleneck.inputs import JointLike, NumbersLike
from ibjax.bottleneck.kernel.loop import iterate
from ibjax.bottleneck.kernel.measure import masses, measure_each, value
from ibjax.bottleneck.kernel.problem import Problem, kernel_program, make_problem, matmul
from ibjax.bottleneck.kernel.table import flatten
from ibjax.bottleneck.kernel.update import init, log_fit, relax, scores, temperature
from ibjax.bottleneck.runtime.sizes import resize, whole_class
from ibjax.info.units import LN2, TINY

MAX_STARTS = 512
MAX_STEPS = 300
# The gap may be overstated by this much, to save work.
SLACK_BITS = 2e-5


class Gap(NamedTuple):
    bits: np.ndarray | float  # the most that any encoder could gain in f
    proven: np.ndarray | bool  # if not, a search for max D may have missed it


def whole_problem(p_xyz: Numbers, clusters: int = 1) -> Problem:
    """Dense, and padded to a size class with a single tile."""
    table = flatten(p_xyz, dense=True)
    return make_problem(table, p_xyz.dtype, size=whole_class(table.shape, clusters))


def log_suitability(problem: Problem, table: Array, lam: Array) -> Array:
    """log K(x,r), plus the log of its mass, for each cluster r of a table. [R, X]."""
    return scores(problem, problem.rows, log_fit(problem, table, lam)) / temperature(problem, lam)


def row_profiles(problem: Problem) -> Array:
    """Starts for the search for a new cluster: the heaviest rows, sharp and softened."""
    rows = jnp.asarray(problem.rows.given_x).T[jnp.argsort(-problem.rows.p_x)[:MAX_STARTS]]
    return jnp.concatenate([rows + soft * (problem.p_c[None] - rows) for soft in (1e-6, 0.1, 0.7)])


def attraction(problem: Problem, log_demand: Array, profiles: Array, lam: Array) -> Array:
    """log p(x)·K(x,r)/Z(x) for each profile r, [R, X], given log p(x)/Z(x)."""
    return log_demand + log_suitability(problem, profiles, lam)


class Estimate(NamedTuple):
    base: Array  # Σ p(x)·log Z(x)
    log_demand: Array  # log p(x)/Z(x), [X]
    profiles: Array  # local maximisers of D, [R, C]
    log_growth: Array  # log D at each, [R]

    @property
    def ceiling(self) -> Array:
        return self.base + self.log_growth.max()


@kernel_program
def estimate(problem: Problem, table: Array, lam: Array) -> Estimate:
    """Climb D from the clusters themselves and from the rows."""
    log_z = logsumexp(log_suitability(problem, table, lam), 0)
    log_demand = jnp.log(problem.rows.p_x) - log_z

    def step(state: tuple[Array, Array]) -> tuple[tuple[Array, Array], Array]:
        logits = attraction(problem, log_demand, state[0], lam)
        log_growth = logsumexp(logits, 1)
        profiles = matmul(softmax(logits, 1), jnp.asarray(problem.rows.given_x).T)
        return (profiles, log_growth), jnp.max(log_growth - state[1])

    own = (table + TINY * problem.p_c[None]) / (masses(table)[:, None] + TINY)
    starts = jnp.concatenate([own, row_profiles(problem)])
    run = iterate(step, (starts, jnp.full(len(starts), -jnp.inf)), 1e-9, MAX_STEPS)
    return Estimate(matmul(problem.rows.p_x, log_z), log_demand, *run.state)


@kernel_program
def admit(problem: Problem, table: Array, found: Estimate, lam: Array) -> Array:
    """Let the clusters that would grow join the table, and settle."""
    light = (found.log_growth > 0)[:, None] * found.profiles * 1e-3 / len(found.profiles)
    table = jnp.concatenate([table, light])
    return relax(problem, init(table, len(table)), lam, 1e-10, 5 * MAX_STEPS).state.root ** 2


def gap_at(p_xyz: np.ndarray, problem: Problem, encoder: np.ndarray, lam: float) -> Gap:
    size = problem.size
    encoder = resize(encoder / encoder.sum(1, keepdims=True), size.rows, size.clusters)
    achieved = float(value(np.asarray(measure_each(problem, encoder)), lam))
    # Relevance is never above the rate. That bound is exact for λ up to ½, and at 1.
    ceiling, proven = max(2 * lam - 1, 0) * float(limits_of(p_xyz)[1]), True
    if 0.5 < lam < 1:
        bits, table = (1 - lam) / LN2, encoder.T @ problem.rows.joint
        found = jax.device_get(estimate(problem, table, lam))
        if bits * found.log_growth.max() > SLACK_BITS:
            # The bound holds for any Z, and a better encoder's makes it tighter.
            better = jax.device_get(estimate(problem, admit(problem, table, found, lam), lam))
            found = min(found, better, key=lambda one: one.ceiling)
        if bits * found.ceiling < ceiling:
            highest = found.log_growth.max()
            target = highest + SLACK_BITS / bits
            bound = prove_ceiling(p_xyz, found.log_demand[: len(p_xyz)], lam / (1 - lam), target)
            proven = bound is not None
            ceiling = bits * (found.base + (highest if bound is None else max(bound, highest)))
    return Gap(max(ceiling - achieved, 0.0), proven)


def optimality_gap(joint: JointLike, encoder: NumbersLike, lam: NumbersLike) -> Gap:
    """The most that any encoder, with any number of clusters, could gain over this one.

    Takes one encoder or a sweep's. It is a proof where `proven` says so, which needs few rows or
    few cells (y, z), and otherwise an estimate.

    >>> gap = optimality_gap([[9, 1], [1, 9]], [[1, 0], [0, 1]], 0.9)
    >>> bool(gap.bits < 1e-4), bool(gap.proven)
    (True, True)
    """
    with inputs.in_float64(joint, encoder, lam):
        p_xyz, _ = inputs.as_joint(joint, np.float64)
        encoders, lams = inputs.as_encoders_at(encoder, lam, p_xyz)
        problem = whole_problem(p_xyz, encoders.shape[-1])
        gaps = [
            gap_at(np.asarray(p_xyz), problem, np.asarray(encoders[i]), float(lams[i]))
            for i in np.ndindex(lams.shape)
        ]
    return Gap(*(np.reshape(field, lams.shape)[()] for field in zip(*gaps, strict=True)))
