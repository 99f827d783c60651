"""A table as the search sees it.

Every choice in the search rests on the counts here. They are the same whether the table is
concrete or traced, dense or sparse, padded or not, so all of those find the same optima.
"""

from typing import NamedTuple

import numpy as np

from ibjax.arrays import Flag, Numbers, Scalar, namespace
from ibjax.bottleneck.kernel.problem import SOFTMAX_COST, SPARSE_CELL_COST, Problem
from ibjax.bottleneck.kernel.table import Table, filled_cells, total
from ibjax.bottleneck.runtime.sizes import resize
from ibjax.bottleneck.search.settings import Settings
from ibjax.info.sparse import is_sparse
from ibjax.seeds import Seed, generator


class Job(NamedTuple):
    table: Table
    problem: Problem  # the same table, laid out
    rows: Scalar  # that are distinct
    clusters: int  # as asked for: perhaps more than the rows
    alpha: float
    seed: Seed
    settings: Settings

    @property
    def p_c(self) -> Numbers:
        return resize(total(self.table.joint), self.problem.size.columns).astype(self.dtype)

    @property
    def dtype(self) -> np.dtype:
        return self.problem.p_c.dtype

    @property
    def shape(self) -> tuple[int, int]:
        """Of a cluster table."""
        return self.problem.size.clusters, self.problem.size.columns

    def rng(self, stream: int) -> np.random.Generator:
        return generator(self.seed, stream)


class Traits(NamedTuple):
    work: Scalar  # of one step
    limited: Flag  # there are fewer clusters than rows
    peaked: Flag  # each row has its mass in a few of the columns
    self_attracts: Flag  # a cluster has so many cells that a row's own counts hold it there
    heavy: Flag  # it does, and the table is too large for the walkers' quick visits to pay
    many_rows: Flag  # too many for greedy merging to pay
    tall: Flag  # and they are so broad that no single one matters


def traits_of(job: Job) -> Traits:
    table, settings = job.table, job.settings.partitions
    xp, rows, columns = namespace(table.by_task), 1.0 * job.rows, table.shape[1]
    filled = 1.0 * filled_cells(table.joint)
    cells = xp.minimum(rows * columns, SPARSE_CELL_COST * filled)
    work = (cells + SOFTMAX_COST * rows) * xp.minimum(rows, job.clusters)
    if job.clusters >= table.shape[0]:
        return Traits(work, *[np.False_] * 6)
    p_c = total(table.joint)
    if not is_sparse(table.joint):
        filled = 1.0 * (table.joint > table.p_x[:, None] * (settings.faint * p_c)).sum()
    peaked = filled < settings.peaked * rows * (p_c > 0).sum()
    wide, very_wide = (columns > least for least in settings.annealing_columns)
    per_cluster = rows / job.clusters / settings.annealing_rows
    self_attracts = (per_cluster > 1) & (per_cluster <= columns) & (peaked & wide | very_wide)
    heavy = self_attracts & (work > job.settings.walk.heavy_work)
    least_rows = max(settings.tall_rows[0], settings.tall_rows[1] * job.clusters)
    many_rows = (rows > least_rows) & (job.alpha == 1)
    tall = many_rows & xp.logical_not(peaked | self_attracts)
    return Traits(work, job.clusters < rows, peaked, self_attracts, heavy, many_rows, tall)
