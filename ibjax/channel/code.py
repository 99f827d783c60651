"""What every code for the Gaussian channel has in common."""

from __future__ import annotations

import abc

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array, lax
from numpy.typing import ArrayLike

from ibjax.arrays import Numbers
from ibjax.channel.channels import as_bits

BITS = 50
# This many blocks at a time keep a code's work in the cache, and its memory bounded.
CHUNK = 256


def as_blocks(values: ArrayLike, length: int, name: str) -> Numbers:
    array = values if isinstance(values, jax.Array) else np.asarray(values)
    if array.shape[-1:] != (length,):
        raise ValueError(
            f"{name} must be [blocks, {length}] for this code, but has shape {array.shape}"
        )
    if array.dtype.kind not in "biuf" or not (
        isinstance(array, jax.core.Tracer) or np.isfinite(np.asarray(array)).all()
    ):
        raise ValueError(f"{name} must hold finite real numbers")
    return array


@jax.jit(static_argnums=1)
def by_chunks(code: Code, method: str, *arrays: Array) -> Array:
    blocks, batch = [a.reshape(-1, a.shape[-1]) for a in arrays], arrays[0].shape[:-1]
    count = len(blocks[0])
    size = min(CHUNK, max(count, 1))
    extra = -max(count, 1) % size + (not count)
    chunks = [jnp.pad(a, ((0, extra), (0, 0))).reshape(-1, size, a.shape[1]) for a in blocks]
    with jax.numpy_rank_promotion("allow"), jax.default_matmul_precision("highest"):
        out = lax.map(lambda chunk: getattr(code, method)(*chunk), chunks)
    return out.reshape(-1, out.shape[-1])[:count].reshape(*batch, out.shape[-1])


class Code(abc.ABC):
    """`bits` bits in `uses` uses of a channel, at an average power of at most 1. A pytree.

    Symbol t depends only on the bits, and on the noise in the columns before t.
    """

    bits: int

    @property
    def uses(self) -> int:
        return 3 * self.bits

    @abc.abstractmethod
    def send(self, bits: Array, heard: Array) -> Array:
        """`heard` is what comes back less what was sent: the two noises, added."""

    @abc.abstractmethod
    def guess(self, received: Array) -> Array:
        """The bits, as booleans."""

    def encode(self, bits: ArrayLike, forward_noise: ArrayLike, feedback_noise: ArrayLike) -> Array:
        """Symbols [blocks, uses], for bits [blocks, bits] and two noises [blocks, uses]."""
        bits = as_blocks(as_bits(bits), self.bits, "bits")
        noises = {"forward_noise": forward_noise, "feedback_noise": feedback_noise}
        forward, feedback = (as_blocks(noise, self.uses, name) for name, noise in noises.items())
        if not bits.shape[:-1] == forward.shape[:-1] == feedback.shape[:-1]:
            raise ValueError(
                "bits and the two noises must have as many blocks, but have shapes "
                f"{bits.shape}, {forward.shape} and {feedback.shape}"
            )
        return by_chunks(self, "send", bits, (forward + feedback).astype(np.float32))

    def decode(self, received: ArrayLike) -> Array:
        """Bits [blocks, bits], from the symbols plus the forward noise."""
        received = as_blocks(received, self.uses, "received").astype(np.float32)
        return by_chunks(self, "guess", received).astype(jnp.int32)


def to_numbers(bits: Array, group: int) -> Array:
    """Each `group` bits as one number, with the blocks laid end to end."""
    return bits.reshape(-1, group).astype(jnp.int32) @ (1 << np.arange(group))
