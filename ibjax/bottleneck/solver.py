"""`solve` and `sweep`."""

import dataclasses
from typing import Any

import jax.numpy as jnp
import numpy as np

from ibjax.bottleneck import inputs
from ibjax.bottleneck.gradients import with_derivatives
from ibjax.bottleneck.layout import contexts_of, lay_out, size_of
from ibjax.bottleneck.mesh import as_mesh
from ibjax.bottleneck.optimise import optimise
from ibjax.bottleneck.plan import floats_needed, in_chunks_that_fit, plan_for
from ibjax.bottleneck.solution import Solution, void_unless
from ibjax.info.sparse import is_sparse
from ibjax.inputs import as_count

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
    mesh: Any = None,
) -> Solution:
    """The encoder P(u|x) that maximises f = λ·I(Y;U|Z) − (1−λ)·I(X;U|Z).

    Args:
        joint: probabilities or counts, [X, Y] or [X, Y, Z]; dense, or SciPy sparse.
        lam: λ in [0, 1]. The usual β is λ/(1−λ).
        clusters: |U|. By default |X|, which is always enough.
        alpha: below 1, the generalised bottleneck, whose rate is H(U|Z) − α·H(U|X); at 0, the
            deterministic one.
        start: an encoder [X, U]. If given, there is no search: the paper's plain iteration runs
            from it, to whichever fixed point that leads to.
        max_steps: the most steps of a fixed-point solve.
        seed: for the search's random choices.
        mesh: a JAX mesh with an axis "lam", an axis "rows" or both, to spread the work over.

    >>> solution = solve([[9, 1], [1, 9]], 0.75)
    >>> round(float(solution.rate), 3), round(float(solution.relevance), 3)
    (0.949, 0.517)
    """
    p_xyz, labels = inputs.as_joint(joint, keep_sparse=True)
    lam = inputs.as_single_lam(lam, p_xyz.dtype)
    solution = solve_checked(p_xyz, lam, clusters, alpha, start, max_steps, seed, mesh)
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
    mesh: Any = None,
) -> Solution:
    """`solve` at every λ, along a leading axis in the order of `lams`.

    The λ share their finds, so this is both faster and better than solving each alone, and no λ's
    encoder is beaten by another's. From a `start`, each λ runs on its own.

    >>> sweep([[9, 1], [1, 9]], [0.5, 0.75, 1.0]).relevance.round(3)
    Array([0.   , 0.517, 0.531], dtype=float32)
    """
    p_xyz, labels = inputs.as_joint(joint, keep_sparse=True)
    lams = inputs.as_lams(lams, p_xyz.dtype, "lams")
    if lams.ndim != 1 or not lams.size:
        raise ValueError(f"lams must be a list of at least one λ, but has shape {lams.shape}")
    solution = solve_checked(p_xyz, lams, clusters, alpha, start, max_steps, seed, mesh)
    return dataclasses.replace(solution, labels=labels)


def solve_checked(
    p_xyz: Any,
    lams: Any,
    clusters: Any,
    alpha: Any,
    start: Any,
    max_steps: Any,
    seed: int,
    mesh: Any,
) -> Solution:
    """The solution at one λ or a vector of them."""
    if start is not None:
        start = inputs.as_start(start, clusters, p_xyz)
    clusters = inputs.as_clusters(clusters, p_xyz) if start is None else start.shape[1]
    max_steps = as_count(max_steps, "max_steps")
    if inputs.is_traced(alpha) or not 0 <= inputs.as_numbers(alpha, "alpha") <= 1:
        raise ValueError(f"alpha must be a number in [0, 1] (static under jit), but is {alpha!r}")

    def run(p_xyz: Any, lams: Any, start: Any) -> Solution:
        contexts = contexts_of(p_xyz)
        size = size_of(contexts)
        cold = not inputs.is_traced(lams) and lams.min() >= 0.999
        plan = plan_for(size, clusters, lams.size, alpha, cold)._replace(mesh=as_mesh(mesh))
        plan = in_chunks_that_fit(plan, size, lams.size, inputs.memory() / p_xyz.dtype.itemsize)
        inputs.check_memory(floats_needed(size, lams.size, plan), p_xyz, clusters)
        return optimise(contexts, alpha, lams, start, plan, max_steps, seed)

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

    def run_on_sparse(_: None, lams: Any, start: Any) -> Solution:
        valid = inputs.is_valid(p_xyz.data, lams)
        solution = run(p_xyz, jnp.where(valid, lams, 0), start)
        return void_unless(valid, dataclasses.replace(solution, lam=lams))

    if not inputs.is_traced((p_xyz, lams, start)):
        return run(p_xyz, lams, start)
    if is_sparse(p_xyz):
        fixed = lay_out(contexts_of(p_xyz), p_xyz.dtype, alpha)
        return with_derivatives(run_on_sparse, alpha, fixed)(None, lams, start)
    return with_derivatives(run_if_valid, alpha)(p_xyz, lams, start)
