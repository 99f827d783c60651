"""Cutting any bytes into a table's cells so that they join up again, and listing a column's values.

Nothing is interpreted: quotes, spaces and carriage returns stay in their cells.
"""

import re
from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from ibjax.compress.packing import Fields

NEWLINE, QUOTE = b'\n"'
LEAST_ROWS, MOST_COLUMNS = 32, 2000
LONGEST_NUMBER = 40
# The separator is chosen on this many of the first bytes.
SAMPLE = 2**18
DIGITS_AS_ZERO = bytes.maketrans(b"123456789", b"0" * 9)
NOT_DIGITS = bytes(set(range(256)) - set(b"0123456789"))


class Grid(NamedTuple):
    separator: bytes
    mark: bytes  # a byte that the data lacks
    cells: np.ndarray  # of bytes, [rows, columns]
    odd: dict[int, bytes]  # by line number: the first, the last, and those of another width


def cut(data: bytes) -> Grid | None:
    """By the separator, with or without quoting, that puts the most cells in rows of one width."""
    values = np.frombuffer(data, np.uint8)
    # The mark will also stand between the steps of `as_steps`, so it must be none of their bytes.
    unused = np.setdiff1d(
        np.flatnonzero(np.bincount(values, minlength=256) == 0), [*b" +-0123456789"]
    )

    def ends(part: np.ndarray, separator: int, quoted: bool) -> tuple[np.ndarray, np.ndarray]:
        """Where cells end, and each whole line's count of them."""
        is_end = (part == separator) | (part == NEWLINE)
        if quoted:
            is_end &= ~np.logical_xor.accumulate(part == QUOTE)
        places = np.flatnonzero(is_end)
        return places, np.diff(np.flatnonzero(part[places] == NEWLINE), prepend=-1)

    def promise(dialect: tuple[int, bool]) -> tuple[float, int]:
        places, widths = ends(values[:SAMPLE], *dialect)
        width = int(np.bincount(widths, minlength=1).argmax())
        lengths = np.diff(places[widths.cumsum() - 1], prepend=-1)
        return lengths[widths == width].sum() / len(values[:SAMPLE]) * (width > 1), width

    tried = {(s, quoted): promise((s, quoted)) for s in b",\t;| " for quoted in (False, True)}
    dialect = max(tried, key=lambda one: tried[one][0] * tried[one][1] / (tried[one][1] + 1))
    share, width = tried[dialect]
    if share < 0.6 or width > MOST_COLUMNS or not len(unused):
        return None
    places, widths = ends(values, *dialect)
    marked, mark, separator = values.copy(), bytes([unused[0]]), bytes([dialect[0]])
    marked[places] = unused[0]
    flat = np.array(marked.tobytes().split(mark), object)
    widths = np.r_[widths, len(flat) - widths.sum()]
    regular = widths == width
    regular[[0, -1]] = False
    if regular.sum() < LEAST_ROWS:
        return None
    last = widths.cumsum()
    odd = {
        i: separator.join(flat[last[i] - widths[i] : last[i]])
        for i in np.flatnonzero(~regular).tolist()
    }
    return Grid(separator, mark, flat[regular.repeat(widths)].reshape(-1, width), odd)


def read_shape(fields: Fields, size: int) -> tuple[int, int, bytes, bytes]:
    """Rows, columns, separator and mark, of a table of `size` bytes."""
    rows = fields.number(size)
    width, separator, mark = fields.number(size // max(rows, 1)), fields.string(), fields.string()
    if rows < LEAST_ROWS or not width or len(separator) != 1:
        raise ValueError("a table has no rows, columns or separator")
    return rows, width, separator, mark


def fill(columns: Iterable[tuple[list[bytes], np.ndarray]], size: int) -> list[np.ndarray]:
    """The cells of columns, each from its values `as_steps` and its cells' places among them."""
    filled = []
    for steps, codes in columns:
        values = from_steps(steps)
        if (size := size - np.fromiter(map(len, values), int)[codes].sum()) < 0:
            raise ValueError("a table's cells are longer than its block")
        filled.append(np.array(values, object)[codes])
    return filled


def join(separator: bytes, columns: list[np.ndarray], odd: dict[int, bytes]) -> bytes:
    rows = map(separator.join, zip(*columns, strict=True))
    lines = range(len(columns[0]) + len(odd))
    return b"\n".join([odd[i] if i in odd else next(rows, b"") for i in lines])


def number_values(cells: np.ndarray) -> tuple[list[bytes], np.ndarray]:
    """The values and each cell's place among them: numbers by size, and text as it comes."""
    listed = cells.tolist()
    places = {value: place for place, value in enumerate(dict.fromkeys(listed))}
    codes = np.fromiter(map(places.__getitem__, listed), np.int32, len(listed))
    values = np.fromiter(places, object, len(places))

    def size(value: bytes) -> float:
        try:
            return float(value.strip(b'"\r ').replace(b",", b"."))
        except ValueError:
            return np.nan

    if np.isnan([size(value) for value in values[:50]]).mean() > 0.5:
        return values.tolist(), codes
    order = np.argsort([size(value) for value in values], kind="stable")
    return values[order].tolist(), order.argsort()[codes]


def digits_of(value: bytes) -> int:
    return int(value.translate(None, NOT_DIGITS) or b"0")


def as_steps(values: list[bytes]) -> list[bytes]:
    """A value that differs from the last in its digits alone becomes + and the difference.

    So dates, serial numbers and sorted measurements cost almost nothing. Others get a space.
    """
    steps, last_form, last = [], b"", 0
    for value in values:
        form = value.translate(DIGITS_AS_ZERO) if len(value) < LONGEST_NUMBER else b""
        number = digits_of(value) if form else 0
        steps.append(b"+%d" % (number - last) if form and form == last_form else b" " + value)
        last_form, last = form, number
    return steps


def from_steps(steps: list[bytes]) -> list[bytes]:
    values, last, form = [], b"", None
    for step in steps:
        if step[:1] != b"+":
            last, form = step[1:], None
        else:
            if form is None:
                form, count = re.subn(rb"\d", b"%c", last[:LONGEST_NUMBER].replace(b"%", b"%%"))
                number = digits_of(last[:LONGEST_NUMBER])
            number += int(step[1 : LONGEST_NUMBER + 1])
            last = form % tuple((b"%0*d" % (count, number))[:count])
        values.append(last)
    return values
