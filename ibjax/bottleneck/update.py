"""The fixed-point update: undamped with momentum, or damped as in the paper.

Both are two matrix products and a softmax, and both stand on `scores`.
"""

import functools
import math
from typing import NamedTuple

import jax
import jax.numpy as jnp
from jax import Array, lax
from jax.typing import ArrayLike

from ibjax.bottleneck.loop import Run, iterate
from ibjax.bottleneck.problem import (
    FEW,
    Problem,
    Tradeoff,
    is_live,
    log_given_context,
    matmul,
    resolution,
    sum_over_x,
    tradeoff_at,
)
from ibjax.bottleneck.segments import Segments
from ibjax.info.units import TINY

# About this many scores at a time stay in a CPU's cache.
BLOCK = 2**20


def scores(problem: Problem, table: Array, tradeoff: Tradeoff) -> Array:
    """How well each cluster suits each x, [U, X]: E[λ·log q(u|Y,Z) − (2λ−1)·log q(u|Z) | x]."""
    fit = tradeoff.weights * -log_given_context(problem, table)
    score = matmul(fit, problem.given_x)
    if isinstance(problem.given_x, Segments):
        # A row without mass is scored as an average one, which would not be sparse.
        return jnp.where(problem.p_x[None] < TINY, matmul(fit, problem.p_c)[:, None], score)
    return score


def column_max(score: Array) -> Array:
    """jaxlib 0.10's own `max` is ten times slower here, and any reduction of over 32 rows four."""

    def larger(a: Array, b: Array) -> Array:
        return lax.select(a > b, a, b)

    parts = -(-len(score) // 32)
    if 1 < parts <= 16:
        size = -(-len(score) // parts)
        starts = [min(part * size, len(score) - size) for part in range(parts)]
        score = functools.reduce(larger, (score[first : first + size] for first in starts))
    return lax.reduce(score, score.dtype.type(-jnp.inf), larger, (0,))


def best_encoder(problem: Problem, table: Array, tradeoff: Tradeoff) -> Array:
    """The undamped update: a softmax of the scores at temperature 1−λ, an argmax at λ = 1."""
    score = scores(problem, table, tradeoff)
    best = column_max(score)
    odds = jnp.exp(jnp.minimum(score - best[None] + tradeoff.slack, 0) * tradeoff.coldness)
    # A product, since `sum` is as slow as `max`.
    return odds * (1 / matmul(jnp.ones((1, len(odds)), odds.dtype), odds))


def update(problem: Problem, table: Array, tradeoff: Tradeoff, old: Array) -> tuple[Array, Array]:
    """The best encoder and its table. A large dense one is written over `old`, block by block."""
    rows, blocks = old.shape[1], old.size // BLOCK
    if blocks < 2 or isinstance(problem.joint, Segments) or jax.default_backend() != "cpu":
        encoder = best_encoder(problem, table, tradeoff)
        return encoder, sum_over_x(problem, encoder, problem.joint)
    size = -(-rows // blocks)

    def add_block(number: Array, so_far: tuple[Array, Array]) -> tuple[Array, Array]:
        first = jnp.minimum(number * size, rows - size)
        given_x = lax.dynamic_slice_in_dim(problem.given_x, first, size, 1)
        part = best_encoder(problem._replace(given_x=given_x), table, tradeoff)
        # The last block overlaps the one before it.
        is_new = first + jnp.arange(size) >= number * size
        joint = lax.dynamic_slice_in_dim(problem.joint, first, size) * is_new[:, None]
        encoder = lax.dynamic_update_slice_in_dim(so_far[0], part, first, 1)
        return encoder, so_far[1] + matmul(part, joint)

    encoder, total = lax.fori_loop(0, blocks, add_block, (old, jnp.zeros_like(table)))
    return encoder, lax.psum(total, problem.row_axes.names)


def final_tolerance(problem: Problem, table: Array, lam: Array, clusters: int) -> Array:
    """The squared distance that √p(u,c) may still move in a step, in a converged encoder.

    It stays above a step's rounding noise, which grows with β and with the clusters in use. With
    few clusters it is no wider than that, since slow passages to a better optimum are common.
    """
    live = is_live(problem, table).sum(dtype=lam.dtype)
    allowance = live / 3 if clusters <= FEW else jnp.minimum(live**1.5 / 4, 100)
    allowance = jnp.maximum(allowance, jnp.minimum(0.03 / (1 - lam), 8))
    return (resolution(table.dtype) * allowance) ** 2


class Iterate(NamedTuple):
    encoder: Array
    root: Array  # √p(u,c) under `encoder`
    ahead: Array  # `root` carried forward by momentum: where the next step starts
    momentum: Array  # k/(k+2), k steps after it was last dropped
    steps: Array


def sums(a: Array, b: Array) -> tuple[Array, Array]:
    """Two sums in one kernel, which compiles faster than the four that XLA would make."""
    zero = jnp.zeros((), a.dtype)
    return lax.reduce((a, b), (zero, zero), lambda p, q: (p[0] + q[0], p[1] + q[1]), (0, 1))


def accelerate(
    problem: Problem, table: Array, tradeoff: Tradeoff, tolerance: ArrayLike, max_steps: ArrayLike
) -> Run[Iterate]:
    """Repeat the undamped update until one step moves √p(u,c) by a squared `tolerance`.

    Plain steps crawl near a transition, so each starts ahead of the last (Nesterov's momentum,
    over-relaxed), for as long as the update agrees with the direction of travel.
    """
    # Momentum can swing a hard encoder's rows to and fro for ever. Plain steps cannot.
    rows = len(problem.p_x) * lax.axis_size(problem.row_axes.names)
    patience = jnp.maximum(20 + rows // 8000, 1e5 / tradeoff.coldness)

    def step(last: Iterate) -> tuple[Iterate, Array]:
        encoder, table = update(problem, last.ahead**2, tradeoff, last.encoder)
        root = jnp.sqrt(table)
        residual, velocity = root - last.ahead, root - last.root
        agreement, error = sums(residual * velocity, residual * residual)
        momentum = jnp.where(agreement > 0, (1 + last.momentum) / (3 - last.momentum), 0)
        momentum = jnp.where(last.steps < patience, momentum, 0)
        ahead = root + momentum * (velocity + 0.7 * residual)
        # Momentum must not carry a mass to zero, from where it could not return.
        return Iterate(encoder, root, jnp.maximum(ahead, root / 3), momentum, last.steps + 1), error

    root = jnp.sqrt(table)
    unset = jnp.zeros((len(table), len(problem.p_x)), table.dtype)
    start = Iterate(unset, root, root, *jnp.zeros(2, table.dtype))
    return iterate(step, start, tolerance, max_steps)


def damped(
    problem: Problem, encoder: Array, lam: Array, tolerance: float, max_steps: ArrayLike
) -> Run[Array]:
    """Repeat the paper's step, (6) and (7), until no probability of the encoder grows.

    Growth is judged in logarithms, so that a tiny probability on its way up is not missed.
    """

    tradeoff = tradeoff_at(problem, lam)
    # The convex terms' total weight, 2λ−1 in the paper: with this much inertia f never falls.
    inertia = matmul(tradeoff.weights[0].clip(0), problem.p_c)

    def step(log_encoder: Array) -> tuple[Array, Array]:
        score = scores(problem, sum_over_x(problem, jnp.exp(log_encoder), problem.joint), tradeoff)
        # Below TINY a logarithm would only lose precision. A true zero stays one, as in the paper.
        old = jnp.maximum(log_encoder, math.log(TINY))
        logits = (inertia * old + score) / (inertia + 1 / tradeoff.coldness)
        new = jax.nn.log_softmax(jnp.where(encoder > 0, logits, -jnp.inf), 0)
        return new, sum_over_x(problem, (new - old).max(0).clip(math.log(TINY)), problem.p_x)

    run = iterate(step, jnp.log(encoder), tolerance, max_steps)
    return run._replace(state=jnp.exp(run.state))
