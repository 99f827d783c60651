"""The layers of our networks. Each runs on JAX arrays, and exactly on NumPy arrays.

An entropy decoder must compute the encoder's probabilities to the last bit. IEEE 754 fixes the
result of +, ×, / and sqrt, but not the order of a sum. So in NumPy both sides of a matrix product
are first rounded to a grid, on which floating point holds every partial sum exactly, in any order.
No library's layers do that.
"""

from __future__ import annotations

import itertools
from collections.abc import Sequence
from types import EllipsisType, ModuleType
from typing import TYPE_CHECKING

import numpy as np

if TYPE_CHECKING:
    from jax import Array

type Tensor = np.ndarray | Array  # a picture is [..., height, width, channels]
type Weights = dict[str, Tensor]
type Places = np.ndarray | EllipsisType  # a mask, or all

AROUND = tuple((row, column) for row in range(3) for column in range(3))
BESIDE = AROUND[1::2]
# A convolution takes this many places at a time, whose sums stay in the cache.
CACHED_ROWS = 512
UNIT, CEILING = 2**-9, 32


def library(x: Tensor) -> ModuleType:
    return x.__array_namespace__()


def random_matrix(rng: np.random.Generator, *shape: int, gain: float = 1.0) -> np.ndarray:
    """[..., inputs, outputs], scaled to keep the variance of what it multiplies (LeCun)."""
    return rng.normal(0, gain / shape[-2] ** 0.5, shape)


def on_grid(x: np.ndarray, bits: int) -> np.ndarray:
    """Adding this much pushes the finer bits off the end of a float64."""
    shift = np.float64(1.5 * 2.0 ** (52 - bits))
    x = x + shift
    x -= shift
    return x


def factors(x: np.ndarray, matrix: Tensor) -> tuple[np.ndarray, np.ndarray]:
    """Both on grids that keep their product exact, in the matrix's precision.

    float64 is exact while no sum passes 2**27. float32 is twice as fast, but has room only for
    inputs up to CEILING, by a matrix of multiples of UNIT.
    """
    if (matrix := np.asarray(matrix)).dtype == np.float64:
        return on_grid(x, 10), on_grid(matrix, 16)
    largest_sum = int(CEILING * np.abs(matrix).sum(0, float).max() / UNIT)
    shift = np.float32(1.5 * 2.0 ** max(largest_sum.bit_length() - 1, 8))
    x = x.clip(-CEILING, CEILING).astype(np.float32, copy=False)
    x += shift
    x -= shift
    return x, matrix


def dense(x: Tensor, matrix: Tensor) -> Tensor:
    if isinstance(x, np.ndarray) and isinstance(matrix, np.ndarray):
        x, matrix = factors(x, matrix)
    return (x.reshape(-1, len(matrix)) @ matrix).reshape(*x.shape[:-1], -1)


def padded(x: Tensor, margin: int, mode: str = "constant") -> Tensor:
    return library(x).pad(x, [(0, 0)] * (x.ndim - 3) + [(margin, margin)] * 2 + [(0, 0)], mode)


def neighbours(x: Tensor, taps: Sequence[tuple[int, int]] = AROUND) -> Tensor:
    """Each place's neighbours side by side, with zeros past the edge."""
    (height, width), wide = x.shape[-3:-1], padded(x, 1)
    views = [wide[..., row : row + height, column : column + width, :] for row, column in taps]
    return library(x).concatenate(views, -1)


def from_neighbours(
    x: Tensor, matrix: Tensor, taps: Sequence[tuple[int, int]], places: Places = ...
) -> Tensor:
    """`dense` on the neighbours of some places. NumPy skips those that have only zeros around."""
    if not isinstance(x, np.ndarray):
        return dense(neighbours(x, taps)[places], matrix)
    x, matrix = factors(x, matrix)
    wide = padded(x, 1)
    flat, stride = wide.reshape(-1, x.shape[-1]), wide.shape[2]
    corners = np.arange(len(flat)).reshape(wide.shape[:3])[:, :-2, :-2][places]
    indices = corners[..., None] + [row * stride + column for row, column in taps]
    busy, out = flat.any(1)[indices].any(-1), np.zeros((*corners.shape, matrix.shape[1]), x.dtype)
    out[busy] = flat.take(indices[busy], 0).reshape(-1, len(matrix)) @ matrix
    return out


def convolve(x: Tensor, matrix: Tensor, mode: str = "constant") -> Tensor:
    """A 3 × 3 convolution by a matrix [9 · inputs, outputs], of [batch, height, width, inputs]."""
    if not isinstance(x, np.ndarray):
        from ibjax.convolution import convolution

        return convolution(padded(x, 1, mode), matrix.reshape(3, 3, x.shape[-1], -1))
    # With the rows laid end to end, three taps side by side are a slice, and those of every third
    # place are one matrix. So nothing is copied.
    x, matrix = factors(x, matrix)
    wide, kernel = np.asarray(padded(x, 1, mode)), np.split(matrix, 3)
    flat, stride = wide.reshape(-1, x.shape[-1]), wide.shape[2]
    out, length = np.empty((len(flat), matrix.shape[1]), x.dtype), len(flat) - 2 * stride - 2
    for first, phase in itertools.product(range(0, length, 3 * CACHED_ROWS), range(3)):
        places = range(first + phase, min(first + 3 * CACHED_ROWS, length), 3)
        taps = (flat[places.start + row * stride :][: 3 * len(places)] for row in range(3))
        total, middle, bottom = (
            own.reshape(-1, len(part)) @ part for own, part in zip(taps, kernel, strict=True)
        )
        total += middle
        total += bottom
        out[places.start : places.stop : 3] = total
    return out.reshape(*wide.shape[:3], -1)[:, :-2, :-2]


def relu(x: Tensor) -> Tensor:
    return np.maximum(x, 0) if isinstance(x, np.ndarray) else library(x).where(x > 0, x, 0)


def magnitude(x: Tensor) -> Tensor:
    return library(x).abs(x)


def softsign(x: Tensor) -> Tensor:
    """Much like tanh, but from operations that are the same on every machine."""
    return x / (1 + magnitude(x))


def gated(state: Tensor, gate: Tensor, candidate: Tensor) -> Tensor:
    """The update of a gated recurrent unit: part of the way from the state to the candidate."""
    return state + (0.5 + 0.5 * softsign(gate)) * (candidate - state)


def log_magnitude(size: Tensor) -> Tensor:
    """Much like ln(1 + size), but from operations that are the same on every machine."""
    xp = library(size)
    return 8 * (xp.sqrt(xp.sqrt(xp.sqrt(1 + size))) - 1)


def to_blocks(x: Tensor, size: int) -> Tensor:
    """[B, H, W, C] as [B, H / size, W / size, size² · C]."""
    batch, height, width, channels = x.shape
    cut = x.reshape(batch, height // size, size, width // size, size * channels)
    return cut.swapaxes(2, 3).reshape(batch, height // size, width // size, -1)


def from_blocks(x: Tensor, size: int) -> Tensor:
    batch, height, width, _ = x.shape
    cut = x.reshape(batch, height, width, size, -1)
    return cut.swapaxes(2, 3).reshape(batch, height * size, width * size, -1)
