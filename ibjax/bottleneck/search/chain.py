"""The chain start: string the rows by nearness, and cut the string by dynamic programming.

Where X is ordered, that is the best hard partition. Merging and single-row moves miss it if it has
one cluster more or fewer, since every boundary would have to move at once.
"""

import jax.numpy as jnp
from jax import Array, lax

from ibjax.bottleneck.kernel.problem import Problem, for_each_row, kernel_program, matmul
from ibjax.bottleneck.search.greedy import cells_of, share_of
from ibjax.bottleneck.search.moves import table_of
from ibjax.info.units import TINY


def strung(cells: Array, p_x: Array) -> Array:
    """An order of the rows, grown from the first by adding the nearest row at either end."""
    roots, count = jnp.sqrt(cells / (p_x[:, None] + TINY)), len(p_x)

    def add(_: int, state: tuple[Array, Array]) -> tuple[Array, Array]:
        ends, places = state
        nearness = jnp.where((places == count) & (p_x > 0), matmul(roots[ends], roots.T), -1)
        end, row = jnp.divmod(nearness.argmax().astype(ends.dtype), count)
        return ends.at[end].set(row), places.at[row].set(places[ends[end]] + 2 * end - 1)

    first = jnp.zeros(2, jnp.int32), jnp.full(count, count, jnp.int32).at[0].set(0)
    return lax.fori_loop(1, jnp.sum(p_x > 0), add, first)[1].argsort()


@kernel_program
def cut_chain(problem: Problem, lam: Array) -> Array:
    """The cluster table [U, C] of the best runs along the chain. Any over the limit are one."""
    p_x, cells = jnp.asarray(problem.rows.p_x), cells_of(problem)
    order, index = strung(cells[:, : len(problem.p_c)], p_x), jnp.arange(len(p_x), dtype=jnp.int32)

    def extend(last: Array, state: tuple[Array, Array, Array]) -> tuple[Array, Array, Array]:
        """`runs[i]` is the rows from i to `last`, and `best[i]` the best f of those before i."""
        runs, best, starts = state
        runs += (index <= last)[:, None] * cells[order[last]]
        shares = for_each_row(problem, lambda _, part: share_of(problem, part, lam), runs)
        values = jnp.where(index <= last, best + shares, -jnp.inf)
        start = values.argmax().astype(index.dtype)
        return runs, best.at[last + 1].set(values[start], mode="drop"), starts.at[last].set(start)

    def trace_back(state: tuple[Array, Array]) -> tuple[Array, Array]:
        end, labels = state
        return starts[end - 1], labels + (index < starts[end - 1])

    rows = jnp.sum(p_x > 0, dtype=index.dtype)
    starts = lax.fori_loop(0, rows, extend, (0 * cells, 0 * p_x, 0 * index))[2]
    labels = lax.while_loop(lambda state: state[0] > 0, trace_back, (rows, 0 * index))[1]
    return table_of(problem, labels.clip(max=problem.clusters - 1)[order.argsort()])
