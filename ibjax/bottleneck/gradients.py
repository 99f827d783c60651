"""Derivatives through the optimum, from the optimality conditions and not by unrolling.

At an optimum ∂f/∂P(u|x) is the same for every cluster that x uses. For that to stay so as the table
or λ moves, the encoder must move by the solution of one linear system in the Hessian of f.
"""

from collections.abc import Callable
from typing import Any, NoReturn

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array, lax
from jax.scipy.sparse.linalg import cg

from ibjax.bottleneck.problem import (
    DEAD,
    Problem,
    entropy_terms,
    log_given_context,
    make_problem,
    matmul,
    resolution,
    value,
)
from ibjax.bottleneck.solution import Solution
from ibjax.info.units import TINY

MAX_ITERATIONS = 5000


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
        return solution, Solution(d_lams, *changes, flags, flags)  # type: ignore[call-arg]

    return differentiable


@jax.custom_jvp
def only_once(primals: Any) -> Any:
    return primals


@only_once.defjvp
def _(primals: Any, tangents: Any) -> NoReturn:
    raise NotImplementedError(
        "second derivatives through solve and sweep are not supported; "
        "take finite differences of the gradient in float64"
    )


@jax.jit
def changes_of(
    p_xyz: Any, alpha: Array, solution: Solution, d_p: Array | None, d_lams: Array
) -> tuple[Array, ...]:
    """How the encoder, the rate, the relevance and the objective change, at every λ."""
    p_xyz, solution = only_once((p_xyz, solution))
    problem = p_xyz if d_p is None else make_problem(p_xyz, alpha)
    moved = None if d_p is None else jax.jvp(make_problem, (p_xyz,), (d_p,))[1]

    def at(encoder: Array, lam: Array, d_lam: Array) -> tuple[Array, Array, Array]:
        table = matmul(encoder, problem.joint)
        log_table, log_encoder = log_given_context(problem, table), jnp.log(encoder + TINY)

        def point_change(d_table: Array, d_p_ux: Array) -> Array:
            # Each distribution under a logarithm still sums to one, so its own change cancels.
            logs = d_table * log_table, jnp.sum(d_p_ux * log_encoder, 1)
            return entropy_terms(problem, *logs).sum(0)

        def fit(table: Array, lam: Array) -> Array:
            return value(problem.coefficients, lam)[None] * -log_given_context(problem, table)

        def slopes(table: Array, lam: Array) -> Array:
            """∂f/∂P(u|x), up to a constant for each x."""
            own = problem.alpha * (1 - lam) * log_encoder
            return (matmul(fit(table, lam), problem.given_x) - own) * problem.p_x[None]

        d_table, d_p_ux, push = jnp.zeros_like(table), jnp.zeros_like(encoder), 0
        if moved is not None:
            d_table, d_p_ux = matmul(encoder, moved.joint), encoder * moved.p_x[None]
            own = problem.alpha * (1 - lam) * moved.p_x[None] * log_encoder
            push = matmul(fit(table, lam), moved.joint.T) - own
        push += jax.jvp(slopes, (table, lam), (d_table, d_lam))[1]
        response = jax.linearize(lambda table: slopes(table, lam), table)[1]
        d_encoder = rebalance(problem, encoder, problem.alpha * (1 - lam), response, push)
        direct = point_change(d_table, d_p_ux)
        induced = point_change(matmul(d_encoder, problem.joint), d_encoder * problem.p_x[None])
        # The envelope theorem: the encoder's own change leaves the objective as it is.
        return d_encoder.T, direct + induced, value(direct, lam)

    if solution.lam.ndim:
        at = jax.vmap(at)
    d_encoder, d_point, d_value = at(solution.encoder.mT, solution.lam, d_lams)
    d_objective = d_value + d_lams * (solution.rate + solution.relevance)
    return d_encoder, d_point[..., 0], d_point[..., 1], d_objective


def rebalance(
    problem: Problem, encoder: Array, temperature: Array, response: Callable, push: Array
) -> Array:
    """The change of encoder that cancels `push`, a change in the slopes of f.

    `response` gives the slopes' change for a change of table. In units of √(P/p(x)) the Hessian is
    symmetric and bounded, so conjugate gradients apply, and dead clusters drop out. Duplicate
    clusters make it singular, but the system stays consistent.
    """
    # A hard encoder does not move.
    free = (problem.p_x > DEAD) & (temperature > 0)
    unit = jnp.sqrt(encoder * jnp.where(free, 1 / problem.p_x, 0)[None])
    accuracy = max(10 * resolution(encoder.dtype), 1e-9)

    def on_simplex(change: Array) -> Array:
        return change - encoder * change.sum(0, keepdims=True)

    def in_units(slopes: Array) -> Array:
        return unit * (slopes - jnp.sum(encoder * slopes, 0, keepdims=True))

    def hessian(change: Array) -> Array:
        pull = in_units(response(matmul(on_simplex(unit * change), problem.joint)))
        # The slight ridge keeps rounding out of the singular directions.
        return (temperature + TINY) * (1 + accuracy) * change - pull

    def solve(operator: Callable, target: Array) -> Array:
        change = cg(operator, target, tol=accuracy, maxiter=MAX_ITERATIONS)[0]
        miss = jnp.linalg.norm(operator(change) - target)
        return jnp.where(miss <= 1000 * accuracy * jnp.linalg.norm(target), change, jnp.nan)

    change = lax.custom_linear_solve(hessian, in_units(push), solve, symmetric=True)
    return on_simplex(unit * change)
