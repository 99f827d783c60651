"""Finding a table's header among its top rows, below any title."""

import collections
import unicodedata

import pandas as pd

from ibjax.info.parsing import ABSENT, NUMBER_LIKE

Row = list[str]

# Of two separators that split as many rows evenly the earlier wins, since numbers hold commas.
SEPARATORS = "\t;|,"
# A word above this many numbers is taken for their unit.
ROWS_BELOW_UNITS = 20


def usual_width(rows: list[Row]) -> tuple[int, int]:
    """The commonest number of fields above one, and how many rows have it."""
    widths = collections.Counter(len(row) for row in rows if len(row) > 1)
    width = max(widths, key=lambda width: (widths[width], width), default=1)
    return (width, widths[width]) if widths[width] > 1 or len(rows) < 3 else (1, 0)


def places_of(name: str, row: Row) -> list[int]:
    """Where a name stands in a row: to the letter, or failing that in another letter case."""
    name = unicodedata.normalize("NFC", name.strip())
    exact = [i for i, cell in enumerate(row) if cell == name]
    return exact or [i for i, cell in enumerate(row) if cell.casefold() == name.casefold()]


def known_name(name: str, names: Row) -> str:
    """As `names` spells it, if it is there."""
    return next((names[place] for place in places_of(name, names)), name)


def kinds_of(rows: list[Row]) -> tuple[pd.DataFrame, ...]:
    """Which cells are numbers, and which are words. The others are missing."""
    cells = pd.DataFrame(rows, dtype=str)
    text = pd.Series(cells.to_numpy().ravel(), dtype=str)
    numbers = text.str.fullmatch(NUMBER_LIKE) | pd.to_numeric(text, errors="coerce").notna()
    absent = text.str.fullmatch(ABSENT)
    kinds = numbers & ~absent, ~numbers & ~absent
    return tuple(pd.DataFrame(kind.to_numpy().reshape(cells.shape)) for kind in kinds)


def is_sample(rows: list[Row]) -> bool:
    """Whether the first row is like those below it, and so is no header."""
    first, (numbers, words) = rows[0], kinds_of(rows)
    of_numbers = numbers[1:].sum() > words[1:].sum()
    if len(rows) < 2 or (words.iloc[0] & of_numbers).any():
        return False
    whole = [int(cell) for cell in first if cell.isdecimal()]
    # Years, or the numbers that pandas gives to columns without names.
    counts_up = len(whole) > 1 and whole == list(range(whole[0], whole[0] + len(whole)))
    votes = 0
    for i, (cell, *below) in enumerate(zip(*rows, strict=True)):
        if cell and (cell in below or (numbers.iat[0, i] and of_numbers[i] and not counts_up)):
            votes += 1
        elif cell and 2 * len(set(below)) <= len(below):
            votes -= 1
    return votes > 0


def check_for_units(header: Row, rows: list[Row], places: list[int]) -> None:
    if len(rows) <= ROWS_BELOW_UNITS:
        return
    numbers, words = kinds_of(rows)
    is_ruled = not "".join(rows[0]).strip("-–—")
    for i in places:
        is_word = words.iat[0, i] and words[i].sum() == 1
        if (is_word or (is_ruled and rows[0][i])) and numbers[i].any():
            raise ValueError(
                f"column {header[i]!r} holds numbers, but starts with {rows[0][i]!r}: "
                "delete that row if it gives units, or write NA if the value is missing"
            )


def find_header(rows: list[Row], names: list[str] | None) -> int:
    """The first row that holds the most of the names or, without names, is over half filled."""
    filled = [sum(map(bool, row)) for row in rows]
    first = next(i for i, count in enumerate(filled) if count > max(filled) / 2)
    for number, row in enumerate(rows if names else ()):
        if all(places_of(name, row) for name in names or ()):
            return number
    return first


def find_columns(header: Row, names: list[str] | None, file: str) -> list[int]:
    """The places of the names in the header, or all places."""
    wanted = names or [name for name in header if name]
    if missing := [name for name in wanted if not places_of(name, header)]:
        raise ValueError(
            f"{file} has no column {', '.join(map(repr, missing))}. Its columns are: "
            f"{', '.join(repr(cell) for cell in header if cell)}. If those are not its header's, "
            "it needs --no-header or --separator"
        )
    if repeated := [name for name in wanted if len(places_of(name, header)) > 1]:
        raise ValueError(
            f"{file} has more than one column named {repeated[0]!r}; "
            "if it has no header, pass --no-header"
        )
    return [places_of(name, header)[0] for name in names] if names else list(range(len(header)))
