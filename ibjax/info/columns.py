"""The columns of a DataFrame as numbered categories, now and when more rows come."""

from collections.abc import Hashable
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

MISSING = -1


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
            return Column(values.name, medians.to_numpy(), edges), binned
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
