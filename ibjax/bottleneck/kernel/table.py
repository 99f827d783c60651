"""A joint table as one matrix, dense or sparse, before it is laid out for a device."""

from __future__ import annotations

from typing import TYPE_CHECKING, NamedTuple

import jax
import numpy as np

from ibjax.arrays import Numbers, is_traced, namespace
from ibjax.info.sparse import from_cells, is_mostly_empty, is_sparse, renumber, to_sparse
from ibjax.info.units import TINY

if TYPE_CHECKING:
    from scipy.sparse import coo_array, csr_array

type Joint3 = Numbers | coo_array  # a checked p(x,y,z)

# Longer sums are made in two rounds, or float32 would drift.
LONGEST_SUM = 256


class Table(NamedTuple):
    """Each pair (y, z) is one column c."""

    joint: Numbers | csr_array  # p(x,c), [X, C]
    by_task: Numbers | csr_array  # p(x,z), [X, Z]
    task_of: np.ndarray  # each column's z, [C]

    @property
    def shape(self) -> tuple[int, int, int]:
        return self.joint.shape[0], self.joint.shape[1], self.by_task.shape[1]

    @property
    def p_x(self) -> Numbers:
        return self.by_task.sum(1)


def flatten(p_xyz: Joint3, dense: bool = False) -> Table:
    """Sparse if it is concrete and mostly empty, however it came, unless it must be `dense`."""
    rows, labels, tasks = p_xyz.shape
    if not (dense or is_traced(p_xyz)) and is_mostly_empty(p_xyz.shape, int(filled_cells(p_xyz))):
        cells = to_sparse(p_xyz)
        x, y, z = cells.coords
        column = y.astype(np.int64) * tasks + z
        if labels * tasks > 4 * cells.nnz:
            columns, column = renumber(column, labels * tasks)  # Most pairs never occur.
        else:
            columns = np.arange(labels * tasks)
        masses = cells.data.astype(float)
        joint = from_cells(masses, (x, column), (rows, len(columns))).tocsr()
        return Table(joint, from_cells(masses, (x, z), (rows, tasks)).tocsr(), columns % tasks)
    p_xyz = p_xyz.toarray() if is_sparse(p_xyz) else p_xyz
    return Table(p_xyz.reshape(rows, -1), p_xyz.sum(1), np.tile(np.arange(tasks), labels))


def filled_cells(matrix: Numbers | coo_array | csr_array) -> int | Numbers:
    return matrix.nnz if is_sparse(matrix) else namespace(matrix).count_nonzero(matrix)


def row_masses(p_xyz: Joint3) -> Numbers:
    """p(x)."""
    if is_sparse(p_xyz):
        return np.bincount(p_xyz.coords[0], p_xyz.data, p_xyz.shape[0])
    return p_xyz.reshape(len(p_xyz), -1).sum(1)


def total(matrix: Numbers | csr_array) -> Numbers:
    """The sum of the rows. NumPy adds them one at a time, so it needs float64."""
    return matrix.sum(0) if is_traced(matrix) else matrix.sum(0, dtype=float)


def scale_rows(matrix: Numbers | csr_array, factors: Numbers) -> Numbers | csr_array:
    if is_sparse(matrix):
        scaled = matrix.copy()
        scaled.data *= np.repeat(factors, np.diff(matrix.indptr))
        return scaled
    return matrix * factors[:, None].astype(matrix.dtype)


def per(masses: Numbers) -> Numbers:
    """1/mass, and 0 where there is none."""
    return (masses >= TINY) / namespace(masses).maximum(masses, TINY)


def add_rows(
    matrix: Numbers | csr_array, order: Numbers, groups: Numbers, size: int
) -> Numbers | csr_array:
    """Add row `order[i]` to row `groups[i]` of `size` rows. `groups` rises from 0 by 0 or 1."""
    if is_sparse(matrix):
        adder = from_cells(np.ones(len(order)), (groups, order), (size, matrix.shape[0]))
        return adder.tocsr() @ matrix
    if not is_traced(matrix, order):
        if size == len(order):
            return matrix[order]
        starts = np.searchsorted(groups, np.arange(size))
        return np.add.reduceat(matrix[order], starts, dtype=float).astype(matrix.dtype)
    pieces = groups + np.arange(len(order)) // LONGEST_SUM
    count = size + len(order) // LONGEST_SUM
    owners = jax.ops.segment_max(groups, pieces, count, indices_are_sorted=True)
    partial_sums = jax.ops.segment_sum(matrix[order], pieces, count, indices_are_sorted=True)
    return jax.ops.segment_sum(partial_sums, owners, size)


def product(matrix: Numbers, other: Numbers) -> Numbers:
    """matrix @ other, on the host or traced, dense or sparse."""
    if is_traced(matrix, other):
        return namespace(matrix, other).matmul(matrix, other, precision="highest")
    return matrix @ other
