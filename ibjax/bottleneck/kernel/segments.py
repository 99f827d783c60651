"""A sparse matrix laid out for XLA, and its product with a dense one.

Each column's non-zeros are cut into segments of WIDTH. A segment's terms are written out as one
expression, which XLA fuses into a single vectorised loop: twenty times as fast as a gather and a
`segment_sum` over single non-zeros, with an eighth of the memory.
"""

from __future__ import annotations

import dataclasses
from collections.abc import Callable
from typing import TYPE_CHECKING

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array, lax

from ibjax.arrays import Numbers
from ibjax.bottleneck.kernel.table import LONGEST_SUM
from ibjax.bottleneck.runtime.sizes import round_up

if TYPE_CHECKING:
    from scipy.sparse import csr_array, sparray

# Wider segments are mostly padding in short rows, and narrower ones leave more to `segment_sum`.
WIDTH = 8


@jax.tree_util.register_dataclass
@dataclasses.dataclass(frozen=True)
class Segments:
    rows: Numbers  # of each non-zero, [segments, WIDTH]
    values: Numbers  # [segments, WIDTH], padded with zeros
    rounds: tuple[Numbers, ...]  # what each segment adds to, and so on up to the columns
    columns: int = dataclasses.field(metadata={"static": True})


Matrix = Numbers | Segments


def cut(lengths: np.ndarray, most: int) -> tuple[np.ndarray, np.ndarray]:
    """Cut runs into pieces of `most` slots. Returns each item's slot, and each run's pieces."""
    pieces = -(-lengths // most)
    gaps = pieces * most - lengths
    return np.arange(lengths.sum()) + np.repeat(gaps.cumsum() - gaps, lengths), pieces


def from_sparse(matrices: list[sparray]) -> Segments:
    """SciPy matrices of one shape, one for each device, end to end at equal lengths."""
    matrices = [matrix.tocsc() for matrix in matrices]
    columns = matrices[0].shape[1]
    cuts = [cut(np.diff(matrix.indptr), WIDTH) for matrix in matrices]
    size = round_up(max(1, *(pieces.sum() for _, pieces in cuts)))
    rows = np.zeros((len(matrices), size * WIDTH), np.int32)
    values = np.zeros(rows.shape, matrices[0].dtype)
    for i, (matrix, (slots, _)) in enumerate(zip(matrices, cuts, strict=True)):
        rows[i, slots], values[i, slots] = matrix.indices, matrix.data

    def join(parts: list[np.ndarray], size: int) -> np.ndarray:
        padded = [np.pad(np.r_[p, p[-1:].sum()], (0, size - len(p)), "edge")[:size] for p in parts]
        return np.concatenate(padded).astype(np.int32)

    def owners(counts: np.ndarray) -> np.ndarray:
        return np.repeat(np.arange(columns), counts)

    rounds: tuple = (join([owners(pieces) for _, pieces in cuts], size),)
    if max(pieces.max() for _, pieces in cuts) > LONGEST_SUM:
        cuts = [cut(pieces, LONGEST_SUM) for _, pieces in cuts]
        rounds = (
            join([slots // LONGEST_SUM for slots, _ in cuts], size),
            join([owners(pieces) for _, pieces in cuts], columns + size // LONGEST_SUM),
        )
    return Segments(rows.reshape(-1, WIDTH), values.reshape(-1, WIDTH), rounds, columns)


def by_shard(matrix: csr_array, shape: tuple[int, int], shards: int, transpose: bool) -> Segments:
    """A matrix padded to `shape`, with an equal run of its rows for each device."""
    matrix.resize(shape)
    each = shape[0] // shards
    parts = [matrix[i * each : (i + 1) * each] for i in range(shards)] if shards > 1 else [matrix]
    return from_sparse([part.T if transpose else part for part in parts])


def as_segments(matrix: Matrix) -> Segments:
    """Every cell of a dense matrix counts as a non-zero."""
    if isinstance(matrix, Segments):
        return matrix
    padded = jnp.pad(matrix.T, ((0, 0), (0, -len(matrix) % WIDTH)))
    column, row = jnp.indices(padded.shape).reshape(2, -1, WIDTH)
    return Segments(
        row.clip(max=len(matrix) - 1), padded.reshape(row.shape), (column[:, 0],), len(padded)
    )


def take(array: Numbers, indices: Numbers) -> Array:
    return jnp.asarray(array).at[indices].get(mode="promise_in_bounds", wrap_negative_indices=False)


def columns_of(matrix: Segments) -> Numbers:
    """The column of each segment."""
    return matrix.rounds[0] if len(matrix.rounds) == 1 else take(*matrix.rounds[::-1])


def sum_terms(matrix: Segments, term: Callable[..., Array]) -> Array:
    """Σ term(rows [S], values [S, 1]) over each column's non-zeros, [columns, U]."""
    terms = (term(matrix.rows[:, k], matrix.values[:, k, None]) for k in range(WIDTH))
    total = sum(terms, next(terms))
    for owners, size in zip(
        matrix.rounds, [*map(len, matrix.rounds[1:]), matrix.columns], strict=True
    ):
        total = jax.ops.segment_sum(
            total, owners, size, indices_are_sorted=True, mode="promise_in_bounds"
        )
    return total


def stored(array: Array, matrix: Segments) -> Array:
    """The array, really written out row by row.

    XLA would fuse a transpose into each gather, and read with a stride at a third of the speed. It
    does so through an `optimization_barrier`, but not through a condition that it cannot foresee.
    """
    flat = lax.cond(matrix.rows[0, 0] >= 0, jnp.ravel, lambda a: jnp.zeros(a.size, a.dtype), array)
    return flat.reshape(array.shape)


def times(dense: Array, matrix: Segments) -> Array:
    """dense @ matrix."""
    source = stored(dense.T, matrix)
    return sum_terms(matrix, lambda rows, values: take(source, rows) * values).T
