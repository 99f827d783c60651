"""Channels, as pure functions of a key. Symbols are real, and an SNR is for unit power."""

from __future__ import annotations

import math
from typing import TYPE_CHECKING

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array
from numpy.typing import ArrayLike

from ibjax.arrays import Numbers, Scalar

if TYPE_CHECKING:
    from ibjax.channel.code import Code

ERASED = -1


def deviation(snr_db: Scalar | None) -> Scalar:
    """Of the noise, whose variance is 10^(−SNR/10) in each use. None is no noise."""
    if snr_db is None:
        return 0.0
    if not isinstance(snr_db, jax.core.Tracer):
        if np.asarray(snr_db).dtype.kind not in "iuf" or np.ndim(snr_db) or not snr_db > -100:
            raise ValueError(f"an SNR must be one number of decibels over −100, but is {snr_db!r}")
        return math.pow(10, -snr_db / 20)
    return 10 ** (-snr_db / 20)


def as_bits(bits: ArrayLike, name: str = "bits") -> Numbers:
    """Traced bits cannot be checked."""
    if isinstance(bits, jax.core.Tracer):
        return bits.astype(jnp.int8)
    array = np.asarray(bits)
    if (others := array[(array != 0) & (array != 1)]).size:
        raise ValueError(f"{name} must hold only 0 and 1, but has {others[:1].tolist()[0]!r}")
    return array.astype(np.int8)


def as_chance(chance: Scalar, name: str) -> Scalar:
    if not isinstance(chance, jax.core.Tracer) and not 0 <= chance <= 1:
        raise ValueError(f"{name} must be a probability, but is {chance!r}")
    return chance * 1.0


def gaussian_noise(key: Array, shape: tuple[int, ...], snr_db: Scalar | None) -> Array:
    """Forward or feedback noise, as a code's `encode` takes it.

    Args:
        key: a JAX key.
        shape: of the noise.
        snr_db: in decibels. The noise has the variance 10^(−SNR/10); None is no noise.

    Returns:
        The noise.

    Examples:
        >>> key = jax.random.key(0)
        >>> round(float(ibjax.channel.gaussian_noise(key, (9999,), 20).std()), 2)
        0.1
    """
    return jnp.zeros(shape) if snr_db is None else jax.random.normal(key, shape) * deviation(snr_db)


def gaussian(key: Array, symbols: ArrayLike, snr_db: Scalar | None) -> Array:
    """The Gaussian channel: y = x + noise.

    Args:
        key: a JAX key.
        symbols: x, of any shape.
        snr_db: in decibels. The noise has the variance 10^(−SNR/10); None is no noise.

    Returns:
        y, in the same shape.

    Examples:
        >>> key = jax.random.key(0)
        >>> ibjax.channel.gaussian(key, [1.0, -1.0], 60).round(1).tolist()
        [1.0, -1.0]
    """
    return jnp.asarray(symbols) + gaussian_noise(key, np.shape(symbols), snr_db)


def gaussian_with_feedback(
    key: Array,
    code: Code,
    bits: ArrayLike,
    snr_db: Scalar | None,
    feedback_snr_db: Scalar | None = None,
) -> tuple[Array, Array]:
    """The Gaussian channel, with each output fed back to the encoder through noise.

    Args:
        key: a JAX key.
        code: a `Code`.
        bits: [blocks, code.bits].
        snr_db: in decibels. The noise has the variance 10^(−SNR/10); None is no noise.
        feedback_snr_db: likewise for the feedback.

    Returns:
        What is sent and what is received, each [blocks, code.uses].

    Examples:
        >>> key = jax.random.key(0)
        >>> code = ibjax.channel.repetition(2)
        >>> ibjax.channel.gaussian_with_feedback(key, code, [[0, 1]], 0)[0].tolist()
        [[-1.0, -1.0, -1.0, 1.0, 1.0, 1.0]]
    """
    shape, keys = (*np.shape(bits)[:-1], code.uses), jax.random.split(key)
    forward = gaussian_noise(keys[0], shape, snr_db)
    symbols = code.encode(bits, forward, gaussian_noise(keys[1], shape, feedback_snr_db))
    return symbols, symbols + forward


def binary_symmetric(key: Array, bits: ArrayLike, flip: Scalar) -> Array:
    """The binary symmetric channel: y = x ⊕ noise.

    Args:
        key: a JAX key.
        bits: 0 and 1, of any shape.
        flip: the chance that a bit is flipped.

    Returns:
        Bits, in the same shape.

    Examples:
        >>> key = jax.random.key(0)
        >>> ibjax.channel.binary_symmetric(key, [0, 1], flip=1).tolist()
        [1, 0]
    """
    return jax.random.bernoulli(key, as_chance(flip, "flip"), np.shape(bits)) ^ as_bits(bits)


def erasure(key: Array, bits: ArrayLike, chance: Scalar) -> Array:
    """The binary erasure channel.

    Args:
        key: a JAX key.
        bits: 0 and 1, of any shape.
        chance: that a bit is erased.

    Returns:
        The bits, with −1 for each that was erased.

    Examples:
        >>> key = jax.random.key(0)
        >>> ibjax.channel.erasure(key, [0, 1], chance=1).tolist()
        [-1, -1]
    """
    lost = jax.random.bernoulli(key, as_chance(chance, "chance"), np.shape(bits))
    return jnp.where(lost, ERASED, as_bits(bits))
