"""How far an encoder can be from the global optimum, with any number of clusters.

Let K(x,r) be how well a cluster of profile r = p(y,z|u) suits x, and Z(x) the sum of K over the
encoder's clusters, each weighted by its mass. D(r) = Σ_x p(x)·K(x,r)/Z(x) is the factor by which a
new, light cluster r would grow in one step. By Jensen's inequality no encoder's f is above

    (1−λ) · [ Σ_x p(x)·log Z(x) + log max_r D(r) ]
"""

from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array
from jax.nn import logsumexp, softmax

from ibjax.bottleneck import inputs
from ibjax.bottleneck.curve import limits_of
from ibjax.bottleneck.loop import iterate
from ibjax.bottleneck.paper import f
from ibjax.bottleneck.problem import Problem, Tradeoff, make_problem, masses, matmul, tradeoff_at
from ibjax.bottleneck.proof import prove_ceiling
from ibjax.bottleneck.update import accelerate, scores
from ibjax.info.units import LN2, TINY

MAX_STARTS = 512
MAX_STEPS = 300
# The gap may be overstated by this much, to save work.
SLACK_BITS = 2e-5


class Gap(NamedTuple):
    bits: Any  # the most that any encoder could gain in f
    proven: Any  # if False, `bits` is an estimate: a search for max D may have missed it


def row_profiles(problem: Problem) -> Array:
    """Starts for the search for a new cluster: the heaviest rows, sharp and softened."""
    rows = problem.given_x.T[jnp.argsort(-problem.p_x)[:MAX_STARTS]]
    return jnp.concatenate([rows + soft * (problem.p_c[None] - rows) for soft in (1e-6, 0.1, 0.7)])


def attraction(problem: Problem, log_demand: Array, profiles: Array, tradeoff: Tradeoff) -> Array:
    """log p(x)·K(x,r)/Z(x) for each profile r, [R, X], given log p(x)/Z(x)."""
    return log_demand[None] + scores(problem, profiles, tradeoff) * tradeoff.coldness


class Estimate(NamedTuple):
    base: Array  # Σ p(x)·log Z(x)
    log_demand: Array  # log p(x)/Z(x), [X]
    profiles: Array  # local maximisers of D, [R, C]
    log_growth: Array  # log D at each, [R]

    @property
    def ceiling(self) -> Array:
        return self.base + self.log_growth.max()


@jax.jit
def estimate(problem: Problem, table: Array, lam: Array) -> Estimate:
    """Climb D from the clusters themselves and from the rows."""
    tradeoff = tradeoff_at(problem, lam)
    log_z = logsumexp(scores(problem, table, tradeoff) * tradeoff.coldness, 0)
    log_demand = jnp.log(problem.p_x) - log_z

    def step(state: tuple[Array, Array]) -> tuple[tuple[Array, Array], Array]:
        logits = attraction(problem, log_demand, state[0], tradeoff)
        log_growth = logsumexp(logits, 1)
        profiles = matmul(softmax(logits, 1), problem.given_x.T)
        return (profiles, log_growth), jnp.max(log_growth - state[1])

    own = (table + TINY * problem.p_c[None]) / (masses(problem, table)[:, None] + TINY)
    starts = jnp.concatenate([own, row_profiles(problem)])
    run = iterate(step, (starts, jnp.full(len(starts), -jnp.inf)), 1e-9, MAX_STEPS)
    return Estimate(matmul(problem.p_x, log_z), log_demand, *run.state)


@jax.jit
def admit(problem: Problem, table: Array, found: Estimate, lam: Array) -> Array:
    """Let the clusters that would grow join the table, and settle."""
    light = (found.log_growth > 0)[:, None] * found.profiles * 1e-3 / len(found.profiles)
    table, tradeoff = jnp.concatenate([table, light]), tradeoff_at(problem, lam)
    return accelerate(problem, table, tradeoff, jnp.array(1e-20), 5 * MAX_STEPS).state.root ** 2


def gap_at(p_xyz: np.ndarray, encoder: Any, lam: Any) -> Gap:
    encoder = encoder / encoder.sum(1, keepdims=True)
    achieved = float(f(p_xyz, encoder, lam))
    # Relevance is never above the rate. That bound is exact for λ up to ½, and at 1.
    ceiling, proven = max(2 * lam - 1, 0) * float(limits_of(p_xyz).relevance), True
    if 0.5 < lam < 1:
        problem, bits = make_problem(p_xyz), (1 - lam) / LN2
        table = encoder.T @ problem.joint
        found = jax.device_get(estimate(problem, table, lam))
        if bits * found.log_growth.max() > SLACK_BITS:
            # The bound holds for any Z, and a better encoder's makes it tighter.
            better = jax.device_get(estimate(problem, admit(problem, table, found, lam), lam))
            found = min(found, better, key=lambda one: one.ceiling)
        if bits * found.ceiling < ceiling:
            highest = found.log_growth.max()
            target = highest + SLACK_BITS / bits
            bound = prove_ceiling(p_xyz, found.log_demand, lam / (1 - lam), target)
            proven = bound is not None
            ceiling = bits * (found.base + (highest if bound is None else max(bound, highest)))
    return Gap(max(ceiling - achieved, 0.0), proven)


def optimality_gap(joint: Any, encoder: Any, lam: Any) -> Gap:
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
        gaps = [gap_at(p_xyz, encoders[i], float(lams[i])) for i in np.ndindex(lams.shape)]
    return Gap(*(np.reshape(field, lams.shape)[()] for field in zip(*gaps, strict=True)))
