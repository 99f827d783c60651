"""Mutual information that chance does not pass for, and a test of independence.

The estimate starts from Grassberger's entropy, ψ(n) − Σ k·ψ(k)/n, which is unbiased once no count
is small. Where counts are small, it still finds information in a table whose Y has been shuffled.
A shuffled cell's count is hypergeometric, so how much it finds, and how that varies, can be
computed without shuffling. Where a dependence is beyond doubt and few cells hold a single sample,
JVHW is more accurate, and takes over.
"""

from typing import NamedTuple

import numpy as np
from scipy import special

from ibjax.info.estimators import MOST_SINGLES, entropies
from ibjax.info.sparse import renumber
from ibjax.info.units import LN2

# From this expected count on, a cell's moments come from their series in 1/count.
LARGE = 20
# An estimate that chance would match more often than this is zero...
LEVEL = 0.01
# ...unless chance moves it by under this many bits. Then zero would only add to its error.
HARMLESS = 0.01
# JVHW has the smaller error while under this share of the samples have a cell to themselves.
FEW_SINGLES = 0.05


class Cells(NamedTuple):
    """The filled cells of many tables of counts [X, Y]. No two tables share a row or a column."""

    table: np.ndarray
    row: np.ndarray
    column: np.ndarray
    counts: np.ndarray


class Evidence(NamedTuple):
    """Sums for each table, in nats. Those of the strata of a conditional table add up."""

    samples: np.ndarray
    found: np.ndarray  # samples × information
    chance: np.ndarray  # its mean over shuffles
    variance: np.ndarray
    third_moment: np.ndarray
    singles: np.ndarray  # cells with a count of 1
    chance_singles: np.ndarray
    margin_singles: np.ndarray  # the rows with a count of 1, or the columns if those are more
    ceiling: np.ndarray  # samples × the smaller entropy of the margins
    jvhw: np.ndarray  # samples × JVHW's information, less the 1/2n that it gives a constant


class Margin(NamedTuple):
    """The distinct counts of each table's rows or columns, and how many have each."""

    table: np.ndarray
    counts: np.ndarray
    times: np.ndarray


def phi(k: np.ndarray) -> np.ndarray:
    return k * special.digamma(np.maximum(k, 1))


def grouped(table: np.ndarray, counts: np.ndarray) -> Margin:
    whole, tables = counts.astype(np.int64), int(table.max()) + 1
    values, ranks = renumber(whole, int(whole.max()) + 1)
    keys, same = (
        renumber(table * len(values) + ranks, tables * len(values))
        if tables > 1
        else (np.arange(len(values)), ranks)
    )
    return Margin(keys // len(values), values[keys % len(values)].astype(float), np.bincount(same))


def margin_of(cells: Cells, places: np.ndarray) -> Margin:
    counts = np.bincount(places, cells.counts)
    tables = np.zeros(len(counts), int)
    tables[places] = cells.table
    return grouped(tables[counts > 0], counts[counts > 0])


def ragged(lengths: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each i, with each number below `lengths[i]`."""
    owner = np.arange(len(lengths)).repeat(lengths)
    return owner, np.arange(len(owner)) - (lengths.cumsum() - lengths)[owner]


def small_cells(a: np.ndarray, b: np.ndarray, n: np.ndarray) -> np.ndarray:
    """`cell_moments`, by adding up the hypergeometric distribution."""
    mean, least = a * b / n, np.maximum(a + b - n, 0)
    most = np.minimum(np.minimum(a, b), np.ceil(mean + 7 * np.sqrt(mean) + 3))
    i, above = ragged((most - least + 1).astype(int))
    k = least[i] + above
    # Each chance as a ratio to the one before. Log-factorials of a large n would lose the digits.
    ratios = (a[i] - k + 1) * (b[i] - k + 1) / np.maximum(k * ((n - a - b)[i] + k), 1)
    logs = np.log(ratios, where=above > 0, out=np.zeros(len(k))).cumsum()
    chances = np.exp(logs - logs[above == 0][i])
    chances /= np.bincount(i, chances)[i]

    def average(values: np.ndarray) -> np.ndarray:
        return np.bincount(i, chances * values)

    values, deviations = phi(np.arange(most.max() + 1))[k.astype(int)], k - mean[i]
    expected = average(values)
    slope = average(values * deviations) / np.maximum(average(deviations**2), 1e-300)
    rest = values - expected[i] - slope[i] * deviations
    moments = average(rest * rest), average(rest * rest * rest), average(k == 1)
    return np.array([expected, slope - np.log(mean) - 1, *moments])


def cell_moments(a: np.ndarray, b: np.ndarray, n: np.ndarray) -> np.ndarray:
    """Of φ(k) = k·ψ(k), for the count k of a shuffled cell whose margins are a and b of n.

    The rows are: its mean; its slope in k, less the part that cancels over a table; the variance
    and the third moment of what that line leaves; and the chance that k is 1.
    """
    p, q, mean = a / n, b / n, a * b / n
    free = (1 - p) * (1 - q)  # the cell's share of a degree of freedom
    curvature = free * n / np.maximum(n - 1, 1) / 2
    correction = (free**2 / 4 - free * (1 - 2 * p) * (1 - 2 * q) / 6) / mean
    zero = np.zeros(len(a))
    moments = np.array([phi(mean) + curvature + correction, zero, free**2 / 2, free**3, zero])
    if (small := mean < LARGE).any():
        moments[:, small] = small_cells(a[small], b[small], n[small])
    # The cells of a row are not independent. These factors are exact in the χ² limit.
    moments[2:4] /= np.maximum([free, free**2], 1e-300)
    moments[1:4] *= free > 0
    return moments


def evidence_of(cells: Cells, tables: int) -> Evidence:
    def total(table: np.ndarray, values: np.ndarray) -> np.ndarray:
        return np.bincount(table, values, tables)

    filled = grouped(cells.table, cells.counts)
    n = total(filled.table, filled.times * filled.counts)
    rows, columns = margin_of(cells, cells.row), margin_of(cells, cells.column)
    widths = np.bincount(columns.table, minlength=tables)
    i, offset = ragged(widths[rows.table])
    table = rows.table[i]
    j = (widths.cumsum() - widths)[table] + offset
    mean, slope, variance, third, single = cell_moments(rows.counts[i], columns.counts[j], n[table])

    # A slope that is a row's part plus a column's adds nothing, since the margins are fixed.
    p, q = (side.counts * side.times / n[side.table] for side in (rows, columns))
    slope -= np.bincount(i, slope * q[j])[i]
    slope -= np.bincount(j, slope * p[i])[j]
    linear = n * total(table, p[i] * q[j] * slope**2)

    times = rows.times[i] * columns.times[j]
    alone = [total(side.table, side.times * phi(side.counts)) for side in (rows, columns)]
    offset = phi(n) - alone[0] - alone[1]
    singles = [total(side.table, side.times * (side.counts == 1)) for side in (rows, columns)]
    x, y, both = (
        entropies(side.counts, side.table, "jvhw", side.times) for side in (rows, columns, filled)
    )
    return Evidence(
        n,
        total(filled.table, filled.times * phi(filled.counts)) + offset,
        total(table, times * mean) + offset,
        total(table, times * variance) + linear,
        total(table, times * third),
        total(filled.table, filled.times * (filled.counts == 1)),
        total(table, times * single),
        np.maximum(*singles),
        phi(n) - np.maximum(*alone),
        n * LN2 * (x + y - both) - 0.5,
    )


def p_value(evidence: Evidence) -> np.ndarray:
    """How often a shuffle would find as much, by the gamma law with the same three moments."""
    variance = np.maximum(evidence.variance, 1e-12)
    z = (evidence.found - evidence.chance) / np.sqrt(variance)
    shape = 4 / np.maximum(evidence.third_moment / variance**1.5, 1e-2) ** 2
    tail = special.gammaincc(shape, np.maximum(shape + z * np.sqrt(shape), 0))
    return np.where(evidence.variance > 1e-9, tail, 1.0)


def information(evidence: Evidence) -> np.ndarray:
    """In bits. NaN if nearly every sample has a row or a column to itself."""
    n, forced = np.maximum(evidence.samples, 1), evidence.margin_singles
    # The bias comes from small counts. A table with fewer than a shuffled one has less of it.
    as_sparse = (evidence.singles - forced) / np.maximum(evidence.chance_singles - forced, 1e-9)
    nats = evidence.found - evidence.chance.clip(0) * as_sparse.clip(0, 1)
    passes = p_value(evidence) <= LEVEL
    nats = np.where(passes & (evidence.singles < FEW_SINGLES * n), evidence.jvhw, nats)
    bits = nats.clip(0, evidence.ceiling.clip(0)) / n / LN2
    is_noisy = np.maximum(np.sqrt(evidence.variance), evidence.chance) / n / LN2 > HARMLESS
    bits = np.where(is_noisy & ~passes, 0, bits)
    is_constant = evidence.ceiling < 1e-9 * n
    unknown = (forced > MOST_SINGLES * n) & ~is_constant | (evidence.samples == 0)
    return np.where(unknown, np.nan, bits * ~is_constant)


def beats_chance(p_values: np.ndarray) -> np.ndarray:
    """Which pairs of a table's columns do, from their p-values [columns, columns].

    Among independent columns, any pair would pass in about one table in twenty.
    """
    pairs = max(len(p_values) * (len(p_values) - 1) // 2, 1)
    return p_values < min(LEVEL, 0.05 / pairs)
