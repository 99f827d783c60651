"""How a problem is solved: by which search, for how long, and in chunks of what size."""

import math
from typing import NamedTuple

import jax
from jax.sharding import Mesh

from ibjax.bottleneck.problem import FEW, WIDE

# Time grows in step with this.
EFFORT = 29


class Size(NamedTuple):
    rows: int
    columns: int
    stored: int  # numbers: every cell of a dense table, or a sparse one's segments
    sparse: bool
    thin: bool  # most cells are known to be empty


class Plan(NamedTuple):
    """It is static under `jit`."""

    rows: int
    clusters: int
    anneals: bool
    slots: int  # the clusters that annealing starts with
    sample: int  # how many rows the walkers see
    seeded: bool  # whether they start from single rows, and not from all the rows dealt out
    newcomers: int  # clusters added at each visit
    hard: bool  # α < 1: harder encoders have local optima however many clusters are to spare
    walkers: int  # perhaps none
    lockstep: bool  # whether walkers, and then λ, advance together in batches
    stride: int  # along the grid, in the survey
    survey: int  # each walker's visits in the survey
    visits: int  # and in all, if some λ is crowded
    chunk: int = 1  # the most walkers or λ in a batch
    mesh: Mesh | None = None


def plan_for(size: Size, clusters: int, lams: int, alpha: float = 1, cold: bool = False) -> Plan:
    """`cold` says that every λ is known to be 1, or all but."""
    rows, columns = size.rows, size.columns
    # Two rows for each cell of the clusters' table pin it down well enough to choose among optima.
    sample = max(4096 if cold else 16384, 2 * clusters * max(columns, 24))
    sample = rows if rows <= 2 * sample else sample
    crowded, whole = rows > 4 * clusters, sample == rows
    # Walkers need their rows dense: a narrow sample, a small table, or one no larger than U × C.
    narrow = columns <= (64 if whole else WIDE)
    walks = not size.sparse or narrow or rows * columns <= 2**18 or not crowded
    # Where a cluster has more cells than its rows can fill, each row attracts itself.
    self_attracts = (
        crowded and rows <= 4 * clusters * columns and columns > (32 if size.thin else WIDE)
    )
    if cold and not self_attracts:
        # Hard steps over all the rows soon mend what a smaller sample gets wrong.
        sample = min(sample, max(rows // 3, 20 * clusters, 1500))
    # A CPU gains nothing from batching. Two walkers, whatever the cores, keep results repeatable.
    lockstep = jax.default_backend() != "cpu"
    walkers = 12 if lockstep else 2
    # Each walker surveys every λ, unless visits are so dear that they had better share them out.
    stride = walkers if lockstep or clusters > FEW else 1
    # Where the survey is all the search there is, and costs little, it goes down and up again.
    passes = 2 if rows <= clusters <= FEW else 1
    survey = passes * max(math.ceil(lams / stride), 6)
    # With fewer clusters the optima differ more; with many rows they differ less.
    per_lam = EFFORT / math.sqrt(max(clusters, 4) * max(sample / 2000, 1))
    # With at most two rows a cluster, there are few of them to find.
    per_lam *= 0.7 if rows <= 2 * clusters and alpha == 1 and not cold else 1
    return Plan(
        rows=rows,
        clusters=clusters,
        anneals=self_attracts or not walks,
        slots=8 * math.ceil((clusters + max(clusters // 5, 2)) / 8),  # Whole vector registers.
        sample=sample,
        # Many rows dealt to each cluster make all alike, and hard steps then empty most of them.
        seeded=rows > 2 * clusters and (cold or clusters > FEW),
        newcomers=min(max(clusters // 2, 8), 16),
        hard=bool(alpha < 1),
        walkers=walkers if walks else 0,
        lockstep=lockstep,
        stride=stride,
        survey=survey,
        visits=max(round((lams + 8) * per_lam / (4 if lockstep else 2)), 2 * survey),
    )


def floats_needed(size: Size, lams: int, plan: Plan) -> int:
    """About how many numbers a sweep holds on a device at its peak."""
    shards = 1 if plan.mesh is None else plan.mesh.shape["rows"]
    rows, columns, clusters = size.rows // shards, size.columns, plan.clusters
    partial_sums = size.stored // shards // 8
    slots = clusters + plan.newcomers
    walker = lams * (clusters * columns + lams) + slots * (
        5 * plan.sample + 8 * columns + 3 * slots
    )
    walkers = min(plan.walkers, plan.chunk if plan.lockstep else 2)
    walking = walkers * walker + bool(walkers) * 3 * plan.sample * columns
    annealing = plan.anneals * plan.slots * (8 * rows + 8 * columns + 2 * partial_sums)
    lane = clusters * (4 * rows + 8 * columns + size.sparse * partial_sums)
    results = lams * clusters * (2 * size.rows + (4 + 2 * plan.walkers) * columns)
    polishing = min(plan.chunk, lams) * lane + results
    return 6 * size.stored // shards + max(walking, annealing, polishing)


def in_chunks_that_fit(plan: Plan, size: Size, lams: int, room: float) -> Plan:
    """With the largest batches that `room` numbers allow, or else with none."""
    chunk = max(lams, plan.walkers) if plan.lockstep else 1
    while chunk > 1 and floats_needed(size, lams, plan._replace(chunk=chunk)) > room:
        chunk = (chunk + 1) // 2
    return plan._replace(chunk=chunk)
