"""Turn columns of numbers, as text, into ordered categories."""

import numpy as np
import pandas as pd

from ibjax.info.columns import quantile_edges

COMMA_NUMBER = r"[-+]?\d*,\d+(?:[eE][-+]?\d+)?"
MISSING = {"", "-", "?", "na", "n/a", "nan", "none", "null"}
THOUSANDS = r"[-+]?[1-9]\d{0,2},\d{3}"


def to_numbers(values: pd.Series) -> pd.Series:
    """Finite numbers, and NaN for the rest. Commas are decimal where they can be nothing else."""
    commas = values[values.str.fullmatch(COMMA_NUMBER)]
    if not commas.str.fullmatch(THOUSANDS).all() and not values.str.contains(r"\.\d").any():
        values = values.str.replace(",", ".")
    numbers = pd.to_numeric(values, errors="coerce").astype(float)
    return numbers.where(np.isfinite(numbers))


def to_weights(column: pd.Series) -> np.ndarray:
    numbers = to_numbers(column)
    if (unread := column[~(numbers >= 0)]).size:
        raise ValueError(
            f"column {column.name!r} must hold weights of 0 or more, but has {unread.iloc[0]!r}"
        )
    return numbers.to_numpy()


def check_values(column: pd.Series, codes: np.ndarray, numbers: pd.Series) -> None:
    """Refuse a column that is surely not what the user meant."""
    if (column == "").all():
        raise ValueError(f"column {column.name!r} has no values")
    words, first = np.flatnonzero(numbers.isna().to_numpy()[codes]), column.iloc[0]
    odd = (
        first.lower() not in MISSING and words[:1].tolist() == [0] and len(column) - len(words) > 19
    )
    if odd and column.iloc[words[1:]].str.lower().isin(MISSING).all():
        raise ValueError(
            f"column {column.name!r} holds numbers, but starts with {first!r}: "
            "delete that row if it gives units, or write NA if the value is missing"
        )


def to_values(column: pd.Series) -> pd.Series:
    """Numbers if it has nothing else, and otherwise text. Empty cells are missing.

    Among numbers, so are words such as NA. 08, and numbers too long for a float, are codes.
    """
    codes, uniques = pd.factorize(column)
    labels = pd.Series(uniques, dtype=str)
    numbers, absent = to_numbers(labels), labels.str.lower().isin(MISSING)
    if (labels != "").any():
        check_values(column, codes, numbers)
    if (
        numbers.isna().all()
        or (numbers.isna() & ~absent).any()
        or labels.str.contains(r"^0\d|^\d{16}").any()
    ):
        return column.mask(column == "")
    return pd.Series(numbers.convert_dtypes().array.take(codes), name=column.name)


def categorise(column: pd.Series, bins: int | None) -> pd.Series:
    """Order a column's values, numbers by size, and put over `bins` numbers into that many bins.

    Bins hold about equally many rows. Words among numbers, such as NA, stay categories.
    """
    codes, uniques = pd.factorize(column, sort=True)
    labels = pd.Series(uniques, dtype=str)
    numbers = to_numbers(labels)
    check_values(column, codes, numbers)
    has_digit = labels.str.contains(r"\d")
    numeric = (has_digit & ~labels.str.contains(r"[^\W\d_eE]")).sum() > len(labels) / 2
    if bins is not None and numeric and has_digit.sum() > bins:
        if (unread := labels[has_digit & numbers.isna()]).size:
            raise ValueError(
                f"cannot bin column {column.name!r}: {unread.iloc[0]!r} is not plainly a number; "
                "write numbers like 1234.5, without units or thousands separators"
            )
        edges = quantile_edges(numbers.take(codes).dropna(), bins)
        members = numbers.dropna().groupby(np.searchsorted(edges, numbers.dropna()))
        low, high = (members.transform(end).map("{:.15g}".format) for end in ("min", "max"))
        labels.update(low.where(low == high, low + " to " + high))
    elif numeric:
        # 8 and 8.0 are one value. 08, and numbers too long for a float, are codes.
        plain = numbers.notna() & ~labels.str.contains(r"^0\d|\d{16}")
        labels.update(labels[plain].groupby(numbers[plain]).transform("first"))
    order = labels[numbers.sort_values(kind="stable").index].unique()
    return pd.Series(pd.Categorical(labels, order).take(codes), name=column.name)
