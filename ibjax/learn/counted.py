"""How a `MultiTaskClassifier` that was saved in format 1 predicts: from smoothed counts."""

from collections.abc import Mapping, Sequence

import numpy as np
import pandas as pd
from scipy.special import softmax

from ibjax.info.columns import Column, codes_of


def decoder_from(counts: np.ndarray, levels: Sequence[int]) -> np.ndarray:
    """P(y|u,z) from counts [U, Y, Z], as [U, Z + 1, Y]. The last task is one never seen.

    Each u's labels in a task are drawn toward its labels in all tasks, tilted as that task tilts
    everyone's. 3**level imagined samples draw each of those three estimates.
    """
    for_pooled, for_tilt, for_cell = 3.0 ** np.array(levels)
    n = np.pad(counts.transpose(0, 2, 1), ((0, 0), (0, 1), (0, 0)))
    overall, n_uz = n.sum((0, 1)) + 0.5, n.sum(2, keepdims=True)
    overall /= overall.sum()
    pooled = (n.sum(1) + for_pooled * overall) / (n_uz.sum(1) + for_pooled)
    tilt = (n.sum(0) + for_tilt * overall) / (n_uz[:, :, 0].T @ pooled + for_tilt * overall)
    prior = pooled[:, None] * tilt
    return (n + prior * (for_cell / prior.sum(2, keepdims=True))) / (n_uz + for_cell)


def from_columns(
    counts: list[np.ndarray], codes: np.ndarray, z: np.ndarray, levels: Sequence[int]
) -> np.ndarray:
    """P(y|x,z), [samples, Y], by naive Bayes over the columns, whose counts are [values, Y, Z].

    The last level tempers their evidence, since columns repeat one another.
    """
    base = np.log(decoder_from(counts[0].sum(0, keepdims=True), levels[:3])[0, z])
    evidence = np.zeros_like(base)
    for column, values in zip(counts, codes.T, strict=True):
        said = np.log(decoder_from(column, levels[:3])[values, z]) - base
        evidence += said * (column.sum((1, 2)) > 0)[values, None]
    return softmax(base + evidence * min(1.3 ** levels[3], 1), 1)


def predict_from_counts(fitted: Mapping, frame: pd.DataFrame, z: np.ndarray) -> np.ndarray:
    """The encoder's prediction and naive Bayes', weighted by how often that x was seen."""
    pairs = zip(fitted["columns_"], frame.items(), strict=True)
    codes = np.stack([codes_of(Column(*column), values) + 1 for column, (_, values) in pairs], 1)
    known, asked = (pd.MultiIndex.from_arrays(rows.T) for rows in (fitted["values_"], codes))
    x, smoothing = known.get_indexer(asked), fitted["smoothing_"]
    clusters = zip(fitted["encoder_"].T, fitted["decoder_"], strict=True)
    decoded = sum(share[x, None] * decoder[z] for share, decoder in clusters)
    seen = (fitted["seen_"][x] * (x >= 0))[:, None]
    trust = seen / (seen + 3.0 ** smoothing["trust"])
    fallback = from_columns(fitted["by_column_"], codes, z, smoothing["columns"])
    chances = trust * decoded + (1 - trust) * fallback
    return chances / chances.sum(1, keepdims=True)
