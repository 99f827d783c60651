"""Checks of arguments that every package shares."""

from typing import Any

import numpy as np


def as_count(value: Any, name: str, least: int = 1, most: int | None = None) -> int:
    """A concrete integer in this range."""
    whole = isinstance(value, int | np.integer) and not isinstance(value, bool)
    if whole and least <= value <= (value if most is None else most):
        return int(value)
    kind = "a positive integer" if least == 1 else f"an integer of at least {least}"
    kind = kind if most is None else f"an integer from {least} to {most:,}"
    static = " (static under jit)" if hasattr(value, "aval") else ""
    raise ValueError(f"{name} must be {kind}{static}, but is {value!r}")
