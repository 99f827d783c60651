"""A generator of texture, for very low rates. It runs on the decoded picture, and costs no bits.

A decoder that is trained on squared error blurs whatever it was not told. This one draws, from
noise, detail of the kind that was lost. It aims to look more real, and is less true.
"""

import numpy as np

from ibjax.layers import (
    UNIT,
    Tensor,
    Weights,
    convolve,
    from_blocks,
    library,
    magnitude,
    random_matrix,
    relu,
    softsign,
    to_blocks,
)

CELL, NOISES, WIDTH, DEPTH = 4, 13, 96, 3
# The pixels each way that an output depends on.
REACH = CELL * (DEPTH + 2)
# Where the picture varies by less than this many steps, as a sky does, texture fades out.
CALM = 0.03


def first_texture(seed: int) -> Weights:
    rng, colours = np.random.default_rng([seed, 1]), 3 * CELL**2
    inputs = 9 * (colours + 3 + NOISES)
    weights = {
        "texture_in_matrix": random_matrix(rng, inputs, WIDTH),
        "texture_hidden_matrix": random_matrix(rng, DEPTH, 9 * WIDTH, WIDTH),
        "texture_bias": np.zeros((DEPTH + 1, WIDTH)),
        "texture_out_matrix": np.zeros((9 * WIDTH, CELL**2)),
    }
    return {name: array.astype(np.float32) for name, array in weights.items()}


def noise_at(rows: slice, columns: slice) -> np.ndarray:
    """Uniform on [−1, 1), by a hash of each cell's place: the same on every machine."""
    row, column, channel = np.ogrid[rows, columns, :NOISES]
    bits = (row << 18 | column << 4 | channel).astype(np.uint32)
    for multiplier in 0x9E3779B1, 0x85EBCA6B, 0xC2B2AE35:
        bits = (bits ^ bits >> 15) * np.uint32(multiplier)
    return (bits >> 24)[None] / 128 - 1


def add_texture(weights: Weights, picture: Tensor, noise: Tensor) -> Tensor:
    """To a picture [B, H, W, 3] in units of the step, from noise [B, H/4, W/4, NOISES]."""
    xp, cells = library(picture), to_blocks(picture, CELL)
    # Pixel by pixel, since the order of a library's sum may differ between machines.
    first, *others = xp.split(cells, CELL**2, -1)
    means = sum(others, first) / CELL**2
    relief = cells - xp.tile(means, CELL**2)
    inputs = xp.concatenate([softsign(4 * relief), softsign(means), noise], -1)
    hidden = convolve(inputs, weights["texture_in_matrix"], "edge") + weights["texture_bias"][0]
    for matrix, bias in zip(
        weights["texture_hidden_matrix"], weights["texture_bias"][1:], strict=True
    ):
        hidden = hidden + convolve(relu(hidden), matrix, "edge") + bias
    detail = convolve(softsign(hidden), weights["texture_out_matrix"], "edge")
    around = xp.full((9 * 3 * CELL**2, 1), UNIT, weights["texture_bias"].dtype)
    activity = convolve(magnitude(relief), around, "edge")
    activity = activity * activity
    # Only in brightness: invented colour looks like a sensor's noise.
    brightness = 0.25 * from_blocks(detail * activity / (activity + CALM * CALM), CELL)
    return xp.concatenate([picture[..., :1] + brightness, picture[..., 1:]], -1)
