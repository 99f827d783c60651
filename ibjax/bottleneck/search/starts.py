"""The whole search, from a table to a pool of candidates for the final solve."""

import numpy as np

from ibjax.arrays import Numbers, is_traced, namespace
from ibjax.bottleneck.kernel.candidates import Candidates, best_at, constant, tables_of
from ibjax.bottleneck.kernel.measure import EMPTY
from ibjax.bottleneck.kernel.table import product
from ibjax.bottleneck.runtime.sizes import resize
from ibjax.bottleneck.search.job import Job, traits_of
from ibjax.bottleneck.search.partitions import (
    merged_at_each,
    moved_at_each,
    moved_if,
    structured_starts,
)
from ibjax.bottleneck.search.walk import walk
from ibjax.progress import Report


def dealt(job: Job) -> Numbers:
    """The cluster table of equal runs of rows: the finest, if there is a cluster for each."""
    capacity, joint = job.table.shape[0], job.table.joint
    clusters = namespace(job.rows).minimum(job.rows, job.clusters)
    labels = (np.arange(capacity) * (clusters / job.rows) + 1e-4) // 1
    members = (labels[:, None] == np.arange(min(job.clusters, capacity))).astype(joint.dtype)
    return resize(product(joint.T, members).T.astype(job.dtype), *job.shape)


def search(job: Job, lams: Numbers, report: Report) -> list[Candidates]:
    """Candidates for every λ. The first is the constant encoder."""
    xp, traits = namespace(job.problem, lams), traits_of(job)
    lams = namespace(lams).sort(lams)
    count = min(len(lams), job.settings.walk.most_lams)
    grid = lams[np.linspace(0, len(lams) - 1, count).round().astype(int)]

    pool, first = [constant(job.p_c)], dealt(job)
    if partitions := structured_starts(job, traits, grid, report):
        pool += partitions
        best, _ = best_at(pool, np.ones(1, job.dtype))
        first = xp.where(best[0] > 0, tables_of(pool, best, *job.shape)[0], first)
    pool += merged_at_each(job, traits, lams if job.alpha < 1 else grid)
    pool += walk(job, traits, grid, first, pool, report)
    return pool + moved_at_each(job, traits, grid, pool)


def fill_empty_clusters(job: Job, lams: Numbers, pool: list[Candidates]) -> list[Candidates]:
    """After a search on a sample: move the rows that it missed into the clusters that it left."""
    lam = lams.max()
    table = tables_of(pool, best_at(pool, lam[None])[0], *job.shape)[0]
    is_hard = job.alpha * (1 - lam) < job.settings.partitions.hard
    wanted = is_hard & (job.alpha == 1) & ((table.sum(1) > EMPTY).sum() < job.clusters)
    if not is_traced(wanted) and not wanted:
        return []
    found = moved_if(wanted, lambda: table, lam, job, traits_of(job))
    return [Candidates(found.tables[None], found.points[None])]
