"""Chechik and Tishby's bottleneck: another choice of weights for the same kernel."""

import dataclasses

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from ibjax.arrays import Scalar
from ibjax.bottleneck import inputs
from ibjax.bottleneck.inputs import JointLike, NumbersLike
from ibjax.bottleneck.kernel.damped import damped
from ibjax.bottleneck.kernel.lanes import Solved
from ibjax.bottleneck.kernel.measure import value
from ibjax.bottleneck.kernel.problem import make_problem
from ibjax.bottleneck.kernel.table import Table
from ibjax.bottleneck.solution import Solution, solution_of, void_unless
from ibjax.bottleneck.solver import MAX_STEPS
from ibjax.programs import Program

STARTS = 16


def chechik_tishby(
    joint: JointLike, lam: NumbersLike, gamma: Scalar, clusters: int | None = None, *, seed: int = 0
) -> Solution:
    """Keep what X says about Y⁺ and drop what it says about Y⁻, from a joint [X, Y⁺, Y⁻].

    Maximises λ·relevance − (1−λ)·rate, where the relevance is I(U;Y⁺) − γ·I(U;Y⁻) and the rate is
    I(X;U). Only damped steps are sure to ascend here, so this is the best of 16 starts of those.
    """
    p_xyz, labels = inputs.as_joint(joint)
    lam, clusters = inputs.as_single_lam(lam, p_xyz.dtype), inputs.as_clusters(clusters, p_xyz)
    gamma = inputs.as_masses(gamma, "gamma").astype(p_xyz.dtype)
    if gamma.ndim:
        raise ValueError(f"gamma must be one number, not of shape {gamma.shape}")
    inputs.check_memory(8 * STARTS * len(p_xyz) * clusters, p_xyz, clusters)
    starts = np.random.default_rng(seed).dirichlet(np.ones(clusters), (STARTS, len(p_xyz)))
    # Two starts are known to be good: nearly the finest encoder, and the constant one.
    starts[0] = 0.9 * np.eye(clusters)[np.arange(len(p_xyz)) % clusters] + 0.1 * starts[0]
    starts[1] = np.arange(clusters) == 0
    solution = best_of(p_xyz, starts.astype(p_xyz.dtype), lam, gamma)
    return dataclasses.replace(solution, labels=labels)


@Program
def best_of(p_xyz: Array, starts: Array, lam: Array, gamma: Array) -> Solution:
    # The columns are the values of Y⁺ and then those of Y⁻, all in one task.
    joint = jnp.concatenate([p_xyz.sum(2), p_xyz.sum(1)], 1)
    is_plus = (np.arange(joint.shape[1]) < p_xyz.shape[1]).astype(p_xyz.dtype)
    table = Table(joint, p_xyz.sum((1, 2))[:, None], np.zeros(joint.shape[1], int))
    problem = make_problem(table, p_xyz.dtype)._replace(
        weights=is_plus - gamma * (1 - is_plus),
        task_weight=1 - gamma,
        counted=is_plus,
        same_task=(is_plus[:, None], np.ones_like(is_plus)[None]),
    )
    scores, encoders = jax.vmap(lambda start: damped(problem, start, lam, MAX_STEPS))(starts)
    best = value(scores[0], lam).argmax(keepdims=True)
    solution = solution_of(Solved(encoders[best], *(score[best] for score in scores)), lam)
    return void_unless(inputs.is_valid(p_xyz, lam) & (gamma >= 0), solution)
