"""The rows that the solver works on: distinct, in an order of their own, and perhaps a sample."""

from typing import NamedTuple

import numpy as np

from ibjax.arrays import Numbers, Scalar, is_traced, namespace
from ibjax.bottleneck.kernel.measure import resolution
from ibjax.bottleneck.kernel.table import Table, add_rows, per, product, scale_rows, total
from ibjax.bottleneck.search.job import Job
from ibjax.info.units import TINY

# Rows are told apart by this many random projections. Unlike rows then agree in all by chance
# less than once in a million rows.
PROJECTIONS = 4
# The projections are rounded to this many times the precision's resolution.
ROUNDING = 8


class Distinct(NamedTuple):
    table: Table  # if traced, it keeps its shape, and the rows after `rows` are empty
    rows: Scalar  # that are distinct
    row_of: Numbers  # where each original row went, [X]


def distinct_rows(table: Table, dtype: np.dtype, rng: np.random.Generator) -> Distinct:
    """Add up rows of equal p(y,z|x), which is exact, and sort them by a projection of it.

    So the order in which the rows came makes no difference, and like rows tend to be neighbours.
    """
    xp, p_x = namespace(table.by_task), table.p_x
    directions = rng.standard_normal((table.shape[1], PROJECTIONS)).astype(table.joint.dtype)
    projected = scale_rows(product(table.joint, directions), per(p_x))
    keys = xp.where(
        p_x[:, None] < TINY, np.inf, xp.round(projected / (ROUNDING * resolution(dtype)))
    )
    order = xp.lexsort(keys.T[::-1])
    keys = keys[order]
    groups = xp.concatenate([np.zeros(1, bool), (keys[1:] != keys[:-1]).any(1)]).cumsum()
    count = groups[-1] + 1
    size = len(order) if is_traced(count) else int(count)
    joint, by_task = (add_rows(matrix, order, groups, size) for matrix in table[:2])
    return Distinct(Table(joint, by_task, table.task_of), count, groups[xp.argsort(order)])


def sample_size(job: Job, lams: Numbers) -> tuple[Scalar, int]:
    """How many rows the search should see, and the most that this can be for the table's shape."""
    settings, xp, columns = job.settings.sampling, namespace(job.rows, lams), job.table.shape[1]
    least = round(settings.rows_per_cell * job.clusters * columns)
    soft = max(settings.rows, least)
    hard = xp.maximum(xp.clip(settings.hard_share * job.rows, *settings.hard_rows) // 1, least)
    is_hard = 1 - lams.min() < job.settings.partitions.hard
    size = xp.where(is_hard, hard, soft)
    # A sample of over half the rows would save too little.
    return xp.where(job.rows > 2 * size, size, job.rows), 2 * soft


def chances(joint: Numbers, p_x: Numbers, size: Scalar) -> Numbers:
    """Each row's chance to be in a sample of `size`: higher the further it is from the average.

    Half goes by the Hellinger distance. Half goes by χ², which gives a rare kind of row as many
    places as a common one.
    """
    p_c = total(joint)
    hellinger = (p_x - product(joint**0.5, (p_c**0.5).astype(joint.dtype)) * p_x**0.5).clip(0)
    profiles = scale_rows(joint, per(p_x))
    chi_squared = product(joint * profiles, per(p_c).astype(joint.dtype))
    chance = hellinger * per(hellinger.sum()) + chi_squared / chi_squared.sum()
    chance = chance * (size / chance.sum())
    for _ in range(6):  # No chance can be over 1, so what is over goes to the other rows.
        chance = (chance * (size / chance.clip(max=1).sum())).clip(max=1)
    return chance


def sample_rows(
    table: Table, size: Scalar, most: int, rng: np.random.Generator
) -> tuple[Table, Scalar]:
    """About `size` rows, at even steps along the order and weighted to stand for all; their count.

    If traced, the table has `most` rows. Any table of no more than `size` comes back whole.
    """
    xp, p_x = namespace(table.by_task, size), table.p_x
    chance = xp.where((p_x > 0).sum() <= size, p_x > 0, chances(table.joint, p_x, size))
    # In whole numbers, since a float32 running sum would skip rows.
    unit = 2**30 // (most + 1)
    offset = xp.asarray(rng.integers(unit), np.int32)
    passed = (xp.round(chance * unit).astype(np.int32).cumsum() + offset) // unit
    chosen = xp.diff(passed, prepend=0) > 0
    count = xp.minimum(chosen.sum(), most)
    rows = xp.flatnonzero(chosen, size=most) if is_traced(chosen) else np.flatnonzero(chosen)
    weights = (np.arange(len(rows)) < count) * per(chance[rows])
    weights = weights / (weights * p_x[rows]).sum()
    joint, by_task = (scale_rows(matrix[rows], weights) for matrix in table[:2])
    return Table(joint, by_task, table.task_of), count
