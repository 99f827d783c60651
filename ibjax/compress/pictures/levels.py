"""A picture as a pyramid of levels, and one layer of its code, written or read.

Entropy coding goes by strips of blocks, which bounds memory. Their height is part of the format.
"""

import itertools
from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

import numpy as np

from ibjax.compress.pictures import network, texture
from ibjax.compress.pictures.network import REFINEMENT, STATE, Known
from ibjax.compress.pictures.symbols import Coder, code_details, code_means
from ibjax.compress.pictures.tiles import Tile, by_tiles, scaled, side_by_side
from ibjax.compress.pictures.transform import BLOCK, COLOURS, DETAILS, analyse
from ibjax.layers import Tensor, Weights, dense, on_grid

BLOCKS_A_STRIP = 2**14
# The blocks each way that a reconstructed block depends on.
FILTER_REACH = 2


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


def count_strips(known: Decoded) -> int:
    return len(list(strips(*known.levels[-1].state.shape[1:3])))


def part(known: Known, tile: Tile) -> Known:
    return Known(known.details[tile], known.state[tile])


def sample_of(details: np.ndarray) -> np.ndarray:
    """The magnitudes in some blocks from all through a level."""
    stride = details.size // 200_000 * 2 + 1
    return abs(details.reshape(-1, details.shape[-1])[::stride]).ravel()


def one_level(weights: Weights, picture: np.ndarray, grid: tuple[int, int]) -> list[np.ndarray]:
    def analysed(tile: Tile) -> tuple[Tensor, ...]:
        own: Tensor = picture[scaled(tile, BLOCK)]
        own = dense(own - 128.0, COLOURS.T) if own.dtype == np.uint8 else own
        margins = [(0, 0), *((0, -n % BLOCK) for n in own.shape[1:3]), (0, 0)]
        means, details = analyse(weights, np.pad(own, margins, "edge"))
        return means, details.astype(np.float32)

    return by_tiles(grid, 1, analysed)


def pyramid_of(weights: Weights, pixels: np.ndarray) -> Pyramid:
    """Of RGB bytes [height, width, 3]."""
    top, levels = pixels[None], []
    for grid in grids(*pixels.shape[:2])[::-1]:
        top, details = one_level(weights, top, grid)
        levels.append(details)
    return Pyramid(top, levels[::-1])


def quantised(weights: Weights, details: np.ndarray, step: float, known: Known) -> np.ndarray:
    def rounded(tile: Tile) -> tuple[Tensor, ...]:
        residual = details[tile] / step - known.details[tile]
        magnitudes = np.rint(network.apply_dead_zone(weights, residual, part(known, tile)))
        return (np.copysign(magnitudes, residual).astype(np.int32),)

    return by_tiles(details.shape[1:3], 1, rounded)[0]


def update_state(weights: Weights, known: Known, values: np.ndarray) -> Known:
    def one(tile: Tile) -> tuple[Tensor, ...]:
        here = values[tile]
        after = network.update_state(weights, part(known, tile), np.sign(here), abs(here))
        return tuple(array.astype(np.float32) for array in after)

    return Known(*by_tiles(values.shape[1:3], 1, one))


def means_for(weights: Weights, means: np.ndarray, known: Known, finer: Known) -> np.ndarray:
    def one(tile: Tile) -> tuple[Tensor, ...]:
        return (
            on_grid(np.asarray(network.reconstruct(weights, means[tile], part(known, tile))), 10),
        )

    height, width = finer.state.shape[1:3]
    return by_tiles(means.shape[1:3], FILTER_REACH, one)[0][:, :height, :width]


def code_level(
    coders: Sequence[Coder], weights: Weights, means: np.ndarray, known: Known, values: np.ndarray
) -> None:
    """Write `values`, or read them into it. Strips with coders of their own go side by side."""

    def code_strip(coder: Coder, rows: slice) -> None:
        tile = np.s_[:, rows, :]
        values[tile] = code_details(coder, weights, means[tile], part(known, tile), values[tile])

    jobs = list(zip(itertools.cycle(coders), strips(*values.shape[1:3])))
    for batch in [jobs] if len(coders) > 1 else [[job] for job in jobs]:
        side_by_side(lambda job: code_strip(*job), batch)


def code_layer(
    coders: Sequence[Coder],
    weights: Weights,
    before: Decoded,
    source: Pyramid | None = None,
    step: float = 1,
) -> Callable[[], Decoded]:
    """Write a layer of `source`, or read one. What it leaves known is worked out on request.

    The coders are for the strips of the finest level. The first also takes the coarser levels.
    """
    top = np.rint(source.top / step - before.top) if source else np.zeros_like(before.top)
    means = top = before.top + code_means(coders[0], top.astype(np.int64))
    after: list[Known] = []
    for number, known in enumerate(before.levels):
        values = (
            quantised(weights, source.details[number], step, known)
            if source
            else np.zeros(known.details.shape, np.int32)
        )
        is_finest = known is before.levels[-1]
        code_level(coders if is_finest else coders[:1], weights, means, known, values)
        if not is_finest:
            after.append(update_state(weights, known, values))
            means = means_for(weights, means, after[-1], before.levels[number + 1])
    return lambda: Decoded(top, [*after, update_state(weights, known, values)])


def pixels_of(weights: Weights, decoded: Decoded, step: float, grey: bool) -> np.ndarray:
    """Bytes, in whole blocks."""
    means, has_texture = decoded.top, "texture_bias" in weights
    for known, finer in itertools.pairwise(decoded.levels):
        means = means_for(weights, means, known, finer)

    def one(tile: Tile) -> tuple[Tensor, ...]:
        picture = network.reconstruct(weights, means[tile], part(decoded.levels[-1], tile))
        if has_texture:
            _, rows, columns = scaled(tile, BLOCK // texture.CELL)
            picture = texture.add_texture(weights, picture, texture.noise_at(rows, columns))
        colours = dense(picture[..., :1], COLOURS[:1, :1]) if grey else dense(picture, COLOURS)
        return (np.rint(colours * step + 128).clip(0, 255).astype(np.uint8),)

    reach = FILTER_REACH + has_texture * -(-texture.REACH // BLOCK)
    return by_tiles(means.shape[1:3], reach, one)[0][0]
