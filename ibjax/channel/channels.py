"""Channels, as pure functions of a key. Symbols are real, and an SNR is for unit power."""

import math
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

ERASED = -1


def deviation(snr_db: Any) -> Any:
    """Of the noise, whose variance is 10^(−SNR/10) in each use. None is no noise."""
    if snr_db is None:
        return 0.0
    if not isinstance(snr_db, jax.core.Tracer):
        if np.asarray(snr_db).dtype.kind not in "iuf" or np.ndim(snr_db) or not snr_db > -100:
            raise ValueError(f"an SNR must be one number of decibels over −100, but is {snr_db!r}")
        return math.pow(10, -snr_db / 20)
    return 10 ** (-snr_db / 20)


def as_bits(bits: Any, name: str = "bits") -> Any:
    """Traced bits cannot be checked."""
    if isinstance(bits, jax.core.Tracer):
        return bits.astype(jnp.int8)
    array = np.asarray(bits)
    if (others := array[(array != 0) & (array != 1)]).size:
        raise ValueError(f"{name} must hold only 0 and 1, but has {others[:1].tolist()[0]!r}")
    return array.astype(np.int8)


def as_chance(chance: Any, name: str) -> Any:
    if not isinstance(chance, jax.core.Tracer) and not 0 <= chance <= 1:
        raise ValueError(f"{name} must be a probability, but is {chance!r}")
    return chance * 1.0


def gaussian_noise(key: Array, shape: tuple[int, ...], snr_db: Any) -> Array:
    """Forward or feedback noise, as a code's `encode` takes it. At None, zeros."""
    return jnp.zeros(shape) if snr_db is None else deviation(snr_db) * jax.random.normal(key, shape)


def gaussian(key: Array, symbols: Any, snr_db: Any) -> Array:
    return symbols + gaussian_noise(key, np.shape(symbols), snr_db)


def gaussian_with_feedback(
    key: Array, code: Any, bits: Any, snr_db: Any, feedback_snr_db: Any = None
) -> tuple[Array, Array]:
    """What the code sends and what is received, when each output is fed back to the encoder."""
    shape, keys = (*np.shape(bits)[:-1], code.uses), jax.random.split(key)
    forward = gaussian_noise(keys[0], shape, snr_db)
    symbols = code.encode(bits, forward, gaussian_noise(keys[1], shape, feedback_snr_db))
    return symbols, symbols + forward


def binary_symmetric(key: Array, bits: Any, flip: Any) -> Array:
    """Each bit is flipped with this chance."""
    return as_bits(bits) ^ jax.random.bernoulli(key, as_chance(flip, "flip"), np.shape(bits))


def erasure(key: Array, bits: Any, chance: Any) -> Array:
    """Each bit becomes −1 with this chance."""
    lost = jax.random.bernoulli(key, as_chance(chance, "chance"), np.shape(bits))
    return jnp.where(lost, ERASED, as_bits(bits))
