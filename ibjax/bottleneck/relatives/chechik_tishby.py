"""Chechik and Tishby's bottleneck: another choice of weights for the same kernel."""

import dataclasses

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from ibjax.arrays import Scalar, namespace
from ibjax.bottleneck import inputs
from ibjax.bottleneck.inputs import JointLike, NumbersLike
from ibjax.bottleneck.kernel.damped import damped
from ibjax.bottleneck.kernel.lanes import Solved
from ibjax.bottleneck.kernel.measure import value
from ibjax.bottleneck.kernel.problem import make_problem, matmul
from ibjax.bottleneck.kernel.table import Table
from ibjax.bottleneck.solution import Solution, solution_of, void_unless, with_labels
from ibjax.bottleneck.solver import MAX_STEPS
from ibjax.programs import Program, standard_promotion
from ibjax.seeds import Seed, generator

STARTS = 16


@standard_promotion()
def chechik_tishby(
    joint: JointLike,
    lam: NumbersLike | None = None,
    gamma: Scalar | None = None,
    clusters: int | None = None,
    *,
    beta: NumbersLike | None = None,
    seed: Seed = 0,
) -> Solution:
    """Keep what X says about Y⁺, and drop what it says about Y⁻.

    It maximises λ·[I(U;Y⁺) − γ·I(U;Y⁻)] − (1−λ)·I(X;U). Only damped steps are sure to ascend here,
    so this is the best of 16 starts of those, and not of the search.

    Args:
        joint: probabilities or counts, [X, Y⁺, Y⁻].
        lam: λ in [0, 1].
        gamma: γ, at least 0. It must be given.
        clusters: |U|. By default |X|.
        beta: β, in place of `lam`.
        seed: for the starts: an integer or a JAX key.

    Returns:
        A `Solution`, whose relevance is the term in brackets. It has no `table`.

    Examples:
        >>> joint = [[[4, 0], [1, 0]], [[0, 1], [0, 4]]]  # Y⁻ is X itself.
        >>> ibjax.chechik_tishby(joint, 0.9, gamma=1.0).groups()
        [[0, 1]]
    """
    if gamma is None:
        raise TypeError("pass gamma")
    p_xyz, labels = inputs.as_joint(joint)
    lam = inputs.as_single_lam(inputs.lam_or_beta(lam, beta), p_xyz.dtype)
    clusters = inputs.as_clusters(clusters, p_xyz)
    gamma = inputs.as_masses(gamma, "gamma").astype(p_xyz.dtype)
    if gamma.ndim:
        raise ValueError(f"gamma must be one number, not of shape {gamma.shape}")
    inputs.check_memory(8 * STARTS * len(p_xyz) * clusters, p_xyz, clusters)
    drawn = generator(seed).dirichlet(np.ones(clusters), (STARTS, len(p_xyz)))
    # Two starts are known to be good: nearly the finest encoder, and the constant one.
    known = np.eye(clusters)[np.outer([1, 0], np.arange(len(p_xyz)) % clusters)]
    starts = namespace(drawn).concatenate([0.9 * known[:1] + 0.1 * drawn[:1], known[1:], drawn[2:]])
    return with_labels(best_of(p_xyz, starts.astype(p_xyz.dtype), lam, gamma), labels)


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
    solution = dataclasses.replace(solution, p_u=matmul(p_xyz.sum((1, 2)), solution.encoder))
    return void_unless(inputs.is_valid(p_xyz, lam) & (gamma >= 0), solution)
