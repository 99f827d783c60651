"""A joint table that remembers its labels."""

from __future__ import annotations

import dataclasses
import math
import sys
from collections.abc import Hashable, Iterable
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from ibjax.display import Summary, concrete, shown_by
from ibjax.info.sparse import MAX_DENSE_CELLS, from_cells, is_mostly_empty, is_sparse, to_dense

if TYPE_CHECKING:
    from numpy.typing import ArrayLike, DTypeLike
    from pandas import DataFrame
    from scipy.sparse import coo_array

Labels = tuple[Hashable, ...]
type Samples = Iterable[object] | np.ndarray | DataFrame

# A table of up to this many cells is dense, however empty: an array is easier to look into.
ALWAYS_DENSE = 2**22
# A table prints this many of its columns.
SHOWN_COLUMNS = 6


class AxisLabels(NamedTuple):
    x: Labels | None = None
    y: Labels | None = None
    z: Labels | None = None


def summarise(joint: Joint) -> Summary:
    """Its first columns, added up over Z."""
    counts = joint.counts if is_sparse(joint.counts) else concrete(joint.counts)
    title = f"Joint of {' × '.join(f'{len(axis):,}' for axis in joint.labels)} values"
    if counts is None or counts.ndim != len(joint.labels):
        return Summary(title)
    headers = joint.labels[1] if counts.ndim > 1 else ("count",)
    cells = counts.reshape(counts.shape[0], len(headers), -1)
    shown = to_dense(cells[:, :SHOWN_COLUMNS].sum(2))
    columns = [("x", joint.labels[0]), *zip(headers, shown.T, strict=False)]
    columns += [("…", ("…",) * len(shown))] * (len(headers) > SHOWN_COLUMNS)
    over = ", shown over all z" * (counts.ndim > 2)
    return Summary(f"{title}, with a total of {counts.sum():,.10g}{over}", columns)


@shown_by(summarise)
@dataclasses.dataclass(frozen=True, eq=False, repr=False)
class Joint:
    """Counts over [X, Y] or [X, Y, Z], and one tuple of labels for each axis.

    The counts are a NumPy array or, if large and mostly empty, a SciPy `coo_array`.
    """

    counts: np.ndarray | coo_array
    labels: tuple[Labels, ...]
    # If the samples were a series: each one's place on each axis, in the order of time.
    series: np.ndarray | None = dataclasses.field(default=None, repr=False)

    @property
    def shape(self) -> tuple[int, ...]:
        return self.counts.shape

    def __array__(self, dtype: DTypeLike | None = None, copy: bool | None = None) -> np.ndarray:
        return np.array(to_dense(self.counts), dtype=dtype, copy=copy)


def encode(samples: Samples) -> tuple[np.ndarray, Labels]:
    """Number the distinct samples, in sorted order if they have one. Missing is one more value."""
    import pandas as pd

    from ibjax.info.values import is_foreign_frame, one_spelling, to_pandas

    if is_foreign_frame(samples):
        samples = to_pandas(samples)
    if getattr(samples, "ndim", 1) == 2:
        frame = samples if isinstance(samples, pd.DataFrame) else pd.DataFrame(np.asarray(samples))
        codes, labels = zip(*(encode(column) for _, column in frame.items()), strict=True)
        if len(codes) == 1:
            return codes[0], labels[0]
        combined = pd.DataFrame(dict(enumerate(codes))).groupby(list(range(len(codes))))
        rows = combined.size().index
        names = (tuple(known[i] for known, i in zip(labels, row, strict=True)) for row in rows)
        return combined.ngroup().to_numpy(), tuple(names)
    if hasattr(samples, "__array_namespace__"):
        samples = pd.Series(np.asarray(samples))
    elif not isinstance(samples, pd.Series | pd.Index | pd.Categorical):
        samples = pd.Series(list(samples), dtype=object)
    try:
        numbers, values = pd.factorize(samples, sort=True, use_na_sentinel=False)
    except TypeError:
        numbers, values = pd.factorize(samples, use_na_sentinel=False)
    if (spelled := one_spelling(samples, values)) is not samples:
        return encode(spelled)
    return numbers, tuple(values.tolist())


def tabulate(
    variables: list[tuple[np.ndarray, Labels]], weights: np.ndarray | None = None
) -> Joint:
    """Add up `weights`, or count, over the cells that the encoded variables name."""
    codes, labels = zip(*variables, strict=True)
    shape = tuple(map(len, labels))
    if math.prod(shape) <= ALWAYS_DENSE:
        counts = np.bincount(np.ravel_multi_index(codes, shape), weights, math.prod(shape))
        return Joint(counts.reshape(shape), labels)
    cells = from_cells(np.ones(len(codes[0]), int) if weights is None else weights, codes, shape)
    cells.sum_duplicates()
    sparse = is_mostly_empty(shape, cells.nnz) or math.prod(shape) > MAX_DENSE_CELLS
    return Joint(cells if sparse else cells.toarray(), labels)


def unlabel(table: object) -> tuple[ArrayLike | coo_array, AxisLabels]:
    """Split a table into its numbers and the labels of its axes, if it has any."""
    pd = sys.modules.get("pandas")  # Nobody holds a pandas object without having imported it.
    if pd and isinstance(table, pd.Series) and table.index.nlevels > 1:
        levels = [table.index.get_level_values(i) for i in range(table.index.nlevels)]
        table = tabulate([encode(level) for level in levels], table.to_numpy(float))
    elif pd and isinstance(table, pd.DataFrame):
        values = table.to_numpy()
        if table.columns.nlevels > 1:
            rows, columns = np.indices(values.shape).reshape(2, -1)
            levels = [table.columns.get_level_values(i) for i in range(table.columns.nlevels)]
            others = [(codes[columns], labels) for codes, labels in map(encode, levels)]
            x = (rows, tuple(table.index))
            return unlabel(tabulate([x, *others], values.astype(float).ravel()))
        return values, AxisLabels(tuple(table.index), tuple(table.columns))
    if isinstance(table, Joint):
        return table.counts, AxisLabels(*table.labels[:3])
    return table, AxisLabels()
