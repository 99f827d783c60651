"""Choosing what each column of a table is predicted from, by code length.

An adaptive code pays for what it learns, so its length counts the model's own cost. Only the
choices are stored, so floating point is safe here.
"""

from __future__ import annotations

import math
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from ibjax.info.sparse import renumber

if TYPE_CHECKING:
    from jax import Array

PARENTS = 3
# What choosing may cost: about this many cells for each round over all pairs of columns.
BUDGET = 6_000_000
NEIGHBOURS = 32
# A parent is 0 for the column's own last value, or 1 + 2·j for the value of the j-th column to
# be coded, or 2 + 2·j for its symbol.
OWN_LAST = 0


class Choice(NamedTuple):
    column: int
    stepped: bool  # whether its symbols are changes from the row above, and not values
    parents: list[int]
    bytes: float = 0  # about what it will take


def to_symbols(codes: np.ndarray, size: int, stepped: bool) -> np.ndarray:
    """Along the first axis. The first change is 0, and they go round: 0, −1, +1, −2, and so on."""
    if not stepped:
        return codes
    change = np.diff(codes, axis=0, prepend=codes[:1]) % size
    return np.where(2 * change < size, 2 * change, 2 * (size - change) - 1)


def next_values[T: (np.ndarray, Array)](last: T, symbols: T, size: T, stepped: T) -> T:
    """The inverse of `to_symbols`, for one row. `stepped` is 0 or 1."""
    return (symbols + stepped * (last + (symbols >> 1 ^ -(symbols & 1)) - symbols)) % size


def from_symbols(symbols: np.ndarray, starts: np.ndarray, size: int, stepped: int) -> np.ndarray:
    """The same for all rows, along the first axis."""
    return (starts + (symbols >> 1 ^ -(symbols & 1)).cumsum(0)) % size if stepped else symbols


def gammaln(x: np.ndarray) -> np.ndarray:
    """Stirling's series, to 0.003 from 1 up. SciPy's would take longer to import than all this."""
    return (x - 0.5) * np.log(x) - x + 0.918939 + 1 / (12 * x)


def pair(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    width = int(b.max()) + 1
    return renumber(a.astype(np.int64) * width + b, (int(a.max()) + 1) * width)[1]


def length(symbols: np.ndarray, contexts: np.ndarray) -> float:
    """In nats, under counts in each context that start as the column's own, best weighted."""
    both = pair(contexts, symbols)
    counts, totals, shares = (
        np.bincount(both),
        np.bincount(contexts),
        np.bincount(symbols) / len(symbols),
    )
    prior = np.zeros(len(counts))
    prior[both] = shares[symbols]
    # A cell seen once costs its prior, which spares most of the slow calls.
    repeated, totals = counts > 1, totals[totals > 0]
    many, theirs, by_size = counts[repeated], prior[repeated], np.bincount(totals)
    sizes = np.flatnonzero(by_size)

    def at(weight: float) -> float:
        cells = np.sum(gammaln(many + weight * theirs) - gammaln(1 + weight * theirs))
        spent = by_size[sizes] @ (gammaln(sizes + weight) - math.lgamma(weight))
        return spent - cells - len(counts) * np.log(weight) - np.log(prior).sum()

    return min(map(at, (0.1, 2.0, 40.0)))


def choose(columns: list[np.ndarray]) -> list[Choice]:
    """The columns in their order of coding. They grow a tree, and then take further parents."""
    rows = max(BUDGET // (len(columns) * min(len(columns), NEIGHBOURS)), 500)
    # Runs of rows from all through the table.
    starts = np.linspace(0, max(len(columns[0]) - rows // 8, 0), 8).astype(int)
    taken = np.unique(starts[:, None] + np.arange(min(rows // 8, len(columns[0]))))

    def sample(values: np.ndarray) -> np.ndarray:
        return renumber(values[taken], int(values.max()) + 1)[1]

    values, lasts = [sample(c) for c in columns], [sample(np.roll(c, 1)) for c in columns]
    nothing, symbols, stepped, alone = np.zeros(len(taken), int), [], [], []
    for codes, last in zip(columns, lasts, strict=True):
        forms = [sample(to_symbols(codes, int(codes.max()) + 1, step)) for step in (False, True)]
        # Each symbol must also be spelled out once.
        costs = [min(length(f, nothing), length(f, last)) + 2 * f.max() for f in forms]
        stepped.append(bool(costs[1] < 0.95 * costs[0]))
        symbols.append(forms[stepped[-1]])
        alone.append(min(length(symbols[-1], given) for given in (nothing, last)))

    chosen: list[Choice] = []
    features = {OWN_LAST: nothing}
    offers: dict[int, dict[int, float]] = {i: {OWN_LAST: alone[i]} for i in range(len(columns))}
    while offers:
        # Of columns that gain nothing yet, the simplest is likeliest to be a cause of others.
        i = max(offers, key=lambda i: (round((alone[i] - min(offers[i].values())) / 20), -alone[i]))
        costs_of = offers.pop(i)
        parents: list[int] = []
        features[OWN_LAST], given = lasts[i], nothing
        rivals = sorted(costs_of, key=costs_of.__getitem__)
        for _ in range(PARENTS):
            if parents:
                rivals = [p for p in dict.fromkeys([*rivals[:10], OWN_LAST]) if p not in parents]
                rivals.sort(key=lambda p: length(symbols[i], pair(given, features[p])))
            parents.append(rivals[0] if rivals else OWN_LAST)
            given = pair(given, features[parents[-1]])
        new = {1 + 2 * len(chosen): values[i]} | (
            {2 + 2 * len(chosen): symbols[i]} if stepped[i] else {}
        )
        nats = min(length(symbols[i], given), *costs_of.values()) * len(columns[i]) / len(taken)
        chosen.append(Choice(i, stepped[i], parents, nats / math.log(256)))
        features |= new
        for other in sorted(offers, key=lambda other: abs(other - i))[:NEIGHBOURS]:
            offers[other] |= {p: length(symbols[other], feature) for p, feature in new.items()}
    return chosen
