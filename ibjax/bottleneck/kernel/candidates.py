"""Cluster tables with their points on the plane. One point gives the objective at every λ."""

from typing import NamedTuple, cast

import jax.numpy as jnp
import numpy as np

from ibjax.arrays import Numbers, Scalar, is_traced, namespace
from ibjax.bottleneck.kernel.measure import value
from ibjax.bottleneck.runtime.sizes import resize


class Candidates(NamedTuple):
    tables: Numbers  # [N, U, C]
    points: Numbers  # rate and relevance, [N, 2]


def constant(p_c: Numbers) -> Candidates:
    """The encoder with one cluster."""
    return Candidates(p_c[None, None], np.zeros((1, 2), p_c.dtype))


def best_at(pool: list[Candidates], lams: Numbers, margin: float = 0) -> tuple[Numbers, Numbers]:
    """For each λ, the best candidate's number in the pool, and its point.

    The pool's first candidate wins unless another is better by `margin`. With a margin, it always
    wins up to λ = ½, where the constant encoder is optimal.
    """
    xp = namespace(pool, lams)
    points = xp.concatenate([part.points for part in pool])
    best = (value(points[None], lams[:, None]) + margin * (np.arange(len(points)) == 0)).argmax(1)
    best = best * (lams > 0.5) if margin else best
    return best, points[best]


def tables_of(pool: list[Candidates], numbers: Numbers, clusters: int, columns: int) -> Numbers:
    """The tables with these numbers in the pool, [N, clusters, columns]."""
    if is_traced(pool, numbers):
        return jnp.concatenate([resize(part.tables, clusters, columns) for part in pool])[numbers]
    # Joining a long sweep's tables would take as much memory again.
    starts = np.cumsum([0, *(len(part.points) for part in pool)])
    tables = np.zeros((len(numbers), clusters, columns), pool[0].tables.dtype)
    for i, part in enumerate(starts.searchsorted(numbers, "right") - 1):
        table = pool[part].tables[numbers[i] - starts[part], :clusters, :columns]
        tables[i, : table.shape[0], : table.shape[1]] = table
    return tables


def soften[Either: Numbers](table: Either, p_c: Numbers, amount: Scalar) -> Either:
    """Move clusters toward the average, which frees the rows that a sharp cluster holds fast."""
    return cast(Either, table + amount * (table.sum(-1, keepdims=True) * p_c - table))
