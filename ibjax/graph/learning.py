"""The ladder of models. Each takes a DataFrame and returns a `Network`."""

import math
from collections.abc import Callable

import numpy as np

from ibjax.graph.constraints import Constraints, Edges, Parents, constraints_for, parents_from
from ibjax.graph.fitting import MAX_CELLS, fit_tables
from ibjax.graph.network import Network
from ibjax.graph.ordering import Limits, search_orders
from ibjax.info.chance import beats_chance
from ibjax.info.columns import BINS, is_identifier, learn_table
from ibjax.info.estimators import estimator
from ibjax.info.pairs import pairs_of
from ibjax.info.tally import Tally
from ibjax.info.units import LN2
from ibjax.info.values import FrameLike
from ibjax.inputs import as_count
from ibjax.seeds import Seed, as_seed


def learn(
    frame: FrameLike,
    bins: int,
    required: Edges,
    forbidden: Edges,
    structure: Callable[[Tally, Constraints], Parents],
) -> Network:
    """Constant columns and identifiers stay unconnected: neither says anything of a new row."""
    columns, codes = learn_table(frame, bins)
    rules = constraints_for([column.name for column in columns], required, forbidden)
    rows, parents = codes.shape[1], dict.fromkeys(range(len(columns)), tuple[int, ...]())
    useful = [len(c.labels) > 1 and not is_identifier(c, rows) for c in columns]
    free = np.flatnonzero(useful | rules.required.any(0) | rules.required.any(1)).tolist()
    if len(free) > 1:
        among_free = Constraints(*(edges[np.ix_(free, free)] for edges in rules))
        for child, own in zip(free, structure(Tally(codes[free]), among_free), strict=True):
            parents[child] = tuple(free[i] for i in own)
    return fit_tables(columns, codes, list(parents.values()))


def heaviest_forest(weights: np.ndarray, sizes: np.ndarray, rules: Constraints) -> Parents:
    """Prim's algorithm, over the edges of positive weight. It grows from required parents first."""
    if (rules.required.sum(0) > 1).any():
        raise ValueError("a column of a tree has one parent, but the required edges give it two")
    is_bound, is_narrow = rules.required.any(0), np.outer(sizes, 1.0 * sizes) <= MAX_CELLS
    weights = np.nan_to_num(weights) * (is_narrow & ~rules.forbidden) * ~is_bound
    weights[rules.required] = np.inf
    parents: Parents = [()] * len(weights)
    best = np.where(is_bound, -1, 1e-12 * (1 + rules.required.any(1)))
    outside = np.ones(len(weights), bool)
    while outside.any():
        column = int(np.where(outside, best, -np.inf).argmax())
        outside[column] = False
        for other in np.flatnonzero(outside & (weights[column] > best.clip(0))):
            best[other], parents[other] = weights[column, other], (column,)
    return parents


def independent(frame: FrameLike, *, bins: int = BINS) -> Network:
    """Each column on its own: P(row) = Π P(column).

    Args:
        frame: a DataFrame of samples.
        bins: for each continuous column.

    Returns:
        A `Network` without edges.

    Examples:
        >>> independent({"rain": [0, 1], "wet": [0, 1]}).edges
        []
    """
    return from_edges(frame, [], bins=bins)


def chow_liu(
    frame: FrameLike,
    method: str | None = None,
    *,
    required: Edges = (),
    forbidden: Edges = (),
    bins: int = BINS,
) -> Network:
    """The tree with the most mutual information on its edges.

    Args:
        frame: a DataFrame of samples.
        method: an estimator of entropy. With "plugin", the tree is the one under which the table
            is most likely. By default only pairs that beat chance are joined: it may be a forest.
        required: (parent, child) names of edges that it must have.
        forbidden: those of edges that it must not have.
        bins: for each continuous column.

    Returns:
        A `Network`.

    Examples:
        >>> frame = {"rain": [0, 0, 1, 1] * 9, "wet": [0, 0, 1, 1] * 9, "coin": [0, 1] * 18}
        >>> chow_liu(frame).edges
        [('rain', 'wet')]
    """

    def structure(tally: Tally, rules: Constraints) -> Parents:
        bits, p_values, samples = pairs_of(tally, method)
        weights = bits * samples / tally.rows * (1 if method else beats_chance(p_values))
        return heaviest_forest(weights, tally.sizes, rules)

    estimator(method)
    return learn(frame, bins, required, forbidden, structure)


def bic_forest(
    frame: FrameLike, *, required: Edges = (), forbidden: Edges = (), bins: int = BINS
) -> Network:
    """The forest with the best BIC: an edge weighs N·I − (kᵢ−1)(kⱼ−1)·log N/2, for k values.

    Args:
        frame: a DataFrame of samples.
        required: (parent, child) names of edges that it must have.
        forbidden: those of edges that it must not have.
        bins: for each continuous column.

    Returns:
        A `Network`.

    Examples:
        >>> frame = {"rain": [0, 0, 1, 1] * 9, "wet": [0, 0, 1, 1] * 9, "coin": [0, 1] * 18}
        >>> bic_forest(frame).edges
        [('rain', 'wet')]
    """

    def structure(tally: Tally, rules: Constraints) -> Parents:
        bits, _, samples = pairs_of(tally, "plugin")
        price = np.outer(tally.values - 1.0, tally.values - 1) * math.log(tally.rows) / 2
        return heaviest_forest((samples * bits * LN2 - price) / tally.rows, tally.sizes, rules)

    return learn(frame, bins, required, forbidden, structure)


def hill_climb(
    frame: FrameLike,
    max_parents: int = 4,
    *,
    required: Edges = (),
    forbidden: Edges = (),
    restarts: int | None = None,
    seed: Seed = 0,
    bins: int = BINS,
) -> Network:
    """A general network, by greedy search on BIC over the order of the columns.

    Args:
        frame: a DataFrame of samples.
        max_parents: of a column.
        required: (parent, child) names of edges that it must have.
        forbidden: those of edges that it must not have.
        restarts: how often to shake the best order and climb again. By default more where that is
            cheap: 60 ÷ the columns, and at least once.
        seed: an integer or a JAX key.
        bins: for each continuous column.

    Returns:
        A `Network`.

    Examples:
        >>> frame = {"rain": [0, 0, 1, 1] * 9, "wet": [0, 0, 1, 1] * 9, "coin": [0, 1] * 18}
        >>> len(hill_climb(frame).edges)
        1
    """
    as_count(max_parents, "max_parents", 0)
    as_count(restarts or 0, "restarts", 0)

    def structure(tally: Tally, rules: Constraints) -> Parents:
        if (most := rules.required.sum(0).max()) > max_parents:
            raise ValueError(f"the required edges give a column {most} parents: raise max_parents")
        return search_orders(tally, Limits(max_parents, MAX_CELLS, rules), restarts, as_seed(seed))

    return learn(frame, bins, required, forbidden, structure)


def from_edges(frame: FrameLike, edges: Edges, *, bins: int = BINS) -> Network:
    """The probabilities P(column | parents) for a graph of your own.

    Args:
        frame: a DataFrame of samples.
        edges: (parent, child) names.
        bins: for each continuous column.

    Returns:
        A `Network`.

    Examples:
        >>> frame = {"rain": [0, 0, 1, 1] * 9, "wet": [0, 0, 1, 1] * 9, "coin": [0, 1] * 18}
        >>> from_edges(frame, [("rain", "wet")]).table("wet").shape
        (2, 2)
    """
    columns, codes = learn_table(frame, bins)
    return fit_tables(columns, codes, parents_from([column.name for column in columns], edges))
