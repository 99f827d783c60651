"""The fixed-point solve that every sweep ends in, from the search's starts or from the user's."""

from typing import NamedTuple

import jax
import jax.numpy as jnp
from jax import Array, lax
from jax.typing import ArrayLike

from ibjax.bottleneck.loop import iterate
from ibjax.bottleneck.problem import Problem, matmul, measure, resolution, tradeoff_at, value, widen
from ibjax.bottleneck.search import Finds, Plan
from ibjax.bottleneck.solution import Solution
from ibjax.bottleneck.update import accelerate, damped, final_tolerance

MAX_EXCHANGES = 8


class Optima(NamedTuple):
    """The answer at each λ."""

    encoders: Array  # [λ, U, X]
    points: Array  # [λ, 2]
    converged: Array
    steps: Array


def solution_of(optima: Optima, lams: Array) -> Solution:
    """In the user's layout, with the shape of `lams`: one λ, or a vector."""
    encoders, points, converged, steps = (a.reshape(lams.shape + a.shape[1:]) for a in optima)
    points = points.clip(0)  # Only rounding can take either below zero.
    rate, relevance = points[..., 0], points[..., 1]
    return Solution(lams, encoders.mT, rate, relevance, value(points, lams), converged, steps)


def polish(
    problem: Problem, lams: Array, found: list[Finds], max_steps: Array, plan: Plan
) -> Solution:
    """Take the best find for each λ to convergence, until none is beaten by another λ's."""
    grid = lams.ravel()
    finds = jax.tree.map(lambda *parts: jnp.concatenate(parts), *found)
    size, clusters, noise = len(grid), finds.tables.shape[1], 2 * resolution(lams.dtype)

    def exchange(own: Finds, rivals: Finds) -> tuple[Array, Array]:
        """Each λ's own table unless a rival is clearly better, and the most that any gains."""
        values = value(rivals.points[None], grid[:, None])
        gain = values.max(1) - value(own.points, grid)
        better = (gain > noise)[:, None, None]
        return jnp.where(better, rivals.tables[values.argmax(1)], own.tables), gain.max()

    def converge(lane: tuple[Array, Array, Array]) -> tuple[Array, Optima]:
        table, lam, steps = lane
        tolerance = final_tolerance(problem, table, lam, clusters)
        run = accelerate(problem, table, tradeoff_at(problem, lam), tolerance, max_steps)
        encoder, table = run.state.encoder, run.state.root**2
        point = measure(problem, encoder, table)
        return table, Optima(encoder, point, run.error <= tolerance, steps + run.steps)

    def step(state: tuple[Array, Optima]) -> tuple[tuple[Array, Optima], Array]:
        # A vmapped loop runs as long as its slowest lane, which a CPU has no spare width to hide.
        chunk = size if plan.lockstep else None
        tables, optima = lax.map(converge, (state[0], grid, state[1].steps), batch_size=chunk)
        polished = Finds(tables, optima.points)
        tables, gain = exchange(polished, polished)
        return (tables, optima), gain

    origin = jnp.zeros((size, 2), lams.dtype)
    tables, _ = exchange(Finds(widen(problem.p_c[None], clusters)[None], origin), finds)
    unset = jnp.zeros((size, clusters, len(problem.p_x)), lams.dtype)
    optima = Optima(unset, origin, jnp.zeros(size, bool), jnp.zeros(size, jnp.int32))
    return solution_of(iterate(step, (tables, optima), noise, MAX_EXCHANGES).state[1], lams)


def converge_plainly(problem: Problem, start: Array, lam: Array, max_steps: ArrayLike) -> Optima:
    """The paper's plain iteration at one λ, from an encoder [U, X]."""
    tolerance, constant = resolution(start.dtype), widen(jnp.ones_like(start[:1]), len(start))
    # The paper iterates only above ½: up to there, the constant encoder is optimal.
    start, lam = jnp.where(lam > 0.5, start, constant), jnp.where(lam > 0.5, lam, 1)
    run = damped(problem, start, lam, tolerance, max_steps)
    point = measure(problem, run.state, matmul(run.state, problem.joint))
    return Optima(run.state, point, run.error <= tolerance, run.steps)


@jax.jit
def iterate_from(problem: Problem, lams: Array, start: Array, max_steps: Array) -> Solution:
    optima = jax.vmap(converge_plainly, (None, None, 0, None))(
        problem, start, lams.ravel(), max_steps
    )
    return solution_of(optima, lams)
