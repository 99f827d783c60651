"""The fast update behind `solve`, as a pure `init` and `step`, for loops of your own.

    P′(u|x) ∝ exp( E[λ·log q(u|Y,Z) − (2λ−1)·log q(u|Z) | x] / α(1−λ) )

There is no search here: the steps lead to whichever fixed point the start leads to.

>>> state = init([[9, 1], [1, 9]], [[0.6, 0.4], [0.3, 0.7]], 0.75)
>>> state = jax.lax.while_loop(lambda state: state.change > 1e-6, step, state)
>>> round(float(solution(state).rate), 3)
0.949
"""

import dataclasses
from typing import NamedTuple

import jax
import jax.numpy as jnp
from jax import Array

from ibjax.bottleneck import inputs
from ibjax.bottleneck.inputs import JointLike, NumbersLike
from ibjax.bottleneck.kernel import update
from ibjax.bottleneck.kernel.final import encoder_at
from ibjax.bottleneck.kernel.lanes import Solved
from ibjax.bottleneck.kernel.measure import extent, measure
from ibjax.bottleneck.kernel.problem import Problem, kernel_program, make_problem, matmul
from ibjax.bottleneck.kernel.table import flatten
from ibjax.bottleneck.solution import Solution, solution_of
from ibjax.programs import Program

__all__ = ["State", "init", "solution", "step"]


class State(NamedTuple):
    """A pytree. Only `lam` and `change` are for reading."""

    problem: Problem
    lam: Array
    iterate: update.State
    change: Array  # how far the last step moved √p(u,y,z); infinite before the first


def init(
    joint: JointLike,
    encoder: NumbersLike,
    lam: NumbersLike | None = None,
    *,
    beta: NumbersLike | None = None,
    alpha: float = 1.0,
) -> State:
    """The state at an encoder.

    Args:
        joint: probabilities or counts, [X, Y] or [X, Y, Z]; dense, or SciPy sparse.
        encoder: P(u|x), [X, U]. A cluster that is empty stays so.
        lam: λ in [0, 1].
        beta: β, in place of `lam`.
        alpha: α in [0, 1], as in `solve`.

    Returns:
        A `State`, for `step` and `solution`.

    Examples:
        >>> float(ibjax.fixed_point.init([[9, 1], [1, 9]], [[0.6, 0.4], [0.3, 0.7]], 0.75).change)
        inf
    """
    p_xyz, _ = inputs.as_joint(joint, keep_sparse=True)
    problem = make_problem(flatten(p_xyz), p_xyz.dtype, inputs.as_alpha(alpha))
    lam = inputs.as_single_lam(inputs.lam_or_beta(lam, beta), p_xyz.dtype)
    return first_state(problem, inputs.as_encoder(encoder, p_xyz), lam)


@kernel_program
def first_state(problem: Problem, encoder: Array, lam: Array) -> State:
    table, _ = measure(problem, encoder)
    return State(problem, lam, update.init(table, extent(table)), jnp.full_like(lam, jnp.inf))


def step(state: State) -> State:
    """One update, with momentum: two matrix products and a softmax.

    Args:
        state: from `init` or `step`.

    Returns:
        The next `State`.

    Examples:
        >>> state = ibjax.fixed_point.init([[9, 1], [1, 9]], [[0.6, 0.4], [0.3, 0.7]], 0.75)
        >>> bool(ibjax.fixed_point.step(state).change < 1)
        True
    """
    iterate, change = stepped(state)
    return state._replace(iterate=iterate, change=change)


@Program
def stepped(state: State) -> tuple[update.State, Array]:
    iterate, error = update.step(state.problem, state.iterate, state.lam)
    return iterate, jnp.sqrt(error)


def solution(state: State) -> Solution:
    """The encoder that a state stands for, and its scores.

    Args:
        state: from `init` or `step`.

    Returns:
        A `Solution`, with the encoder [X, U]. It has no `table`.

    Examples:
        >>> state = ibjax.fixed_point.init([[9, 1], [1, 9]], [[0.6, 0.4], [0.3, 0.7]], 0.75)
        >>> ibjax.fixed_point.solution(state).encoder.shape
        (2, 2)
    """
    return solution_at(state)


@Program
def solution_at(state: State) -> Solution:
    problem, lam, iterate, change = state
    point, encoder = encoder_at(problem, iterate.root**2, lam)
    converged = change <= update.least_tolerance(problem, iterate.live, lam)
    solved = Solved(encoder, point, converged, iterate.steps.astype(jnp.int32))
    found = solution_of(jax.tree.map(lambda field: field[None], solved), lam)
    return dataclasses.replace(found, p_u=matmul(problem.rows.p_x, encoder))
