"""A convolutional code of rate 1/3, with Viterbi's decoder. It makes no use of feedback."""

import dataclasses

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array, lax

from ibjax.channel.code import BITS, Code
from ibjax.inputs import as_count

MEMORY, GENERATORS = 6, (0o133, 0o171, 0o165)  # as in LTE
STATES = 2**MEMORY
# A register holds the newest bit on top of the state. These are its three symbols.
SYMBOLS = 1 - 2.0 * (np.bitwise_count(np.arange(2 * STATES)[:, None] & GENERATORS) % 2).astype("f4")
# The block is a circle. The decoder goes this much further round, before it and after. For 50 bits
# that is all but the most likely word; for a dozen it is not.
OVERLAP = 30


@jax.tree_util.register_static
@dataclasses.dataclass(frozen=True)
class Convolutional(Code):
    """Tail-biting: it starts in the state that it ends in, and so needs no extra symbols."""

    bits: int

    def send(self, bits: Array, heard: Array) -> Array:
        wide = bits.astype(jnp.int32)
        registers = sum(jnp.roll(wide, age, 1) << MEMORY - age for age in range(MEMORY + 1))
        return jnp.asarray(SYMBOLS)[registers].reshape(heard.shape)

    def guess(self, received: Array) -> Array:
        times = np.arange(-OVERLAP, self.bits + OVERLAP) % self.bits
        triples = received.T.reshape(self.bits, 3, -1)[times]

        def forward(scores: Array, triple: Array) -> tuple[Array, Array]:
            """The registers 2s and 2s + 1 lead to state s, from the states in their low bits."""
            even, odd = (
                jnp.tile(scores[last::2], (2, 1))
                + sum(SYMBOLS[last::2, k, None] * triple[k] for k in range(3))
                for last in (0, 1)
            )
            return jnp.maximum(even, odd), odd > even

        def back(state: Array, came_odd: Array) -> tuple[Array, Array]:
            register = 2 * state + jnp.take_along_axis(came_odd, state[None], 0)[0]
            return register % STATES, register >= STATES

        scores, choices = lax.scan(forward, jnp.zeros((STATES, len(received)), "f4"), triples)
        return lax.scan(back, scores.argmax(0), choices, reverse=True)[1][OVERLAP:-OVERLAP].T


def convolutional(bits: int = BITS) -> Code:
    """The code of memory 6 with generators 133, 171 and 165 in octal.

    Args:
        bits: in a block.

    Returns:
        A `Code` of three uses for each bit. It is tail-biting, and ignores feedback.

    Examples:
        >>> ibjax.channel.convolutional(50).uses
        150
    """
    return Convolutional(as_count(bits, "bits", MEMORY + 1))
