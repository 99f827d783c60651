"""Counting a set of a table's columns together with each other column, all in one product."""

from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np
from scipy import sparse

from ibjax.info.estimators import entropies
from ibjax.info.sparse import renumber

# Columns of more values than this are counted one by one: their indicators would be too wide.
NARROW = 48
# Counts over this many rows fit in 16 bits, so that a vector register adds many at once.
CHUNK = 2**16 - 1
ONES, STEPS = np.ones(CHUNK, np.uint16), np.arange(CHUNK + 1, dtype=np.int32)


class Tally:
    def __init__(self, codes: np.ndarray) -> None:
        """`codes` is [columns, rows]. A missing cell, −1, counts as one more value."""
        self.sizes = codes.max(1) + 1 + (codes.min(1) < 0)
        self.codes = [
            c % size if c.min() < 0 else c for c, size in zip(codes, self.sizes, strict=True)
        ]
        self.rows = codes.shape[1]
        narrow = np.flatnonzero(self.sizes <= NARROW)
        self.wide = np.flatnonzero(self.sizes > NARROW)
        self.owner = np.repeat(narrow, self.sizes[narrow])
        self.indicators = np.zeros((self.rows, len(self.owner)), np.uint16)
        starts = np.arange(self.rows) * len(self.owner)
        for column in narrow:
            self.indicators.ravel()[
                starts + self.owner.searchsorted(column) + self.codes[column]
            ] = 1
        counts = np.arange(self.rows + 1)
        self.surprise = -counts * np.log(counts.clip(1) / self.rows)
        self.members: dict[tuple[int, int], Any] = {}

    def combine(self, keys: np.ndarray, size: int, column: int) -> tuple[np.ndarray, int]:
        """Number the rows by one more column."""
        size *= int(self.sizes[column])
        keys = keys.astype(np.int32 if size < 2**31 else np.int64) * int(self.sizes[column])
        if size <= 256:
            return keys + self.codes[column], size
        used, keys = renumber(keys + self.codes[column], size)
        return keys.astype(np.int32), len(used)

    def count_with(self, columns: Iterable[int]) -> tuple[np.ndarray, Iterator[np.ndarray]]:
        """These columns' counts against the narrow columns' values, and with each wide one."""
        keys, size = np.zeros(self.rows, np.int32), 1
        for column in columns:
            keys, size = self.combine(keys, size, column)
        table = np.zeros((size, len(self.owner)), int)
        for first in range(0, self.rows, CHUNK):
            part = keys[first : first + CHUNK]
            # SciPy takes as long to make a matrix as to multiply by it, so each shape is kept.
            if (shape := (size, len(part))) not in self.members:
                self.members[shape] = sparse.csc_array(
                    (ONES[: len(part)], part, STEPS[: len(part) + 1]), shape
                )
            self.members[shape].indices = part
            table += self.members[shape] @ self.indicators[first : first + CHUNK]
        return table, (np.bincount(self.combine(keys, size, j)[0]) for j in self.wide.tolist())

    def nats_with(self, columns: Iterable[int]) -> np.ndarray:
        """The table's negative log-likelihood in these columns and each further one."""
        table, wide = self.count_with(columns)
        nats = np.bincount(self.owner, self.surprise.take(table).sum(0), len(self.sizes)) * 1.0
        nats[self.wide] = [self.surprise.take(counts).sum() for counts in wide]
        return nats

    def entropies_with(self, column: int, method: str) -> np.ndarray:
        """The estimated entropy of this column together with each, in bits."""
        table, wide = self.count_with([column])
        counts = [table[table > 0], *(found[found > 0] for found in wide)]
        owners = np.r_[
            self.owner[table.nonzero()[1]], self.wide.repeat(np.fromiter(map(len, counts[1:]), int))
        ]
        return entropies(np.concatenate(counts), owners, method)

    def pairwise(self, method: str) -> np.ndarray:
        """Mutual informations in bits, with the entropies on the diagonal."""
        together = np.array([self.entropies_with(i, method) for i in range(len(self.sizes))])
        alone = together.diagonal()
        return (alone[:, None] + alone - (together + together.T) / 2).clip(0)
