"""How fast a new, light cluster would grow beside an encoder's own. On the host, in float64.

A cluster with the profile r = p(y,z|u) suits x by

    K(x,r) = exp Σ p(y,z|x)·[β·log(r(y,z)/p(y,z)) − (β−1)·log(r(z)/p(z))]

Let Z(x) be the sum of K over the encoder's clusters, each weighted by its mass. In one step a light
cluster grows by the factor D(r) = Σₓ p(x)·K(x,r)/Z(x). Its starts drop out as they settle, which a
compiled loop could not use.
"""

from __future__ import annotations

from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from ibjax.bottleneck.kernel.table import Joint3, filled_cells, flatten, scale_rows, total
from ibjax.info.sparse import from_cells, is_sparse
from ibjax.info.units import TINY

if TYPE_CHECKING:
    from scipy.sparse import csr_array

MOST_ROWS, FEWEST_ROWS = 512, 8
# Each row starts sharp, and this far toward the average.
SOFTENINGS = 1e-6, 0.1, 0.7
# A logarithm or an exponential takes as long as this many cells of a product; so does a sparse one.
LOG_COST, SPARSE_COST = 50, 10
# The cells that one step of all the starts may take: about 20 ms.
STEP_WORK = 2.5e8
# This share of the starts goes on after each step, until they take this share of that work.
SURVIVING, LASTING = 0.8, 1 / 75
FEWEST_STARTS = 4
# They are ranked by where this many more steps like their last would take them.
LOOKAHEAD = 10
# Beyond this many entries, the matrix that adds columns up by task is sparse.
MOST_DENSE_TASK_CELLS = 2**16


class Source(NamedTuple):
    """The rows that have mass. Each pair (y, z) is one column c."""

    rows: np.ndarray  # their numbers
    p_x: np.ndarray
    given_x: np.ndarray | csr_array  # p(c|x), [X, C]
    p_c: np.ndarray
    task_of: np.ndarray  # each column's z
    to_task: np.ndarray | csr_array  # 1 where a column belongs to a task, [C, Z]

    @property
    def cost(self) -> float:
        """Of one step of one profile, in cells of a product."""
        rows, columns = self.given_x.shape
        sparse = is_sparse(self.given_x)
        cells = SPARSE_COST * float(filled_cells(self.given_x)) if sparse else rows * columns
        return cells + LOG_COST * (rows + columns)


def source_of(p_xyz: Joint3) -> Source:
    table = flatten(p_xyz)
    rows, (_, columns, tasks) = np.flatnonzero(table.p_x > TINY), table.shape
    p_x, task_of = np.asarray(table.p_x)[rows], table.task_of
    if columns * tasks > MOST_DENSE_TASK_CELLS:
        to_task = from_cells(np.ones(columns), (np.arange(columns), task_of), (columns, tasks))
    else:
        to_task = np.eye(tasks)[task_of]
    given_x, p_c = scale_rows(table.joint[rows], 1 / p_x), np.asarray(total(table.joint))
    return Source(rows, p_x, given_x, p_c, task_of, to_task)


def log_ratios(source: Source, table: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """log r(y,z)/p(y,z) and log r(z)/p(z) for each column, of clusters [R, C]."""
    by_task, p_z = table @ source.to_task, source.p_c @ source.to_task
    in_tasks = np.log(by_task / (p_z + TINY) + TINY)[:, source.task_of]
    # The lower floor keeps a cluster out of the tasks that it has no mass in.
    return np.log(table / (source.p_c + TINY) + TINY**2), in_tasks


def log_suitability(source: Source, table: np.ndarray, beta: float | np.ndarray) -> np.ndarray:
    """log K(x,r), plus the log of its mass, for each cluster r of a table [R, C]. [R, X]."""
    in_cells, in_tasks = log_ratios(source, table)
    return (beta * in_cells - (beta - 1) * in_tasks) @ source.given_x.T


def normalised(logits: np.ndarray, axis: int) -> tuple[np.ndarray, np.ndarray]:
    """The softmax along an axis, and the log of what it divided by."""
    top = logits.max(axis, keepdims=True)
    # Denormal numbers would slow every product after this.
    weights = np.exp((logits - top).clip(-200))
    totals = weights.sum(axis, keepdims=True)
    return weights / totals, (top + np.log(totals)).squeeze(axis)


def most_starts(source: Source, count: int, step: int) -> int:
    """How many of `count` starts go on after this step. On a small table, all do."""
    return int(max(count * SURVIVING**step, LASTING * STEP_WORK / source.cost, FEWEST_STARTS))


def row_profiles(source: Source) -> np.ndarray:
    """Starts for the search for a new cluster: the heaviest rows, sharp and softened. [R, C]."""
    count = np.clip(STEP_WORK / source.cost / len(SOFTENINGS), FEWEST_ROWS, MOST_ROWS)
    rows = source.given_x[np.argsort(-source.p_x, stable=True)[: int(count)]]
    rows = rows.toarray() if is_sparse(rows) else rows
    return np.concatenate([rows + soft * (source.p_c - rows) for soft in SOFTENINGS])
