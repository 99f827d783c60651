"""Predicting a label from counts by task, with smoothing that held-out samples choose."""

import functools
from collections.abc import Callable, Sequence

import numpy as np
from scipy.special import softmax

# A setting is a level from −LEVELS to LEVELS, and stands for 3**level.
LEVELS = 9
Levels = tuple[int, ...]


def decoder_from(counts: np.ndarray, levels: Sequence[int]) -> np.ndarray:
    """P(y|u,z) from counts [U, Y, Z], as [U, Z + 1, Y]. The last task is one never seen.

    Each u's labels in a task are drawn toward its labels in all tasks, tilted as that task tilts
    everyone's. The levels say how many imagined samples draw each of those three estimates.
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


def descend(loss: Callable[[Levels], float], start: Levels) -> tuple[Levels, float]:
    """Change one level at a time, for as long as the loss falls."""
    loss, best, last = functools.cache(loss), start, None
    while best != last:
        last = best
        for i, step in ((i, step) for i in range(len(start)) for step in (1, -1)):
            while abs(best[i] + step) <= LEVELS:
                moved = (*best[:i], best[i] + step, *best[i + 1 :])
                if loss(moved) >= loss(best) - 1e-6:
                    break
                best = moved
    return best, loss(best)
