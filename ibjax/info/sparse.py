"""Tables that are mostly empty, on the host. Their form is SciPy's `coo_array`, of any rank."""

from __future__ import annotations

import math
from typing import TYPE_CHECKING, TypeGuard

import numpy as np

if TYPE_CHECKING:
    from collections.abc import Sequence

    from numpy.typing import ArrayLike
    from scipy.sparse import coo_array, csr_array

MAX_DENSE_CELLS = 200_000_000


def is_sparse(table: object) -> TypeGuard[coo_array | csr_array]:
    return hasattr(table, "tocoo")


def is_mostly_empty(shape: tuple[int, ...], filled: int) -> bool:
    """Whether the filled cells alone are quicker to work on. A row has a cost of its own."""
    return math.prod(shape) > max(8 * (filled + 4 * shape[0]), 2**16)


def from_cells(
    values: np.ndarray, coords: Sequence[ArrayLike], shape: tuple[int, ...]
) -> coo_array:
    """A sparse table. Values for the same cell add up, in whatever reads it."""
    from scipy.sparse import coo_array  # Not at the top: it is slow to import.

    return coo_array((values, tuple(coords)), shape=shape)


def to_sparse(table: ArrayLike | coo_array) -> coo_array:
    if is_sparse(table):
        return table.tocoo()
    array = np.asarray(table)
    coords = np.nonzero(array)
    return from_cells(array[coords], coords, array.shape)


def with_z(cells: coo_array) -> coo_array:
    """A sparse [X, Y] as [X, Y, 1]."""
    coords = (*cells.coords, np.zeros_like(cells.coords[0]))
    return from_cells(cells.data, coords[:3], (*cells.shape, 1)[:3])


def to_dense(table: np.ndarray | coo_array) -> np.ndarray:
    if not is_sparse(table):
        return table
    if math.prod(table.shape) > MAX_DENSE_CELLS:
        raise ValueError(
            f"this needs the table dense, but its {' × '.join(f'{n:,}' for n in table.shape)} "
            f"cells are over the limit of {MAX_DENSE_CELLS:,}"
        )
    return table.toarray()


def renumber(keys: np.ndarray, size: int) -> tuple[np.ndarray, np.ndarray]:
    """The distinct keys below `size`, in order, and each key's place among them."""
    if size > 4 * len(keys):
        return np.unique(keys, return_inverse=True)
    seen = np.zeros(size, bool)  # Far quicker than sorting.
    seen[keys] = True
    return np.flatnonzero(seen), (seen.cumsum(dtype=keys.dtype) - 1)[keys]


def margin(table: coo_array, *axes: int) -> tuple[np.ndarray, np.ndarray]:
    """The masses of the filled cells of a sparse table's margin, and which each entry adds to."""
    places, size = np.zeros(table.nnz, np.int64), 1
    for axis in axes:
        keys = places * table.shape[axis] + table.coords[axis]
        used, places = renumber(keys, size * table.shape[axis])
        size = len(used)
    return np.bincount(places, table.data), places
