"""From samples to a joint table."""

from typing import Any

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from ibjax.info.joint import Joint, Labels, encode, tabulate
from ibjax.inputs import as_count


def count(x: Any, y: Any = None, z: Any = None, *, weights: Any = None) -> Joint:
    """Count paired samples of any hashable kind into a labelled table: [X], [X, Y] or [X, Y, Z].

    A DataFrame or 2-D array is one compound variable, with a tuple for each label. Samples pair
    up by position. Missing values (None, NaN) are one category of their own. A sample counts
    once, or as its entry in `weights`.

    >>> joint = count(["cat", "dog", "cat"], [0, 1, 0])
    >>> joint.counts.tolist(), joint.labels
    ([[2, 0], [0, 1]], (('cat', 'dog'), (0, 1)))
    """
    variables = encode_samples(x, y, z)
    if weights is not None:
        weights, samples = np.asarray(weights, float), len(variables[0][0])
        if weights.shape != (samples,):
            raise ValueError(f"weights must have shape ({samples},), but has {weights.shape}")
        if not np.all((weights >= 0) & (weights < np.inf)):
            raise ValueError("weights must be finite and not negative")
    return tabulate(variables, weights)


def windows(
    series: Any, past: int = 1, future: int = 1, *, target: Any = None
) -> tuple[np.ndarray, np.ndarray]:
    """Samples for `count`: at each moment, the last `past` values and the next `future` ones.

    The future is the series' own, or that of a `target` series of the same length.

    >>> count(*windows("abaab", past=2)).labels
    ((('a', 'a'), ('a', 'b'), ('b', 'a')), ('a', 'b'))
    """
    before = as_series(series, "series")
    after = before if target is None else as_series(target, "target")
    if len(before) != len(after):
        raise ValueError(f"series has {len(before)} values, but target has {len(after)}")
    past, future = as_count(past, "past"), as_count(future, "future")
    if past + future > len(before):
        raise ValueError(
            f"the window (past {past} + future {future}) is longer than the series, "
            f"which has {len(before)} values"
        )
    return sliding_window_view(before[:-future], past), sliding_window_view(after[past:], future)


def as_series(values: Any, name: str) -> np.ndarray:
    array = np.asarray(values) if hasattr(values, "ndim") else np.fromiter(values, object)
    if array.ndim != 1:
        raise ValueError(f"{name} must have one dimension, but has shape {array.shape}")
    return array


def encode_samples(x: Any, y: Any, z: Any) -> list[tuple[np.ndarray, Labels]]:
    """Check that the samples pair up, and number each variable's values."""
    variables = {}
    given = {"x": x, "y": y, "z": z}
    for name, samples in list(given.items())[: 3 if z is not None else 1 if y is None else 2]:
        try:
            variables[name] = encode(samples)
        except (TypeError, ValueError) as error:
            raise ValueError(f"{name} must be a sequence of hashable samples: {error}") from error
    lengths = {name: len(codes) for name, (codes, _) in variables.items()}
    if len(set(lengths.values())) > 1:
        found = ", ".join(f"{name} has {length}" for name, length in lengths.items())
        raise ValueError(f"the samples must have the same length, but {found}")
    if not lengths["x"]:
        raise ValueError("x and y are empty: there are no samples to count")
    return list(variables.values())
