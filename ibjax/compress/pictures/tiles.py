"""Work on a picture a tile at a time, on all the cores. Tiles change no result."""

import itertools
import os
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor

import numpy as np
from threadpoolctl import threadpool_limits

from ibjax.layers import Tensor

# In blocks. A tile's arrays then stay in the processor's cache, and its margins cost a sixth more.
SIDE = 48
# Each holds about 100 MB.
MOST_THREADS = 8

type Tile = tuple[slice, slice, slice]  # of [1, height, width, ...]


def side_by_side[Job](function: Callable[[Job], None], jobs: Sequence[Job]) -> None:
    """A thread for each core beats BLAS's own threads, which would share only the products."""
    if len(jobs) == 1:
        return function(jobs[0])
    count = min(os.process_cpu_count() or 1, MOST_THREADS)
    with threadpool_limits(1, "blas"), ThreadPoolExecutor(count) as threads:
        list(threads.map(function, jobs))
    return None


def scaled(tile: Tile, factor: int) -> Tile:
    rows, columns = (slice(part.start * factor, part.stop * factor) for part in tile[1:])
    return tile[0], rows, columns


def by_tiles(
    grid: Sequence[int], reach: int, function: Callable[[Tile], tuple[Tensor, ...]]
) -> list[np.ndarray]:
    """Join `function(tile)`, where an output's block depends on `reach` blocks each way."""
    (height, width), wholes = grid, dict[int, np.ndarray]()

    def one(corner: tuple[int, int]) -> None:
        (top, left), (down, across) = corner, (min(at, reach) for at in corner)
        rows = slice(top - down, min(top + SIDE + reach, height))
        columns = slice(left - across, min(left + SIDE + reach, width))
        for number, piece in enumerate(function((slice(None), rows, columns))):
            factor = piece.shape[1] // (rows.stop - rows.start)
            shape = 1, height * factor, width * factor, piece.shape[3]
            whole = wholes.setdefault(number, np.empty(shape, piece.dtype))
            own = scaled(np.s_[:, down : down + SIDE, across : across + SIDE], factor)
            whole[scaled(np.s_[:, top : top + SIDE, left : left + SIDE], factor)] = piece[own]

    side_by_side(one, list(itertools.product(range(0, height, SIDE), range(0, width, SIDE))))
    return [wholes[number] for number in sorted(wholes)]
