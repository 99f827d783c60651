"""How results print: briefly as text, and as a table in a notebook. Labels stay text in both."""

from __future__ import annotations

import html
import math
from collections.abc import Callable, Mapping, Sequence
from numbers import Integral, Real
from typing import TYPE_CHECKING, NamedTuple

if TYPE_CHECKING:
    import numpy as np

# A longer table shows its first and last rows. A notebook has room for a whole default curve.
TEXT_ROWS, HTML_ROWS = 10, 30
WIDEST_CELL = 48

type Column = tuple[object, Sequence[object] | np.ndarray]  # its header and its cells


class Summary(NamedTuple):
    title: str
    columns: Sequence[Column] = ()


def printable(text: object) -> str:
    """With control characters spelled out, since a terminal would obey them."""
    return "".join(c if c.isprintable() else repr(c)[1:-1] for c in str(text))


def cell(value: object) -> str:
    is_fraction = isinstance(value, Real) and not isinstance(value, Integral)
    text = f"{value:z.4g}" if is_fraction else str(value)
    return printable(text if len(text) <= WIDEST_CELL else text[: WIDEST_CELL - 1] + "…")


def rows_of(summary: Summary, most: int) -> list[list[str]]:
    """The header and at most `most` rows, with dots for those left out."""
    if not summary.columns:
        return []
    headers, columns = zip(*summary.columns, strict=True)
    count = len(columns[0])
    shown: Sequence[int | None] = range(count)
    if count > most:
        shown = [*range(most // 2), None, *range(count - most // 2, count)]
    rows = (["…" if i is None else cell(column[i]) for column in columns] for i in shown)
    return [list(map(cell, headers)), *rows]


def as_text(summary: Summary) -> str:
    rows = rows_of(summary, TEXT_ROWS)
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return "\n".join(
        [summary.title, *("  ".join(map(str.rjust, row, widths, strict=True)) for row in rows)]
    )


def as_html(summary: Summary) -> str:
    def escaped(text: str) -> str:
        return html.escape(text).replace("$", "<span>$</span>")  # MathJax would typeset $…$.

    rows = (
        "".join(f"<{tag}>{escaped(text)}</{tag}>" for text in row)
        for number, row in enumerate(rows_of(summary, HTML_ROWS))
        for tag in ["td" if number else "th"]
    )
    body = "".join(f"<tr>{row}</tr>" for row in rows)
    return f"<div><p>{escaped(summary.title)}</p><table>{body}</table></div>"


def shown_by[Class: type](summarise: Callable[..., Summary]) -> Callable[[Class], Class]:
    """A class decorator, since a named tuple can have no base class."""

    def decorate(cls: Class) -> Class:
        for method, form in ("__repr__", as_text), ("_repr_html_", as_html):
            setattr(cls, method, lambda self, form=form: form(summarise(self)))
        return cls

    return decorate


def concrete(value: object) -> np.ndarray | None:
    """None for what has no numbers to show: a tracer, or whatever `jax.tree.map` put there."""
    import numpy as np  # Not at the top: the command line starts without it.

    try:
        array = np.asarray(value)
    except TypeError, ValueError, RuntimeError:
        return None
    return array if array.dtype.kind in "biuf" else None


def summarise_fields(name: str, fields: Mapping[str, object]) -> Summary:
    """Fields of the fewest axes make the table. The others are given by their shapes."""
    shapes = {field: getattr(value, "shape", ()) for field, value in fields.items()}
    shape, numbers = min(shapes.values(), key=len), {}
    for field, value in fields.items():
        array = concrete(value) if shapes[field] == shape and len(shape) < 3 else None
        if array is not None and array.shape == shape:
            numbers[field] = array.ravel()
    others = {
        field: str(list(shapes[field])) if hasattr(value, "shape") else cell(value)
        for field, value in fields.items()
        if field not in numbers
    }
    inline = others if shape else {f: others.get(f) or cell(numbers[f][0]) for f in fields}
    details = ", ".join(f"{field}={text}" for field, text in inline.items())
    if not shape or not numbers:
        return Summary(f"{name}({details})")
    title = f"{name}, {' × '.join(f'{size:,}' for size in shape)} points"
    columns: list[Column] = [("", range(math.prod(shape))), *numbers.items()]
    return Summary(f"{title}: {details}" if details else title, columns)


def summarise_tuple(result: NamedTuple) -> Summary:
    return summarise_fields(type(result).__name__, result._asdict())


def brief[Class: type](cls: Class) -> Class:
    """Make a named tuple of arrays print as a table."""
    return shown_by(summarise_tuple)(cls)
