"""The final solve of a whole sweep: its λ dealt into batches, converged, and collected.

Between rounds, a lane that is beaten at its own λ by another's encoder starts again from that. So
in the end no λ's encoder is beaten by another's.
"""

from typing import NamedTuple

import numpy as np
from jax import lax
from jax.typing import DTypeLike

from ibjax.arrays import Flag, Numbers, is_traced, namespace
from ibjax.bottleneck.kernel.candidates import Candidates, best_at, tables_of
from ibjax.bottleneck.kernel.final import Lanes, advance, encode, is_running, lanes_of, noise
from ibjax.bottleneck.kernel.measure import value
from ibjax.bottleneck.kernel.problem import Problem
from ibjax.bottleneck.runtime import flow
from ibjax.bottleneck.runtime.memory import aligned_zeros
from ibjax.bottleneck.runtime.mesh import LAM
from ibjax.bottleneck.runtime.sizes import resize
from ibjax.progress import Report

# Rounding could otherwise have two lanes trade encoders for ever.
MAX_EXCHANGES = 8
# A batch holds this many chunks, among which its lanes are grouped anew, if a cluster table has
# no more cells than this. Otherwise it holds one.
CHUNKS, SMALL_TABLE = 4, 2**13
# A point that is no λ's best.
WORST = np.array([1, -1], np.int8)


class Solved(NamedTuple):
    """For each λ."""

    encoders: Numbers  # [L, X, U]
    points: Numbers  # [L, 2]
    converged: Numbers
    steps: Numbers


def deal(problem: Problem, count: int, traced: bool) -> np.ndarray:
    """Numbers of λ, [batches, lanes]. Those from `count` on are padding.

    Neighbours stay together in a chunk, and the chunks go to the batches in turn.
    """
    shards, size = problem.sharding.along(LAM), problem.size
    chunk = size.lanes * shards
    if not size.standard and (count <= shards or (traced and count < chunk)):
        chunk = count + -count % shards
    chunks = -(-count // chunk)
    if traced:
        return np.arange(chunks * chunk)[None]
    is_small = (size.standard or count > 1) and size.clusters * size.columns <= SMALL_TABLE
    each = CHUNKS if is_small else 1
    batches = max(-(-chunks // each), min(chunks, 2))  # Two can run side by side.
    numbers = np.arange(batches * each * chunk).reshape(each, batches, chunk)
    return numbers.swapaxes(0, 1).reshape(batches, -1)


def encoded_at_once(problem: Problem, lanes: Lanes) -> int:
    """A chunk. But the smallest tables' encoders take less time than a call, so a whole batch."""
    is_smallest = problem.size.standard and problem.size.tile == problem.size.rows
    return len(lanes.lam) if is_smallest else lanes_of(problem, lanes)


def prepare_lanes(problem: Problem, lams: Numbers, max_steps: int) -> None:
    """Start to load or compile the final solve, so that it is ready when the search ends."""
    if is_traced(problem, lams):
        return
    size, count = problem.size, deal(problem, len(lams), traced=False).shape[1]

    def like(*shape: int, dtype: DTypeLike = lams.dtype) -> np.ndarray:
        return np.empty((count, *shape), dtype)

    table, steps = like(size.clusters, size.columns), like(dtype=np.int32)
    lanes = Lanes(like(), table, like(2), steps, like(dtype=bool), steps)
    advance.prepare(problem, lanes, max_steps)
    chunk = encoded_at_once(problem, lanes)
    encode.prepare(problem, table[:chunk], lanes.lam[:chunk])


def trimmed(lanes: Lanes) -> Lanes:
    """Without the empty clusters at the end, which would be most of a long sweep's memory."""
    if is_traced(lanes) or lanes.table[0].size <= SMALL_TABLE:
        return lanes
    live = np.flatnonzero(lanes.table.any((0, 2))).max(initial=0) + 1
    return lanes._replace(table=lanes.table[:, :live].copy())


def exchange(batches: list[Lanes], constant: Candidates) -> list[Lanes]:
    """Restart each lane that is clearly beaten, by another lane or by the constant encoder."""
    xp = namespace(batches)
    # Until its first step, a lane's point is only the search's estimate.
    pool = [Candidates(b.table, xp.where(b.steps[:, None] > 0, b.point, WORST)) for b in batches]
    shape = max(lanes.table.shape[1:] for lanes in batches)
    pool.append(constant)
    numbers, points = best_at(pool, xp.concatenate([lanes.lam for lanes in batches]))

    def restart(lanes: Lanes, best: Numbers, point: Numbers) -> Lanes:
        beaten = value(point - lanes.point, lanes.lam) > noise(lanes.lam)
        beaten &= (lanes.steps > 0) & (lanes.lam > 0.5) & (lanes.exchanges < MAX_EXCHANGES)

        def restarted() -> Lanes:
            tables = tables_of(pool, best, *shape)
            return lanes._replace(
                table=xp.where(beaten[:, None, None], tables, resize(lanes.table, *shape)),
                point=xp.where(beaten[:, None], point, lanes.point),
                converged=lanes.converged & ~beaten,
                exchanges=lanes.exchanges + beaten,
            )

        return flow.cond(beaten.any(), restarted, lanes)

    each = len(batches), -1
    return list(map(restart, batches, numbers.reshape(each), points.reshape(*each, 2), strict=True))


def converge(
    problem: Problem, batches: list[Lanes], constant: Candidates, max_steps: int, report: Report
) -> list[Lanes]:
    """Take every lane to convergence. Batches run side by side, one on each core."""

    def run(lanes: Lanes) -> Lanes:
        if not is_running(lanes, max_steps).any():
            return lanes
        table = resize(lanes.table, problem.size.clusters, problem.size.columns)
        return trimmed(flow.fetch(advance(problem, lanes._replace(table=table), max_steps)))

    def one_round(batches: list[Lanes]) -> list[Lanes]:
        if is_traced(batches):
            return exchange([advance(problem, lanes, max_steps) for lanes in batches], constant)
        done = sum(lanes.converged.sum() for lanes in batches)
        # Each batch replaces its old self at once, so that a long sweep is not held twice.
        for i, lanes in enumerate(
            side_by_side(problem)(lambda i: run(batches[i]), range(len(batches)))
        ):
            done += lanes.converged.sum() - batches[i].converged.sum()
            batches[i] = lanes
            report(done / len(batches) / len(lanes.lam))
        return exchange(batches, constant)

    def goes_on(batches: list[Lanes]) -> Flag:
        return sum(is_running(lanes, max_steps).sum() for lanes in batches) > 0

    return flow.while_loop(goes_on, one_round, batches, problem)


def solve_lanes(
    problem: Problem,
    pool: list[Candidates],
    lams: Numbers,
    max_steps: int,
    report: Report,
    own: np.ndarray | None = None,
) -> tuple[list[Lanes], Numbers]:
    """Converged lanes from the pool's best at each λ, and where each λ is among them.

    The pool's first candidate is the constant encoder. If `own` names a candidate for each λ,
    each keeps to that.
    """
    xp, size, count = namespace(problem, pool, lams), problem.size, len(lams)
    numbers = deal(problem, count, is_traced(problem, pool, lams))
    order = namespace(lams).argsort(-lams)
    dealt_out = order[numbers.clip(max=count - 1)]
    dealt = lams[dealt_out]
    if own is None:
        best, points = best_at(pool, dealt.ravel(), noise(lams))
    else:
        best, points = own[dealt_out], np.resize(WORST, (dealt.size, 2)).astype(lams.dtype)
    best, points = best.reshape(dealt.shape), points.reshape(*dealt.shape, 2)
    zeros, shape = np.zeros(numbers.shape[1], np.int32), (size.clusters, size.columns)
    spent = zeros + (0 if own is None else MAX_EXCHANGES)
    batches = [
        trimmed(Lanes(lam, tables_of(pool, start, *shape), point, zeros, padding, spent))
        for lam, start, point, padding in zip(dealt, best, points, numbers >= count, strict=True)
    ]
    places = xp.asarray(np.argsort(numbers.ravel()))[xp.argsort(order)]
    return converge(problem, batches, pool[0], max_steps, report), places


def collect(
    problem: Problem, batches: list[Lanes], places: Numbers, row_of: Numbers, clusters: int
) -> Solved:
    """The encoders of the lanes at `places`, for the original rows."""
    xp, chunk = namespace(batches), lanes_of(problem, batches[0])
    converged = xp.concatenate([lanes.converged for lanes in batches])[places]
    steps = xp.concatenate([lanes.steps for lanes in batches])[places]
    if is_traced(batches):
        chunks = [a.reshape(-1, chunk, *a.shape[1:]) for a in (batches[0].table, batches[0].lam)]
        found = lax.map(lambda own: encode(problem, *own), chunks)
        points, encoders = (a.reshape(-1, *a.shape[2:])[places] for a in found)
        return Solved(resize(encoders[:, row_of], clusters), points, converged, steps)

    dtype, width = problem.p_c.dtype, min(clusters, problem.size.clusters)
    encoders = aligned_zeros((len(places), len(row_of), clusters), dtype)
    points, tables = (
        np.zeros((len(places), 2), dtype),
        [table for b in batches for table in b.table],
    )
    lams = np.concatenate([lanes.lam for lanes in batches])[places]
    # The live clusters come first. With only one, there is nothing to compute.
    is_constant = np.array([not tables[place][1:2].any() for place in places])
    encoders[is_constant, :, 0] = 1
    chunk, shape = (
        encoded_at_once(problem, batches[0]),
        (problem.size.clusters, problem.size.columns),
    )

    def write(numbers: np.ndarray) -> None:
        filled = np.resize(numbers, chunk)
        own = np.stack([resize(tables[place], *shape) for place in places[filled]]), lams[filled]
        for number, point, encoder in zip(
            numbers, *flow.fetch(encode(problem, *own)), strict=False
        ):
            points[number], encoders[number, :, :width] = point, encoder[:, :width].take(row_of, 0)

    others = np.flatnonzero(~is_constant)
    list(
        side_by_side(problem)(write, (others[i : i + chunk] for i in range(0, len(others), chunk)))
    )
    return Solved(encoders, points, converged, steps)


def side_by_side(problem: Problem) -> flow.Mapper:
    """The devices of a mesh must all run their programs in the same order."""
    return flow.in_threads if problem.sharding.mesh is None else map
