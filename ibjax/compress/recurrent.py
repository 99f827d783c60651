"""DeepZip's idea: train a recurrent network on the file, store it, and code with its predictions.

The network's state is updated from itself and from a window of the last symbols, which it would
be slow to learn to remember. It is trained in floating point, and then rounded to integers.
"""

from collections.abc import Iterator
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
import optax
from jax import Array, lax

from ibjax.compress import blocks, coding
from ibjax.compress.packing import Fields, pack
from ibjax.training import in_streams, train

WINDOW, WIDTH = 32, 64
BITS = 7  # after the point, in weights and states
CEILING = 8  # on weights and states
BATCH, SPAN = 64, 16
LOG_RANGE = 2048


class Network(NamedTuple):
    vectors: Array  # [symbols, size]
    from_window: Array  # [WINDOW · size, WIDTH]
    from_state: Array
    bias: Array  # [1, WIDTH]
    to_logits: Array  # [WIDTH, symbols]
    logit_bias: Array


def shapes_for(symbols: int) -> list[tuple[int, int]]:
    size = min((symbols - 1).bit_length(), 6)
    inner = [(WINDOW * size, WIDTH), (WIDTH, WIDTH), (1, WIDTH)]
    return [(symbols, size), *inner, (WIDTH, symbols), (1, symbols)]


def loss(network: Network, _: None, symbols: Array) -> tuple[Array, None]:
    """On runs [WINDOW + SPAN, BATCH], each from a blank state."""
    windows = network.vectors[symbols][np.arange(SPAN)[:, None] + np.arange(WINDOW)]
    drive = windows.transpose(0, 2, 1, 3).reshape(SPAN, BATCH, -1) @ network.from_window

    def step(state: Array, drive: Array) -> tuple[Array, Array]:
        state = (drive + state @ network.from_state + network.bias).clip(0, CEILING)
        return state, state @ network.to_logits + network.logit_bias

    logits = lax.scan(step, jnp.zeros_like(drive[0]), drive)[1]
    return optax.softmax_cross_entropy_with_integer_labels(logits, symbols[WINDOW:]).mean(), None


def fit(symbols: np.ndarray, alphabet: int) -> np.ndarray:
    """All the weights, as 16-bit integers."""
    rng, padded = np.random.default_rng(0), np.pad(symbols, (WINDOW + SPAN, 0))

    def batches() -> Iterator[np.ndarray]:
        while True:
            starts = rng.integers(len(symbols) + 1, size=BATCH)
            yield padded[np.arange(WINDOW + SPAN)[:, None] + starts].astype(np.int32)

    shapes = shapes_for(alphabet)
    spreads = 1, shapes[1][0] ** -0.5, 0.02, 0, WIDTH**-0.5, 0
    arrays = (rng.normal(0, spread, shape) for spread, shape in zip(spreads, shapes, strict=True))
    network = Network(*(jnp.asarray(array, jnp.float32) for array in arrays))
    network = train(
        network, loss, None, batches(), int(np.clip(len(symbols) // 200, 50, 4000)), 0.01
    )
    flat = np.concatenate([np.ravel(array) for array in jax.tree.leaves(network)])
    return np.round(flat.clip(-CEILING, CEILING) * 2**BITS).astype("<i2")


def product(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    """Of integers. BLAS is far the faster, and in float64 exact for sums under 2**53."""
    return (a.astype(np.float64) @ b.astype(np.float64)).astype(np.int64) >> BITS


def model(weights: np.ndarray, alphabet: int, streams: int) -> coding.Model:
    shapes = shapes_for(alphabet)
    parts: Any = np.split(weights.astype(np.int64), np.cumsum([a * b for a, b in shapes[:-1]]))
    vectors, from_window, from_state, bias, to_logits, logit_bias = map(
        np.reshape, parts, shapes, strict=True
    )
    powers, inner = (
        coding.tabulated("exp", LOG_RANGE, "-0.0078125", "0", 2**23),
        np.r_[from_window, from_state],
    )
    window, state = np.tile(vectors[0], (streams, WINDOW)), np.zeros((streams, WIDTH), np.int64)
    while True:
        state = (product(np.hstack([window, state]), inner) + bias).clip(0, CEILING << BITS)
        logits = product(state, to_logits) + logit_bias
        symbols = yield powers[np.minimum(logits.max(1, keepdims=True) - logits, LOG_RANGE - 1)]
        window = np.hstack([window[:, vectors.shape[1] :], vectors[symbols]])


def streams_for(size: int) -> int:
    return int(np.clip(size // 20_000, 8, 256))


def encode(data: bytes) -> bytes:
    values = np.frombuffer(data, np.uint8)
    alphabet = np.flatnonzero(np.bincount(values)).astype(np.uint8)
    symbols, count = alphabet.searchsorted(values).astype(np.uint8), max(len(alphabet), 2)
    weights, streams = fit(symbols, count), streams_for(len(data))
    coded = coding.encode(in_streams(symbols, streams), model(weights, count, streams))
    return pack(alphabet.tobytes(), blocks.to_xz(weights.tobytes()), coded)


def decode(payload: bytes, size: int) -> bytes:
    fields, streams = Fields(payload), streams_for(size)
    alphabet = np.frombuffer(fields.string()[:256], np.uint8)
    count = max(len(alphabet), 2)
    stored = blocks.from_xz(fields.string(), 2 * sum(a * b for a, b in shapes_for(count)))
    symbols = coding.decode(
        fields.string(), -(-size // streams), model(np.frombuffer(stored, "<i2"), count, streams)
    )
    return alphabet[symbols.T.ravel()[:size]].tobytes()
