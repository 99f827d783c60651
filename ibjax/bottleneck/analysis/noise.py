"""Sampling noise looks like relevance. Three ways to tell how much of a curve is real."""

from __future__ import annotations

import math
from collections.abc import Iterator
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from ibjax.bottleneck import inputs
from ibjax.bottleneck.analysis.curve import lam_grid, sweeper
from ibjax.bottleneck.analysis.frontier import as_targets, relevance_at
from ibjax.bottleneck.inputs import JointLike, NumbersLike
from ibjax.bottleneck.solver import sweep
from ibjax.display import brief
from ibjax.info.joint import Joint, unlabel
from ibjax.info.sparse import from_cells, margin, to_dense, to_sparse, with_z
from ibjax.inputs import as_count
from ibjax.seeds import Seed, as_seed, generator

if TYPE_CHECKING:
    from scipy.sparse import coo_array

# Up to this many samples are shuffled one by one. More are drawn a row at a time.
MAX_SHUFFLED_SINGLY = 10**8
# An interval comes from this many halves of the samples, each made of half of this many parts.
HALVES, PARTS = 24, 20
# Student's t for 95%, with as many degrees of freedom as those halves have.
T_95 = 2.2
# The bias of all the samples, as a multiple of how much more a half has. It is 1 if the bias falls
# as 1/n, and 2.4 if as 1/√n, as it does where the solver picks among clusters by noise.
LEAST_BIAS, MOST_BIAS = 0.5, 2.4


@brief
class Interval(NamedTuple):
    """A 95% interval.

    Attributes:
        low: its lower end, in bits.
        high: its upper end.
    """

    low: np.ndarray
    high: np.ndarray


def as_counts(joint: JointLike) -> coo_array:
    """Whole counts [X, Y, Z], in the sparse form."""
    inputs.require_concrete(joint)
    inputs.as_joint(joint, keep_sparse=True)
    cells = with_z(to_sparse(unlabel(joint)[0]))
    if (cells.data % 1).any():
        raise ValueError("joint must hold whole counts of samples, not probabilities or weights")
    return from_cells(cells.data.astype(np.int64), cells.coords, cells.shape)


def series_of(joint: JointLike) -> np.ndarray | None:
    """The x, y and z of each sample in the order of time, if it was counted from a series."""
    if not isinstance(joint, Joint) or joint.series is None:
        return None
    if joint.counts.sum() != joint.series.shape[1]:
        raise ValueError("the noise checks of a series cannot take weights")
    return np.pad(joint.series, ((0, 3 - len(joint.series)), (0, 0)))


def parts_of(
    cells: coo_array, series: np.ndarray | None, parts: int, rng: np.random.Generator
) -> Iterator[np.ndarray]:
    """The counts in `cells` of equal parts of the samples: random ones, or a series' blocks."""
    if series is None:
        rest = cells.data
        for remaining in range(parts, 0, -1):
            yield (part := rng.binomial(rest, 1 / remaining))
            rest = rest - part
        return
    keys = np.ravel_multi_index(cells.coords, cells.shape)
    order = keys.argsort()
    places = order[keys[order].searchsorted(np.ravel_multi_index(tuple(series), cells.shape))]
    yield from (np.bincount(block, minlength=cells.nnz) for block in np.array_split(places, parts))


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
    lams: NumbersLike | None = None,
    clusters: int | None = None,
    *,
    betas: NumbersLike | None = None,
    folds: int = 5,
    seed: Seed = 0,
) -> np.ndarray:
    """At each λ, the bits a sample that U saves in predicting Y, on samples it was not fitted to.

    That is the mean of log₂ q(y|u,z)/q(y|z), with the encoder and the decoders q fitted to all
    folds but one in turn.

    Args:
        joint: whole counts, [X, Y] or [X, Y, Z]. The folds of a series are blocks of time.
        lams: [L].
        clusters: as in `solve`.
        betas: [L], in place of `lams`.
        folds: how many.
        seed: for the folds.

    Returns:
        Bits, [L]. They are below zero where U does harm.

    Examples:
        >>> ibjax.held_out_relevance([[900, 100], [100, 900]], [0.5, 1]).round(2).tolist()
        [0.0, 0.53]
    """
    lams = inputs.lam_or_beta(lams, betas, "s")
    counts = as_counts(joint)
    folds = as_count(folds, "folds", 2)
    saved = np.zeros(inputs.as_lams(lams, np.dtype(float), "lams").shape)
    for test in parts_of(counts, series_of(joint), folds, generator(as_seed(seed))):
        if (train := counts.data - test).any():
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


def shift_y_within_z(series: np.ndarray, cells: coo_array, rng: np.random.Generator) -> coo_array:
    """The table after each task's Y has been turned around a circle, by a quarter or more."""
    (x, y, z), turn = series.copy(), rng.uniform(0.25, 0.75)
    for moments in np.split(z.argsort(kind="stable"), np.bincount(z).cumsum()[:-1]):
        y[moments] = np.roll(y[moments], round(turn * len(moments)))
    shifted = from_cells(np.ones(len(x), int), (x, y, z), cells.shape)
    shifted.sum_duplicates()
    return shifted


def noise_floor(
    joint: JointLike,
    rates: NumbersLike,
    clusters: int | None = None,
    *,
    shuffles: int = 3,
    seed: Seed = 0,
) -> np.ndarray:
    """At each rate, the relevance that chance alone gives: the mean with Y shuffled within Z.

    Args:
        joint: whole counts, [X, Y] or [X, Y, Z]. The Y of a series is shifted in time instead,
            which keeps its memory.
        rates: in bits; one, or an array.
        clusters: as in `solve`.
        shuffles: how many.
        seed: for the shuffles.

    Returns:
        Bits, in the shape of `rates`.

    Examples:
        >>> bool(ibjax.noise_floor([[900, 100], [100, 900]], 1.0) < 0.01)
        True
    """
    counts, rates, rng = as_counts(joint), as_targets(rates, "rates"), generator(as_seed(seed))
    if (samples := counts.data.sum()) >= 10**9:
        raise ValueError(f"joint holds {samples:,} samples, over the limit of 10⁹ to shuffle")
    lams, floors, series = None, [], series_of(joint)
    for _ in range(as_count(shuffles, "shuffles")):
        table = (
            shuffle_y_within_z(counts, rng)
            if series is None
            else shift_y_within_z(series, counts, rng)
        )
        lams = lam_grid(sweeper(table, clusters)) if lams is None else lams
        chance = sweep(table, lams, clusters)
        floors.append(np.interp(rates, np.sort(chance.rate), np.sort(chance.relevance)))
    return np.mean(floors, 0)


def relevance_interval(
    joint: JointLike, rates: NumbersLike, clusters: int | None = None, *, seed: Seed = 0
) -> Interval:
    """At each rate, a 95% interval for the relevance of the source behind these counts.

    A curve from samples is too high. Half of the samples varies about the whole as the whole does
    about the truth, and has more bias. So curves of halves show both, which a bootstrap does not.

    Args:
        joint: whole counts, [X, Y] or [X, Y, Z]. The halves of a series are made of blocks.
        rates: in bits; one, or an array.
        clusters: as in `solve`.
        seed: for the halves.

    Returns:
        `low` and `high` in bits, each of the shape of `rates`.

    Examples:
        >>> low, high = relevance_interval([[900, 100], [100, 900]], 1.0)
        >>> bool(low < 0.531 < high)
        True
    """
    counts, rates, rng = as_counts(joint), as_targets(rates, "rates"), generator(as_seed(seed))
    if counts.data.sum() < 2 * PARTS:
        raise ValueError(f"{counts.data.sum()} samples are too few: an interval needs {2 * PARTS}")
    lams, parts = (
        lam_grid(sweeper(counts, clusters)),
        np.array([*parts_of(counts, series_of(joint), PARTS, rng)]),
    )

    def relevance_of(data: np.ndarray) -> np.ndarray:
        swept = sweep(from_cells(data, counts.coords, counts.shape), lams, clusters)
        return np.interp(rates, np.sort(swept.rate), np.sort(swept.relevance))

    firsts = [rng.permutation(parts)[: PARTS // 2].sum(0) for _ in range(HALVES // 2)]
    halves = np.array([[relevance_of(own), relevance_of(counts.data - own)] for own in firsts])
    # The grid's chords lie under the curve, which `relevance_at` follows.
    whole = np.asarray(relevance_at(joint, rates, clusters).relevance)
    bias = (halves.mean((0, 1)) - relevance_of(counts.data)).clip(0)
    margin = T_95 * np.sqrt(np.mean(np.diff(halves, axis=1) ** 2, (0, 1)) / 4)
    low, high = whole - MOST_BIAS * bias - margin, whole - LEAST_BIAS * bias + margin
    return Interval(low.clip(0), high.clip(0))
