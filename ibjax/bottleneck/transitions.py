"""Where clusters appear as λ grows."""

from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array
from jax.scipy.special import rel_entr

from ibjax.bottleneck import inputs
from ibjax.bottleneck.curve import POINTS, curve
from ibjax.bottleneck.gap import attraction, row_profiles
from ibjax.bottleneck.loop import iterate
from ibjax.bottleneck.problem import Problem, make_problem, matmul, tradeoff_at
from ibjax.bottleneck.solver import sweep
from ibjax.info.units import TINY

WIDTH = 1e-3
MAX_SWEEPS = 30
# Divergences below this are mostly rounding, even in float64.
NEGLIGIBLE = 1e-10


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


@jax.jit
def distant_lam(problem: Problem) -> Array:
    """Where a light cluster far from the average first pays.

    Each start climbs at the λ where it breaks even, which can only lower that λ (Dinkelbach).
    """
    log_p_x = jnp.log(problem.p_x + TINY**2)

    def step(state: tuple[Array, Array]) -> tuple[tuple[Array, Array], Array]:
        profile, lam = state
        logits = attraction(problem, log_p_x, profile[None], tradeoff_at(problem, lam))[0]
        members = jnp.exp(log_members := jax.nn.log_softmax(logits))
        profile = matmul(problem.given_x, members)
        saved, lost = matmul(rel_entr(profile, problem.p_c + TINY), problem.coefficients)
        rate, relevance = jnp.sum(members * (log_members - log_p_x)) - saved, -lost
        even = jnp.where(relevance > NEGLIGIBLE, jnp.minimum(rate / (rate + relevance), lam), lam)
        return (profile, even), lam - even

    def descend(profile: Array) -> Array:
        return iterate(step, (profile, jnp.ones(())), 1e-9, 500).state[1]

    return jax.vmap(descend)(row_profiles(problem)).min()


def critical_lam(joint: Any) -> float:
    """The λ above which the constant encoder stops being optimal; 1 if it never does.

    >>> round(critical_lam([[9, 1], [1, 9]]), 4)
    0.6098
    """
    with inputs.in_float64(joint):
        p_xyz, _ = inputs.as_joint(joint, np.float64)
        return float(max(min(unstable_lam(p_xyz), distant_lam(make_problem(p_xyz))), 0.5))


class Transitions(NamedTuple):
    """Between λ = `below[i]` and `above[i]`, the clusters in use become `clusters[i]`."""

    below: np.ndarray
    above: np.ndarray
    clusters: np.ndarray


def transitions(joint: Any, clusters: int | None = None) -> Transitions:
    """Every λ at which the number of clusters in use changes, each narrowed down to 0.001.

    >>> found = transitions([[9, 1], [1, 9]])
    >>> found.above.round(2).tolist(), found.clusters.tolist()
    ([0.61], [2])
    """
    solution = curve(joint, clusters)
    known: dict[float, int] = {}
    for _ in range(MAX_SWEEPS):
        known |= dict(zip(solution.lam.tolist(), solution.clusters_in_use(), strict=True))
        lams, counts = map(np.array, zip(*sorted(known.items()), strict=True))
        changes = np.flatnonzero(np.diff(counts))
        wide = [i for i in changes if lams[i + 1] - lams[i] > WIDTH][:POINTS]
        if not wide:
            break
        # Always as many λ, so that nothing recompiles.
        inner = [np.linspace(lams[i], lams[i + 1], POINTS // len(wide) + 2)[1:-1] for i in wide]
        solution = sweep(joint, np.resize(inner, POINTS), clusters)
    return Transitions(lams[changes], lams[changes + 1], counts[changes + 1])
