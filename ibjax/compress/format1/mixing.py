"""An adaptive mix of contexts, in integers, that predicts four bits at a time.

A nibble is four binary decisions: the 15 nodes of a tree. Each context keeps, in a hash table that
all streams share, how often each node went each way. Their log-odds are added with weights that
are learned on the way, and that depend on how sure each count is and how many contexts have any.

Streams write at once, so every write is a sum, a minimum or a maximum: their order cannot matter.
"""

import functools
from collections.abc import Iterator
from typing import NamedTuple, cast

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from ibjax.arrays import Numbers
from ibjax.compress.coding import tabulated

MOST_STREAMS = 1024
# A node's two counts share 32 bits. They are halved when their sum passes this.
LIMIT = 1023
LOG_RANGE = 3072  # ±12 nats, in the unit of all log-odds here: 1/256 nat.
SURENESS = 2, 3, 6, 32
KINDS = 2 * (len(SURENESS) + 1)
SETS = 3
# A weight moves by its input × the error, shifted right by this many bits and more.
SHIFT = 13

# For each nibble: the four nodes on its way, as 2·node + bit, and what it adds to every node.
PATHS = (np.arange(16, 32)[:, None] >> np.arange(3, -1, -1)).astype(np.int32)
INCREMENTS = np.zeros((16, 16), np.uint32)
np.put_along_axis(INCREMENTS, PATHS >> 1, 1 << 16 * (PATHS & 1), 1)


class Tables(NamedTuple):
    counts: Array  # [buckets, 16]. In place of node 0 is the tag of the context that owns it.
    weights: Array  # 1 is 2**16


class Prediction(NamedTuple):
    """What learning needs of the last prediction."""

    buckets: Array  # [streams, contexts]
    tags: Array
    counts: Array  # [streams, contexts, 16]
    odds: Array
    chosen: Array  # each input's weight
    ones: Array  # the chance of a 1 at each node, out of 2**16, [streams, 16]


@functools.cache
def constants() -> tuple[np.ndarray, np.ndarray]:
    """256·ln(count + 0.25), and the logistic function."""
    logs = tabulated("ln", LIMIT + MOST_STREAMS + 2, "1", "0.25", 256)
    powers = tabulated("exp", LOG_RANGE, "-0.00390625", "0", 2**32)
    small = ((powers << 16) // (2**32 + powers)).clip(1)
    return logs.astype(np.int32), np.r_[small[:0:-1], 2**16 - small].astype(np.int32)


def start(nibbles: int, streams: int, contexts: int) -> tuple[Tables, Prediction]:
    """Tables for about this many nibbles, and a prediction from which nothing is learned."""
    buckets = 1 << min(max(-(-(nibbles * contexts).bit_length() // 2) * 2, 16), 22)
    weights = np.full(SETS * (contexts + 1) * contexts * KINDS, 2**17 // (contexts + 1), np.int32)
    wide, narrow = (streams, contexts, 16), (streams, contexts)
    shapes = narrow, narrow, wide, wide, wide, (streams, 16)
    kinds = np.int32, np.uint32, np.uint32, np.int32, np.int32, np.int32
    blank: Iterator[np.ndarray] = (
        np.zeros(shape, kind) for shape, kind in zip(shapes, kinds, strict=True)
    )
    return jax.device_put(
        (Tables._make((np.zeros((buckets, 16), np.uint32), weights)), Prediction._make(blank))
    )


def from_nibbles(nibbles: np.ndarray, depth: int) -> np.ndarray:
    return functools.reduce(
        lambda high, low: high << 4 | low, (nibbles[i::depth] for i in range(depth))
    )


def combine[T: (np.ndarray, Array)](a: T, b: Numbers | np.uint32) -> T:
    """A hash of the pair, of uint32."""
    mixed = cast(T, (a + b + np.uint32(1)) * np.uint32(0x9E3779B1))
    return (mixed ^ mixed >> 15) * np.uint32(0x85EBCA6B)


def look_up(table: Numbers, indices: Numbers) -> Array:
    return jnp.asarray(table).at[indices].get(mode="promise_in_bounds", wrap_negative_indices=False)


def predict(tables: Tables, hashes: Array, weight_set: Array) -> tuple[Array, Prediction]:
    """The next nibbles' frequencies, out of 2**24, from their contexts [streams, contexts]."""
    (logs, logistic), contexts = constants(), hashes.shape[1]
    hashes = combine(hashes, np.arange(contexts, dtype=np.uint32)[None] << 24)
    buckets = (hashes >> 33 - len(tables.counts).bit_length()).astype(jnp.int32)
    tags = combine(hashes, hashes >> 7) | 1
    found = look_up(tables.counts, buckets)
    counts = found * ((found[..., :1] == tags[..., None]) & (np.arange(16) > 0)[None, None])
    zeros, ones = (counts & 0xFFFF).astype(jnp.int32), (counts >> 16).astype(jnp.int32)
    most, total = len(logs) - 1, zeros + ones  # Only contexts that collide can count past `most`.
    odds = look_up(logs, ones.clip(max=most)) - look_up(logs, zeros.clip(max=most))

    kind = 2 * sum((total >= least).astype(jnp.int32) for least in SURENESS) + (zeros * ones == 0)
    known = sum((total[:, i] > 0).astype(jnp.int32) for i in range(contexts))
    row = (weight_set * (contexts + 1) + known)[:, None] * contexts
    chosen = (row + np.arange(contexts, dtype=np.int32)[None, :, None]) * KINDS + kind
    terms = (look_up(tables.weights, chosen) >> 4) * odds
    mixed = jnp.asarray(sum(terms[:, i] for i in range(contexts)) + 2**11) >> 12
    chance = look_up(logistic, mixed.clip(1 - LOG_RANGE, LOG_RANGE - 1) + LOG_RANGE - 1)

    mass = jnp.full((len(chance), 1), 2**24, jnp.int32)
    for level in range(4):
        one = chance[:, 2**level : 2 ** (level + 1), None]
        share, mass = jnp.where(np.arange(2)[None, None] == 1, one, 2**16 - one), mass[:, :, None]
        mass = (((mass >> 12) * share + ((mass & 4095) * share >> 12)) >> 4).reshape(len(one), -1)
    return mass, Prediction(buckets, tags, counts, odds, chosen, chance)


def learn(tables: Tables, last: Prediction, nibbles: Array) -> Tables:
    """From the nibbles that came."""
    path = look_up(PATHS, nibbles)
    nodes, bits = path >> 1, path & 1

    def on_path(array: Array) -> Array:
        """[streams, contexts, 4], by a flat index: `take_along_axis` would transpose."""
        firsts = np.arange(0, array.size, 16, dtype=np.int32).reshape(len(array), -1, 1)
        return look_up(array.ravel(), firsts + nodes[:, None])

    errors, odds, chosen = (
        (bits[:, None] << 16) - on_path(last.ones),
        *map(on_path, (last.odds, last.chosen)),
    )
    # Many streams push one weight at once, so each must push less.
    shift = SHIFT + len(nibbles).bit_length() // 2
    steps = (errors * odds + (1 << shift - 1)) >> shift
    weights = tables.weights.at[chosen].add(steps).clip(-(2**19), 2**19)

    full = (last.counts & 0xFFFF) + (last.counts >> 16) > LIMIT
    kept = jnp.where(full, last.counts >> 1 & 0x7FFF7FFF, last.counts)
    added = look_up(INCREMENTS, jnp.broadcast_to(nibbles[:, None], last.buckets.shape))
    counts = tables.counts.at[last.buckets].min(kept).at[last.buckets].add(added)
    return Tables(counts.at[last.buckets, 0].max(last.tags), weights)
