"""Tables of any library as pandas frames, and their values numbered."""

import unicodedata
from collections.abc import Hashable, Mapping
from typing import Protocol

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

MISSING = -1


class ForeignFrame(Protocol):
    """Such as a polars DataFrame or an Arrow table."""

    schema: object

    def __getitem__(self, name: str) -> ArrayLike: ...


type FrameLike = pd.DataFrame | ForeignFrame | Mapping[Hashable, ArrayLike] | ArrayLike


def to_pandas(table: FrameLike) -> pd.DataFrame:
    if isinstance(table, pd.DataFrame):
        return table
    if is_foreign_frame(table):
        names = getattr(table, "column_names", None) or table.columns  # type: ignore[union-attr]
        table = {name: np.asarray(table[name]) for name in names}  # type: ignore[index]
    return pd.DataFrame(table)


def is_foreign_frame(table: object) -> bool:
    return hasattr(table, "schema") and hasattr(table, "columns")


def as_frame(table: FrameLike) -> pd.DataFrame:
    frame = to_pandas(table)
    if len(twice := frame.columns[frame.columns.duplicated()]):
        raise ValueError(f"the table has more than one column named {twice[0]!r}")
    return frame


def composed(value: Hashable) -> Hashable:
    """Text in Unicode's composed form, in which é is one character however it was typed."""
    return unicodedata.normalize("NFC", value) if isinstance(value, str) else value


def one_spelling(values: pd.Series, uniques: pd.Index) -> pd.Series:
    """`values` in composed form. It is the same object if its `uniques` are in that form."""
    if uniques.dtype.kind not in "OU":
        return values
    if all(not isinstance(one, str) or composed(one) == one for one in uniques.tolist()):
        return values
    spelled = values.map(composed)
    return spelled.astype("category") if values.dtype == "category" else spelled


def factorize(values: pd.Series) -> tuple[np.ndarray, pd.Index]:
    """Each cell's place among the distinct values, or MISSING; and those values."""
    try:
        codes, uniques = pd.factorize(values)
    except TypeError as error:
        raise ValueError(f"column {values.name!r} must hold categories: {error}") from error
    spelled = one_spelling(values, uniques)
    return (codes, uniques) if spelled is values else pd.factorize(spelled)
