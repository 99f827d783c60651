"""Derivatives through the optimum, from the optimality conditions and not by unrolling.

At an optimum ∂f/∂P(u|x) is the same for every cluster that x uses. For that to stay so as the table
or λ moves, the encoder must move by the solution of one linear system in the Hessian of f.
"""

from collections.abc import Callable

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from ibjax.arrays import Numbers
from ibjax.bottleneck.kernel.measure import EMPTY, log_posteriors, value, weigh
from ibjax.bottleneck.kernel.problem import Problem, make_problem, matmul
from ibjax.bottleneck.kernel.table import flatten
from ibjax.bottleneck.kernel.update import log_fit
from ibjax.bottleneck.linear import accuracy_for, only_once, solve_symmetric
from ibjax.bottleneck.solution import Solution
from ibjax.info.units import TINY
from ibjax.programs import Program


def with_derivatives(
    solver: Callable[..., Solution], alpha: float, fixed: Problem | None = None
) -> Callable[..., Solution]:
    """Give `solver(p_xyz, lams, start)` its derivatives in the table and in λ.

    A sparse table is no JAX value, so it comes as a `fixed` problem, and p_xyz is None.
    """
    differentiable = jax.custom_jvp(solver)

    @differentiable.defjvp
    def _(primals: tuple, tangents: tuple) -> tuple[Solution, Solution]:
        (p_xyz, lams, _), (d_p, d_lams, _) = primals, tangents
        solution = differentiable(*primals)
        flags = np.zeros(lams.shape, jax.dtypes.float0)
        changes = changes_of(fixed or p_xyz, alpha, solution, d_p, d_lams)
        fields: tuple = d_lams, *changes, flags, flags
        return solution, Solution(*fields)

    return differentiable


@Program
def changes_of(
    p_xyz: Array | Problem, alpha: float, solution: Solution, d_p: Array | None, d_lams: Array
) -> tuple[Array, ...]:
    """How the encoder, the rate, the relevance and the objective change, at every λ."""
    p_xyz, solution = only_once((p_xyz, solution))
    problem = (
        p_xyz if isinstance(p_xyz, Problem) else make_problem(flatten(p_xyz), p_xyz.dtype, alpha)
    )
    p_x, joint, given_x, _ = problem.rows

    def at(encoder: Array, lam: Array, d_lam: Array) -> tuple[Array, Array, Array]:
        table = matmul(encoder, joint)
        logs, log_encoder = log_posteriors(problem, table), jnp.log(encoder + TINY)

        def point_change(d_table: Array, d_p_ux: Array) -> Array:
            # Each distribution under a logarithm still sums to one, so its own change cancels.
            return weigh(problem, d_table, logs, jnp.sum(d_p_ux * log_encoder, 1)).sum(0)

        def slopes(table: Array, lam: Array) -> Array:
            """∂f/∂P(u|x), up to a constant for each x."""
            own = problem.alpha * (1 - lam) * log_encoder
            return (matmul(log_fit(problem, table, lam), given_x) - own) * p_x

        d_table, d_p_ux, push = (
            jnp.zeros_like(table),
            jnp.zeros_like(encoder),
            jnp.zeros_like(encoder),
        )
        if d_p is not None:
            d_joint, d_p_x = d_p.reshape(len(p_x), -1), d_p.sum((1, 2))
            d_table, d_p_ux = matmul(encoder, d_joint), encoder * d_p_x
            own = problem.alpha * (1 - lam) * d_p_x * log_encoder
            push = matmul(log_fit(problem, table, lam), d_joint.T) - own
        push += jax.jvp(slopes, (table, lam), (d_table, d_lam))[1]
        response = jax.linearize(lambda table: slopes(table, lam), table)[1]
        d_encoder = rebalance(problem, encoder, problem.alpha * (1 - lam), response, push)
        direct = point_change(d_table, d_p_ux)
        induced = point_change(
            matmul(d_encoder, problem.rows.joint), d_encoder * problem.rows.p_x[None]
        )
        # The envelope theorem: the encoder's own change leaves the objective as it is.
        return d_encoder.T, direct + induced, value(direct, lam)

    if solution.lam.ndim:
        at = jax.vmap(at)
    d_encoder, d_point, d_value = at(solution.encoder.mT, solution.lam, d_lams)
    d_objective = d_value + d_lams * (solution.rate + solution.relevance)
    return d_encoder, d_point[..., 0], d_point[..., 1], d_objective


def rebalance(
    problem: Problem, encoder: Array, temperature: Numbers, response: Callable, push: Array
) -> Array:
    """The change of encoder that cancels `push`, a change in the slopes of f.

    `response` gives the slopes' change for a change of table. In units of √(P/p(x)) the Hessian is
    symmetric and bounded, so iteration converges, and dead clusters drop out. Duplicate
    clusters make it singular, but the system stays consistent.
    """
    # A hard encoder does not move.
    free = (problem.rows.p_x > EMPTY) & (temperature > 0)
    unit = jnp.sqrt(encoder * jnp.where(free, 1 / problem.rows.p_x, 0)[None])
    accuracy = accuracy_for(encoder)

    def on_simplex(change: Array) -> Array:
        return change - encoder * change.sum(0, keepdims=True)

    def in_units(slopes: Array) -> Array:
        return unit * (slopes - jnp.sum(encoder * slopes, 0, keepdims=True))

    def hessian(change: Array) -> Array:
        pull = in_units(response(matmul(on_simplex(unit * change), problem.rows.joint)))
        # The slight ridge keeps rounding out of the singular directions.
        return change * ((temperature + TINY) * (1 + accuracy)) - pull

    return on_simplex(unit * solve_symmetric(hessian, in_units(push)))
