"""The information of every two columns of a table, each pair over the rows that have both."""

from typing import NamedTuple

import numpy as np

from ibjax.info import chance
from ibjax.info.chance import Cells
from ibjax.info.estimators import entropies
from ibjax.info.tally import Tally

# Columns are taken together until they have this many cells, since each batch has a fixed cost.
BATCH = 2**15


class Pairs(NamedTuple):
    """Each is [columns, columns]."""

    bits: np.ndarray  # with the entropies on the diagonal
    p_values: np.ndarray  # NaN unless the method is the default
    samples: np.ndarray


def joined(parts: list[Cells]) -> Cells:
    """As one batch, whose tables, rows and columns are numbered anew."""
    fields = []
    for field in zip(*(part[:3] for part in parts), strict=True):
        sizes = np.array([0, *(numbers.max(initial=-1) + 1 for numbers in field)]).cumsum()
        fields.append(np.concatenate([n + size for n, size in zip(field, sizes, strict=False)]))
    return Cells._make([*fields, np.concatenate([part.counts for part in parts])])


def entropies_of(cells: Cells, places: np.ndarray, method: str | None) -> np.ndarray:
    counts, tables = np.bincount(places, cells.counts), np.zeros(places.max() + 1, int)
    tables[places] = cells.table
    return entropies(counts[counts > 0], tables[counts > 0], method)


def measured(cells: Cells, tables: int, method: str | None) -> np.ndarray:
    """The fields of `Pairs` for these tables, none of which is empty."""
    if method is None:
        evidence = chance.evidence_of(cells, tables)
        return np.array([chance.information(evidence), chance.p_value(evidence), evidence.samples])
    x, y = (entropies_of(cells, places, method) for places in (cells.row, cells.column))
    bits = (x + y - entropies(cells.counts, cells.table, method)).clip(0)
    return np.array([bits, np.full(tables, np.nan), np.bincount(cells.table, cells.counts)])


def pairs_of(tally: Tally, method: str | None) -> Pairs:
    count = len(tally.sizes)
    found = np.full((3, count, count), np.nan)
    found[2] = 0
    parts: list[Cells] = []
    places: list[np.ndarray] = []
    for column in range(count):
        other, *rest = tally.cells_with(column)
        used, table = np.unique(other, return_inverse=True)
        parts.append(Cells(table, *rest))
        places.append(column * count + used)
        filled = sum(len(part.counts) for part in parts)
        if filled > BATCH or (column == count - 1 and filled):
            first, second = np.divmod(np.concatenate(places), count)
            values = measured(joined(parts), len(first), method)
            found[:, first, second] = found[:, second, first] = values
            parts, places = [], []
        if len(counts := tally.counts_of(column)):
            found[0, column, column] = entropies(counts, np.zeros(len(counts), int), method)[0]
            found[2, column, column] = counts.sum()
    return Pairs(*found)
