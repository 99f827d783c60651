"""The starts that see structure. Each is a hard partition, improved by single-row moves."""

import functools
from collections.abc import Callable

import numpy as np

from ibjax.arrays import Numbers, Scalar, is_traced, namespace
from ibjax.bottleneck.kernel.candidates import Candidates, best_at, tables_of
from ibjax.bottleneck.kernel.problem import Problem
from ibjax.bottleneck.runtime import flow
from ibjax.bottleneck.runtime.sizes import resize
from ibjax.bottleneck.search.anneal import anneal
from ibjax.bottleneck.search.greedy import merge_greedily
from ibjax.bottleneck.search.job import Job, Traits
from ibjax.bottleneck.search.moves import move_rows
from ibjax.bottleneck.search.spectral import spectral_start
from ibjax.progress import Report


def moved_if(
    wanted: Scalar, start: Callable[[], Numbers], lam: Numbers, job: Job, traits: Traits
) -> Candidates:
    """The cluster table `start()` after single-row moves or, if not wanted, the constant one."""
    settings, xp = job.settings.partitions, namespace(traits.work)
    passes = xp.clip(settings.moving_work / traits.work, *settings.passes).astype(np.int32)

    def moved() -> Candidates:
        table = resize(flow.fetch(start()).astype(job.dtype), *job.shape)
        return flow.fetch(move_rows(job.problem, table, lam, passes, settings.relaxing_steps))

    nothing = Candidates(resize(job.p_c[None], *job.shape), np.zeros(2, job.dtype))
    return flow.cond(wanted, moved, nothing)


def is_hard(job: Job, traits: Traits, lams: Numbers) -> Numbers:
    """At which λ single rows matter, so that partitions can beat what updates find."""
    settings, temperatures = job.settings.partitions, job.alpha * (1 - lams)
    by_peaks = traits.peaked & (temperatures < settings.peaked_hard)
    return (lams > 0.5) & (
        (job.alpha < 1) | traits.limited & ((temperatures < settings.hard) | by_peaks)
    )


def structured_starts(job: Job, traits: Traits, lams: Numbers, report: Report) -> list[Candidates]:
    """Partitions for λ = 1. The walkers carry the best of them down to the other λ."""
    settings, (capacity, columns, tasks) = job.settings, job.table.shape
    if not 1 < job.clusters < capacity:
        return []
    one, xp = np.ones((), job.dtype), namespace(traits.work)
    many_labels = columns > settings.partitions.many_labels * tasks
    needed = traits.limited & (many_labels | traits.peaked | is_hard(job, traits, lams).any())
    products = xp.clip(
        settings.partitions.spectral_work / traits.work, *settings.partitions.products
    )
    starts = [
        (needed & (merging_work(job) <= 1), lambda: merge_greedily(job.problem, one)),
        (
            # With few rows for each cluster, the vectors would be nearly all there are.
            many_labels and (job.rows > 2 * job.clusters) & (products > 0),
            lambda: spectral_start(
                job.table, job.clusters, products, job.rng(1), settings.spectral
            ),
        ),
        (
            columns > settings.partitions.annealing_columns[0] and traits.self_attracts,
            lambda: anneal(job.problem, job.clusters, job.rng(2), settings.annealing, report),
        ),
    ]
    starts = [start for start in starts if is_traced(start[0]) or start[0]]
    each = map if is_traced(job.problem, lams) else flow.in_threads
    found = each(lambda start: moved_if(*start, one, job, traits), starts)
    return [Candidates(table[None], point[None]) for table, point in found]


def merging_work(job: Job) -> Scalar:
    """As a share of what is allowed."""
    return (
        1.0 * job.rows * job.rows * job.table.shape[1] / (job.settings.partitions.merging_work + 1)
    )


def at_each(
    wanted: Numbers, start: Callable, lams: Numbers, job: Job, traits: Traits, *more: Numbers
) -> list[Candidates]:
    """`start(lam, *more)` after single-row moves, at the λ that are wanted."""
    if not is_traced(wanted):
        if not wanted.any():
            return []
        lams, more = lams[wanted], tuple(array[wanted] for array in more)
        wanted = wanted[wanted]

    def one(_: Problem, own: tuple) -> Candidates:
        return moved_if(own[0], functools.partial(start, *own[1:]), own[1], job, traits)

    return [flow.map_over(one, job.problem, (wanted, lams, *more))]


def merged_at_each(job: Job, traits: Traits, lams: Numbers) -> list[Candidates]:
    """Greedy merging at each hard λ, since the rate changes which pairs it merges.

    At α < 1 that is at every λ. Otherwise it is at as many as the work for one large table allows.
    """
    wanted, share = is_hard(job, traits, lams) & (merging_work(job) <= 1), merging_work(job)
    if job.alpha == 1:
        every = (share * job.settings.walk.most_lams // 1 + 1).astype(np.int32)
        wanted &= (lams < 1) & (wanted[::-1].cumsum()[::-1] % every == 0)
    return at_each(wanted, lambda lam: merge_greedily(job.problem, lam), lams, job, traits)


def moved_at_each(
    job: Job, traits: Traits, lams: Numbers, pool: list[Candidates]
) -> list[Candidates]:
    """The best candidate at each hard λ, after single-row moves."""
    wanted = is_hard(job, traits, lams) & ~is_heavy(job, traits)
    if not is_traced(wanted) and not wanted.any():
        return []
    tables = tables_of(pool, best_at(pool, lams)[0], *job.shape)
    return at_each(wanted, lambda _, table: table, lams, job, traits, tables)


def is_heavy(job: Job, traits: Traits) -> Scalar:
    return traits.self_attracts & (traits.work > job.settings.walk.heavy_work)
