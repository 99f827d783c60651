"""Columns of text, as files hold them, into numbers, categories and missing cells."""

from collections.abc import Collection, Hashable, Mapping

import numpy as np
import pandas as pd

from ibjax.info.values import MISSING, FrameLike, as_frame, factorize

# Among numbers these mean missing, in any letter case. So do a spreadsheet's errors, such as
# #DIV/0!, and the .a to .z of SAS and Stata.
ABSENT = r"(?i)|\?|[-–—]+|\.[a-z_]?|n/?a|n\.a\.?|<na>|nan|none|null|\\N|#n/a|#[\w/]+[!?]"
# Whole numbers that are names: those with a leading zero, and those too long for a float.
CODE = r"0\d+|\d{16,}"
NUMBER_LIKE = r"[-+−]?[$€£]?\s?[-+−]?[\d.,]*\d[\d.,]*\s?[%$€£]?"
GAP = "[ \u00a0\u202f'’]"
SPACED = rf"[-+−]?[1-9]\d{{0,2}}(?:{GAP}\d{{3}})+(?:[.,]\d+)?"
# The other ways to write a number: a pattern, the separator of thousands, and the decimal mark.
NOTATIONS = (
    (r"[-+]?(?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d+)?", "", "."),
    (r"[-+]?(?:\d+|\d*,\d+)(?:[eE][-+]?\d+)?", "", ","),
    (r"[-+]?(?:[1-9]\d{0,2}(?:,\d{3})+|\d{1,3})(?:\.\d+)?", ",", "."),
    (r"[-+]?(?:[1-9]\d{0,2}(?:\.\d{3})+|\d{1,3})(?:,\d+)?", ".", ","),
)
# Up to this many values, a column says the same as text as it would as numbers.
FEW = 8

Codes = Collection[Hashable]


def to_numbers(text: pd.Series) -> pd.Series:
    """By the one notation that fits the most values. The rest are NaN, as is an unclear 1,234."""
    if (spaced := text.str.fullmatch(SPACED)).any():
        text = text.mask(spaced, text.str.replace(GAP, "", regex=True))
    plain = pd.to_numeric(text, errors="coerce").astype(float)
    plain = plain.where(np.isfinite(plain))
    if not text[plain.isna()].str.fullmatch(NUMBER_LIKE).any():
        return plain
    text = text.str.replace("−", "-")
    signs = text[text.str.fullmatch(NUMBER_LIKE)].str.replace(r"[^%$€£]", "", regex=True)
    if signs.nunique() == 1:
        text = text.str.replace(r"\s?[%$€£]\s?", "", regex=True)
    readings = [
        pd.to_numeric(
            text[text.str.fullmatch(pattern)].str.replace(group, "").str.replace(mark, ".")
        ).astype(float)
        for pattern, group, mark in NOTATIONS
    ]
    best, *others = (one for one in readings if len(one) == max(map(len, readings)))
    best = best.reindex(text.index)
    # Without a comma in sight, 1.234 is a fraction.
    for other in others if text[best.notna()].str.contains(",").any() else ():
        best = best.where(best == other.reindex(text.index))
    return best


def parse_text(values: pd.Series, continuous: bool = False, few: int = FEW) -> pd.Series:
    """As numbers, as numbers with some words among them, or as text. Empty cells are missing."""
    codes, uniques = factorize(values)
    text = pd.Series(uniques.astype(str), dtype=str).str.strip()
    numbers, absent = to_numbers(text), text.str.fullmatch(ABSENT)
    words, like = numbers.isna() & ~absent, text.str.fullmatch(NUMBER_LIKE)
    has_codes = not continuous and text.str.fullmatch(CODE).any()
    unread = words if continuous else words & like
    if unread.any() and (continuous or (not has_codes and like.sum() > max(few, len(text) / 2))):
        raise ValueError(
            f"column {values.name!r} holds numbers, but {text[unread].iloc[0]!r} is not plainly "
            "one: write numbers like 1234.5, or declare the value missing or the column categorical"
        )

    has_signs = not continuous and like.sum() <= few and text.str.contains("[%$€£]").any()
    if has_codes or has_signs or unread.any() or numbers.count() <= words.sum():
        # 8 and 8.0 are one value here too.
        plain = numbers.notna() & ~text.str.fullmatch(CODE)
        text.update(text[plain].groupby(numbers[plain]).transform("first"))
        parsed = text.mask(text == "")
    elif words.any():
        parsed = numbers.convert_dtypes().astype(object).mask(words, text).mask(absent)
    else:
        parsed = numbers.convert_dtypes()
    return pd.Series(parsed.array.take(codes, allow_fill=True), values.index, name=values.name)


def without(values: pd.Series, missing: Codes) -> pd.Series:
    """With these codes made missing, whether they stand as numbers or as text."""
    if not len(missing):
        return values
    codes, uniques = factorize(values)
    text, declared = (pd.Series(list(map(str, own)), dtype=str) for own in (uniques, missing))
    found = text.isin(declared) | to_numbers(text).isin(to_numbers(declared).dropna())
    return values.mask(np.r_[found, False][codes] | (codes == MISSING))


def parse_table(
    frame: FrameLike,
    *,
    missing: Codes | Mapping[Hashable, Codes] = (),
    categorical: Codes = (),
    continuous: Codes = (),
    few: int = FEW,
) -> pd.DataFrame:
    """A table as the commands read it: text becomes numbers wherever it is numbers.

    Args:
        frame: a DataFrame, of text or not.
        missing: further values that mean missing, such as -999; or such a list for each column.
        categorical: the names of columns that are never to be binned. They become `category`.
        continuous: the names of columns that are to be. They become `Float64`.
        few: up to this many values, numbers such as 5% or 1,234 stay text.

    Returns:
        A DataFrame for `pairwise_information`, `ibjax.graph` or `ibjax.learn`.

    Examples:
        >>> parse_table({"age": ["31", ".", "-999", "2,5"]}, missing=[-999]).age.tolist()
        [31.0, <NA>, <NA>, 2.5]
    """
    table = as_frame(frame)
    missing, categorical, continuous = (
        [one] if isinstance(one, str | int | float) else one
        for one in (missing, categorical, continuous)
    )
    by_name = missing if isinstance(missing, Mapping) else dict.fromkeys(table, missing)
    for name in (*by_name, *categorical, *continuous):
        if name not in table:
            raise ValueError(f"the table has no column {name!r}; its columns are {list(table)}")
        if name in categorical and name in continuous:
            raise ValueError(f"column {name!r} cannot be both categorical and continuous")

    def parse(name: Hashable) -> pd.Series:
        values = without(table[name], by_name.get(name, ()))
        if is_text(values) or (name in continuous and values.dtype.kind not in "fiu"):
            most = len(values) if name in categorical else few
            values = parse_text(values, name in continuous, most)
        if name in continuous:
            return values.astype("Float64")
        return values.astype("category") if name in categorical else values

    return pd.DataFrame({name: parse(name) for name in table})


def is_text(values: pd.Series) -> bool:
    return isinstance(values.dtype, pd.StringDtype) or (
        values.dtype == object and pd.api.types.infer_dtype(values) == "string"
    )
