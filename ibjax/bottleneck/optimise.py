"""From a checked table to its encoders: prepare the rows, search, and solve at every λ."""

import dataclasses
from typing import NamedTuple

import jax
import numpy as np
from jax.sharding import Mesh

from ibjax.arrays import Numbers, Scalar, is_traced, namespace
from ibjax.bottleneck.kernel.candidates import Candidates, constant, soften
from ibjax.bottleneck.kernel.damped import iterate_from
from ibjax.bottleneck.kernel.lanes import Solved, collect, prepare_lanes, solve_lanes
from ibjax.bottleneck.kernel.problem import make_problem
from ibjax.bottleneck.kernel.sharded import placed
from ibjax.bottleneck.kernel.table import Joint3, Table, filled_cells, flatten, row_masses
from ibjax.bottleneck.runtime import flow, memory, sizes
from ibjax.bottleneck.runtime.mesh import LAM, ROWS, Sharding
from ibjax.bottleneck.runtime.sizes import SizeClass, resize, size_class, whole_class
from ibjax.bottleneck.search.job import Job
from ibjax.bottleneck.search.rows import distinct_rows, sample_rows, sample_size
from ibjax.bottleneck.search.settings import Settings
from ibjax.bottleneck.search.starts import fill_empty_clusters, search
from ibjax.bottleneck.tracking import aligned
from ibjax.info.sparse import is_sparse
from ibjax.progress import progress
from ibjax.seeds import Seed, generator

# A cell that is empty only in the sample must not bar rows from a cluster.
SAMPLE_SOFTENING = 1e-3


class Request(NamedTuple):
    """All that is static under `jit`."""

    clusters: int
    alpha: float
    max_steps: int
    seed: Seed  # but for a traced one
    mesh: Mesh | None
    device: jax.Device  # where the work is or, under a transform, one of the same kind
    settings: Settings


def floats_needed(table: Table, size: SizeClass, rows: int, lams: int, request: Request) -> int:
    """About how many numbers a sweep holds at its peak."""
    sparse, slots, walk = is_sparse(table.joint), size.slots, request.settings.walk
    stored = (
        2 * int(filled_cells(table.joint)) + 8 * size.rows if sparse else size.rows * size.columns
    )
    lane = slots * (6 * size.tile + 12 * size.columns + 4 * slots + sparse * stored // 8)
    walkers = walk.accelerator_walkers if size.accelerator else walk.walkers
    walking = walkers * (
        lane + 3 * min(lams + walk.few_lams, walk.most_lams) * slots * size.columns
    )
    at_once = min(lams, size.lanes * (1 if size.accelerator else flow.CORES))
    solving = (
        at_once * (lane + size.rows * size.clusters) + lams * slots * size.columns + 2 * lams**2
    )
    return 6 * stored + walking + solving + lams * rows * request.clusters


def class_of(table: Table, rows: int, lams: Numbers, request: Request, shards: int) -> SizeClass:
    """The table's size class, with as many lanes as there is room for."""
    size = size_class(
        table.shape,
        min(request.clusters, table.shape[0]),
        sparse=is_sparse(table.joint),
        exact=is_traced(table.by_task, lams),
        accelerator=sizes.is_accelerator(request.device),
        shards=shards,
    )

    def needed() -> int:
        return floats_needed(table, size, rows, len(lams), request) * lams.dtype.itemsize

    while size.lanes > 1 and needed() > memory.room(request.device):
        size = dataclasses.replace(size, lanes=size.lanes // 2)
    memory.check_memory(needed(), request.device, rows, request.clusters)
    return size


def job_for(
    table: Table,
    count: Scalar,
    rows: int,
    lams: Numbers,
    request: Request,
    mesh: Mesh | None = None,
) -> Job:
    """The `count` rows of a table, which stand for `rows`, laid out on the device or the mesh."""
    shards = 1 if mesh is None else mesh.shape[ROWS]
    size = class_of(table, rows, lams, request, shards)
    clusters = namespace(count).minimum(count, request.clusters)
    problem = make_problem(table, lams.dtype, request.alpha, size, count, clusters, shards)
    problem = placed(problem, mesh or request.device, is_traced(problem, lams))
    return Job(
        table, problem, count, request.clusters, request.alpha, request.seed, request.settings
    )


def starts_for(
    p_xyz: Joint3, lams: Numbers, request: Request
) -> tuple[Job, list[Candidates], Numbers]:
    """The table's distinct rows, what the search finds for them, and where each row went."""
    rng, rows, mesh = generator(request.seed), p_xyz.shape[0], request.mesh
    table, count, row_of = distinct_rows(flatten(p_xyz), lams.dtype, rng)
    job = whole = job_for(table, count, rows, lams, request, mesh)
    prepare_lanes(whole.problem, lams, request.max_steps)

    size, most = sample_size(whole, lams)
    # Traced, any table that might be sampled is. A small one then comes back whole.
    least = request.settings.sampling.hard_rows[0]
    sampled = table.shape[0] > 2 * least if is_traced(size, count) else size < count
    if sampled:
        job = job_for(
            *sample_rows(table, size, min(most, table.shape[0]), rng), rows, lams, request
        )
    elif mesh is not None:
        job = job_for(table, count, rows, lams, request)
    with progress("Searching") as report:
        pool = search(job, lams, report)
    if sampled:
        amount = namespace(size, count).asarray(SAMPLE_SOFTENING * (size < count), lams.dtype)
        found = (
            Candidates(soften(resize(t, *whole.shape), whole.p_c, amount), p) for t, p in pool[1:]
        )
        pool = [constant(whole.p_c), *found]
        if mesh is None:
            pool += fill_empty_clusters(whole, lams, pool)
    if mesh is not None and mesh.is_multi_process and not is_traced(pool):
        from jax.experimental.multihost_utils import broadcast_one_to_all

        # Unlike machines round differently, and must still start the final solve alike.
        pool = flow.fetch(broadcast_one_to_all(pool))
    return whole, pool, row_of


def optimise(p_xyz: Joint3, lams: Numbers, request: Request) -> Solved:
    """The best encoders that the search and the final solve find, for a vector of λ."""
    whole, pool, row_of = starts_for(p_xyz, lams, request)
    with progress("Solving") as report:
        batches, places = solve_lanes(whole.problem, pool, lams, request.max_steps, report)
    solved = collect(whole.problem, batches, places, row_of, request.clusters)
    return solved._replace(encoders=aligned(row_masses(p_xyz), solved.encoders, lams))


def iterate_plainly(p_xyz: Joint3, lams: Numbers, start: Numbers, request: Request) -> Solved:
    """The paper's iteration from `start`, for a vector of λ."""
    table, (rows, clusters), count = flatten(p_xyz), start.shape, len(lams)
    traced, sharding = is_traced(table.by_task, lams, start), Sharding(request.mesh)
    size = whole_class(table.shape, clusters, traced, sharding.along(ROWS))
    chunk = min(size.lanes, -(-count // sharding.along(LAM))) * sharding.along(LAM)
    floats = floats_needed(table, size, rows, count, request) + count * size.rows * size.clusters
    memory.check_memory(floats * lams.dtype.itemsize, request.device, rows, clusters)
    problem = make_problem(table, lams.dtype, request.alpha, size, shards=sharding.along(ROWS))
    problem = placed(problem, request.mesh or request.device, traced)
    start = resize(start, size.rows, size.clusters)
    # A row of padding goes to the first cluster. A λ of padding is 0, which takes one step.
    start = start + np.outer(np.arange(size.rows) >= rows, np.arange(size.clusters) == 0)
    chunks = resize(lams, count + -count % chunk).reshape(-1, chunk)
    found = flow.fetch(iterate_from(problem, start, chunks, request.max_steps))
    return Solved(found.encoders[:count, :rows, :clusters], *(part[:count] for part in found[1:]))
