"""Importance sampling, for questions too wide to be answered exactly.

A narrow, inexact elimination proposes the samples, and their weights correct it.
"""

import math
from collections.abc import Collection

import numpy as np

from ibjax.graph.elimination import ROW, TINY, Arrays, Recipe, forward

# Sampling stops at this standard error, in a probability or in nats; or at the most samples.
TARGET_ERROR = 0.01
FIRST_SAMPLES, MOST_SAMPLES = 256, 2**16
# A value is surely the most probable if it leads by this many standard errors.
CLEAR_LEAD = 4
# This share of each proposal is spread evenly, so that none that matters is left out.
CAUTION = 0.01
# Rows × samples that are drawn at once.
BLOCK = 2**15


def draw(
    recipe: Recipe, tables: int, values: Arrays, evidence: Arrays, rows: np.ndarray, seed: int
) -> tuple[np.ndarray, Arrays]:
    """One sample for each entry of `rows`: its log weight, and each column's value."""
    rng, log_weight = np.random.default_rng(seed), np.zeros(len(rows))
    drawn, each = {ROW: rows}, np.arange(len(rows))
    for column, bucket in reversed(recipe.buckets.items()):
        true, guide = evidence[column].T[:, rows], np.ones((1, 1))
        for factor in bucket:
            scope, array = recipe.scopes[factor], values[factor]
            strides = [math.prod(array.shape[axis + 1 :]) for axis in range(array.ndim)]
            first = sum(
                drawn[i] * step for i, step in zip(scope, strides, strict=True) if i != column
            )
            along = np.arange(len(true))[:, None] * strides[scope.index(column)]
            part = np.take(array, first + along)
            true, guide = (true * part, guide) if factor < tables else (true, guide * part)
        proposal, possible = true * guide, true > 0
        proposal /= proposal.sum(0) + TINY
        proposal += CAUTION * possible / len(true) + TINY
        running = proposal.cumsum(0)
        drawn[column] = (running[:-1] < rng.random(len(rows)) * running[-1]).sum(0)
        with np.errstate(divide="ignore"):
            log_weight += np.log((true / proposal)[drawn[column], each] * running[-1])
    return log_weight, drawn


def estimate(
    recipe: Recipe,
    tables: list[np.ndarray],
    evidence: Arrays,
    wanted: Collection[int],
    only_best: bool,
) -> tuple[np.ndarray, Arrays, float]:
    """As `eliminate`, and the largest standard error that matters.

    With `only_best`, an error does not matter where the most probable value is clear.
    """
    values = {f: np.ascontiguousarray(v) for f, v in forward(recipe, tables, evidence)[1].items()}
    count = len(next(iter(evidence.values())))
    # Of the weights and of their squares; over all samples, and by each wanted column's value.
    sums = {i: np.zeros((2, *evidence[i].shape)) for i in wanted} | {ROW: np.zeros((2, count, 1))}
    scale, samples, errors = np.full(count, -1e300), np.zeros(count), np.full(count, np.inf)

    def add(rows: np.ndarray, size: int, seed: int) -> None:
        logs, drawn = draw(recipe, len(tables), values, evidence, rows.repeat(size), seed)
        largest = np.maximum(scale[rows], logs.reshape(-1, size).max(1))
        weights = np.exp(logs - largest.repeat(size))
        shrink, owner = np.exp(scale[rows] - largest)[:, None], np.arange(len(rows)).repeat(size)
        for i, own in sums.items():
            cells = owner if i == ROW else owner * own.shape[2] + drawn[i]
            for power in 1, 2:
                new = np.bincount(cells, weights**power, len(rows) * own.shape[2])
                own[power - 1, rows] = own[power - 1, rows] * shrink**power + new.reshape(
                    len(rows), -1
                )
        scale[rows], samples[rows] = largest, samples[rows] + size

    while len(left := np.flatnonzero((errors > TARGET_ERROR) & (samples < MOST_SAMPLES))):
        size = int(np.clip(samples[left[0]], FIRST_SAMPLES, BLOCK))
        for rows in np.array_split(left, math.ceil(len(left) * size / BLOCK)):
            add(rows, size, int(samples.sum()))
        total, squares = sums[ROW] + TINY
        spread = (squares / total / total).ravel()
        errors = np.zeros(count) if wanted else np.sqrt((spread - 1 / samples).clip(0))
        for i in wanted:
            p = sums[i][0] / total
            # No rarer than one sample, or a value never drawn would seem certain not to be.
            variance = (sums[i][1] * (1 - 2 * p) + p * p * squares) / total / total
            error = np.sqrt(np.maximum(variance.max(1), spread**2))
            lead = np.ptp(np.sort(p)[:, -2:], axis=1)
            errors = np.maximum(errors, error * ~(only_best & (lead > 2 * CLEAR_LEAD * error)))
        errors *= sums[ROW][0, :, 0] > 0  # Evidence that is impossible has no answer to refine.
    with np.errstate(divide="ignore"):
        log_z = scale + np.log(sums[ROW][0, :, 0] / samples)
    return log_z, {i: sums[i][0] / total for i in wanted}, float(errors.max())
