"""Greedy merging (Slonim and Tishby): from one cluster a row, merge the pair that loses least.

A hard cluster with the table T adds g(T) = λ·Σ T(y,z)·log T(y,z) − (2λ−1)·Σ T(z)·log T(z) to f.
Each cluster remembers its best partner, and looks again only when that is needed (Müllner), so
the time is about four times rows² × columns, and the memory that of the table.
"""

from functools import partial
from typing import NamedTuple

import jax.numpy as jnp
from jax import Array, lax

from ibjax.bottleneck.kernel.measure import resolution
from ibjax.bottleneck.kernel.problem import Problem, for_each_row, kernel_program, matmul
from ibjax.bottleneck.kernel.segments import Segments
from ibjax.bottleneck.search.moves import table_of
from ibjax.info.units import TINY

# Gains tie within this share of g(T), which is what float32 loses in the difference of three.
TIE = 4 * resolution(jnp.float32)


class Forest(NamedTuple):
    """Each cluster has the place of one of its rows."""

    cells: Array  # T(y,z) and T(z), side by side, [X, C + Z]
    shares: Array  # g(T), [X]
    labels: Array  # each row's cluster, [X]
    partner: Array  # each cluster's best
    gain: Array  # of merging with it; only an upper bound where `stale`, and −∞ if it is gone
    stale: Array
    nearness: Array  # each cluster's gain with the one last formed
    clusters: Array
    lead: Array  # how far f is above that of the best level so far
    best: Array  # that level's labels
    merges: Array  # at k, the two clusters that merged to leave k, the one that stays first. [X, 2]


def cells_of(problem: Problem) -> Array:
    """Each row's T(y,z) and T(z), side by side, [X, C + Z]."""
    joint = problem.rows.joint
    if isinstance(joint, Segments):
        joint = matmul(jnp.eye(len(problem.rows.p_x), dtype=problem.p_c.dtype), joint)
    return jnp.concatenate([joint, matmul(joint, problem.to_task)], 1)


def share_of(problem: Problem, cells: Array, lam: Array) -> Array:
    """g(T), along the last axis."""
    weights = jnp.concatenate([lam * problem.weights, jnp.full(problem.size.tasks, 1 - 2 * lam)])
    return matmul(cells * jnp.log(cells + TINY), weights)


def singletons(problem: Problem, lam: Array) -> Forest:
    """A cluster for each row with mass. None has looked for its partner yet."""
    p_x, cells = jnp.asarray(problem.rows.p_x), cells_of(problem)
    index = jnp.arange(len(p_x), dtype=jnp.int32)
    return Forest(
        cells=cells,
        shares=share_of(problem, cells, lam),
        labels=index,
        partner=index,
        gain=jnp.where(p_x > 0, jnp.inf, -jnp.inf).astype(p_x.dtype),
        stale=p_x > 0,
        nearness=p_x,
        clusters=jnp.sum(p_x > 0, dtype=jnp.int32),
        lead=jnp.zeros((), p_x.dtype),
        best=index,
        merges=jnp.zeros((len(p_x), 2), jnp.int32),
    )


def merge_or_look(problem: Problem, lam: Array, forest: Forest, tie: float) -> Forest:
    """Merge the best pair, or, if its gain is stale, only look for that cluster's partner."""
    p_x, share = problem.rows.p_x, partial(share_of, problem, lam=lam)
    index = jnp.arange(len(p_x), dtype=jnp.int32)
    # Of pairs that tie, take one beside the last. On a chain or a grid, ties that rounding
    # broke would leave gaps between the pairs.
    best = forest.gain.argmax()
    ties = forest.gain >= forest.gain[best] - tie * abs(forest.shares[best])
    i = jnp.where(ties, forest.nearness, -jnp.inf).argmax().astype(jnp.int32)
    merges = ~forest.stale[i]
    j = jnp.where(merges, forest.partner[i], -1)
    own = forest.cells[i] + jnp.where(merges, forest.cells[j], 0)
    cells, shares = forest.cells.at[i].set(own), forest.shares.at[i].set(share(own))
    labels = jnp.where(forest.labels == j, i, forest.labels)

    together = for_each_row(problem, lambda _, part: share(part + own), cells)
    others = (labels == index) & (index != i) & (p_x > 0)
    gains = jnp.where(others, together - shares - shares[i], -jnp.inf)
    closer = gains > forest.gain
    stale = forest.stale | merges & ((forest.partner == i) | (forest.partner == j))
    gain = jnp.where(others, jnp.maximum(gains, forest.gain), -jnp.inf)
    partner = jnp.where(closer, i, forest.partner)

    count = forest.clusters - merges
    lead = forest.lead + jnp.where(merges, forest.gain[i], 0)
    is_best = merges & ((lead > 0) | (count >= problem.clusters))
    return Forest(
        cells=cells,
        shares=shares,
        labels=labels,
        partner=jnp.where(index == i, gains.argmax().astype(i.dtype), partner),
        gain=jnp.where(index == i, gains.max(), gain),
        stale=stale & ~closer & (index != i),
        nearness=jnp.where(merges, jnp.nan_to_num(gains), forest.nearness),
        clusters=count,
        lead=jnp.where(is_best, 0, lead),
        best=jnp.where(is_best, labels, forest.best),
        # A look writes here too, and the merge that follows writes over it.
        merges=forest.merges.at[forest.clusters - 1].set(jnp.stack([i, j])),
    )


@kernel_program
def merge_greedily(problem: Problem, lam: Array) -> Array:
    """The cluster table of the best level that has few enough clusters, [U, C]."""
    visit, first = partial(merge_or_look, problem, lam, tie=TIE), singletons(problem, lam)
    best = lax.while_loop(lambda forest: forest.clusters > 1, visit, first).best
    is_kept = (best == first.labels) & (problem.rows.p_x > 0)
    return table_of(problem, (jnp.cumsum(is_kept, dtype=jnp.int32) - 1)[best])
