"""The walk: a local search along the sorted λ.

At each visit a walker starts from the best encoder that it knows, and records what it finds. It
first *surveys* the λ from the top down. Where clusters are to spare, that is enough. Local optima
abound where they are not, so it then goes to and fro over that *crowded* part, until it stops
finding better ones.
"""

from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array, lax

from ibjax.arrays import Flag, Numbers, is_traced, namespace
from ibjax.bottleneck.kernel.candidates import Candidates, best_at, tables_of
from ibjax.bottleneck.kernel.measure import extent, resolution, value
from ibjax.bottleneck.kernel.problem import Problem, kernel_program
from ibjax.bottleneck.kernel.table import product
from ibjax.bottleneck.runtime import flow
from ibjax.bottleneck.runtime.sizes import BURST, SPARE_CLUSTERS, resize
from ibjax.bottleneck.search import draws
from ibjax.bottleneck.search.job import Job, Traits
from ibjax.bottleneck.search.settings import Visit
from ibjax.bottleneck.search.visit import Occasion, compete, grow, own_scores, stages_for
from ibjax.progress import Report

# About this many steps make a visit.
STEPS_PER_VISIT = 40


class Counts(NamedTuple):
    """Visits are one walker's."""

    top: Numbers  # the place of the highest λ
    stride: Numbers  # along the λ, in the survey
    survey: Numbers  # visits in the survey
    most_visits: Numbers  # in all
    patience: Numbers  # the visits without a find after which it stops
    newcomers: Numbers  # clusters that a quick visit adds
    carries: Numbers  # how many of each two walkers survey by thorough visits alone
    burst: Numbers  # visits in one call of the program


class Route(NamedTuple):
    """What all the walkers share."""

    lams: Numbers  # sorted, and then padded
    stages: Numbers
    counts: Counts


class Walker(NamedTuple):
    key: Numbers
    gentle: Numbers  # whether its thorough visits add light clusters
    table: Numbers  # that the next visit starts from
    best: Candidates  # found at each λ
    position: Numbers
    heading: Numbers
    visits: Numbers
    surveyed: Numbers  # the visits that count toward the survey
    deadline: Numbers  # the visit at which it stops, unless it has a find before then


def visit(problem: Problem, route: Route, walker: Walker, own: Array, settings: Visit) -> Walker:
    """Visit one λ, record the result, and move on."""

    def is_crowded(live: Array) -> Array:
        limited = problem.clusters < problem.row_count
        # Hard encoders have local optima however many clusters are to spare.
        return jnp.where(
            problem.alpha < 1, live > 1, limited & (live > settings.crowded * problem.clusters)
        )

    counts, position, best = route.counts, walker.position, walker.best
    key, lam = draws.fold_in(walker.key, walker.visits), route.lams[position]
    live, surveying = extent(walker.table), walker.surveyed < counts.survey
    carries = counts.carries + walker.gentle > 1
    quick = is_crowded(live) & ~carries | ~surveying
    few = jnp.clip(live // 2, settings.few_newcomers, SPARE_CLUSTERS)
    away = (key % (2 * settings.borrowing_reach + 1)).astype(np.int32) - settings.borrowing_reach
    occasion = Occasion(
        key,
        lam,
        quick,
        light=walker.gentle & ~quick,
        # Skip softening on the first visit. It would empty clusters that lie close together
        # before their score is recorded.
        softens=quick & (walker.visits > 0),
        newcomers=jnp.where(quick, counts.newcomers, few),
        neighbour=best.tables[jnp.clip(position + away, 0, counts.top), :SPARE_CLUSTERS],
    )
    grown = grow(problem, walker.table, own, occasion, settings)
    found = compete(problem, grown, route.stages, occasion)

    # An encoder scores at every λ for free, so it is compared with the best found at any.
    before, score = value(best.points, lam), value(found.point, lam)
    better = score > before[position]
    best = Candidates(
        *(
            jnp.asarray(old).at[position].set(jnp.where(better, new, old[position]))
            for old, new in zip(best, (found.table[: len(walker.table)], found.point), strict=True)
        )
    )
    table = best.tables[value(best.points, lam).argmax()]
    is_find, crowded = score > before.max() + settings.least_gain, is_crowded(extent(table))

    # Below a λ whose best encoder is constant, every λ's is.
    is_constant = jnp.maximum(score, before.max()) <= resolution(lam.dtype)
    turns_up = (position == 0) | jnp.where(surveying, is_constant, ~crowded)
    heading = jnp.where(position == counts.top, -1, jnp.where(turns_up, 1, walker.heading))
    # It stays for as long as most of the new clusters find a use.
    stays = is_find & (2 * (found.live - live) > occasion.newcomers)
    stride = jnp.where(stays, 0, jnp.where(surveying, counts.stride, 1))
    # A find that the survey missed shows that there are many optima, so it earns a longer wait.
    waited = jnp.where(surveying, walker.visits, 2 * walker.visits)
    extended = jnp.minimum(waited + counts.patience, counts.most_visits)
    return walker._replace(
        table=table,
        best=best,
        position=jnp.clip(position + heading * stride, 0, counts.top),
        heading=heading,
        visits=walker.visits + 1,
        surveyed=walker.surveyed + ~stays,
        deadline=jnp.where(crowded & (is_find | surveying), extended, walker.deadline),
    )


def is_walking(route: Route, walker: Walker) -> Numbers:
    return (walker.surveyed < route.counts.survey) | (walker.visits < walker.deadline)


@kernel_program
def walk_on(problem: Problem, route: Route, walker: Walker, settings: Visit) -> Walker:
    """A burst of one walker's visits or, on an accelerator, of all the walkers' in step."""
    own = own_scores(problem)

    def burst(walker: Walker) -> Walker:
        last = walker.visits + route.counts.burst
        return lax.while_loop(
            lambda walker: is_walking(route, walker) & (walker.visits < last),
            lambda walker: visit(problem, route, walker, own, settings),
            walker,
        )

    return (jax.vmap(burst) if walker.key.ndim else burst)(walker)


def dealt(job: Job) -> Numbers:
    """The cluster table of equal runs of rows: the finest, if there is a cluster for each."""
    capacity, joint = job.table.shape[0], job.table.joint
    clusters = namespace(job.rows).minimum(job.rows, job.clusters)
    labels = (np.arange(capacity) * (clusters / job.rows) + 1e-4) // 1
    members = (labels[:, None] == np.arange(min(job.clusters, capacity))).astype(joint.dtype)
    return resize(product(joint.T, members).T.astype(job.dtype), *job.shape)


def with_companions(job: Job, grid: Numbers, wanted: Flag) -> tuple[Numbers, Numbers]:
    """A short grid with more λ around it, if they are wanted; and how many it has."""
    settings, xp = job.settings.walk, namespace(grid, wanted)
    if len(grid) > settings.few_lams or not settings.companions:
        return grid, np.array(len(grid))
    factors = np.array(settings.companions, grid.dtype)
    ends = xp.where(factors < 1, grid[0], grid[-1])
    excess = (2 * ends - 1) / xp.maximum(1 - ends, 1 / settings.most_excess)
    beta = 1 + factors * excess.clip(0)
    longer = xp.sort(xp.concatenate([grid, beta / (1 + beta)]))
    count = xp.where(wanted, len(longer), len(grid))
    return xp.where(wanted, longer, resize(grid, len(longer))), count


def route_for(job: Job, traits: Traits, grid: Numbers, from_partition: Flag) -> Route:
    settings, rows, size = job.settings.walk, job.rows, job.problem.size
    xp = namespace(job.problem, grid)
    clusters, heavy = xp.minimum(rows, job.clusters), traits.heavy
    affordable = settings.cheap_work / traits.work
    has_optima = traits.limited | (job.alpha < 1)
    is_hard = (job.alpha == 1) & (1 - grid[0] < job.settings.partitions.hard)
    full_grid = settings.most_lams - settings.extra_lams
    brief = traits.tall & is_hard & (affordable < full_grid)
    accompanied = has_optima & (affordable > 2 * settings.few_lams) & xp.logical_not(brief)
    lams, count = with_companions(job, grid, accompanied)

    stride = xp.where((clusters > settings.many_clusters) | heavy, settings.walkers, 1)
    survey = xp.maximum(-(-count // stride), xp.where(heavy, 1, settings.least_survey))
    # At a hard λ alone, nothing would come of a survey of what has been annealed and moved.
    survey = xp.where(heavy & is_hard, 0, xp.where(brief, settings.tall_survey, survey))

    as_if = xp.maximum(count, xp.minimum(affordable, full_grid))
    effort = settings.effort / xp.sqrt(
        xp.maximum(clusters, 4) * xp.maximum(rows / settings.many_rows, 1)
    )
    effort *= xp.where(
        (rows <= 2 * job.clusters) & xp.logical_not(traits.peaked) & (job.alpha == 1),
        settings.sparse_effort,
        1,
    )
    visits = xp.maximum((as_if + settings.extra_lams) * effort / settings.walkers, 2 * survey)

    visit = job.settings.visit
    steps = BURST / traits.work
    patient = (
        1.0 * rows * clusters * (job.table.shape[1] + job.table.shape[2]) <= settings.patient_work
    )
    stages = stages_for(
        visit,
        xp.asarray(patient),
        xp.asarray(clusters > settings.many_clusters),
        xp.clip(steps, visit.trial_steps, visit.most_steps) // 1,
    )
    counts = (
        count - 1,
        stride,
        survey,
        xp.where(heavy, 0, xp.where(brief, affordable / settings.walkers, visits)),
        settings.patience,
        xp.clip(rows // settings.rows_per_newcomer, visit.few_newcomers, SPARE_CLUSTERS),
        # A quick visit would blur a partition before it had been tried at the lower λ.
        xp.where(heavy, 2, from_partition),
        xp.clip(steps / STEPS_PER_VISIT, 1, 2**20),
    )
    # Two lengths serve all grids. A standard size class has only the longer.
    short = 2 * settings.few_lams
    capacity = settings.most_lams if size.standard or len(lams) > short else short
    return Route(
        lams if is_traced(job.problem, grid) else resize(lams, max(capacity, len(lams))),
        xp.asarray(stages, job.dtype),
        Counts(*(xp.asarray(number).astype(np.int32) for number in counts)),
    )


def walk(
    job: Job, traits: Traits, grid: Numbers, pool: list[Candidates], report: Report
) -> list[Candidates]:
    """What the walkers find, from what the pool already holds."""
    problem, settings, xp = job.problem, job.settings, namespace(job.problem, pool)
    # The walkers set out from the best partition, unless they can from the finest.
    best = best_at(pool, np.ones(1, job.dtype))[0]
    from_partition = (best[0] > 0) & traits.limited
    first = xp.where(from_partition, tables_of(pool, best, *job.shape)[0], dealt(job))
    route = route_for(job, traits, grid, from_partition)
    together = problem.size.accelerator
    count = settings.walk.accelerator_walkers if together else settings.walk.walkers
    numbers, points = best_at(pool, route.lams, resolution(job.dtype))
    known = Candidates(tables_of(pool, numbers, *job.shape), points)
    keys = job.rng(3).integers(2**32, size=count, dtype=np.uint32)

    def set_out(key: Numbers, number: Numbers) -> Walker:
        zero, top = 0 * number, route.counts.top
        position = (top - number % route.counts.stride) % (top + 1)
        return Walker(key, number % 2 == 1, first, known, position, zero - 1, zero, zero, zero)

    def go_on(walker: Walker) -> Walker:
        if not is_traced(walker, problem, route):
            report(walker.visits.max() / max(route.counts.survey, walker.deadline.max()))
        return flow.fetch(walk_on(problem, route, walker, settings.visit))

    def finish(walker: Walker) -> Candidates:
        def goes_on(walker: Walker) -> Flag:
            return is_walking(route, walker).any()

        return flow.while_loop(goes_on, go_on, walker, problem, route).best

    starts: tuple = keys, np.arange(count, dtype=np.int32)
    if together:
        walkers = list(map(set_out, *starts, strict=True))
        found = finish(jax.tree.map(lambda *parts: namespace(parts).stack(parts), *walkers))
    elif is_traced(problem, route):
        found = lax.map(lambda own: finish(set_out(*own)), starts)
    else:
        return list(flow.in_threads(finish, map(set_out, *starts, strict=True)))
    return [Candidates(*(field.reshape(-1, *field.shape[2:]) for field in found))]
