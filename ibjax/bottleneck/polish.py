"""The fixed-point solve that every sweep ends in, from the search's starts or from the user's."""

import functools
from typing import NamedTuple

import jax
import jax.numpy as jnp
from jax import Array
from jax.typing import ArrayLike

from ibjax.bottleneck.loop import iterate
from ibjax.bottleneck.mesh import at_each_lam, gathered
from ibjax.bottleneck.moves import soften
from ibjax.bottleneck.plan import Plan
from ibjax.bottleneck.problem import (
    Problem,
    measure,
    resolution,
    sum_over_x,
    tradeoff_at,
    value,
    widen,
)
from ibjax.bottleneck.search import Finds
from ibjax.bottleneck.solution import Solution
from ibjax.bottleneck.update import accelerate, damped, final_tolerance

MAX_EXCHANGES = 8
HARD_STEPS = 200


class Scores(NamedTuple):
    point: Array  # rate and relevance
    converged: Array
    steps: Array


def solution_of(encoders: Array, scores: Scores, lams: Array) -> Solution:
    """From one encoder [X, U] and its scores for each λ, in the shape of `lams`."""
    encoders, points, converged, steps = (
        a.reshape(lams.shape + a.shape[1:]) for a in (encoders, *scores)
    )
    points = points.clip(0)  # Only rounding can take either below zero.
    rate, relevance = points[..., 0], points[..., 1]
    return Solution(lams, encoders, rate, relevance, value(points, lams), converged, steps)


def polish(
    problem: Problem, lams: Array, found: list[Finds], max_steps: Array, plan: Plan
) -> Solution:
    """Take the best find for each λ to convergence, until none is beaten by another λ's."""
    grid = lams.ravel()
    size, noise = len(grid), 2 * resolution(lams.dtype)
    constant = Finds(widen(problem.p_c[None], plan.clusters)[None], jnp.zeros((1, 2), lams.dtype))

    def join(*parts: Finds) -> Finds:
        return jax.tree.map(lambda *fields: jnp.concatenate(fields), *parts)

    def exchange(own: Finds, rivals: Finds) -> tuple[Array, Array]:
        """Each λ's own table unless a rival is clearly better, and the most that any gains."""
        values = value(rivals.points[None], grid[:, None])
        gain = values.max(1) - value(own.points, grid)
        better = (gain > noise)[:, None, None]
        return jnp.where(better, rivals.tables[values.argmax(1)], own.tables), gain.max()

    def converge(problem: Problem, _: None, lane: tuple[Array, Array, Scores]) -> tuple:
        table, lam, last = lane
        tolerance = final_tolerance(problem, table, lam, plan.clusters)
        # Rows on the edge of a tie can flip for ever, so a hard encoder runs in spells, and has
        # also converged once a whole spell gains nothing.
        tradeoff, spell = tradeoff_at(problem, lam), HARD_STEPS + plan.rows // 2000
        hard = (tradeoff.slack > 0) & (spell < max_steps)
        run = accelerate(problem, table, tradeoff, tolerance, jnp.where(hard, spell, max_steps))
        encoder, table = run.state.encoder, run.state.root**2
        point = measure(problem, encoder, table)
        converged = (run.error <= tolerance) | hard & (abs(value(point - last.point, lam)) <= noise)
        steps = last.steps + run.steps
        goes_on = hard & ~converged & (steps < max_steps)
        return encoder.T, (table, Scores(point, converged, steps), goes_on)

    def step(state: tuple[Array, Array, Scores]) -> tuple[tuple[Array, Array, Scores], Array]:
        lanes = state[0], grid, state[2]
        encoders, (tables, scores, goes_on) = at_each_lam(converge, plan, problem, None, lanes)
        polished = Finds(tables, scores.point)
        tables, gain = exchange(polished, join(polished, constant) if sampled else polished)
        return (tables, encoders, scores), gain + goes_on.any()

    origin, sampled = jnp.zeros((size, 2), lams.dtype), plan.sample < plan.rows and plan.walkers
    tables, _ = exchange(constant._replace(points=origin), join(constant, *found))
    if sampled:
        # A cell that is empty only in the sample must not bar rows from a cluster.
        tables = jax.vmap(lambda table: soften(problem, table, 1e-3))(tables)
    unset = jnp.zeros((size, len(problem.p_x), plan.clusters), lams.dtype)
    state = tables, unset, Scores(origin, jnp.zeros(size, bool), jnp.zeros(size, jnp.int32))
    _, encoders, scores = iterate(step, state, noise, MAX_EXCHANGES).state
    return gathered(plan.mesh, solution_of(encoders[:, : plan.rows], scores, lams))


def converge_plainly(
    problem: Problem, start: Array, lam: Array, max_steps: ArrayLike
) -> tuple[Array, Scores]:
    """The paper's plain iteration at one λ, from an encoder [X, U] to another."""
    start, tolerance = start.T, resolution(start.dtype)
    # The paper iterates only above ½: up to there, the constant encoder is optimal.
    start = jnp.where(lam > 0.5, start, widen(jnp.ones_like(start[:1]), len(start)))
    run = damped(problem, start, jnp.where(lam > 0.5, lam, 1), tolerance, max_steps)
    point = measure(problem, run.state, sum_over_x(problem, run.state, problem.joint))
    return run.state.T, Scores(point, run.error <= tolerance, run.steps)


@functools.partial(jax.jit, static_argnames="plan")
def iterate_from(
    problem: Problem, lams: Array, start: Array, max_steps: Array, plan: Plan
) -> Solution:
    def converge(problem: Problem, start: Array, lane: tuple[Array, Array]) -> tuple[Array, Scores]:
        return converge_plainly(problem, start, *lane)

    lanes = lams.ravel(), jnp.full(lams.size, max_steps)
    encoders, scores = at_each_lam(converge, plan, problem, start, lanes)
    return gathered(plan.mesh, solution_of(encoders[:, : plan.rows], scores, lams))
