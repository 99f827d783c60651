"""Single-row moves: take a row out of its cluster, and put it where it adds most to f.

The update counts a row's own pull on its cluster, which holds it there. These moves do not. They
end where the sequential bottleneck (Slonim, Friedman and Tishby) does, but move many rows at once.
"""

from collections.abc import Callable
from typing import NamedTuple

import jax
import jax.numpy as jnp
from jax import Array, lax

from ibjax.bottleneck.kernel import segments
from ibjax.bottleneck.kernel.candidates import Candidates, soften
from ibjax.bottleneck.kernel.final import encoder_at
from ibjax.bottleneck.kernel.measure import extent, point_of, resolution, value
from ibjax.bottleneck.kernel.problem import (
    Problem,
    Rows,
    for_each_row,
    kernel_program,
    matmul,
    sum_over_rows,
)
from ibjax.bottleneck.kernel.segments import Matrix
from ibjax.bottleneck.kernel.update import best_places, log_fit, scores
from ibjax.bottleneck.search import draws
from ibjax.info.units import TINY

# The share of the rows that would gain, which move together. If that loses, the next share is
# tried. At the last, only the best row moves, which is sure to gain.
SHARES = float("inf"), 1 / 4, 1 / 16, 1 / 64, 0
# Enough to let rows into the cells that a hard cluster has empty.
SOFTENING = 1e-5

MeanLog = Callable[[Array, Array], Array]


def table_of(problem: Problem, labels: Array) -> Array:
    """The cluster table of a hard encoder."""

    def on_tile(rows: Rows, labels: Array) -> Array:
        members = jax.nn.one_hot(labels, problem.size.clusters, dtype=rows.p_x.dtype, axis=0)
        return matmul(members, rows.joint)

    return sum_over_rows(problem, on_tile, labels)


def mean_log(rest: Array, own: Array) -> Array:
    """The mean of log t from `rest` to `rest + own`, plus 1, free of cancellation."""
    ratio = (own + TINY) / (rest + TINY)
    return jnp.log(rest + own + TINY) + jnp.log1p(ratio) / ratio


def joining_gains(
    problem: Problem, rows: Rows, table: Array, encoder: Array, mean: MeanLog
) -> tuple[Array, Array]:
    """What x adds to Σ T·log T of each cluster that it joins from outside, over p(x). [X, U].

    The first is for the cells (y, z), and the second for the tasks.
    """

    def gains(given_x: Matrix, table: Array) -> Array:
        matrix = segments.as_segments(given_x)
        x, by_column = segments.columns_of(matrix), segments.stored(table.T, matrix)
        share = segments.take(segments.stored(encoder, matrix), x)
        p_x = segments.take(rows.p_x, x)[:, None]

        def term(column: Array, given_x: Array) -> Array:
            own = given_x * p_x
            rest = abs(segments.take(by_column, column) - share * own)  # Negative only by rounding.
            return given_x * mean(rest, own)

        return segments.sum_terms(matrix, term)

    return gains(rows.given_x, table), gains(rows.task_given_x, matmul(table, problem.to_task))


class Partition(NamedTuple):
    labels: Array  # [X]
    table: Array
    point: Array


@kernel_program
def move_rows(problem: Problem, table: Array, lam: Array, max_passes: Array) -> Candidates:
    """From the hard encoder nearest to `table`, move rows while that gains, and then soften."""
    dtype, clusters = table.dtype, problem.size.clusters

    def partition_of(labels: Array) -> Partition:
        table = table_of(problem, labels)
        return Partition(labels, table, point_of(problem, table, jnp.zeros(clusters, dtype)))

    def best_moves(rows: Rows, labels: Array, table: Array) -> tuple[Array, Array]:
        """Where each row would go if it alone moved, and what f would gain."""
        members = jax.nn.one_hot(labels, clusters, dtype=dtype)
        cells, tasks = joining_gains(problem, rows, table, members, mean_log)
        gains = lam * cells + (1 - 2 * lam) * tasks
        gains -= jnp.sum(gains * members, 1, keepdims=True)
        gains = jnp.where(jnp.arange(clusters) < problem.clusters, gains, -jnp.inf)
        # The logarithms are of about this size, and so is their rounding.
        best, rounding = gains.max(1), 8 * resolution(dtype)
        return gains.argmax(1).astype(labels.dtype), jnp.where(best > rounding, best * rows.p_x, 0)

    def one_pass(state: tuple[Partition, Array, Array]) -> tuple[Partition, Array, Array]:
        old, passes, _ = state
        targets, gains = for_each_row(
            problem, lambda rows, labels: best_moves(rows, labels, old.table), old.labels
        )
        # By lot as well as by gain, or two rows that would swap places would always both move.
        lots = draws.uniform(passes, len(gains), dtype)
        lots *= jnp.sqrt(gains.sum() / jnp.sum(gains > 0) / gains)
        is_best = jnp.arange(len(gains)) == gains.argmax()

        def attempt(last: tuple[Partition, Array]) -> tuple[Partition, Array]:
            moves = (gains > 0) & (is_best | (lots < jnp.asarray(SHARES, dtype)[last[1]]))
            return partition_of(jnp.where(moves, targets, old.labels)), last[1] + 1

        def has_gained(new: Partition) -> Array:
            return value(new.point - old.point, lam) > resolution(dtype) / 4

        new, _ = lax.while_loop(
            lambda last: ~has_gained(last[0]) & (last[1] < len(SHARES)),
            attempt,
            (old, jnp.int32(0)),
        )
        kept = jax.tree.map(lambda a, b: jnp.where(has_gained(new), a, b), new, old)
        return kept, passes + 1, has_gained(new)

    fit = log_fit(problem, table, lam, extent(table))
    labels = for_each_row(problem, lambda rows: best_places(scores(problem, rows, fit)))
    start = partition_of(labels), jnp.int32(0), jnp.bool_(True)
    found = lax.while_loop(lambda state: state[2] & (state[1] < max_passes), one_pass, start)[0]
    table = soften(found.table, problem.p_c, SOFTENING)
    return Candidates(table, encoder_at(problem, table, lam)[0])
