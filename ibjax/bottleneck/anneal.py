"""The search for wide tables, such as documents by words: annealing without self-attraction.

With few rows for each cell of a cluster, a row's own counts hold it in whichever cluster it starts
in, and plain updates freeze at once. So each row is scored against the clusters as they would be
without it, as the sequential bottleneck does, but softly and for all rows together.

No one β suits all tables. It is steered to make H(U|X) follow a schedule.
"""

import math
from typing import NamedTuple

import jax.numpy as jnp
import numpy as np
from jax import Array, lax

from ibjax.bottleneck import segments
from ibjax.bottleneck.moves import gather, mergers, soften
from ibjax.bottleneck.plan import Plan
from ibjax.bottleneck.problem import Problem, masses, measure, tradeoff_at
from ibjax.bottleneck.search import Finds
from ibjax.bottleneck.update import accelerate
from ibjax.info.units import LN2, TINY

# Steps: to cool with spare clusters, to merge those away, to cool again, and to settle.
COOL, MERGE, RECOOL, SETTLE = 30, 6, 36, 8
# H(U|X) as a share of its most, where each cooling starts.
HOT, WARM = 0.7, 0.5
LOYALTY = 0.3
UNITS = 2.0**30
STEPS_AT_EACH_LAM = 20


def quick_log2(x: Array) -> Array:
    """To within 0.01, from the bits of a float32. It more than halves the time of a step."""
    bits = lax.bitcast_convert_type(x.astype(jnp.float32), jnp.int32)
    mantissa = lax.bitcast_convert_type(bits & (2**23 - 1) | 127 << 23, jnp.float32)
    bend = mantissa * (1.038 - 0.346 * mantissa) - 127.692
    return (bits.astype(jnp.float32) * 2.0**-23 + bend).astype(x.dtype)


def table_exactly(problem: Problem, encoder: Array) -> Array:
    """p(u,c), added up in integers and so the same in any order.

    Annealing amplifies rounding, and would otherwise end elsewhere on another number of devices.
    """
    matrix = segments.as_segments(problem.joint)
    source = segments.stored(encoder, matrix)
    unit = segments.take(problem.per_c, segments.columns_of(matrix))[:, None]

    def term(x: Array, p_xc: Array) -> Array:
        return (segments.take(source, x) * (p_xc * unit * UNITS)).astype(jnp.int32)

    units = lax.psum(segments.sum_terms(matrix, term), problem.row_axes.names)
    return units.T * (problem.p_c[None] / UNITS)


def sum_exactly(values: Array, most: float, devices: tuple[str, ...] = ()) -> Array:
    """Likewise, the sum along the last axis, which must be under `most`."""
    units = (values * (UNITS / most)).round().astype(jnp.int32).sum(-1, dtype=jnp.int32)
    return lax.psum(units, devices).astype(values.dtype) * (most / UNITS)


def mean_exactly(problem: Problem, by_row: Array) -> Array:
    """The mean over x of the sum over u of values [X, U]."""
    return sum_exactly(sum_exactly(by_row, 16) * problem.p_x, 16, problem.row_axes.names)


def scores_without_self(problem: Problem, encoder: Array, table: Array, beta: Array) -> Array:
    """`scores`, as the gain of moving each x whole into clusters that do not hold it. [X, U]."""
    matrix = segments.as_segments(problem.given_x)
    x, by_column = segments.columns_of(matrix), segments.stored(table.T, matrix)
    share = segments.take(segments.stored(encoder, matrix), x)
    p_x = segments.take(problem.p_x, x)[:, None]

    def term(c: Array, given_x: Array) -> Array:
        own = given_x * p_x
        rest = abs(segments.take(by_column, c) - share * own)  # Negative only by rounding.
        # The mean of log t from `rest` to `rest + own`, exact where either is far the larger.
        twice_mean = quick_log2(rest * (rest + own) + (own * own * math.e**-2 + TINY))
        in_rate, in_relevance = (segments.take(k, c)[:, None] for k in problem.coefficients.T)
        return twice_mean * (LN2 / 2 * given_x * (in_rate - beta * in_relevance))

    return segments.sum_terms(matrix, term)


def schedule_for(plan: Plan) -> tuple[np.ndarray, np.ndarray]:
    """At each step: H(U|X) in nats, and how many clusters stay."""
    cool, recool = np.linspace(HOT, 0.05, COOL), np.linspace(WARM, 0, RECOOL)
    share = np.r_[cool, np.full(MERGE, cool[-1]), recool, np.zeros(SETTLE)]
    keep = np.interp(range(len(share)), [COOL - 1, COOL + MERGE - 2], [plan.slots, plan.clusters])
    return share * np.log(keep.round()), keep.round().astype(np.int32)


class Annealer(NamedTuple):
    encoder: Array  # [X, U]
    change: Array  # that the last step asked for
    damping: Array
    log_beta: Array


def cool(problem: Problem, start: Array, plan: Plan) -> Array:
    """A nearly hard clustering's table, from a random encoder [X, slots]."""
    one = jnp.ones((), start.dtype)

    def step(state: Annealer, now: tuple) -> tuple[Annealer, None]:
        target, keep, merges = now
        table = table_exactly(problem, state.encoder)

        def merge(encoder: Array, table: Array) -> tuple[Array, Array]:
            slots = mergers(problem, encoder.T, table, one, keep)
            return gather(encoder.T, slots).T, gather(table, slots)

        encoder, table = lax.cond(merges, merge, lambda *both: both, state.encoder, table)
        beta = jnp.exp(state.log_beta)
        # A row that fills clusters alone would otherwise spread over several, and waste them.
        fills = encoder * problem.p_x[:, None] / (masses(problem, table)[None] + TINY)
        loyalty = LOYALTY * beta * encoder * fills**2
        logits = scores_without_self(problem, encoder, table, beta) + loyalty
        logits = jnp.where(jnp.arange(plan.slots)[None] < keep, logits, -1e30)
        logits -= logits.max(1, keepdims=True)
        total = sum_exactly(jnp.exp(logits), plan.slots)[:, None]
        best, log_best = jnp.exp(logits) / total, logits - jnp.log(total)
        entropy = mean_exactly(problem, -best * log_best)
        agreement = mean_exactly(problem, (best - encoder) * state.change)
        # Rows that all move at once overshoot. Take shorter steps for as long as they turn back.
        damping = jnp.minimum(state.damping * jnp.where(agreement < 0, 0.6, 1.15), 1)
        steer = jnp.clip((entropy - target) / jnp.log(keep * one + 0.1), -0.3, 0.15)
        log_beta = jnp.clip(state.log_beta + steer + 0.3 * (target <= 0), 0, 12)
        return Annealer(
            encoder + damping * (best - encoder), best - encoder, damping, log_beta
        ), None

    targets, keep = schedule_for(plan)
    schedule = targets.astype(start.dtype), keep, np.diff(keep, prepend=plan.slots) < 0
    state = Annealer(start, jnp.zeros_like(start), 0.6 * one, math.log(5) * one)
    return table_exactly(problem, lax.scan(step, state, schedule)[0].encoder)[: plan.clusters]


def anneal(problem: Problem, lams: Array, start: Array, plan: Plan) -> Finds:
    """Cool to a hard clustering, and carry it down the sorted λ."""

    def visit(table: Array, lam: Array) -> tuple[Array, Finds]:
        table, tradeoff = soften(problem, table, 1e-3), tradeoff_at(problem, lam)
        last = accelerate(problem, table, tradeoff, 1e-6, STEPS_AT_EACH_LAM).state
        return last.root**2, Finds(last.root**2, measure(problem, last.encoder, last.root**2))

    return lax.scan(visit, cool(problem, start, plan), lams, reverse=True)[1]


def random_start(rows: int, plan: Plan, seed: int, dtype: np.dtype) -> np.ndarray:
    draws = np.random.default_rng(seed).standard_exponential((rows, plan.slots), np.float32)
    return (draws / draws.sum(1, keepdims=True)).astype(dtype)
