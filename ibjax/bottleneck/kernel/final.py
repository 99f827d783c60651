"""The final solve: the fixed-point iteration, as a `lax.while_loop` vmapped over λ.

Each λ is a *lane*. A vmapped loop runs as long as its slowest lane, so lanes advance in chunks of a
few, for spells of growing length, and are grouped anew after each spell.
"""

import functools
from typing import NamedTuple

import jax
import jax.numpy as jnp
from jax import Array, lax

from ibjax.arrays import Numbers
from ibjax.bottleneck.kernel.measure import extent, negentropy_of, point_of, resolution, value
from ibjax.bottleneck.kernel.problem import (
    Problem,
    Rows,
    at_width,
    kernel_program,
    matmul,
    over_rows,
    step_cost,
)
from ibjax.bottleneck.kernel.prune import Pruned, prune
from ibjax.bottleneck.kernel.sharded import vmap_over_lanes
from ibjax.bottleneck.kernel.update import (
    HARD,
    best_encoder,
    init,
    least_tolerance,
    log_fit,
    relax,
    temperature,
)
from ibjax.bottleneck.runtime.mesh import LAM
from ibjax.bottleneck.runtime.sizes import BURST, resize

# Most starts from the search converge within the first spell.
FIRST_SPELL, SPELL_GROWTH = 24, 3


class Lanes(NamedTuple):
    lam: Numbers  # [L]
    table: Numbers  # [L, U, C]
    point: Numbers  # [L, 2]
    steps: Numbers
    converged: Numbers
    exchanges: Numbers  # how often it has started again from another lane's table


def noise(lam: Numbers) -> float:
    """Differences in f below this are rounding."""
    return 2 * resolution(lam.dtype)


def is_running(lanes: Lanes, max_steps: int | Array) -> Numbers:
    return ~lanes.converged & (lanes.steps < max_steps)


def lanes_of(problem: Problem, lanes: Lanes) -> int:
    """How many lanes make a chunk."""
    return min(problem.size.lanes * problem.sharding.along(LAM), len(lanes.lam))


def spell(problem: Problem, lane: Lanes, steps: Array, widest: Array) -> Lanes:
    """Up to `steps` steps of one lane. The last also merges the clusters that f does not need.

    `widest` is the most live clusters of any lane that runs beside it.
    """
    lam, live, size = lane.lam, extent(lane.table), problem.size
    tolerance = least_tolerance(problem, live, lam)

    def relaxed(width: int) -> tuple[Array, Array, Array]:
        run = relax(problem, init(lane.table[:width], live, lane.steps), lam, tolerance, steps - 1)
        return resize(run.state.root**2, *lane.table.shape), run.steps + 1, run.error

    def pruned_at(width: int) -> Pruned:
        pruned = prune(problem, table[:width], lam, live, live)
        return pruned._replace(table=resize(pruned.table, *table.shape))

    widths = size.widths_up_to(size.clusters)
    table, taken, error = at_width(widths, widest, relaxed)
    # Pruning takes long to compile, so it gets only every other width.
    pruned = at_width(widths[::-2][::-1], widest, pruned_at)
    # Rows on the edge of a tie can flip for ever, so a hard encoder also stops if it gains nothing.
    gain = value(pruned.point - lane.point, lam)
    stalled = (temperature(problem, lam) < HARD) & (jnp.abs(gain) <= noise(lam))
    converged = ((error <= tolerance**2) | stalled) & ~pruned.merged
    return Lanes(lam, pruned.table, pruned.point, lane.steps + taken, converged, lane.exchanges)


@kernel_program
def advance(problem: Problem, lanes: Lanes, max_steps: int) -> Lanes:
    """Run spells until no lane is running, or a burst of work is done."""
    width = lanes_of(problem, lanes)
    burst = min(max(int(BURST / (step_cost(problem) * problem.size.clusters * width)), 8), 2**20)

    def next_spell(state: tuple[Lanes, Array]) -> tuple[Lanes, Array]:
        lanes, spent = state
        running = is_running(lanes, max_steps)
        # Lanes that have taken as many steps, at neighbouring λ, will likely need as many more.
        chosen = jnp.argsort(jnp.where(running, lanes.steps, max_steps))[:width]
        chunk, running = jax.tree.map(lambda field: field[chosen], (lanes, running))
        steps = jnp.minimum(jnp.maximum(SPELL_GROWTH * chunk.steps, FIRST_SPELL), burst)
        steps = jnp.where(running, jnp.minimum(steps, max_steps - chunk.steps), 0)

        widest = jnp.max(extent(chunk.table) * running)
        after = vmap_over_lanes(functools.partial(spell, widest=widest), problem, chunk, steps)
        places = jnp.where(running, chosen, len(lanes.lam))
        lanes = jax.tree.map(lambda old, new: old.at[places].set(new, mode="drop"), lanes, after)
        return lanes, spent + jnp.max(after.steps - chunk.steps)

    def goes_on(state: tuple[Lanes, Array]) -> Array:
        return is_running(state[0], max_steps).any() & (state[1] < burst)

    return lax.while_loop(goes_on, next_spell, (lanes, jnp.int32(0)))[0]


def encoder_at(problem: Problem, table: Array, lam: Array) -> tuple[Array, Array]:
    fit = log_fit(problem, table, lam, extent(table))

    def on_tile(rows: Rows) -> tuple[tuple[Array, Array], Array]:
        encoder = best_encoder(problem, rows, fit, lam)
        return (matmul(encoder, rows.joint), negentropy_of(encoder, rows.p_x)), encoder.T

    sums, encoder = over_rows(problem, on_tile)
    return point_of(problem, *sums), encoder


@kernel_program
def encode(problem: Problem, tables: Array, lams: Array) -> tuple[Array, Array]:
    """The points [L, 2] and the encoders [L, X, U] that these cluster tables stand for."""
    return vmap_over_lanes(encoder_at, problem, tables, lams, by_row=True)
