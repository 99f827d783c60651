"""A recurrent network without gates, over the last 32 symbols, in integers."""

import functools
import math

import numpy as np

from ibjax.compress import coding
from ibjax.compress.recurrent import decode_with

WINDOW, WIDTH = 32, 64
BITS = 7  # after the point, in weights and states
CEILING = 8  # on states
LOG_RANGE = 2048


def shapes_for(symbols: int) -> dict[str, tuple[int, int]]:
    size = min((symbols - 1).bit_length(), 6)
    return {
        "vectors": (symbols, size),
        "inner": (WINDOW * size + WIDTH, WIDTH),
        "bias": (1, WIDTH),
        "to_logits": (WIDTH, symbols),
        "logit_bias": (1, symbols),
    }


def product(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    """Of integers. BLAS is far the faster, and in float64 exact for sums under 2**53."""
    return (a.astype(np.float64) @ b.astype(np.float64)).astype(np.int64) >> BITS


def model(weights: np.ndarray, alphabet: int, streams: int) -> coding.Model:
    shapes = list(shapes_for(alphabet).values())
    parts = np.split(weights.astype(np.int64), np.cumsum(list(map(math.prod, shapes)))[:-1])
    vectors, inner, bias, to_logits, logit_bias = (
        part.reshape(shape) for part, shape in zip(parts, shapes, strict=True)
    )
    powers = coding.tabulated("exp", LOG_RANGE, "-0.0078125", "0", 2**23)
    window, state = np.tile(vectors[0], (streams, WINDOW)), np.zeros((streams, WIDTH), np.int64)
    while True:
        state = (product(np.hstack([window, state]), inner) + bias).clip(0, CEILING << BITS)
        logits = product(state, to_logits) + logit_bias
        symbols = yield powers[np.minimum(logits.max(1, keepdims=True) - logits, LOG_RANGE - 1)]
        window = np.hstack([window[:, vectors.shape[1] :], vectors[symbols]])


decode = functools.partial(decode_with, shapes_for, model)
