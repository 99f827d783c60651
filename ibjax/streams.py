"""A sequence as several streams, which a model can follow side by side."""

import numpy as np


def in_streams(sequence: np.ndarray, streams: int) -> np.ndarray:
    """Cut into as many parts, side by side as [time, streams]. The last value fills the end."""
    return np.pad(sequence, (0, -len(sequence) % streams), "edge").reshape(streams, -1).T
