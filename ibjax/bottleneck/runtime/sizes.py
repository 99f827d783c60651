"""Size classes: a few padded shapes stand for all tables, so that few programs are compiled.

Rows, columns and clusters without mass change no answer. They cost little time, too: loops run
only over the tiles of rows that are in use, at the narrowest width that holds the live clusters.
"""

import dataclasses
import operator

import jax

from ibjax.arrays import Numbers, is_traced, namespace

# Room for the clusters that the search adds for a moment.
SPARE_CLUSTERS = 16
# Floats in the widest vector register of a CPU.
VECTOR = 16
# A CPU has no spare width to hide a slow lane behind. An accelerator has.
CPU_LANES, MOST_LANES = 4, 32
# A tile has about this many scores, which stay in a core's own cache; but no fewer rows than this,
# or adding up the tiles' tables would take longer than making them.
CACHED_SCORES, LEAST_TILE = 2**16, 512
# From this work a step, its products are shared among the cores, in tiles of this many scores.
THREADED_WORK, THREADED_SCORES = 2**26, 2**19
# The work, in products of cells, after which a program returns to Python: about half a second.
BURST = 1e10


@jax.tree_util.register_static
@dataclasses.dataclass(frozen=True)
class SizeClass:
    rows: int
    columns: int
    tasks: int
    clusters: int
    tile: int  # rows that are updated at once
    slots: int = 0  # clusters, with those that the search adds
    widths: tuple[int, ...] = ()  # smaller numbers of clusters that steps are also compiled for
    lanes: int = CPU_LANES  # λ that the final solve advances together
    standard: bool = False  # whether it is one of the few that small tables share
    accelerator: bool = False

    def widths_up_to(self, clusters: int) -> list[int]:
        return [*(width for width in self.widths if width < clusters), clusters]


# These serve all small and middling tables, whose sweeps take milliseconds. They are few because
# each takes seconds to compile. A tile's products take a few microseconds: long beside the loop
# around them, and no longer.
STANDARD = (
    SizeClass(32, 16, 8, 16, tile=32, slots=24, widths=(16,), standard=True),
    SizeClass(1024, 32, 16, 48, tile=128, slots=64, widths=(16, 32), standard=True),
    SizeClass(1024, 128, 16, 48, tile=32, slots=64, widths=(24,), standard=True),
)


def is_accelerator(device: jax.Device) -> bool:
    return device.platform != "cpu"


def round_up(size: int, unit: int = 1, per_doubling: int = 8) -> int:
    """To a multiple of `unit`, and to one of a few sizes for each doubling."""
    unit = max(unit, (1 << int(size).bit_length()) // (2 * per_doubling))
    return -(-int(size) // unit) * unit


def size_class(
    shape: tuple[int, int, int],
    clusters: int,
    *,
    sparse: bool = False,
    exact: bool = False,
    accelerator: bool = False,
    shards: int = 1,
) -> SizeClass:
    """The class of a table with this many rows, columns and tasks, on `shards` devices.

    A program that is `exact` is part of a user's own, so padding would share nothing.
    """
    needs = (*shape, clusters)
    fitting = (
        size
        for size in STANDARD
        if all(
            map(
                operator.le,
                needs,
                (size.rows, size.columns, size.tasks, size.clusters),
                strict=True,
            )
        )
    )
    size = None if exact or sparse or shards > 1 else next(fitting, None)
    size = size or own_class(shape, clusters, sparse, exact, shards)
    if not accelerator:
        return size
    tile = size.rows // shards
    return dataclasses.replace(size, tile=tile, widths=(), lanes=MOST_LANES, accelerator=True)


def own_class(
    shape: tuple[int, int, int], clusters: int, sparse: bool, exact: bool, shards: int
) -> SizeClass:
    rows, columns, tasks = shape
    if not exact:
        columns = round_up(columns, VECTOR)
        tasks = tasks if tasks == 1 else round_up(tasks, 8, per_doubling=1)
        clusters = round_up(clusters, 8)
    rows, slots = -(-rows // shards), clusters + SPARE_CLUSTERS
    threaded = sparse or rows * (columns + VECTOR) * clusters > THREADED_WORK
    tile = 1 << ((THREADED_SCORES if threaded else CACHED_SCORES) // slots).bit_length() - 1
    tile = max(tile, LEAST_TILE)
    if sparse or rows <= tile:
        rows = tile = rows if exact else round_up(rows, VECTOR)
    else:
        # Tiles that are not in use cost only memory, so their number is rounded coarsely.
        rows = tile * round_up(
            -(-rows // tile), per_doubling=rows if exact else 4 if threaded else 1
        )
    # A narrower width is worth its compiling only if it is much narrower.
    narrow = [] if sparse and clusters <= 64 else [w for w in (16, 48, 128) if 2 * w <= clusters]
    widths = (*narrow, clusters) if clusters <= 64 and not sparse else tuple(narrow)
    return SizeClass(rows * shards, columns, tasks, clusters, tile, slots, widths)


def resize[Either: Numbers](array: Either, *shape: int) -> Either:
    """With its last axes cut, or filled with zeros, to this shape."""
    shape = (*array.shape[: array.ndim - len(shape)], *shape)
    if array.shape == shape:
        return array
    kept = tuple(slice(min(old, new)) for old, new in zip(array.shape, shape, strict=True))
    padded = namespace(array).zeros(shape, array.dtype)
    if is_traced(padded):
        return padded.at[kept].set(array[kept])
    padded[kept] = array[kept]
    return padded


def whole_class(
    shape: tuple[int, int, int], clusters: int, exact: bool = False, shards: int = 1
) -> SizeClass:
    """A class with a single tile, for the methods that work on a whole encoder."""
    rows, columns, tasks, clusters = (
        size if exact else round_up(size, unit, per_doubling=1 if size <= 128 else 8)
        for size, unit in zip(
            (-(-shape[0] // shards), *shape[1:], clusters), (VECTOR, VECTOR, 8, 8), strict=True
        )
    )
    return SizeClass(rows * shards, columns, tasks, clusters, rows, clusters)
