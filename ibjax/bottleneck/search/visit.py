"""One visit to a λ: add clusters, let all compete for the rows, and merge the weakest away."""

from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array, lax

from ibjax.arrays import Numbers
from ibjax.bottleneck.kernel import segments
from ibjax.bottleneck.kernel.candidates import soften
from ibjax.bottleneck.kernel.measure import EMPTY, extent, masses
from ibjax.bottleneck.kernel.problem import Problem, Rows, at_width, for_each_row, matmul
from ibjax.bottleneck.kernel.prune import Pruned, outranks, prune
from ibjax.bottleneck.kernel.segments import Matrix, Segments
from ibjax.bottleneck.kernel.update import (
    best_places,
    best_scores,
    init,
    least_tolerance,
    log_fit,
    relax,
    scores,
)
from ibjax.bottleneck.runtime.sizes import SPARE_CLUSTERS, resize
from ibjax.bottleneck.search import draws
from ibjax.bottleneck.search.settings import Visit
from ibjax.info.units import TINY

# The rows of `stages_for` that each kind of visit runs.
QUICK_STAGES, THOROUGH_STAGES = (0, 3), (3, 5)


class Occasion(NamedTuple):
    """What tells one visit from another."""

    key: Array
    lam: Numbers
    quick: Array
    light: Numbers  # whether the new clusters are light and soft, and not heavy and sharp
    softens: Array  # whether the old clusters are softened
    newcomers: Array
    neighbour: Numbers  # another λ's cluster table, to borrow from


def own_scores(problem: Problem) -> Array:
    """Each row's score at λ = 1 in a cluster that holds it alone, [X]."""

    def divergence(given_x: Matrix, prior: Array) -> Array:
        def term(p: Array, prior: Array) -> Array:
            return p * jnp.log(p / (prior[:, None] + TINY) + TINY)

        if isinstance(given_x, Segments):
            return segments.sum_terms(given_x, lambda c, p: term(p, segments.take(prior, c)))[:, 0]
        return term(jnp.asarray(given_x), prior).sum(0)

    def on_tile(rows: Rows) -> Array:
        return divergence(rows.given_x, p_c) - divergence(rows.task_given_x, p_z)

    p_c = jnp.asarray(problem.p_c)
    p_z = matmul(p_c[None], problem.to_task)[0]
    return for_each_row(problem, on_tile)


def seed_rows(problem: Problem, table: Numbers, own: Array, key: Array, settings: Visit) -> Array:
    """The profiles p(c|x) of rows that the clusters fit badly, drawn as in k-means++."""

    def best_fits(width: int) -> Array:
        fit = log_fit(problem, table[:width], 1.0)
        return for_each_row(problem, lambda rows: best_scores(scores(problem, rows, fit)))

    p_x, size = jnp.asarray(problem.rows.p_x), problem.size
    misfit = own - at_width(size.widths_up_to(size.clusters), extent(table), best_fits)
    # By √p(x): rare rows often stand far from every cluster, but matter less.
    weights = jnp.sqrt(p_x) * (misfit.clip(0) + settings.least_misfit)
    # The largest of weight/exponential is a draw in proportion to the weights. One is drawn from
    # each of as many interleaved sets of rows as there are seeds, and the largest comes first.
    lots = weights / -jnp.log(draws.uniform(key, len(p_x), p_x.dtype))
    lots = resize(lots, len(p_x) + -len(p_x) % SPARE_CLUSTERS).reshape(-1, SPARE_CLUSTERS)
    sets = np.arange(SPARE_CLUSTERS, dtype=np.int32)
    drawn, ranks = best_places(lots) * SPARE_CLUSTERS + sets, outranks(best_scores(lots)).sum(0)
    rows = jnp.where(ranks[:, None] == sets, drawn[:, None], 0).sum(0)
    if isinstance(problem.rows.joint, Segments):
        joint = matmul(jax.nn.one_hot(rows, len(p_x), dtype=p_x.dtype), problem.rows.joint)
    else:
        joint = jnp.asarray(problem.rows.joint)[rows]
    return joint / (p_x[rows, None] + TINY)


def grow(
    problem: Problem, table: Numbers, own: Array, occasion: Occasion, settings: Visit
) -> Array:
    """The table with new clusters after its own, [slots, C]."""
    key, _, quick, light, softens, newcomers, neighbour = occasion
    lots = draws.uniform(draws.fold_in(key, 0), 4 + SPARE_CLUSTERS, table.dtype)
    (restart, how_many, borrow, softening), blur = lots[:4], lots[4:, None]

    restarts = quick & (problem.alpha < 1) & (restart < settings.restarts)
    afresh = jnp.minimum(2 + (how_many * (newcomers - 1)).astype(np.int32), problem.clusters)

    seeds = seed_rows(problem, table, own, key, settings)
    seeds += jnp.where(light, settings.most_softening * blur, 0) * (problem.p_c - seeds)
    seeds *= jnp.where(light, settings.light_mass, 1) / newcomers
    lent = resize(neighbour, *seeds.shape)
    borrows = quick & ~restarts & (borrow < settings.borrowing)
    seeds = jnp.where(borrows & (masses(lent)[:, None] > EMPTY), lent, seeds)

    place = jnp.arange(problem.size.slots) - jnp.where(restarts, 0, extent(table))
    is_added = place < jnp.where(restarts, afresh, newcomers)
    added = seeds[place.clip(0, SPARE_CLUSTERS - 1)] * is_added[:, None]
    table = jnp.where(place[:, None] < 0, resize(table, *added.shape), added)
    amount = jnp.where(softens, settings.most_softening * softening, 0)
    return soften(table, problem.p_c, amount + settings.least_softening)


def stages_for(
    settings: Visit, patient: Numbers, converges: Numbers, most_steps: Numbers
) -> list[tuple]:
    """Each stage's most steps, its tolerance, and the share of the new clusters that it keeps.

    If it `converges`, a thorough visit leaves nothing for the final solve to do.
    """
    first, second, last = settings.quick_steps
    trial_steps = patient * most_steps + ~patient * settings.trial_steps
    return [
        (first, settings.tolerance, settings.first_share),
        (second, settings.tolerance, 0),
        (last, settings.tolerance, 0),
        (trial_steps, ~patient * settings.tolerance, 0),
        (most_steps, ~converges * settings.settled, 0),
    ]


def compete(problem: Problem, table: Array, stages: Numbers, occasion: Occasion) -> Pruned:
    """Let too many clusters compete for the rows, in stages that each end by pruning."""
    lam, widths = occasion.lam, problem.size.widths_up_to(problem.size.slots)

    def stage(number: Array, state: Pruned) -> Pruned:
        steps, tolerance, share = stages[number]
        tolerance = jnp.maximum(tolerance, least_tolerance(problem, state.live, lam))
        keep = problem.clusters + jnp.floor(share * occasion.newcomers)

        def run(width: int) -> Pruned:
            start = init(state.table[:width], state.live)
            relaxed = relax(problem, start, lam, tolerance, steps - 1).state.root ** 2
            pruned = prune(problem, relaxed, lam, state.live, keep)
            return pruned._replace(table=resize(pruned.table, *table.shape))

        return at_width(widths, state.live, run)

    first, last = jnp.where(occasion.quick, *np.array([QUICK_STAGES, THOROUGH_STAGES], np.int32))
    start = Pruned(table, jnp.zeros(2, table.dtype), extent(table), jnp.bool_(False))
    return lax.fori_loop(first, last, stage, start)
