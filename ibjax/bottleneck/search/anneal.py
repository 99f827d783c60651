"""A start for wide tables, such as documents by words: annealing without self-attraction.

With few rows for each cell of a cluster, a row's own counts hold it in whichever cluster it starts
in, and plain updates freeze at once. So each row is scored against the clusters as they would be
without it, as in the single-row moves, but softly and for all rows together.

No one β suits all tables. It is steered so that H(U|X) follows a schedule: cool with spare
clusters, merge those away, warm up, and cool again.
"""

import math
from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array, lax

from ibjax.arrays import Numbers, is_traced
from ibjax.bottleneck.kernel.measure import masses
from ibjax.bottleneck.kernel.problem import (
    Problem,
    Rows,
    kernel_program,
    matmul,
    over_rows,
    step_cost,
    sum_over_rows,
)
from ibjax.bottleneck.kernel.prune import destinations, gather, partners
from ibjax.bottleneck.kernel.update import HARD
from ibjax.bottleneck.runtime import flow
from ibjax.bottleneck.runtime.sizes import BURST, resize
from ibjax.bottleneck.search.moves import joining_gains
from ibjax.bottleneck.search.settings import Annealing
from ibjax.info.units import LN2, TINY
from ibjax.progress import Report


class Schedule(NamedTuple):
    """For each step."""

    entropy: Numbers  # the H(U|X) to steer for, in nats
    keep: Numbers  # how many clusters stay
    merges: Numbers  # whether that is fewer than before


class Annealer(NamedTuple):
    encoder: Numbers  # [X, U]
    change: Numbers  # that the last step asked for
    table: Numbers
    damping: Numbers
    log_beta: Numbers
    steps: Numbers


def quick_log2(x: Array) -> Array:
    """To within 0.01, from the bits of a float32. It more than halves the time of a step."""
    bits = lax.bitcast_convert_type(x.astype(jnp.float32), jnp.int32)
    mantissa = lax.bitcast_convert_type(bits & (2**23 - 1) | 127 << 23, jnp.float32)
    bend = mantissa * (1.038 - 0.346 * mantissa) - 127.692  # A parabola, fitted on [1, 2].
    return (bits.astype(jnp.float32) * 2.0**-23 + bend).astype(x.dtype)


def quick_mean_log(rest: Array, own: Array) -> Array:
    """The mean of log t from `rest` to `rest + own`, exact where either is far the larger."""
    return quick_log2(rest * (rest + own) + (own * own * math.e**-2 + TINY)) * (LN2 / 2)


def schedule_for(slots: int, clusters: int, dtype: np.dtype, settings: Annealing) -> Schedule:
    (cooling, merging, recooling, settling), (hot, cold, warm) = settings.steps, settings.entropies
    cool, recool = np.linspace(hot, cold, cooling), np.linspace(warm, 0, recooling)
    share = np.concatenate([cool, np.full(merging, cold), recool, np.zeros(settling)])
    ends = cooling - 1, cooling + merging - 2
    keep = np.interp(range(len(share)), ends, [slots, clusters]).round().astype(np.int32)
    return Schedule((share * np.log(keep)).astype(dtype), keep, np.diff(keep, prepend=slots) < 0)


@kernel_program
def cool(problem: Problem, state: Annealer, schedule: Schedule, settings: Annealing) -> Annealer:
    """Follow the schedule for a burst of steps."""
    slots, one = state.encoder.shape[1], jnp.ones((), state.encoder.dtype)

    def merge(encoder: Array, table: Array, keep: Array) -> tuple[Array, Array]:
        partner = partners(problem, table, one)
        negentropy = jnp.zeros(2 * slots, one.dtype)  # At λ = 1 it has no weight.
        places = destinations(problem, table, partner, negentropy, one, keep)[0]
        return matmul(encoder, gather(jnp.eye(slots, dtype=one.dtype), places).T), gather(
            table, places
        )

    def step(state: Annealer) -> Annealer:
        target, keep, merges = (field[state.steps] for field in schedule)
        table = sum_over_rows(problem, lambda rows, part: matmul(part.T, rows.joint), state.encoder)
        encoder, table = lax.cond(merges, merge, lambda *same: same[:2], state.encoder, table, keep)
        beta, mass = jnp.exp(state.log_beta), masses(table)

        def on_tile(rows: Rows, encoder: Array, change: Array) -> tuple[tuple[Array, Array], Array]:
            cells, tasks = joining_gains(problem, rows, table, encoder, quick_mean_log)
            # A row that fills clusters alone would otherwise spread over several, and waste them.
            loyalty = (
                settings.loyalty * encoder * (encoder * rows.p_x[:, None] / (mass + TINY)) ** 2
            )
            logits = jnp.where(
                jnp.arange(slots) < keep, beta * (cells - tasks + loyalty) + tasks, -1e30
            )
            logs = jax.nn.log_softmax(logits)
            best = jnp.exp(logs)
            entropy = matmul(rows.p_x, -best * logs).sum()
            return (entropy, matmul(rows.p_x, (best - encoder) * change).sum()), best - encoder

        means: tuple[Array, Array]
        means, change = over_rows(problem, on_tile, encoder, state.change)
        entropy, agreement = means
        # Rows that all move at once overshoot. Take shorter steps for as long as they turn back.
        damping = jnp.minimum(state.damping * jnp.where(agreement < 0, *settings.damping), 1)
        fall, rise = settings.steering
        steer = jnp.clip((entropy - target) / jnp.log(keep * one), -fall, rise)
        # Once the target is zero, β only rises.
        log_beta = jnp.clip(state.log_beta + steer + fall * (target <= 0), 0, -math.log(HARD))
        return Annealer(
            encoder + damping * change, change, table, damping, log_beta, state.steps + 1
        )

    burst = min(int(BURST / (4 * step_cost(problem) * slots)) + 1, len(schedule.keep))
    last = jnp.minimum(state.steps + burst, len(schedule.keep))
    return lax.while_loop(lambda state: state.steps < last, step, state)


def slots_for(clusters: int, settings: Annealing) -> int:
    slots = clusters + max(round(settings.spare * clusters), 2)
    return slots + -slots % 8  # Whole vector registers.


def anneal(
    problem: Problem, clusters: int, rng: np.random.Generator, settings: Annealing, report: Report
) -> Numbers:
    """The cluster table of a nearly hard clustering, from a random encoder."""
    slots, dtype = slots_for(clusters, settings), problem.p_c.dtype
    draws = rng.standard_exponential((len(problem.rows.p_x), slots), np.float32)
    encoder = (draws / draws.sum(1, keepdims=True)).astype(dtype)
    return follow(
        problem, encoder, schedule_for(slots, clusters, dtype, settings), settings, report
    )


def reheat(problem: Problem, hard: Numbers, settings: Annealing, report: Report) -> Numbers:
    """Likewise from a hard encoder [X, U], by the second cooling alone, drawn out.

    Soft boundaries slide as a whole, where no single row would gain by moving first.
    """
    clusters, dtype, steps = hard.shape[1], problem.p_c.dtype, sum(settings.steps)
    shares = resize(np.linspace(settings.entropies[2], 0, steps - settings.steps[3]), steps)
    keep = np.full(steps, clusters, np.int32)
    schedule = Schedule((shares * np.log(clusters)).astype(dtype), keep, np.zeros(steps, bool))
    encoder = resize(hard.astype(dtype), len(problem.rows.p_x), slots_for(clusters, settings))
    return follow(problem, encoder, schedule, settings, report)


def follow(
    problem: Problem, encoder: Numbers, schedule: Schedule, settings: Annealing, report: Report
) -> Numbers:
    slots, dtype = encoder.shape[1], encoder.dtype
    table = np.zeros((slots, len(problem.p_c)), dtype)
    beta, damping = np.array(settings.start, dtype)
    state = Annealer(encoder, 0 * encoder, table, damping, np.log(beta), np.zeros((), np.int32))

    def goes_on(state: Annealer) -> Numbers:
        if not is_traced(steps := flow.fetch(state.steps)):
            report(steps / len(schedule.keep))
        return steps < len(schedule.keep)

    return flow.while_loop(
        goes_on, lambda state: cool(problem, state, schedule, settings), state, problem
    ).table
