"""From samples to a joint table."""

import dataclasses

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import ArrayLike

from ibjax.info.joint import Joint, Labels, Samples, encode, tabulate
from ibjax.inputs import as_count, check_finite, check_masses


class Windows(np.ndarray):
    """Samples in the order of time, so that whatever takes them knows that they are dependent."""


def count(
    x: Samples,
    y: Samples | None = None,
    z: Samples | None = None,
    *,
    weights: ArrayLike | None = None,
    series: bool = False,
) -> Joint:
    """Count paired samples into a labelled table. They pair up by position.

    Args:
        x: samples of any hashable kind. A DataFrame or 2-D array is one compound variable, with a
            tuple for each label. Missing values (None, NaN) are one category of their own.
        y: likewise.
        z: likewise: the side information.
        weights: how much each sample counts. By default once.
        series: whether they are in the order of time, which the noise checks then respect. Samples
            from `windows` always are.

    Returns:
        A `Joint`: [X], [X, Y] or [X, Y, Z].

    Examples:
        >>> joint = count(["cat", "dog", "cat"], [0, 1, 0])
        >>> joint.counts.tolist(), joint.labels
        ([[2, 0], [0, 1]], (('cat', 'dog'), (0, 1)))
    """
    variables = encode_samples(x, y, z)
    if weights is not None:
        weights, samples = np.asarray(weights, float), len(variables[0][0])
        if weights.shape != (samples,):
            raise ValueError(f"weights must have shape ({samples},), but has {weights.shape}")
        check_finite(weights, "weights")
        check_masses(weights, "weights")
    joint = tabulate(variables, weights)
    if series or any(isinstance(samples, Windows) for samples in (x, y, z)):
        return dataclasses.replace(joint, series=np.array([codes for codes, _ in variables]))
    return joint


def windows(
    series: Samples, past: int = 1, future: int = 1, *, target: Samples | None = None, lag: int = 1
) -> tuple[np.ndarray, np.ndarray]:
    """Samples for `count`: at each moment, the last `past` values and the next `future` ones.

    Args:
        series: [time], or [time, channels].
        past: the length of the first window.
        future: that of the second.
        target: a series of the same length, whose future is taken instead.
        lag: the steps from the last past value to the first future one. At 0 they are the same.

    Returns:
        Two arrays, [samples, past × channels] and [samples, future × channels].

    Examples:
        >>> count(*windows("abaab", past=2)).labels
        ((('a', 'a'), ('a', 'b'), ('b', 'a')), ('a', 'b'))
    """
    before = as_series(series, "series")
    after = before if target is None else as_series(target, "target")
    if len(before) != len(after):
        raise ValueError(f"series has {len(before)} values, but target has {len(after)}")
    past, future = as_count(past, "past"), as_count(future, "future")
    gap = as_count(lag, "lag", 0) - 1
    samples = len(before) - (past + gap + future) + 1
    if samples < 1:
        raise ValueError(
            f"the window (past {past} + future {future}, at lag {lag}) is longer than the series, "
            f"which has {len(before)} values"
        )

    def cut(values: np.ndarray, length: int) -> Windows:
        runs = np.moveaxis(sliding_window_view(values, length, 0)[:samples], -1, 1)
        return runs.reshape(samples, -1).view(Windows)

    return cut(before, past), cut(after[past + gap :], future)


def as_series(values: Samples, name: str) -> np.ndarray:
    array = np.asarray(values) if hasattr(values, "shape") else np.fromiter(values, np.object_)
    if array.size and isinstance(array.flat[0], list | np.ndarray):
        array = np.array(array.tolist())
    if array.ndim not in (1, 2):
        raise ValueError(f"{name} must be [time] or [time, channels], but has shape {array.shape}")
    return array


def encode_samples(
    x: Samples, y: Samples | None, z: Samples | None
) -> list[tuple[np.ndarray, Labels]]:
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
