"""The first transition: where the constant encoder stops being optimal."""

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array
from jax.scipy.special import rel_entr

from ibjax.bottleneck import inputs
from ibjax.bottleneck.analysis.gap import attraction, row_profiles, whole_problem
from ibjax.bottleneck.inputs import JointLike
from ibjax.bottleneck.kernel.loop import iterate
from ibjax.bottleneck.kernel.problem import Problem, kernel_program, matmul
from ibjax.info.units import TINY

# Divergences below this are mostly rounding, even in float64.
NEGLIGIBLE = 1e-10
# A start has settled once its λ falls by less than this in a step.
TOLERANCE, MAX_STEPS = 1e-9, 500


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


@kernel_program
def distant_lam(problem: Problem) -> Array:
    """Where a light cluster far from the average first pays.

    Each start climbs at the λ where it breaks even, which can only lower that λ (Dinkelbach).
    """
    log_p_x = jnp.log(problem.rows.p_x + TINY**2)

    def step(state: tuple[Array, Array]) -> tuple[tuple[Array, Array], Array]:
        profile, lam = state
        logits = attraction(problem, log_p_x, profile[None], lam)[0]
        members = jnp.exp(log_members := jax.nn.log_softmax(logits))
        profile = matmul(jnp.asarray(problem.rows.given_x), members)
        in_cells = rel_entr(profile, problem.p_c + TINY).sum()
        own, average = matmul(jnp.stack([profile, problem.p_c]), problem.to_task)
        in_tasks = rel_entr(own, average + TINY).sum()
        rate, relevance = jnp.sum(members * (log_members - log_p_x)) - in_tasks, in_cells - in_tasks
        even = jnp.where(relevance > NEGLIGIBLE, jnp.minimum(rate / (rate + relevance), lam), lam)
        return (profile, even), lam - even

    def descend(profile: Array) -> Array:
        return iterate(step, (profile, jnp.ones(())), TOLERANCE, MAX_STEPS).state[1]

    return jax.vmap(descend)(row_profiles(problem)).min()


def critical_lam(joint: JointLike) -> float:
    """The λ above which the constant encoder stops being optimal; 1 if it never does.

    >>> round(critical_lam([[9, 1], [1, 9]]), 4)
    0.6098
    """
    with inputs.in_float64(joint):
        p_xyz, _ = inputs.as_joint(joint, np.float64)
        unstable, distant = unstable_lam(np.asarray(p_xyz)), distant_lam(whole_problem(p_xyz))
        return max(min(float(unstable), float(distant)), 0.5)
