"""Layers that run on JAX arrays for training, and exactly on NumPy arrays for coding.

An entropy decoder must compute the encoder's probabilities to the last bit. IEEE 754 fixes the
result of +, ×, / and sqrt, but not the order of a sum. So in NumPy both sides of a matrix product
are first rounded to a grid, on which float64 holds every partial sum exactly, in any order.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np

Tensor = Any  # NumPy's or JAX's, as [..., height, width, channels]
Weights = dict[str, Tensor]
AROUND = tuple((row, column) for row in range(3) for column in range(3))
BESIDE = AROUND[1::2]


def library(x: Tensor) -> Any:
    return x.__array_namespace__()


def on_grid(x: np.ndarray, bits: int) -> np.ndarray:
    """Adding this much pushes the finer bits off the end of a float64."""
    shift = np.float64(1.5 * 2.0 ** (52 - bits))
    x = x + shift
    x -= shift
    return x


def dense(x: Tensor, matrix: Tensor) -> Tensor:
    """Exact in NumPy while no sum passes 2**27."""
    if isinstance(x, np.ndarray):
        x, matrix = on_grid(x, 10), on_grid(matrix, 16)
    return (x.reshape(-1, len(matrix)) @ matrix).reshape(*x.shape[:-1], -1)


def padded(x: Tensor, margin: int, mode: str = "constant") -> Tensor:
    return library(x).pad(x, [(0, 0)] * (x.ndim - 3) + [(margin, margin)] * 2 + [(0, 0)], mode)


def neighbours(x: Tensor, taps: Sequence[tuple[int, int]] = AROUND) -> Tensor:
    """Each place's neighbours side by side, with zeros past the edge."""
    (height, width), wide = x.shape[-3:-1], padded(x, 1)
    views = [wide[..., row : row + height, column : column + width, :] for row, column in taps]
    return library(x).concatenate(views, -1)


def from_neighbours(x: Tensor, matrix: Tensor, taps: Sequence, places: Any = ...) -> Tensor:
    """`dense` on the neighbours of some places. NumPy skips those that have only zeros around."""
    if not isinstance(x, np.ndarray):
        return dense(neighbours(x, taps)[places], matrix)
    wide = padded(on_grid(x, 10), 1)
    flat, stride = wide.reshape(-1, x.shape[-1]), wide.shape[2]
    corners = np.arange(len(flat)).reshape(wide.shape[:3])[:, :-2, :-2][places]
    indices = corners[..., None] + [row * stride + column for row, column in taps]
    busy, out = flat.any(1)[indices].any(-1), np.zeros((*corners.shape, matrix.shape[1]))
    out[busy] = flat.take(indices[busy], 0).reshape(-1, len(matrix)) @ on_grid(matrix, 16)
    return out


def convolve(x: Tensor, matrix: Tensor, mode: str = "constant") -> Tensor:
    """A 3 × 3 convolution by a matrix [9 · inputs, outputs], of [batch, height, width, inputs]."""
    kernel = matrix.reshape(3, 3, x.shape[-1], -1)
    if not isinstance(x, np.ndarray):
        from ibjax.compress.pictures.convolution import convolution

        return convolution(padded(x, 1, mode), kernel)
    # With the rows laid end to end, each tap's input is a slice, and nothing is copied.
    wide, kernel = padded(on_grid(x, 10), 1, mode), on_grid(kernel, 16)
    flat, stride = wide.reshape(-1, x.shape[-1]), wide.shape[2]
    out, length = np.zeros((len(flat), kernel.shape[-1])), len(flat) - 2 * stride - 2
    for first in range(0, length, 2048):
        end = min(first + 2048, length)
        for row, column in AROUND:
            offset = row * stride + column
            out[first:end] += flat[first + offset : end + offset] @ kernel[row, column]
    return out.reshape(*wide.shape[:3], -1)[:, :-2, :-2]


def relu(x: Tensor) -> Tensor:
    return np.maximum(x, 0) if isinstance(x, np.ndarray) else library(x).where(x > 0, x, 0)


def loudness(magnitude: Tensor) -> Tensor:
    """Much like ln(1 + magnitude), but from operations that are the same on every machine."""
    xp = library(magnitude)
    return 8 * (xp.sqrt(xp.sqrt(xp.sqrt(1 + magnitude))) - 1)


def to_blocks(x: Tensor, size: int) -> Tensor:
    """[B, H, W, C] as [B, H / size, W / size, size² · C]."""
    batch, height, width, channels = x.shape
    cut = x.reshape(batch, height // size, size, width // size, size * channels)
    return cut.swapaxes(2, 3).reshape(batch, height // size, width // size, -1)


def from_blocks(x: Tensor, size: int) -> Tensor:
    batch, height, width, _ = x.shape
    cut = x.reshape(batch, height, width, size, -1)
    return cut.swapaxes(2, 3).reshape(batch, height * size, width * size, -1)
