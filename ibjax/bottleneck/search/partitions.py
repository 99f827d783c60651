"""The starts that see structure. Each is a hard partition, improved by single-row moves."""

import itertools
from collections.abc import Callable

import numpy as np

from ibjax.arrays import Flag, Numbers, is_traced, namespace
from ibjax.bottleneck.kernel.candidates import Candidates, best_at, tables_of
from ibjax.bottleneck.kernel.problem import Problem
from ibjax.bottleneck.kernel.table import product
from ibjax.bottleneck.runtime import flow
from ibjax.bottleneck.runtime.sizes import resize
from ibjax.bottleneck.search.anneal import anneal, reheat
from ibjax.bottleneck.search.chain import cut_chain
from ibjax.bottleneck.search.greedy import merge_greedily
from ibjax.bottleneck.search.job import Job, Traits
from ibjax.bottleneck.search.moves import move_rows
from ibjax.bottleneck.search.spectral import spectral_start
from ibjax.progress import Report


def is_hard(job: Job, traits: Traits, lams: Numbers) -> Numbers:
    """At which λ single rows matter, so that partitions can beat what updates find."""
    settings = job.settings.partitions
    coldest = namespace(traits).where(traits.peaked, settings.peaked_hard, settings.hard)
    rows_matter = traits.limited & namespace(traits).logical_not(traits.tall)
    return (lams > 0.5) & ((job.alpha < 1) | rows_matter & (1 - lams < coldest))


def moved(
    job: Job,
    traits: Traits,
    wanted: Numbers,
    lams: Numbers,
    tables: Numbers | None,
    report: Report,
    chained: int = 0,
) -> list[Candidates]:
    """The `wanted` partitions, each after single-row moves at its λ.

    The first start from `tables`. The λ after those start from greedy merging, and the last
    `chained` from the chain.
    """
    settings, xp = job.settings.partitions, namespace(traits)
    passes = xp.clip(settings.moving_work / traits.work, *settings.passes)
    passes = xp.where(traits.tall, 0, passes).astype(np.int32)
    nothing = Candidates(resize(job.p_c[None], *job.shape), np.zeros(2, job.dtype))
    given, numbers = 0 if tables is None else len(tables), np.arange(len(lams))
    if not is_traced(wanted):
        numbers = numbers[wanted]
        if len(numbers):
            move_rows.prepare(job.problem, nothing.tables, lams[0], passes)

    def start(number: Numbers, lam: Numbers) -> Numbers:
        table, is_chained = nothing.tables, number >= len(lams) - chained
        if tables is not None:
            table = namespace(number, tables).take(tables, number, 0, mode="clip")
        if chained:
            table = flow.cond(is_chained, lambda: cut_chain(job.problem, lam), table)
        if given < len(lams):
            is_merged = (number >= given) & ~is_chained
            table = flow.cond(is_merged, lambda: merge_greedily(job.problem, lam), table)
        return table

    def one(problem: Problem, own: tuple[Numbers, Numbers, Numbers]) -> Candidates:
        number, is_wanted, lam = own
        if not is_traced(number):
            report(number / len(lams))
        return flow.cond(
            is_wanted,
            lambda: move_rows(problem, flow.fetch(start(number, lam)), lam, passes),
            nothing,
        )

    each = numbers, wanted[numbers], lams[numbers]
    return [flow.map_over(one, job.problem, each)] if len(numbers) else []


def clusterings(job: Job, traits: Traits, report: Report) -> list[tuple[Flag, Numbers]]:
    """For the spectral start and for annealing: whether each was made, and its cluster table."""
    settings, (capacity, columns, tasks) = job.settings, job.table.shape
    nothing: Numbers = np.zeros(job.shape, job.dtype)
    wide = columns > settings.partitions.annealing_columns[0]

    def made_if(wanted: Flag, compute: Callable[[], Numbers]) -> tuple[Flag, Numbers]:
        def table() -> Numbers:
            return resize(flow.fetch(compute()).astype(job.dtype), *job.shape)

        return wanted, flow.cond(wanted, table, nothing)

    def spectral() -> list[tuple[Flag, Numbers]]:
        most = settings.partitions.spectral_work / traits.work
        products = namespace(most).clip(most, *settings.partitions.products)
        # With fewer rows for each cluster, the vectors would be nearly all there are.
        wanted = (job.rows > 2 * job.clusters) & (products > 0)
        blank: Numbers = np.zeros((capacity, job.clusters), job.table.joint.dtype)
        hard = flow.cond(
            wanted,
            lambda: spectral_start(
                job.table, job.clusters, products, job.rng(1), settings.spectral
            ),
            blank,
        )
        reheats = wide and wanted & traits.self_attracts & namespace(traits).logical_not(
            traits.heavy
        )
        return [
            made_if(wanted, lambda: product(job.table.joint.T, hard).T),
            made_if(reheats, lambda: reheat(job.problem, hard, settings.annealing, report)),
        ]

    def annealed() -> list[tuple[Flag, Numbers]]:
        arguments = job.problem, job.clusters, job.rng(2), settings.annealing, report
        return [made_if(traits.self_attracts, lambda: anneal(*arguments))]

    many_labels = columns > settings.partitions.many_labels * tasks
    makers = [spectral] * (many_labels and 2 < 2 * job.clusters < capacity)
    makers += [annealed] * (wide and job.clusters > 1)
    each = map if is_traced(job.problem) else flow.in_threads
    made = itertools.chain.from_iterable(each(lambda make: make(), makers))
    return [start for start in made if is_traced(start[0]) or start[0]]


def structured_starts(job: Job, traits: Traits, lams: Numbers, report: Report) -> list[Candidates]:
    """Partitions at λ = 1, and by greedy merging also at hard λ, since the rate changes its pairs.

    At α < 1 it merges at every λ. Otherwise it does at some, and the walkers carry those on.
    """
    settings, (capacity, columns, tasks) = job.settings.partitions, job.table.shape
    if job.alpha == 1 and not 1 < job.clusters < capacity:
        return []
    xp, hard = namespace(traits, lams), is_hard(job, traits, lams)
    work = 1.0 * job.rows * job.rows * columns / (settings.merging_work + 1)
    at_one = traits.peaked | hard.any() | (columns > settings.many_labels * tasks)
    if job.alpha == 1:
        every = xp.maximum(xp.minimum(work, 1) * len(lams), settings.merging_stride).astype(
            np.int32
        )
        hard &= 1 - lams >= settings.hard
        hard &= (hard[::-1].cumsum()[::-1] - 1) % every == 0
    chained = len(lams) * (job.alpha < 1)
    if chained:
        hard = xp.concatenate([hard, hard & (work * chained <= settings.chain_share)])
        lams = namespace(lams).tile(lams, 2)
    merges = (
        xp.append(at_one & traits.limited, hard) & (work <= 1) & xp.logical_not(traits.many_rows)
    )

    made = clusterings(job, traits, report)
    wanted = xp.concatenate([*(xp.reshape(flag, 1) for flag, _ in made), merges])
    lams = namespace(lams).concatenate([np.ones(len(made) + 1, job.dtype), lams])
    tables = xp.stack([table for _, table in made]) if made else None
    return moved(job, traits, wanted, lams, tables, report, chained)


def moved_at_each(
    job: Job, traits: Traits, lams: Numbers, pool: list[Candidates], report: Report
) -> list[Candidates]:
    """The best candidate at each hard λ, after single-row moves."""
    if job.alpha == 1 and not 1 < job.clusters < job.table.shape[0]:
        return []
    wanted = is_hard(job, traits, lams) & namespace(traits).logical_not(traits.heavy)
    if not is_traced(wanted) and not wanted.any():
        return []
    tables = tables_of(pool, best_at(pool, lams)[0], *job.shape)
    return moved(job, traits, wanted, lams, tables, report)
