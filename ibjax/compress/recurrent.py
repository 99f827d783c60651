"""DeepZip's idea: train a recurrent network on the file, store it, and code with its predictions.

A gated cell updates its state from itself and from a window of the last symbols, which it would be
slow to learn to remember. It is trained in JAX. Coding runs the same cell exactly, in NumPy.
"""

import functools
import math
from collections.abc import Callable

import numpy as np

from ibjax.compress import blocks, coding
from ibjax.compress.packing import pack, unpack
from ibjax.layers import Tensor, Weights, dense, gated, library
from ibjax.streams import in_streams

WINDOW = 64
# Weights are stored as 16-bit multiples of this, and logits are rounded to multiples of that.
UNIT, TICK, MOST_TICKS = 2**-7, 2**-7, 2048
# A batch has this many runs, each of this many symbols from a blank state.
BATCH, SPAN = 64, 16
SYMBOLS_A_STEP, STEPS, LEARNING_RATE = 300, (50, 4000), 0.01

type Shapes = Callable[[int], dict[str, tuple[int, int]]]
type Modeller = Callable[[np.ndarray, int, int], coding.Model]


def shapes_for(symbols: int) -> dict[str, tuple[int, int]]:
    """A small alphabet gets a small network, since the weights are part of the archive."""
    size, width = min((symbols - 1).bit_length(), 4), 32 if symbols <= 4 else 64
    return {
        "vectors": (symbols, size),
        "from_window": (WINDOW * size, 2 * width),
        "from_state": (width, 2 * width),
        "bias": (1, 2 * width),
        "to_logits": (width, symbols),
        "logit_bias": (1, symbols),
    }


def cell(weights: Weights, state: Tensor, drive: Tensor) -> tuple[Tensor, Tensor]:
    """The next state and its logits. `drive` is the window's part of the gate and the candidate."""
    both = drive + dense(state, weights["from_state"]) + weights["bias"]
    gate, candidate = library(both).split(both, 2, -1)
    state = gated(state, gate, candidate.clip(0, 8))
    return state, dense(state, weights["to_logits"]) + weights["logit_bias"]


def fit(symbols: np.ndarray, alphabet: int) -> np.ndarray:
    """All the weights, as 16-bit integers."""
    import jax  # Not at the top: decoding needs neither.
    import optax

    from ibjax.training import train

    def loss(weights: Weights, _: None, runs: np.ndarray) -> tuple[jax.Array, None]:
        windows = weights["vectors"][runs][np.arange(SPAN)[:, None] + np.arange(WINDOW)]
        drive = dense(windows.swapaxes(1, 2).reshape(SPAN, BATCH, -1), weights["from_window"])
        blank: Tensor = np.zeros((BATCH, len(weights["from_state"])), np.float32)
        logits = jax.lax.scan(lambda *both: cell(weights, *both), blank, drive)[1]
        return optax.softmax_cross_entropy_with_integer_labels(logits, runs[WINDOW:]).mean(), None

    rng, shapes = np.random.default_rng(0), shapes_for(alphabet)
    spreads = 1, shapes["from_window"][0] ** -0.5, 0.02, 0, shapes["to_logits"][0] ** -0.5, 0
    arrays = (
        rng.normal(0, *own).astype("f4") for own in zip(spreads, shapes.values(), strict=True)
    )
    padded, run = np.pad(symbols, (WINDOW + SPAN, 0)), np.arange(WINDOW + SPAN)[:, None]
    steps = int(np.clip(len(symbols) // SYMBOLS_A_STEP, *STEPS))
    starts = rng.integers(len(symbols) + 1, size=(steps, BATCH))
    batches = (padded[run + own].astype(np.int32) for own in starts)
    first: Weights = dict(zip(shapes, arrays, strict=True))
    trained = train(first, loss, None, batches, steps, LEARNING_RATE)
    flat = np.concatenate([np.ravel(trained[name]) for name in shapes])
    return np.rint(flat / UNIT).clip(-1024, 1024).astype("<i2")


def model(stored: np.ndarray, alphabet: int, streams: int) -> coding.Model:
    shapes = shapes_for(alphabet)
    parts = np.split(stored * UNIT, np.cumsum(list(map(math.prod, shapes.values())))[:-1])
    weights: Weights = {k: part.reshape(shapes[k]) for k, part in zip(shapes, parts, strict=True)}
    powers, vectors = (
        coding.tabulated("exp", MOST_TICKS, str(-TICK), "0", 2**23),
        weights["vectors"],
    )
    window = np.tile(vectors[0], (streams, WINDOW))
    state: Tensor = np.zeros((streams, len(weights["from_state"])))
    while True:
        state, logits = cell(weights, state, dense(window, weights["from_window"]))
        ticks = np.rint((logits.max(1, keepdims=True) - logits) / TICK).astype(np.intp)
        symbols = yield powers.take(ticks, mode="clip")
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


def decode_with(shapes_for: Shapes, model: Modeller, payload: bytes, size: int) -> bytes:
    """Format 1 has this payload too, for another network."""
    (alphabet, packed, coded), streams = unpack(payload, 3), streams_for(size)
    values = np.frombuffer(alphabet[:256], np.uint8)
    count = max(len(values), 2)
    stored = blocks.from_xz(packed, 2 * sum(map(math.prod, shapes_for(count).values())))
    predictions = model(np.frombuffer(stored, "<i2"), count, streams)
    return values[coding.decode(coded, -(-size // streams), predictions).T.ravel()[:size]].tobytes()


decode = functools.partial(decode_with, shapes_for, model)
