"""Counting a set of a table's columns together with each other column, all in one product."""

from collections.abc import Iterable

import numpy as np
from scipy import sparse

from ibjax.info.sparse import renumber

# Columns of more values than this are counted one by one: their indicators would be too wide.
NARROW = 48
# Counts over this many rows fit in 16 bits, so that a vector register adds many at once.
CHUNK = 2**16 - 1
ONES, STEPS = np.ones(CHUNK, np.uint16), np.arange(CHUNK + 1, dtype=np.int32)


class Tally:
    def __init__(self, codes: np.ndarray) -> None:
        """`codes` is [columns, rows]. A missing cell, −1, is numbered after the values."""
        self.values, self.has_gaps = codes.max(1) + 1, codes.min(1) < 0
        self.sizes = self.values + self.has_gaps
        self.codes = [
            c % size if c.min() < 0 else c for c, size in zip(codes, self.sizes, strict=True)
        ]
        self.rows = codes.shape[1]
        narrow = np.flatnonzero(self.sizes <= NARROW)
        self.wide = np.flatnonzero(self.sizes > NARROW)
        self.owner = np.repeat(narrow, self.sizes[narrow])
        self.value = np.arange(len(self.owner)) - self.owner.searchsorted(self.owner)
        self.indicators = np.zeros((self.rows, len(self.owner)), np.uint16)
        starts = np.arange(self.rows) * len(self.owner)
        for column in narrow:
            self.indicators.ravel()[
                starts + self.owner.searchsorted(column) + self.codes[column]
            ] = 1
        counts = np.arange(self.rows + 1)
        self.surprise = -counts * np.log(counts.clip(1) / self.rows)
        self.members: dict[tuple[int, int], sparse.csc_array] = {}

    def combine(self, keys: np.ndarray, size: int, column: int) -> tuple[np.ndarray, int]:
        """Number the rows by one more column."""
        size *= int(self.sizes[column])
        keys = keys.astype(np.int32 if size < 2**31 else np.int64) * int(self.sizes[column])
        if size <= 256:
            return keys + self.codes[column], size
        used, keys = renumber(keys + self.codes[column], size)
        return keys.astype(np.int32), len(used)

    def keys_of(self, columns: Iterable[int]) -> tuple[np.ndarray, int]:
        keys, size = np.zeros(self.rows, np.int32), 1
        for column in columns:
            keys, size = self.combine(keys, size, column)
        return keys, size

    def count_narrow(self, keys: np.ndarray, size: int) -> np.ndarray:
        """Each key's counts against the values of all the narrow columns."""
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
        return table

    def nats_with(self, columns: Iterable[int], having: int | None = None) -> np.ndarray:
        """The table's negative log-likelihood in these columns and each further one.

        With `having`, over the rows in which that column is not missing.
        """
        keys, size = self.keys_of(columns)
        present: slice | np.ndarray = slice(None)
        if having is None:
            table, offset = self.count_narrow(keys, size), 0
        else:
            present = self.codes[having] < self.values[having]
            # `surprise` takes each count as a share of all the rows, and not of those present.
            offset = self.surprise[np.count_nonzero(present)]
            table = self.count_narrow(np.where(present, keys, np.int32(size)), size + 1)[:size]
        nats = np.bincount(self.owner, self.surprise.take(table).sum(0), len(self.sizes)) * 1.0
        for j in self.wide.tolist():
            nats[j] = self.surprise.take(np.bincount(self.combine(keys, size, j)[0][present])).sum()
        return nats - offset

    def counts_of(self, column: int) -> np.ndarray:
        """Of its values that occur."""
        counts = np.bincount(self.codes[column])[: self.values[column]]
        return counts[counts > 0]

    def cells_with(self, column: int) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
        """The filled cells of its table with each later column, without missing values.

        Each has that column, numbers for its row and column among all the tables', and its count.
        """
        own, size = self.codes[column].astype(np.int32), int(self.sizes[column])
        table = self.count_narrow(own, size) * (self.owner > column)
        x, place = table.nonzero()
        parts: list[tuple] = [(self.owner[place], x, self.value[place], table[x, place])]
        for j in self.wide[self.wide > column]:
            width = int(self.sizes[j])
            used, places = renumber(own.astype(np.int64) * width + self.codes[j], size * width)
            parts.append((np.full(len(used), j), *np.divmod(used, width), np.bincount(places)))
        other, x, y, counts = map(np.concatenate, zip(*parts, strict=True))
        kept = (x < self.values[column]) & (y < self.values[other])
        later, starts = other - column - 1, self.sizes.cumsum() - self.sizes
        return other[kept], (later * size + x)[kept], (starts[other] + y)[kept], counts[kept]
