"""`solve` and `sweep`."""

import dataclasses
from typing import Any

import jax.numpy as jnp
import numpy as np

from ibjax.bottleneck import inputs
from ibjax.bottleneck.gradients import with_derivatives
from ibjax.bottleneck.optimise import optimise
from ibjax.bottleneck.polish import iterate_from
from ibjax.bottleneck.problem import make_problem
from ibjax.bottleneck.search import Plan, plan_for
from ibjax.bottleneck.solution import Solution, void_unless

MAX_STEPS = 20_000


def solve(
    joint: Any,
    lam: Any,
    clusters: int | None = None,
    *,
    alpha: float = 1.0,
    start: Any = None,
    max_steps: int = MAX_STEPS,
    seed: int = 0,
) -> Solution:
    """The encoder P(u|x) that maximises f = λ·I(Y;U|Z) − (1−λ)·I(X;U|Z).

    Args:
        joint: probabilities or counts, [X, Y] or [X, Y, Z].
        lam: λ in [0, 1]. The usual β is λ/(1−λ).
        clusters: |U|. By default |X|, which is always enough.
        alpha: below 1, the generalised bottleneck, whose rate is H(U|Z) − α·H(U|X); at 0, the
            deterministic one.
        start: an encoder [X, U]. If given, there is no search: the paper's plain iteration runs
            from it, to whichever fixed point that leads to.
        max_steps: the most steps of a fixed-point solve.
        seed: for the search's random choices.

    >>> solution = solve([[9, 1], [1, 9]], 0.75)
    >>> round(float(solution.rate), 3), round(float(solution.relevance), 3)
    (0.949, 0.517)
    """
    p_xyz, labels = inputs.as_joint(joint)
    lam = inputs.as_single_lam(lam, p_xyz.dtype)
    solution = solve_checked(p_xyz, lam, clusters, alpha, start, max_steps, seed)
    return dataclasses.replace(solution, labels=labels)


def sweep(
    joint: Any,
    lams: Any,
    clusters: int | None = None,
    *,
    alpha: float = 1.0,
    start: Any = None,
    max_steps: int = MAX_STEPS,
    seed: int = 0,
) -> Solution:
    """`solve` at every λ, along a leading axis in the order of `lams`.

    The λ share their finds, so this is both faster and better than solving each alone, and no λ's
    encoder is beaten by another's. From a `start`, each λ runs on its own.

    >>> sweep([[9, 1], [1, 9]], [0.5, 0.75, 1.0]).relevance.round(3)
    Array([0.   , 0.517, 0.531], dtype=float32)
    """
    p_xyz, labels = inputs.as_joint(joint)
    lams = inputs.as_lams(lams, p_xyz.dtype, "lams")
    if lams.ndim != 1 or not lams.size:
        raise ValueError(f"lams must be a list of at least one λ, but has shape {lams.shape}")
    solution = solve_checked(p_xyz, lams, clusters, alpha, start, max_steps, seed)
    return dataclasses.replace(solution, labels=labels)


def solve_checked(
    p_xyz: Any, lams: Any, clusters: Any, alpha: Any, start: Any, max_steps: Any, seed: int
) -> Solution:
    """The solution at one λ or a vector of them."""
    if start is not None:
        start = inputs.as_start(start, clusters, p_xyz)
    clusters = inputs.as_clusters(clusters, p_xyz) if start is None else start.shape[1]
    max_steps = inputs.as_count(max_steps, "max_steps")
    if inputs.is_traced(alpha) or not 0 <= inputs.as_numbers(alpha, "alpha") <= 1:
        raise ValueError(f"alpha must be a number in [0, 1] (static under jit), but is {alpha!r}")
    plan = plan_for(len(p_xyz), clusters, lams.size, alpha)
    inputs.check_memory(floats_needed(p_xyz.shape, lams.size, plan), p_xyz, clusters)

    def run(p_xyz: Any, lams: Any, start: Any) -> Solution:
        if start is None:
            return optimise(make_problem(p_xyz, alpha), lams, plan, max_steps, seed)
        return iterate_from(make_problem(p_xyz, alpha), lams, start.T, max_steps)

    def run_if_valid(p_xyz: Any, lams: Any, start: Any) -> Solution:
        if not inputs.is_traced((p_xyz, lams)):
            # Under an eager `grad` they were traced when checked, and are concrete here.
            p_xyz, lams = np.asarray(p_xyz), np.asarray(lams)
            if inputs.is_valid(p_xyz, lams).all():
                return run(p_xyz, lams, start)
        # Stand-ins for bad input, so that the loops do no needless work.
        valid = inputs.is_valid(p_xyz, lams)
        p_xyz = jnp.where(valid.any(), p_xyz, 1 / p_xyz.size)
        solution = run(p_xyz, jnp.where(valid, lams, 0), start)
        return void_unless(valid, dataclasses.replace(solution, lam=lams))

    solver = (
        with_derivatives(run_if_valid, alpha) if inputs.is_traced((p_xyz, lams, start)) else run
    )
    return solver(p_xyz, lams, start)


def floats_needed(shape: tuple[int, ...], lams: int, plan: Plan) -> int:
    """About how many numbers a sweep holds at its peak."""
    rows, columns, clusters = shape[0], (shape[1] + 1) * shape[2], plan.clusters
    slots = clusters + plan.newcomers
    walker = lams * clusters * columns + slots * (5 * rows + 8 * columns + 3 * slots)
    results = lams * clusters * ((6 if plan.lockstep else 3) * rows + 4 * columns)
    return 4 * rows * columns + plan.walkers * (walker + lams**2) + results
