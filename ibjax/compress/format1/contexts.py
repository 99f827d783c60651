"""A mix of n-gram contexts, and of the last one and two words."""

import functools

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from ibjax.compress import coding
from ibjax.compress.format1 import mixing
from ibjax.compress.format1.mixing import combine
from ibjax.compress.packing import unpack
from ibjax.programs import Program, Static

# How far each context looks back: for bytes, and for up to 16 different ones, as in DNA.
ORDERS = {2: (0, 1, 2, 3, 4, 6), 1: (1, 2, 4, 6, 9, 11, 16, 22)}


def streams_for(symbols: int) -> int:
    """More are faster, but each starts cold, and learns of the others' symbols late."""
    return 64 if symbols < 2**16 else 128 if symbols < 2**20 else 512


def contexts_of(history: Array, words: Array, depth: int) -> Array:
    hashes, running = [], jnp.zeros(len(history), jnp.uint32)
    for order in range(max(ORDERS[depth]) + 1):
        if order in ORDERS[depth]:
            hashes.append(running)
        running = combine(running, history[:, order % history.shape[1]])
    if depth == 2:
        hashes += [combine(words[:, 0], history[:, 0]), combine(words[:, 1] * 3, words[:, 0])]
    return jnp.stack(hashes, 1)


@functools.partial(Program, donates=True)
def advance(state: tuple, nibbles: Array, static_depth: Static) -> tuple[tuple, Array]:
    (tables, last, history, words, partial), depth = state, static_depth.value
    tables = mixing.learn(tables, last, nibbles)
    partial = partial << 4 | nibbles.astype(jnp.uint32)
    done, symbol = partial[0] >= 16**depth, partial & 16**depth - 1
    history = jnp.where(done, jnp.concatenate([symbol[:, None], history[:, :-1]], 1), history)
    letter = ((symbol | 32) - np.uint32(ord("a")) < 26) | (symbol > 127)
    current = jnp.where(letter, combine(words[:, 0], symbol | 32), 0)
    previous = jnp.where(letter | (words[:, 0] == 0), words[:, 1], words[:, 0])
    words = jnp.where(done, jnp.stack([current, previous], 1), words)
    partial = jnp.where(done, 1, partial)
    hashes = combine(contexts_of(history, words, depth), partial[:, None] << 20)
    frequencies, last = mixing.predict(tables, hashes, jnp.where(done, 0, 1))
    return (tables, last, history, words, partial), frequencies


def model(symbols: int, streams: int, depth: int) -> coding.Model:
    tables, last = mixing.start(symbols * depth, streams, 8)
    past = (np.zeros((streams, size), np.uint32) for size in (max(ORDERS[depth]), 2))
    # As if a symbol of zeros were just ending.
    state = tables, last, *past, np.full(streams, 16 ** (depth - 1), np.uint32)
    nibbles = np.zeros(streams, np.int32)
    state, static_depth = jax.device_put(state), Static(depth)
    step = advance.ready_for(state, nibbles, static_depth)
    while True:
        state, frequencies = step(state, nibbles, static_depth)
        nibbles = yield frequencies


def decode(payload: bytes, size: int) -> bytes:
    alphabet, coded = unpack(payload, 2)
    streams, depth = streams_for(size), 1 if alphabet else 2
    nibbles = coding.decode(coded, -(-size // streams) * depth, model(size, streams, depth))
    values = mixing.from_nibbles(nibbles, depth).T.ravel()[:size]
    return (
        np.frombuffer(alphabet, np.uint8)[values] if alphabet else values.astype(np.uint8)
    ).tobytes()
