"""Sampling noise looks like relevance. Two ways to tell how much of a curve is real."""

from typing import Any

import numpy as np

from ibjax.bottleneck import inputs
from ibjax.bottleneck.curve import lam_grid
from ibjax.bottleneck.frontier import as_targets
from ibjax.bottleneck.solver import sweep
from ibjax.info.joint import unlabel


def as_counts(joint: Any) -> np.ndarray:
    inputs.require_concrete(joint)
    shape = inputs.as_joint(joint)[0].shape
    counts = np.asarray(unlabel(joint)[0]).reshape(shape)
    if (counts % 1).any():
        raise ValueError("joint must hold whole counts of samples, not probabilities or weights")
    return counts.astype(np.int64)


def log_likelihood(train: np.ndarray, test: np.ndarray, encoder: np.ndarray) -> float:
    """Σ log₂ q(y|u,z) over the test samples, for the decoder (1) of the training samples."""
    by_task = train.sum(0) + 0.5
    # |Y| imagined samples, spread as in the task at large, keep unseen cells from costing infinity.
    decoder = np.tensordot(encoder, train, (0, 0)) + len(by_task) * by_task / by_task.sum(0)
    decoder /= decoder.sum(1, keepdims=True)
    return float(np.sum(np.tensordot(encoder, test, (0, 0)) * np.log2(decoder)))


def held_out_relevance(
    joint: Any, lams: Any, clusters: int | None = None, *, folds: int = 5, seed: int = 0
) -> np.ndarray:
    """At each λ, the bits a sample that U saves in predicting Y, on samples it was not fitted to.

    `joint` holds counts of independent samples. Encoder and decoder are fitted to all folds but one
    in turn. The result is below zero where U does harm.
    """
    counts = as_counts(joint)
    if inputs.as_count(folds, "folds") < 2:
        raise ValueError("folds must be at least 2")
    rng, rest, saved = np.random.default_rng(seed), counts, np.zeros(np.shape(lams))
    for remaining in range(folds, 0, -1):
        test = rng.binomial(rest, 1 / remaining)
        rest, train = rest - test, counts - test
        if train.any():
            encoders = np.asarray(sweep(train, lams, clusters).encoder, float)
            without = log_likelihood(train, test, np.ones((len(train), 1)))
            saved += [log_likelihood(train, test, encoder) - without for encoder in encoders]
    return saved / counts.sum()


def shuffle_y_within_z(counts: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """The table after such a shuffle: in each task, a random one with the same margins."""
    shuffled = np.zeros_like(counts)
    for z in range(counts.shape[2]):
        # Each x draws as many labels as it had from what is left of the task's.
        left = counts[:, :, z].sum(0)
        for x in np.flatnonzero(counts[:, :, z].any(1)):
            shuffled[x, :, z] = rng.multivariate_hypergeometric(left, counts[x, :, z].sum())
            left -= shuffled[x, :, z]
    return shuffled


def noise_floor(
    joint: Any, rates: Any, clusters: int | None = None, *, shuffles: int = 3, seed: int = 0
) -> np.ndarray:
    """At each rate, the relevance that chance alone gives: the mean with Y shuffled within Z.

    `joint` holds counts of independent samples.
    """
    counts, rates, rng = as_counts(joint), as_targets(rates, "rates"), np.random.default_rng(seed)
    if counts.sum() >= 10**9:
        raise ValueError(f"joint holds {counts.sum():,} samples, over the limit of 10⁹ to shuffle")
    lams, floors = None, []
    for _ in range(inputs.as_count(shuffles, "shuffles")):
        table = shuffle_y_within_z(counts, rng)
        lams = lam_grid(table, clusters) if lams is None else lams
        chance = sweep(table, lams, clusters)
        floors.append(np.interp(rates, np.sort(chance.rate), np.sort(chance.relevance)))
    return np.mean(floors, 0)
