"""Noise models, for denoising."""

import numbers
from collections.abc import Callable

import numpy as np
import pandas as pd

from ibjax.info.columns import Column

type Noise = float | pd.DataFrame


def likelihoods(column: Column, noise: Noise) -> Callable[[np.ndarray], np.ndarray]:
    """From the codes seen, to P(seen | each true value) as [rows, values]."""
    size, about = len(column.labels), f"the noise of column {column.name!r}"
    if isinstance(noise, numbers.Real):
        chance = float(noise)
        if not 0 <= chance < 1:
            raise ValueError(f"{about} must be a chance in [0, 1), but is {noise}")
        other = chance / max(size - 1, 1)
        return lambda seen: np.where(seen[:, None] == np.arange(size), 1 - chance, other)
    if not isinstance(noise, pd.DataFrame):
        raise ValueError(f"{about} must be a number, or a DataFrame of P(seen | true)")
    channel = noise.reindex(index=column.labels, columns=column.labels).to_numpy(float)
    if not (channel >= 0).all() or abs(noise.sum(axis=1) - 1).max() > 1e-3:
        raise ValueError(
            f"{about} needs a row and a column for each of {column.labels.tolist()}, "
            "and rows of probabilities that sum to 1"
        )
    return lambda seen: channel.T[seen]
