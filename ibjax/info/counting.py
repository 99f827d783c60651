"""From samples to a joint table."""

from typing import Any

import numpy as np

from ibjax.info.joint import Joint, Labels, encode, tabulate


def count(x: Any, y: Any, z: Any = None) -> Joint:
    """Count paired samples of any hashable kind into a labelled table, [X, Y] or [X, Y, Z].

    A DataFrame or 2-D array is one compound variable, with a tuple for each label. Samples pair
    up by position. Missing values (None, NaN) are one category of their own.

    >>> joint = count(["cat", "dog", "cat"], [0, 1, 0])
    >>> joint.counts.tolist(), joint.labels
    ([[2, 0], [0, 1]], (('cat', 'dog'), (0, 1)))
    """
    return tabulate(encode_samples(x, y, z))


def encode_samples(x: Any, y: Any, z: Any) -> list[tuple[np.ndarray, Labels]]:
    """Check that the samples pair up, and number each variable's values."""
    variables = {}
    for name, samples in {"x": x, "y": y, **({} if z is None else {"z": z})}.items():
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
