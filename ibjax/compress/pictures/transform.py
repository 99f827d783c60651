"""The codec's linear part: a learned lapped transform on blocks of 8 × 8.

The weights are the decoder's, and the encoder is their inverse, so any rate is within reach.
Each block gives a mean, and the means form a picture an eighth the size, which is coded likewise.
"""

import numpy as np

from ibjax.layers import (
    Tensor,
    Weights,
    dense,
    from_blocks,
    library,
    padded,
    to_blocks,
)

BLOCK, GROUPS, GROUP = 8, 21, 9
DETAILS = GROUPS * GROUP
# Brightness and two colour differences, by rows. It is orthonormal, so errors keep their size.
COLOURS = np.array([[1, 1, 1], [1, 0, -1], [-1, 2, -1]]) / np.sqrt([[3], [2], [6]])
# The order of coding. A group is three frequencies of brightness, and the last three's colour.
RANKS = np.arange(63).reshape(GROUPS, 3)
ORDER = np.hstack([RANKS, np.roll(RANKS, 1, 0) + 63, np.roll(RANKS, 1, 0) + 126]).ravel()


def first_transform() -> Weights:
    """The cosine transform, lapped as by Tran, Liang and Tu (2003). Entries are about 1."""

    def cosines(size: int, shift: float) -> np.ndarray:
        rows = np.cos(np.outer(np.arange(size) + shift, np.arange(size) + 0.5) * np.pi / size)
        return rows / np.linalg.norm(rows, axis=1, keepdims=True)

    overlap = (cosines(4, 0).T @ np.diag([1.4, 1, 1, 1]) @ cosines(4, 0.5))[::-1, ::-1]
    frequency = np.hypot(*np.indices((BLOCK, BLOCK))).ravel()
    basis = np.kron(cosines(BLOCK, 0), cosines(BLOCK, 0))[frequency.argsort(kind="stable")[1:]]
    return {"overlap": 4 * np.linalg.inv(overlap).T, "basis": BLOCK * np.stack([basis] * 3)}


def lapped(planes: Tensor, overlap: Tensor) -> Tensor:
    """Mix the differences across each border between blocks. Flat areas and edges stay."""
    xp, mirror = library(planes), np.eye(4)[::-1]
    butterfly = np.block([[np.eye(4), mirror], [mirror, -np.eye(4)]])
    sums, differences = butterfly[:, :4], butterfly[:, 4:]
    line = (sums @ sums.T + differences @ overlap @ differences.T) / 2
    blocks = to_blocks(padded(planes, 4, "symmetric"), BLOCK)
    return from_blocks(dense(blocks, xp.kron(line, line)), BLOCK)[:, 4:-4, 4:-4]


def bases(weights: Weights) -> Tensor:
    """[colours, mean and 63 details, pixels]"""
    details, xp = weights["basis"], library(weights["basis"])
    details = details - details.sum(-1, keepdims=True) / BLOCK**2
    return xp.concatenate([xp.ones_like(details[:, :1]), details], 1) / BLOCK


def by_colour(blocks: Tensor, matrices: Tensor) -> Tensor:
    blocks = blocks.reshape(3, -1, *blocks.shape[1:])
    return library(blocks).stack([dense(blocks[c], matrices[c]) for c in range(3)])


def analyse(weights: Weights, picture: Tensor) -> tuple[Tensor, Tensor]:
    """[B, 8h, 8w, 3] as means [B, h, w, 3] and details [B, h, w, 189]."""
    xp = library(picture)
    planes = xp.moveaxis(picture, -1, 0).reshape(-1, *picture.shape[1:3], 1)
    blocks = to_blocks(lapped(planes, xp.linalg.inv(weights["overlap"] / 4)), BLOCK)
    spectra = by_colour(blocks, xp.linalg.inv(bases(weights)))
    details = xp.concatenate(list(spectra[..., 1:]), -1)
    return xp.moveaxis(spectra[..., 0], 0, -1), details[..., ORDER]


def synthesise(weights: Weights, means: Tensor, details: Tensor) -> Tensor:
    xp, parts = library(means), details[..., ORDER.argsort()].reshape(*means.shape, 63)
    spectra = xp.moveaxis(xp.concatenate([means[..., None], parts], -1), -2, 0)
    blocks = by_colour(spectra.reshape(-1, *spectra.shape[2:]), bases(weights))
    planes = lapped(
        from_blocks(blocks.reshape(-1, *blocks.shape[2:]), BLOCK), weights["overlap"] / 4
    )
    return xp.moveaxis(planes.reshape(3, -1, *planes.shape[1:3]), 0, -1)
