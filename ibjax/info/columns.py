"""The columns of a DataFrame as numbered categories, now and when more rows come."""

import warnings
from collections.abc import Hashable
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from ibjax.inputs import as_count

MISSING = -1
# In a model of a whole table, a column of more whole numbers than this is a quantity.
MOST_INTEGERS = 64


class Column(NamedTuple):
    """Its values are numbered from 0. One that was never seen is `len(labels)`."""

    name: Hashable
    labels: np.ndarray  # the categories, or each bin's median
    edges: np.ndarray | None = None  # between bins, each of which holds its upper edge


def quantile_edges(numbers: Any, bins: int) -> np.ndarray:
    """Values that cut the numbers into at most `bins` bins of about equally many, none empty."""
    edges = np.unique(np.quantile(numbers, np.arange(1, bins) / bins, method="inverted_cdf"))
    return edges[edges < np.max(numbers)]


def factorize(values: pd.Series) -> tuple[np.ndarray, pd.Index]:
    try:
        return pd.factorize(values)
    except TypeError as error:
        raise ValueError(f"column {values.name!r} must hold categories: {error}") from error


def learn_column(
    values: pd.Series, bins: int, most_integers: float = np.inf
) -> tuple[Column, np.ndarray]:
    """The column and its codes. Numbers are binned if they are fractional, or many."""
    codes, uniques = factorize(values)
    if uniques.dtype == object:
        uniques = uniques.infer_objects()
    if uniques.dtype.kind in "fiu" and len(uniques) > bins:
        numbers = uniques.to_numpy(float)
        if len(numbers) > most_integers or (numbers != numbers.round()).any():
            seen = numbers[codes[codes != MISSING]]
            edges = quantile_edges(seen, bins)
            medians = pd.Series(seen).groupby(edges.searchsorted(seen)).quantile(0.5, "lower")
            binned = np.r_[edges.searchsorted(numbers), MISSING][codes]
            kind = float if uniques.dtype.kind == "f" else int
            return Column(values.name, medians.to_numpy(kind), edges), binned
    try:
        order = uniques.argsort()
    except TypeError:
        order = np.arange(len(uniques))
    column = Column(values.name, np.asarray(uniques[order]))
    return column, np.r_[order.argsort(), MISSING][codes]


def codes_of(column: Column, values: pd.Series) -> np.ndarray:
    codes, uniques = factorize(values)
    if column.edges is None:
        places = pd.Index(column.labels, dtype=object).get_indexer(uniques.astype(object))
    else:
        numbers = np.asarray(pd.to_numeric(uniques.astype(object), errors="coerce"), float)
        places = np.where(np.isnan(numbers), -1, column.edges.searchsorted(numbers))
    return np.r_[np.where(places < 0, len(column.labels), places), MISSING][codes]


def as_frame(table: Any) -> pd.DataFrame:
    frame = table if isinstance(table, pd.DataFrame) else pd.DataFrame(table)
    if len(twice := frame.columns[frame.columns.duplicated()]):
        raise ValueError(f"the table has more than one column named {twice[0]!r}")
    return frame


def learn_table(table: Any, bins: int) -> tuple[list[Column], np.ndarray]:
    """The columns, and their codes as [columns, rows]."""
    frame = as_frame(table)
    if frame.empty:
        raise ValueError(
            f"the table is empty: it has {len(frame)} rows and {frame.shape[1]} columns"
        )
    bins = as_count(bins, "bins", 2)
    columns, codes = [], np.empty(frame.shape[::-1], np.int32)
    for i, (_, values) in enumerate(frame.items()):
        column, codes[i] = learn_column(values, bins, MOST_INTEGERS)
        # A column with no values at all gets one, so that it has a distribution.
        columns.append(column if len(column.labels) else column._replace(labels=np.array([None])))
    if binned := [repr(column.name) for column in columns if column.edges is not None]:
        warnings.warn(
            f"these columns are continuous, and were cut at their quantiles into at most {bins} "
            f"bins: {', '.join(binned)}",
            stacklevel=2,
        )
    return columns, codes


def is_identifier(column: Column, rows: int) -> bool:
    """Whether most rows have a value of their own."""
    return len(column.labels) > max(rows / 2, 32)
