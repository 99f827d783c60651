"""The fast fixed-point update, as `init` and `step`: two matrix products and a softmax.

    P′(u|x) ∝ exp( E[λ·log q(u|Y,Z) − (2λ−1)·log q(u|Z) | x] / α(1−λ) )

It is the paper's update without its damping, and never lowers f either.
"""

import functools
from collections.abc import Callable
from typing import NamedTuple

import jax.numpy as jnp
import numpy as np
from jax import Array, lax
from jax.typing import ArrayLike

from ibjax.arrays import Numbers, Scalar
from ibjax.bottleneck.kernel.loop import Run, iterate
from ibjax.bottleneck.kernel.measure import log_posteriors, resolution
from ibjax.bottleneck.kernel.problem import Problem, Rows, matmul, sum_over_rows
from ibjax.bottleneck.kernel.segments import Segments
from ibjax.info.units import TINY

# The score of an empty cluster. It is far below log TINY, so that no row ever enters one.
BARRED = -1000.0
# Below this temperature α(1−λ), an encoder is hard.
HARD = 1e-5
# How far past the plain update each step looks, beyond its momentum. More overshoots.
OVER_RELAXATION = 0.7
# Momentum may take a root only to this share of itself: from zero it could not return.
LEAST_SHARE = 1 / 3
# Momentum can swing a hard encoder's rows to and fro for ever, so it stops after this many steps,
# and one more for each so many rows. At a temperature t, it goes on for t/HARD steps at least.
HARD_MOMENTUM_STEPS, ROWS_PER_MOMENTUM_STEP = 20, 8000
# XLA reduces up to this many rows in one fast loop, and more in a slow tree.
FASTEST_REDUCTION = 32


def temperature(problem: Problem, lam: Scalar) -> Array:
    return jnp.maximum(problem.alpha * (1 - lam), TINY)


def log_fit(problem: Problem, table: Numbers, lam: Scalar, live: Scalar | None = None) -> Array:
    """λ·log q(u|y,z) − (2λ−1)·log q(u|z), [U, C]: how well each cluster suits each column.

    No row can enter the clusters after the first `live`.
    """
    cells, tasks = log_posteriors(problem, table)
    in_tasks = (1 - lam - lam * problem.task_weight) * problem.counted
    fit = lam * problem.weights * cells + in_tasks * tasks
    return jnp.where(live is None or jnp.arange(len(fit))[:, None] < live, fit, BARRED)


def scores(problem: Problem, rows: Rows, fit: Array) -> Array:
    """How well each cluster suits each x, [U, X]: the mean of `fit` given x."""
    score = matmul(fit, rows.given_x)
    if isinstance(rows.given_x, Segments):
        # A row without mass is scored as an average one, which would not be sparse.
        return jnp.where(rows.p_x < TINY, matmul(fit, problem.p_c)[:, None], score)
    return score


def over_clusters(array: Array, combine: Callable[[Array, Array], Array], unit: float) -> Array:
    """Reduce [U, X] to [X], after folding the rows down to as few as XLA is fast at."""
    parts = next(n for n in range(1, len(array) + 1) if len(array) <= n * FASTEST_REDUCTION)
    if 1 < parts <= 16 and len(array) % parts == 0:
        array = functools.reduce(combine, jnp.split(array, parts))
    return lax.reduce(array, array.dtype.type(unit), combine, (0,))


def best_scores(score: Array) -> Array:
    # `max` also passes NaN on, which makes it slower.
    return over_clusters(score, lambda a, b: lax.select(a > b, a, b), -jnp.inf)


def best_places(score: Array) -> Array:
    """`score.argmax(0)`, in two reductions that are vectorised, as XLA's own is not."""
    places = jnp.arange(len(score), dtype=score.dtype)[:, None]
    return -best_scores(jnp.where(score == best_scores(score), -places, -len(score))).astype(
        np.int32
    )


def odds_of(problem: Problem, rows: Rows, fit: Array, lam: Scalar) -> tuple[Array, Array]:
    """The softmax of the scores, as odds [U, X] and the factor [X] that normalises them."""
    score, heat = scores(problem, rows, fit), temperature(problem, lam)
    # Rounding would flip a hard row between two equally good clusters, so it is shared instead.
    slack = jnp.where(heat < HARD, 3 * resolution(fit.dtype), 0).astype(fit.dtype)
    below = score - (best_scores(score) - slack)
    odds = jnp.exp(lax.select(below < 0, below * (1 / heat), jnp.zeros_like(below)))
    return odds, 1 / over_clusters(odds, lax.add, 0)


def best_encoder(problem: Problem, rows: Rows, fit: Array, lam: Scalar) -> Array:
    odds, factor = odds_of(problem, rows, fit, lam)
    return odds * factor


def update(problem: Problem, table: Array, lam: Scalar, live: Scalar) -> Array:
    """The cluster table after one plain step."""
    fit = log_fit(problem, table, lam, live)

    def on_tile(rows: Rows) -> Array:
        odds, factor = odds_of(problem, rows, fit, lam)
        if isinstance(rows.joint, Segments) or rows.joint.shape[1] > 2 * len(odds):
            return matmul(odds * factor, rows.joint)
        # Cutting out a tile copies it anyway, so it takes the factor for free.
        return matmul(odds, rows.joint * factor[:, None])

    return sum_over_rows(problem, on_tile)


class State(NamedTuple):
    root: Array  # √p(u,c) under the latest encoder
    ahead: Array  # `root` carried forward by momentum: where the next step starts
    momentum: Array  # k/(k+2), k steps after it was last dropped
    steps: Array
    live: Array  # the clusters after this many are padding


def init(table: Numbers, live: ArrayLike, steps: ArrayLike = 0) -> State:
    """The state at a cluster table [U, C], which `steps` earlier steps have led to."""
    import chex  # Not at the top: it is slow to import, and a kept program is never traced.

    chex.assert_rank(table, 2)
    root = jnp.sqrt(table)
    return State(
        root, root, jnp.zeros((), table.dtype), jnp.asarray(steps, table.dtype), jnp.asarray(live)
    )


def step(problem: Problem, state: State, lam: Scalar) -> tuple[State, Array]:
    """One update, and the squared distance by which it moved √p(u,c).

    Plain steps crawl near a transition, so each starts ahead of the last (Nesterov's momentum),
    for as long as the update agrees with the direction of travel.
    """
    import chex

    chex.assert_shape([state.root, state.ahead], (None, len(problem.p_c)))
    chex.assert_rank([state.momentum, lam], 0)
    root = jnp.sqrt(update(problem, state.ahead**2, lam, state.live))
    residual, velocity = root - state.ahead, root - state.root
    agreement, error = totals(residual * velocity, residual * residual)
    hard_steps = HARD_MOMENTUM_STEPS + problem.row_count / ROWS_PER_MOMENTUM_STEP
    allowed = state.steps < jnp.maximum(hard_steps, temperature(problem, lam) / HARD)
    momentum = jnp.where(allowed & (agreement > 0), (1 + state.momentum) / (3 - state.momentum), 0)
    ahead = root + momentum * (velocity + OVER_RELAXATION * residual)
    return State(
        root, jnp.maximum(ahead, LEAST_SHARE * root), momentum, state.steps + 1, state.live
    ), error


def totals(a: Array, b: Array) -> tuple[Array, Array]:
    """Two sums, first down the columns: only that direction is vectorised."""
    zero = np.zeros((), a.dtype)
    columns = tuple(over_clusters(array, lax.add, 0) for array in (a, b))
    return lax.reduce(columns, (zero, zero), lambda p, q: (p[0] + q[0], p[1] + q[1]), (0,))


def relax(
    problem: Problem, state: State, lam: Scalar, tolerance: ArrayLike, max_steps: ArrayLike
) -> Run[State]:
    """Repeat `step` until it moves √p(u,c) by no more than `tolerance`."""
    return iterate(lambda last: step(problem, last, lam), state, jnp.square(tolerance), max_steps)


def least_tolerance(problem: Problem, live: Array, lam: Numbers) -> Array:
    """The tolerance of a converged encoder: just above the rounding noise of one step.

    That noise was measured to grow in proportion to the live clusters and to β. With many clusters
    to spare there are no slow passages to a better optimum, so a wider margin is safe there.
    """
    live = live.astype(lam.dtype)
    by_clusters = jnp.where(problem.clusters <= 64, live / 3, jnp.minimum(live**1.5 / 4, 100))
    by_beta = jnp.minimum(0.03 / (1 - lam), 8)
    return resolution(lam.dtype) * jnp.maximum(by_clusters, by_beta)
