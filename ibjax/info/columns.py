"""The one model of a column: its values as numbered categories, now and when more rows come."""

import numbers
import warnings
from collections.abc import Hashable, Iterable
from typing import NamedTuple

import numpy as np
import pandas as pd

from ibjax.info.bins import bin_edges, spread_of
from ibjax.info.parsing import ABSENT, parse_text, to_numbers
from ibjax.info.values import MISSING, FrameLike, as_frame, composed, factorize
from ibjax.inputs import as_count

BINS = 8
# In a model of a whole table, a column of more whole numbers than this is a quantity.
MOST_INTEGERS = 64


class Column(NamedTuple):
    """Its values are numbered from 0. One that was never seen is `len(labels)`."""

    name: Hashable
    labels: np.ndarray  # the categories; or each bin's median, and then any words among them
    edges: np.ndarray | None = None  # between bins, each of which holds its upper edge
    spread: np.ndarray | None = None  # numbers from each bin, to draw samples from

    @property
    def bins(self) -> int:
        return 0 if self.edges is None else len(self.edges) + 1


def numbers_among(uniques: pd.Index) -> np.ndarray:
    """As floats, with NaN for whatever is no number."""
    if uniques.dtype.kind in "fiu":
        return uniques.to_numpy(float)
    if uniques.dtype != object:
        return np.full(len(uniques), np.nan)
    return np.array(
        [v if isinstance(v, numbers.Real) and type(v) is not bool else np.nan for v in uniques],
        float,
    )


def has_absent_marks(uniques: pd.Index) -> bool:
    """Whether it may be text only because of marks such as #N/A, which pandas does not all know."""
    if uniques.dtype.kind != "O" or uniques.dtype == "category":
        return False
    return bool(uniques.astype(str).str.fullmatch(ABSENT).any())


def learn_bins(
    values: pd.Series, codes: np.ndarray, uniques: pd.Index, bins: int, most_integers: float
) -> Column | None:
    """None unless the column is continuous: with fractional numbers, or many, or declared so."""
    found = numbers_among(uniques)
    known = ~np.isnan(found)
    is_whole = (found[known] == found[known].round()).all()
    is_few = is_whole and known.sum() <= most_integers and values.dtype != "Float64"
    if known.sum() <= max(bins, int((~known).sum())) or is_few:
        return None
    order = np.argsort(found)[: known.sum()]
    counts = np.bincount(codes + 1)[1:][order]
    edges, seen = bin_edges(found[order], counts, bins), found[order].repeat(counts)
    members = np.split(seen, seen.searchsorted(edges, "right"))
    kind = int if is_whole and uniques.dtype.kind != "f" and abs(seen).max() < 2**63 else float
    labels = np.array([own[(len(own) - 1) // 2] for own in members]).astype(kind)
    if not known.all():
        labels = np.array([*labels.tolist(), *sorted(uniques[~known], key=str)], object)
    return Column(values.name, labels, edges, np.array([*map(spread_of, members)]).astype(kind))


def learn_column(
    values: pd.Series, bins: int, most_integers: float = np.inf
) -> tuple[Column, np.ndarray]:
    """The column and its codes. Continuous numbers are binned; words among them stay categories."""
    codes, uniques = factorize(values)
    if len(uniques) > bins and has_absent_marks(uniques):
        parsed = parse_text(values, few=len(values))
        if column := learn_bins(parsed, *factorize(parsed), bins, most_integers):
            return column, codes_of(column, parsed)
    if uniques.dtype == object:
        uniques = uniques.infer_objects()
    if column := learn_bins(values, codes, uniques, bins, most_integers):
        return column, np.r_[places_of(column, uniques), MISSING][codes]
    try:
        order = uniques.argsort()
    except TypeError:
        order = np.lexsort((uniques.map(str), numbers_among(uniques)))
    return Column(values.name, np.asarray(uniques[order])), np.r_[order.argsort(), MISSING][codes]


def spelling(value: Hashable) -> Hashable:
    """What a value shares with the text that a file or a command line would hold for it."""
    if isinstance(value, bool | np.bool_) or str(value).lower() in ("true", "false"):
        return str(value).lower()
    return f"{value:.15g}" if isinstance(value, float) else composed(str(value))


def places_of(column: Column, uniques: pd.Index) -> np.ndarray:
    categories, unseen = pd.Index(column.labels[column.bins :], dtype=object), len(column.labels)
    if column.edges is not None and uniques.dtype.kind in "fiu":
        return column.edges.searchsorted(uniques.to_numpy(float))
    uniques = uniques.astype(object)
    places = categories.get_indexer(uniques)
    if len(left := np.flatnonzero(places < 0)):
        by_spelling = {spelling(label): i for i, label in enumerate(categories)}
        places[left] = [by_spelling.get(spelling(value), -1) for value in uniques[left]]
    places = np.where(places < 0, unseen, places + column.bins)
    if column.edges is None:
        return places
    text = pd.Series(uniques.astype(str), dtype=str).str.strip()
    found = to_numbers(text)
    places = np.where(found.isna(), places, column.edges.searchsorted(found))
    return np.where(text.str.fullmatch(ABSENT), MISSING, places)


def codes_of(column: Column, values: pd.Series) -> np.ndarray:
    codes, uniques = factorize(values)
    return np.r_[places_of(column, uniques), MISSING][codes]


def values_of(column: Column, codes: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """What the codes stand for. A bin gives one of its numbers at random."""
    values = column.labels[codes]
    if column.spread is not None:
        binned = np.flatnonzero(codes < column.bins)
        drawn = rng.integers(column.spread.shape[1], size=len(binned))
        values[binned] = column.spread[codes[binned], drawn]
    return values


def warn_of_bins(columns: Iterable[Column], bins: int) -> None:
    def described(column: Column) -> str:
        words = [repr(word) for word in column.labels[column.bins :]]
        shown = ", ".join(words[:3] + ["..."] * (len(words) > 3))
        return repr(column.name) + (f" (beside the categories {shown})" if words else "")

    if binned := [described(column) for column in columns if column.bins]:
        warnings.warn(
            f"these columns are continuous, and were cut at their quantiles into at most {bins} "
            f"bins: {', '.join(binned)}",
            stacklevel=3,
        )


def learn_table(table: FrameLike, bins: int) -> tuple[list[Column], np.ndarray]:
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
    warn_of_bins(columns, bins)
    return columns, codes


def is_identifier(column: Column, rows: int) -> bool:
    """Whether most rows have a value of their own."""
    return len(column.labels) > max(rows / 2, 32) and rows > 0
