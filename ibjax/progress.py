"""Progress of long work, on a terminal or in a notebook. Elsewhere nothing is written."""

from __future__ import annotations

import contextlib
import functools
import sys
import threading
import time
from collections.abc import Callable, Iterator
from concurrent.futures import CancelledError
from typing import TYPE_CHECKING, SupportsFloat

if TYPE_CHECKING:
    from rich.console import Console

Report = Callable[[SupportsFloat], None]

# Work that is over sooner than this shows nothing.
QUIET_SECONDS = 2.0


@contextlib.contextmanager
def progress(task: str) -> Iterator[Report]:
    """Yields a function to call with the share of the work that is done, from any thread.

    Once the block is left, as by Ctrl-C, that function raises, which stops threads still at work.
    """
    shown_from, lock, over = time.monotonic() + QUIET_SECONDS, threading.Lock(), threading.Event()
    with contextlib.ExitStack() as stack:
        bars: list[Report] = []

        def report(share: SupportsFloat) -> None:
            with lock:
                if over.is_set():
                    raise CancelledError
                if time.monotonic() >= shown_from and is_watched():
                    if not bars:
                        bars.append(stack.enter_context(bar(task)))
                    bars[0](share)

        try:
            yield report
        finally:
            with lock:
                over.set()


@functools.cache
def error_console() -> Console:
    """One for all, so that bars and messages do not write over each other. It reads no markup."""
    from rich.console import Console

    return Console(stderr=True, markup=False, emoji=False, highlight=False)


def is_watched() -> bool:
    return "ipykernel" in sys.modules or (sys.stderr is not None and sys.stderr.isatty())


@contextlib.contextmanager
def bar(task: str) -> Iterator[Report]:
    """A bar that goes away at the end. One opened inside another is drawn below it."""
    from rich import progress as columns

    parts = (
        columns.TextColumn("{task.description}", markup=False),
        columns.BarColumn(),
        columns.TimeElapsedColumn(),
    )
    with columns.Progress(*parts, console=error_console(), transient=True) as display:
        number = display.add_task(task, total=None)
        yield lambda share: display.update(number, total=1, completed=float(share))
