"""A picture as a pyramid of levels, and one layer of its code, written or read.

Work goes by strips of blocks, which bounds memory. Their height is part of the format.
"""

from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np

from ibjax.compress.pictures import network
from ibjax.compress.pictures.exact import Weights, dense, on_grid
from ibjax.compress.pictures.network import REFINEMENT, STATE, Known
from ibjax.compress.pictures.symbols import Coder, code_details, code_means
from ibjax.compress.pictures.transform import BLOCK, COLOURS, DETAILS, analyse

BLOCKS_A_STRIP = 2**14


class Pyramid(NamedTuple):
    top: np.ndarray  # the smallest picture
    details: list[np.ndarray]  # from the coarsest level to the finest


class Decoded(NamedTuple):
    """What both ends know after some layers, in units of the last one's step."""

    top: np.ndarray
    levels: list[Known]

    def refined(self) -> Decoded:
        finer = [Known(known.details * REFINEMENT, known.state) for known in self.levels]
        return Decoded(self.top * REFINEMENT, finer)


def grids(height: int, width: int) -> list[tuple[int, int]]:
    """How many blocks each level has, down and across, from the coarsest."""
    found: list[tuple[int, int]] = []
    while not found or height * width > (16 if len(found) < 2 else 1024):
        height, width = -(-height // BLOCK), -(-width // BLOCK)
        found.insert(0, (height, width))
    return found


def nothing(height: int, width: int) -> Decoded:
    shapes, zero = grids(height, width), np.float32(0)
    levels = [
        Known(*(np.broadcast_to(zero, (1, *shape, size)) for size in (DETAILS, STATE)))
        for shape in shapes
    ]
    return Decoded(np.zeros((1, *shapes[0], 3)), levels)


def strips(height: int, width: int) -> Iterator[slice]:
    rows = max(BLOCKS_A_STRIP // width, 16)
    return (slice(first, min(first + rows, height)) for first in range(0, height, rows))


def part(known: Known, rows: slice) -> Known:
    return Known(known.details[:, rows], known.state[:, rows])


def by_strips(grid: tuple, reach: int, function: Callable[[slice], tuple]) -> list[np.ndarray]:
    """Join `function(rows)`, where each row of its outputs depends on `reach` rows each way."""
    wholes: list[np.ndarray] = []
    for rows in strips(*grid):
        first, end = max(rows.start - reach, 0), min(rows.stop + reach, grid[0])
        for number, piece in enumerate(function(slice(first, end))):
            piece = piece.reshape(1, end - first, -1, *piece.shape[2:])
            if not rows.start:
                wholes.append(np.empty((1, grid[0], *piece.shape[2:]), piece.dtype))
            wholes[number][:, rows] = piece[:, rows.start - first : rows.stop - first]
    return [whole.reshape(1, -1, *whole.shape[3:]) for whole in wholes]


def one_level(weights: Weights, picture: np.ndarray, grid: tuple) -> list[np.ndarray]:
    def analysed(rows: slice) -> tuple:
        strip = picture[:, rows.start * BLOCK : rows.stop * BLOCK]
        strip = dense(strip - 128.0, COLOURS.T) if strip.dtype == np.uint8 else strip
        means, details = analyse(
            weights,
            np.pad(strip, [(0, 0), *((0, -n % BLOCK) for n in strip.shape[1:3]), (0, 0)], "edge"),
        )
        return means, details.astype(np.float32)

    return by_strips(grid, 1, analysed)


def pyramid_of(weights: Weights, pixels: np.ndarray) -> Pyramid:
    """Of RGB bytes [height, width, 3]."""
    top, levels = pixels[None], []
    for grid in grids(*pixels.shape[:2])[::-1]:
        top, details = one_level(weights, top, grid)
        levels.append(details)
    return Pyramid(top, levels[::-1])


def quantised(weights: Weights, details: np.ndarray, step: float, known: Known) -> np.ndarray:
    def rounded(rows: slice) -> tuple:
        residual = details[:, rows] / step - known.details[:, rows]
        magnitudes = np.rint(network.shrunk(weights, residual, part(known, rows)))
        return (np.copysign(magnitudes, residual).astype(np.int32),)

    return by_strips(details.shape[1:3], 1, rounded)[0]


def updated(weights: Weights, known: Known, values: np.ndarray) -> Known:
    def one(rows: slice) -> tuple:
        here = values[:, rows]
        after = network.updated(weights, part(known, rows), np.sign(here), abs(here))
        return tuple(array.astype(np.float32) for array in after)

    return Known(*by_strips(values.shape[1:3], 1, one))


def drawn(weights: Weights, means: np.ndarray, known: Known, finish: Callable) -> np.ndarray:
    def one(rows: slice) -> tuple:
        return (finish(network.drawn(weights, means[:, rows], part(known, rows))),)

    return by_strips(means.shape[1:3], 2, one)[0]


def means_for(weights: Weights, means: np.ndarray, known: Known, finer: Known) -> np.ndarray:
    height, width = finer.state.shape[1:3]
    return drawn(weights, means, known, lambda x: on_grid(x, 10))[:, :height, :width]


def code_layer(
    coder: Coder, weights: Weights, before: Decoded, source: Pyramid | None = None, step: float = 1
) -> Callable[[], Decoded]:
    """Write a layer of `source`, or read one. What it leaves known is worked out on request."""
    top = np.rint(source.top / step - before.top) if source else np.zeros_like(before.top)
    means = top = before.top + code_means(coder, top.astype(np.int64))
    after: list[Known] = []
    for number, known in enumerate(before.levels):
        values = (
            quantised(weights, source.details[number], step, known)
            if source
            else np.zeros(known.details.shape, np.int32)
        )
        for rows in strips(*values.shape[1:3]):
            values[:, rows] = code_details(
                coder, weights, means[:, rows], part(known, rows), values[:, rows]
            )
        if known is not before.levels[-1]:
            after.append(updated(weights, known, values))
            means = means_for(weights, means, after[-1], before.levels[number + 1])
    return lambda: Decoded(top, [*after, updated(weights, known, values)])


def pixels_of(weights: Weights, decoded: Decoded, step: float, grey: bool) -> np.ndarray:
    """Bytes, in whole blocks."""

    def finish(picture: np.ndarray) -> np.ndarray:
        colours = dense(picture[..., :1], COLOURS[:1, :1]) if grey else dense(picture, COLOURS)
        return np.rint(colours * step + 128).clip(0, 255).astype(np.uint8)

    means = decoded.top
    for known, finer in zip(decoded.levels, decoded.levels[1:], strict=False):
        means = means_for(weights, means, known, finer)
    return drawn(weights, means, decoded.levels[-1], finish)[0]
