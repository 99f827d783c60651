"""Writing to the terminal and to files."""

import contextlib
import math
import re
from collections.abc import Callable, Iterator, Mapping, Sequence

from rich import box
from rich.console import Console
from rich.table import Table

from ibjax.display import printable
from ibjax.progress import bar, error_console


def console() -> Console:
    """A console that reads no markup into users' text."""
    return Console(markup=False, emoji=False, highlight=False)


def inert(text: str) -> str:
    """With a quote before whatever a spreadsheet would run as a formula."""
    return f"'{text}" if re.match(r"[=@\t\r]|[-+](?![\d.]*$)", text) else text


def say(text: str) -> None:
    console().print(printable(text), soft_wrap=True)


def note(text: str) -> None:
    error_console().print(printable(text), soft_wrap=True)


def cell(value: object) -> str:
    if value is None:
        return "no estimate"
    if isinstance(value, bool):
        return "yes" if value else "NO"
    return f"{value:z.4f}" if isinstance(value, float) else printable(value)


def print_table(rows: Sequence[Mapping[str, object]]) -> None:
    """With the keys as the header, and text to the left."""
    table = Table(box=box.SIMPLE_HEAD, pad_edge=False, collapse_padding=True)
    for name, value in rows[0].items():
        title = "λ" if name == "lam" else name.replace("_", " ")
        table.add_column(
            title, justify="left" if isinstance(value, str) else "right", overflow="fold"
        )
    for row in rows:
        table.add_row(*map(cell, row.values()))
    console().print(table)


def reporter(unit: str = "", scale: float = 1) -> Callable[[int, int, float], None]:
    """Training's progress in twenty lines, each with the mean loss since the last."""
    losses = []

    def report(step: int, steps: int, loss: float) -> None:
        losses.append(loss * scale)
        if step % math.ceil(steps / 20) == 0:
            note(f"Step {step:,} of {steps:,}: loss {sum(losses) / len(losses):.4g}{unit}")
            losses.clear()

    return report


@contextlib.contextmanager
def working(task: str) -> Iterator[None]:
    """Show on stderr what is being done: on a terminal with a running clock, else as a line."""
    if error_console().is_terminal:
        with bar(printable(task)):
            yield
    else:
        note(f"{task}...")
        yield
