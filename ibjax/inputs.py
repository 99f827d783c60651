"""Checks of arguments that every package shares."""

import math
from typing import cast

import numpy as np


def as_count(value: object, name: str, least: int = 1, most: int | None = None) -> int:
    """A concrete integer in this range."""
    highest = math.inf if most is None else most
    is_whole = isinstance(value, int | np.integer) and not isinstance(value, bool)
    if is_whole and least <= (number := int(cast(int, value))) <= highest:
        return number
    kind = "a positive integer" if least == 1 else f"an integer of at least {least}"
    kind = kind if most is None else f"an integer from {least} to {most:,}"
    static = " (static under jit)" if hasattr(value, "aval") else ""
    raise ValueError(f"{name} must be {kind}{static}, but is {value!r}")


def check_finite(array: np.ndarray, name: str) -> None:
    if not np.isfinite(array).all():
        raise ValueError(f"{name} contains {'NaN' if np.isnan(array).any() else 'infinite'} values")


def check_masses(array: np.ndarray, name: str) -> None:
    """Counts, weights or probabilities."""
    if (array < 0).any():
        raise ValueError(f"{name} contains negative values, such as {array.min():g}")
