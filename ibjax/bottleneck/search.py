"""The search for the global optimum, which gives the fixed-point solve its starts.

Independent walkers go along the sorted λ grid. At each visit a walker adds new clusters to the
best encoder that it knows, lets them compete, and files the result. It first surveys the grid from
the top down. Where clusters are to spare, that is enough. Local optima abound where they are not,
so it spends the rest of its visits pacing that *crowded* part of the grid.
"""

from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array, lax

from ibjax.bottleneck.moves import compete, soften
from ibjax.bottleneck.plan import Plan
from ibjax.bottleneck.problem import Problem, is_live, resolution, value, widen

# These three matter little.
CROWDED_SHARE = 0.7
BORROW_CHANCE = 0.6
MOST_SOFTENING = 0.8
# A cluster that is wholly absent from a task could never enter it.
LEAST_SOFTENING = 1e-5


class Dice(NamedTuple):
    """A walker's random choices: all but the last, for each visit."""

    rows: Any  # the rows of X that new clusters start as, [visits, newcomers]
    mass: Any  # of all the new clusters together, where clusters are to spare
    blur: Any  # and how far each is softened there, [visits, newcomers]
    restart: Any  # if not 0, begin afresh from this many of those rows
    borrows: Any  # whether to take another λ's clusters instead
    lender: Any  # how far along the grid that λ is
    softening: Any
    first: Any  # the rows that a seeded walker starts from, [clusters]


def roll_dice(p_x: Any, plan: Plan, seed: int, walker: int) -> Dice:
    """Drawn on the host: JAX's generator would take longer to compile than the search to run."""
    rng, visits = np.random.default_rng([seed, walker]), plan.visits
    # By √p(x): rare rows often stand far from every cluster, but matter less.
    cumulative = (p_x**0.5).cumsum()
    draws = rng.random((visits, plan.newcomers)).astype(p_x.dtype)
    # Pruning alone reaches few of the ways to form a handful of clusters, or hard ones.
    restarts = rng.random(visits) < (0.4 if plan.hard else min(0.5, 4 / plan.clusters**2))
    sizes = rng.integers(2, plan.newcomers + 1, visits).clip(max=plan.clusters)

    def rows_at(shares: np.ndarray) -> Any:
        return cumulative.searchsorted(shares.astype(p_x.dtype) * cumulative[-1]).astype(np.int32)

    return Dice(
        rows=rows_at(draws),
        # Light, soft clusters disturb nothing, and climb to optima that heavy, sharp ones miss.
        mass=np.full(visits, 0.01 if walker % 2 else 1, p_x.dtype),
        blur=(MOST_SOFTENING * rng.random(draws.shape) * (walker % 2)).astype(p_x.dtype),
        restart=(restarts * sizes).astype(np.int32),
        borrows=rng.random(visits) < BORROW_CHANCE,
        lender=rng.integers(-2, 3, visits, np.int32),
        softening=rng.uniform(LEAST_SOFTENING, MOST_SOFTENING, visits).astype(p_x.dtype),
        first=rows_at((np.arange(plan.clusters) + rng.random()) / plan.clusters),
    )


class Finds(NamedTuple):
    """The best encoder found at each λ: its table, and its point on the plane."""

    tables: Array  # [λ, U, C]
    points: Array  # [λ, 2]


class Walker(NamedTuple):
    table: Array
    finds: Finds
    position: Array
    heading: Array
    visits: Array
    budget: Array


def walk(problem: Problem, lams: Array, dice: Dice, number: Array, plan: Plan) -> Finds:
    """One walker's whole search. `lams` is sorted."""
    top, rows, clusters, newcomers = len(lams) - 1, len(problem.p_x), plan.clusters, plan.newcomers

    def is_crowded(table: Array) -> Array:
        live = is_live(problem, table)
        if plan.hard:
            return live[min(1, clusters - 1)]
        return live[int(CROWDED_SHARE * clusters)] & (clusters < rows)

    def grow(walker: Walker, quick: Array) -> Array:
        roll = jax.tree.map(lambda choices: choices[walker.visits], dice._replace(first=None))
        seeds = soften(problem, problem.given_x.T[roll.rows], ~quick * roll.blur[:, None])
        seeds *= jnp.where(quick, 1, roll.mass) / newcomers
        lent = walker.finds.tables[jnp.clip(walker.position + roll.lender, 0, top)]
        lent = widen(lent[:newcomers], newcomers)
        borrowed = quick & roll.borrows & is_live(problem, lent)
        # Newcomers go first: the live clusters then stay together, in a narrow table.
        table = jnp.concatenate([jnp.where(borrowed[:, None], lent, seeds), walker.table])
        fresh = widen(seeds * (np.arange(newcomers) < roll.restart)[:, None], len(table))
        table = jnp.where(quick & (roll.restart > 0), fresh, table)
        # Softening empties the inner ones of many close clusters: file the seeded ones whole first.
        softens = quick & (walker.visits >= plan.seeded)
        return soften(problem, table, jnp.where(softens, roll.softening, LEAST_SOFTENING))

    def visit(walker: Walker) -> Walker:
        position, surveying = walker.position, walker.visits < plan.survey
        lam, quick = lams[position], is_crowded(walker.table) | ~surveying
        found = Finds(*compete(problem, grow(walker, quick), clusters, lam, quick))

        better = value(found.points, lam) > value(walker.finds.points[position], lam)
        finds = jax.tree.map(
            lambda old, new: lax.dynamic_update_index_in_dim(
                old, jnp.where(better, new, old[position]), position, 0
            ),
            walker.finds,
            found,
        )
        # An encoder scores at every λ for free, so go on from the best found anywhere.
        scores = value(finds.points, lam)
        table = finds.tables[scores.argmax()]

        crowded = is_crowded(table)
        # Below a λ whose best encoder is constant, every λ's is.
        done_below = jnp.where(surveying, scores.max() <= resolution(lam.dtype), ~crowded)
        heading = jnp.where((position == 0) | done_below, 1, walker.heading)
        heading = jnp.where(position == top, -1, heading)
        position = jnp.clip(position + heading * jnp.where(surveying, plan.stride, 1), 0, top)

        budget = jnp.where(crowded, plan.visits, walker.budget)
        return Walker(table, finds, position, heading, walker.visits + 1, budget)

    # Deal the rows out to the clusters in turn: the finest encoder, if there is one for each.
    dealt = widen(problem.joint, -(-rows // clusters) * clusters)
    table = dealt.reshape(-1, clusters, len(problem.p_c)).sum(0)
    if plan.seeded:
        table = soften(problem, problem.given_x.T[dice.first] / clusters, 0.1)
    constant = widen(problem.p_c[None], clusters)
    finds = Finds(jnp.tile(constant[None], (top + 1, 1, 1)), jnp.zeros((top + 1, 2), table.dtype))
    start = Walker(table, finds, (top - number) % (top + 1), *jnp.array([-1, 0, plan.survey]))
    return lax.while_loop(lambda walker: walker.visits < walker.budget, visit, start).finds
