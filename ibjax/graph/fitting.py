"""The probabilities of a graph, from rows that may have gaps."""

import itertools
import math

import numpy as np

from ibjax.graph.constraints import Parents
from ibjax.graph.network import Network, family_counts
from ibjax.info.columns import Column
from ibjax.info.values import MISSING

# In one column's table of probabilities.
MAX_CELLS = 10_000_000
# Of expectation and maximisation. The column's own shares, which matter most, settle in a few.
ROUNDS = 10


def normalised(counts: np.ndarray) -> np.ndarray:
    return counts / counts.sum(-1, keepdims=True)


def partial_counts(
    codes: np.ndarray, sizes: list[int], family: tuple[int, ...]
) -> dict[tuple[int, ...], np.ndarray]:
    """For each set of parents that some rows lack, by their axes: those rows' counts."""
    part, found = codes[list(family)], {}
    part = part[:, (part[:-1] == MISSING).any(0) & (part[-1] != MISSING)]
    patterns = (part == MISSING).T @ (1 << np.arange(len(family)))
    for pattern in np.unique(patterns).tolist():
        lacks = [bool(pattern >> axis & 1) for axis in range(len(family))]
        shape = [1 if lacked else sizes[i] for i, lacked in zip(family, lacks, strict=True)]
        axes = tuple(itertools.compress(itertools.count(), lacks))
        found[axes] = family_counts(part[:, patterns == pattern].clip(0), shape, range(len(shape)))
    return found


def fit_table(codes: np.ndarray, sizes: list[int], family: tuple[int, ...]) -> np.ndarray:
    """P(child | parents), where the child is the last of the family.

    A row that lacks a parent is shared among that parent's values. Leaving it out would skew the
    child wherever blanks are not random, such as costs beside a damage that is blank for none.
    """
    alone = family_counts(codes, sizes, family[-1:]) + 1.0
    if len(family) == 1:
        return normalised(alone)
    # One imagined row for each value, spread as the column is, so that rare values stay rare.
    whole = family_counts(codes, sizes, family)
    counts = whole + alone / alone.mean()
    table, partial = normalised(counts), partial_counts(codes, sizes, family)
    parents = whole.sum(-1, keepdims=True) + 1 / whole[..., 0].size
    for _ in range(ROUNDS if partial else 0):
        joint = parents * table
        shares = sum(own / joint.sum(axes, keepdims=True) for axes, own in partial.items())
        table = normalised(counts + joint * shares)
    return table


def fit_tables(columns: list[Column], codes: np.ndarray, parents: Parents) -> Network:
    sizes = [len(column.labels) for column in columns]
    families = [(*own, child) for child, own in enumerate(parents)]
    for family in families:
        if (cells := math.prod(sizes[i] for i in family)) > MAX_CELLS:
            raise ValueError(
                f"column {columns[family[-1]].name!r} and its parents have {cells:,} combinations, "
                f"over the limit of {MAX_CELLS:,}"
            )
    tables = [fit_table(codes, sizes, family) for family in families]
    return Network(columns, parents, tables, codes.shape[1])
