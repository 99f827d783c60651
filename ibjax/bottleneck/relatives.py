"""Chechik and Tishby's bottleneck: another choice of weights for the same kernel."""

import dataclasses
from typing import Any

import jax
import numpy as np
from jax import Array

from ibjax.bottleneck import inputs
from ibjax.bottleneck.polish import Scores, converge_plainly, solution_of
from ibjax.bottleneck.problem import Context, from_contexts, value
from ibjax.bottleneck.solution import Solution, void_unless
from ibjax.bottleneck.solver import MAX_STEPS

STARTS = 16


def chechik_tishby(
    joint: Any, lam: Any, gamma: float, clusters: int | None = None, *, seed: int = 0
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


@jax.jit
def best_of(p_xyz: Array, starts: Array, lam: Array, gamma: Array) -> Solution:
    problem = from_contexts(
        Context(p_xyz.sum(2), 0, -1),
        Context(p_xyz.sum(1), 0, gamma),
        Context(p_xyz.sum((1, 2))[:, None], 1, 1 - gamma),
    )
    encoders, scores = jax.vmap(lambda start: converge_plainly(problem, start, lam, MAX_STEPS))(
        starts
    )
    best = value(scores.point, lam).argmax()[None]
    solution = solution_of(encoders[best], Scores(*(field[best] for field in scores)), lam)
    return void_unless(inputs.is_valid(p_xyz, lam) & (gamma >= 0), solution)
