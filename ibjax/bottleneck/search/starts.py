"""The whole search, from a table to a pool of candidates for the final solve."""

import numpy as np

from ibjax.arrays import Numbers, is_traced, namespace
from ibjax.bottleneck.kernel.candidates import Candidates, best_at, constant, tables_of
from ibjax.bottleneck.kernel.measure import EMPTY
from ibjax.bottleneck.search.job import Job, traits_of
from ibjax.bottleneck.search.partitions import moved, moved_at_each, structured_starts
from ibjax.bottleneck.search.walk import walk
from ibjax.progress import Report


def search(job: Job, lams: Numbers, report: Report) -> list[Candidates]:
    """Candidates for every λ. The first is the constant encoder."""
    traits = traits_of(job)
    lams = namespace(lams).sort(lams)
    count = min(len(lams), job.settings.walk.most_lams)
    grid = lams[np.linspace(0, len(lams) - 1, count).round().astype(int)]

    pool = [constant(job.p_c)]
    pool += structured_starts(job, traits, lams if job.alpha < 1 else grid, report)
    pool += walk(job, traits, grid, pool, report)
    return pool + moved_at_each(job, traits, grid, pool, report)


def fill_empty_clusters(job: Job, lams: Numbers, pool: list[Candidates]) -> list[Candidates]:
    """After a search on a sample: move the rows that it missed into the clusters that it left."""
    lam = lams.max()[None]
    tables = tables_of(pool, best_at(pool, lam)[0], *job.shape)
    has_empty = (tables.sum(2) > EMPTY).sum(1) < job.clusters
    wanted = (1 - lam < job.settings.partitions.hard) & has_empty
    if not is_traced(wanted) and not wanted.any():
        return []
    # The moves that a tall table is otherwise spared are all that can fill a cluster.
    traits = traits_of(job)._replace(tall=np.False_)
    return moved(job, traits, wanted, lam, tables, lambda _: None)
