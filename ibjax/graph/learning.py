"""The ladder of models. Each takes a DataFrame and returns a `Network`."""

import graphlib
import math
from collections.abc import Callable, Hashable, Iterable
from typing import Any

import numpy as np

from ibjax.graph.network import Network, family_counts
from ibjax.graph.ordering import search_orders
from ibjax.info.columns import Column, is_identifier, learn_table
from ibjax.info.estimators import estimator
from ibjax.info.tally import Tally
from ibjax.info.units import LN2
from ibjax.inputs import as_count

BINS = 8
# In one column's table of probabilities.
MAX_CELLS = 10_000_000
Parents = list[tuple[int, ...]]


def fit_tables(columns: list[Column], codes: np.ndarray, parents: Parents) -> Network:
    """From the rows that have all of a family, with one imagined row for each value."""
    sizes, tables = [len(column.labels) for column in columns], []
    for child, own in enumerate(parents):
        if (cells := math.prod(sizes[i] for i in (*own, child))) > MAX_CELLS:
            raise ValueError(
                f"column {columns[child].name!r} and its parents have {cells:,} combinations, "
                f"over the limit of {MAX_CELLS:,}"
            )
        alone = family_counts(codes, sizes, (child,)) + 1.0
        # Half of them are spread evenly, and half as the column's own values are.
        imagined = 0.5 + 0.5 * alone / alone.mean()
        counts = family_counts(codes, sizes, (*own, child)) + imagined if own else alone
        tables.append(counts / counts.sum(-1, keepdims=True))
    return Network(columns, parents, tables, codes.shape[1])


def learn(frame: Any, bins: int, structure: Callable[[Tally], Parents]) -> Network:
    """Constant columns and identifiers stay unconnected: neither says anything of a new row."""
    columns, codes = learn_table(frame, bins)
    rows, parents = codes.shape[1], dict.fromkeys(range(len(columns)), tuple[int, ...]())
    free = [i for i, c in enumerate(columns) if len(c.labels) > 1 and not is_identifier(c, rows)]
    if len(free) > 1:
        for child, own in zip(free, structure(Tally(codes[free])), strict=True):
            parents[child] = tuple(free[i] for i in own)
    return fit_tables(columns, codes, list(parents.values()))


def heaviest_forest(weights: np.ndarray, sizes: np.ndarray) -> Parents:
    """Prim's algorithm, over the edges of positive weight."""
    weights = weights * (np.outer(sizes, sizes.astype(float)) <= MAX_CELLS)
    parents: Parents = [()] * len(weights)
    best, outside = np.full(len(weights), 1e-12), np.ones(len(weights), bool)
    while outside.any():
        column = int(np.where(outside, best, -np.inf).argmax())
        outside[column] = False
        for other in np.flatnonzero(outside & (weights[column] > best)):
            best[other], parents[other] = weights[column, other], (column,)
    return parents


def independent(frame: Any, *, bins: int = BINS) -> Network:
    """Each column on its own. Continuous columns go into `bins` bins, here and in every model."""
    return from_edges(frame, [], bins=bins)


def chow_liu(frame: Any, method: str = "plugin", *, bins: int = BINS) -> Network:
    """The tree with the most mutual information on its edges, by any of the entropy estimators.

    With "plugin", that is the tree under which the table is most likely.

    >>> chow_liu({"rain": [0, 0, 1, 1], "wet": [0, 0, 1, 1], "coin": [0, 1, 0, 1]}).edges
    [('rain', 'wet')]
    """
    estimator(method)
    return learn(frame, bins, lambda tally: heaviest_forest(tally.pairwise(method), tally.sizes))


def bic_forest(frame: Any, *, bins: int = BINS) -> Network:
    """The forest with the best BIC: an edge must pay for its parameters."""

    def structure(tally: Tally) -> Parents:
        price = (
            np.outer(tally.sizes - 1.0, tally.sizes - 1) * math.log(tally.rows) / (2 * tally.rows)
        )
        return heaviest_forest(tally.pairwise("plugin") * LN2 - price, tally.sizes)

    return learn(frame, bins, structure)


def hill_climb(
    frame: Any,
    max_parents: int = 4,
    *,
    restarts: int | None = None,
    seed: int = 0,
    bins: int = BINS,
) -> Network:
    """A general network, by greedy search on BIC over the order of the columns.

    Each of `restarts` shakes the best order so far, and climbs again. By default there are more
    where they are cheap: 60 ÷ the columns, and at least one.
    """
    as_count(max_parents, "max_parents", 0)
    as_count(restarts or 0, "restarts", 0)
    return learn(frame, bins, lambda t: search_orders(t, max_parents, MAX_CELLS, restarts, seed))


def from_edges(
    frame: Any, edges: Iterable[tuple[Hashable, Hashable]], *, bins: int = BINS
) -> Network:
    """The probabilities for a graph of your own, given as (parent, child) names."""
    columns, codes = learn_table(frame, bins)
    place = {column.name: i for i, column in enumerate(columns)}
    graph: dict[Hashable, list] = {name: [] for name in place}
    for parent, child in dict.fromkeys(map(tuple, edges)):
        if unknown := [name for name in (parent, child) if name not in place]:
            raise ValueError(f"an edge names {unknown[0]!r}, which is not a column of the table")
        graph[child].append(parent)
    try:
        graphlib.TopologicalSorter(graph).prepare()
    except graphlib.CycleError as error:
        raise ValueError(f"the graph has a cycle: {' → '.join(map(str, error.args[1]))}") from None
    return fit_tables(columns, codes, [tuple(place[p] for p in own) for own in graph.values()])
