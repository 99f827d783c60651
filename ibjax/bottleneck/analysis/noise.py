"""Sampling noise looks like relevance. Two ways to tell how much of a curve is real."""

from __future__ import annotations

import math
from typing import TYPE_CHECKING

import numpy as np

from ibjax.bottleneck import inputs
from ibjax.bottleneck.analysis.curve import lam_grid
from ibjax.bottleneck.analysis.frontier import as_targets
from ibjax.bottleneck.inputs import JointLike, NumbersLike
from ibjax.bottleneck.solver import sweep
from ibjax.info.joint import unlabel
from ibjax.info.sparse import from_cells, margin, to_dense, to_sparse, with_z
from ibjax.inputs import as_count

if TYPE_CHECKING:
    from scipy.sparse import coo_array

# Up to this many samples are shuffled one by one. More are drawn a row at a time.
MAX_SHUFFLED_SINGLY = 10**8


def as_counts(joint: JointLike) -> coo_array:
    """Whole counts [X, Y, Z], in the sparse form."""
    inputs.require_concrete(joint)
    inputs.as_joint(joint, keep_sparse=True)
    cells = with_z(to_sparse(unlabel(joint)[0]))
    if (cells.data % 1).any():
        raise ValueError("joint must hold whole counts of samples, not probabilities or weights")
    return from_cells(cells.data.astype(np.int64), cells.coords, cells.shape)


def log_likelihoods(
    cells: coo_array, train: np.ndarray, test: np.ndarray, encoders: list[np.ndarray]
) -> np.ndarray:
    """Σ log₂ q(y|u,z) over the test samples, for each encoder's decoder (1).

    `train` and `test` are counts in the filled `cells`.
    """
    (x, _, z), (rows, labels, tasks) = cells.coords, cells.shape
    column = margin(cells, 1, 2)[1]
    task = np.zeros(column.max() + 1, int)
    task[column] = z
    known, unseen = (from_cells(n, (column, x), (len(task), rows)).tocsr() for n in (train, test))
    in_task = from_cells(train, (z, x), (tasks, rows)).tocsr()
    # |Y| imagined samples, spread as in the task at large, keep unseen cells from costing infinity.
    pseudocount = labels * (known.sum(1) + 0.5) / (in_task.sum(1)[task] + 0.5 * labels)

    def one(encoder: np.ndarray) -> float:
        decoder = (known @ encoder + pseudocount[:, None]) / ((in_task @ encoder)[task] + labels)
        return np.sum(unseen @ encoder * np.log2(decoder))

    return np.array([one(np.asarray(encoder, float)) for encoder in encoders])


def held_out_relevance(
    joint: JointLike,
    lams: NumbersLike,
    clusters: int | None = None,
    *,
    folds: int = 5,
    seed: int = 0,
) -> np.ndarray:
    """At each λ, the bits a sample that U saves in predicting Y, on samples it was not fitted to.

    `joint` holds counts of independent samples. Encoder and decoder are fitted to all folds but one
    in turn. The result is below zero where U does harm.
    """
    counts = as_counts(joint)
    folds = as_count(folds, "folds", 2)
    rng, rest, saved = (
        np.random.default_rng(seed),
        counts.data,
        np.zeros(inputs.as_lams(lams, np.dtype(float), "lams").shape),
    )
    for remaining in range(folds, 0, -1):
        test = rng.binomial(rest, 1 / remaining)
        rest, train = rest - test, counts.data - test
        if train.any():
            fitted = sweep(from_cells(train, counts.coords, counts.shape), lams, clusters)
            encoders = [np.ones((counts.shape[0], 1)), *np.asarray(fitted.encoder)]
            scores = log_likelihoods(counts, train, test, encoders)
            saved += scores[1:] - scores[0]
    return saved / counts.data.sum()


def shuffle_y_within_z(cells: coo_array, rng: np.random.Generator) -> coo_array | np.ndarray:
    """The table after such a shuffle: in each task, a random one with the same margins."""
    if cells.data.sum() <= min(math.prod(cells.shape), MAX_SHUFFLED_SINGLY):
        x, y, z = (np.repeat(axis, cells.data) for axis in cells.coords)
        y[np.argsort(z, kind="stable")] = y[np.argsort(z + rng.random(len(z)))]
        shuffled = from_cells(np.ones(len(x), int), (x, y, z), cells.shape)
        shuffled.sum_duplicates()
        return shuffled
    counts = to_dense(cells)
    shuffled = np.zeros_like(counts)
    for task in range(counts.shape[2]):
        # Each x draws as many labels as it had from what is left of the task's.
        left = counts[:, :, task].sum(0)
        for row in np.flatnonzero(counts[:, :, task].any(1)):
            drawn = rng.multivariate_hypergeometric(left, counts[row, :, task].sum())
            shuffled[row, :, task], left = drawn, left - drawn
    return shuffled


def noise_floor(
    joint: JointLike,
    rates: NumbersLike,
    clusters: int | None = None,
    *,
    shuffles: int = 3,
    seed: int = 0,
) -> np.ndarray:
    """At each rate, the relevance that chance alone gives: the mean with Y shuffled within Z.

    `joint` holds counts of independent samples.
    """
    counts, rates, rng = as_counts(joint), as_targets(rates, "rates"), np.random.default_rng(seed)
    if (samples := counts.data.sum()) >= 10**9:
        raise ValueError(f"joint holds {samples:,} samples, over the limit of 10⁹ to shuffle")
    lams, floors = None, []
    for _ in range(as_count(shuffles, "shuffles")):
        table = shuffle_y_within_z(counts, rng)
        lams = lam_grid(table, clusters) if lams is None else lams
        chance = sweep(table, lams, clusters)
        floors.append(np.interp(rates, np.sort(chance.rate), np.sort(chance.relevance)))
    return np.mean(floors, 0)
