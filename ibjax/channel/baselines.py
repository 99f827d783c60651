"""Linear codes to compare with: repetition, and Schalkwijk and Kailath's use of feedback."""

import dataclasses
import math

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from ibjax.arrays import Numbers
from ibjax.channel.channels import deviation
from ibjax.channel.code import BITS, Code, to_numbers
from ibjax.inputs import as_count


@jax.tree_util.register_dataclass
@dataclasses.dataclass(frozen=True, eq=False)
class Linear(Code):
    """A group of bits is one Gray-coded level, θ. Its symbols are θ·gains + heard @ reactions."""

    gains: Numbers = dataclasses.field(repr=False)  # [uses of a group]
    reactions: Numbers = dataclasses.field(repr=False)  # strictly upper triangular
    estimator: Numbers = dataclasses.field(repr=False)  # of θ, from what is received
    bits: int = dataclasses.field(metadata={"static": True})

    @property
    def group(self) -> int:
        return len(self.gains) // 3

    def send(self, bits: Array, heard: Array) -> Array:
        count = 2**self.group
        places = jnp.asarray(gray(np.arange(count)).argsort())[to_numbers(bits, self.group)]
        levels = (places - (count - 1) / 2) * spacing(count)
        symbols = levels[:, None] * self.gains + heard.reshape(len(levels), -1) @ self.reactions
        return symbols.reshape(heard.shape)

    def guess(self, received: Array) -> Array:
        count, levels = 2**self.group, received.reshape(-1, len(self.gains)) @ self.estimator
        places = jnp.round(levels / spacing(count) + (count - 1) / 2).clip(0, count - 1)
        bits = gray(places.astype(jnp.int32))[:, None] >> np.arange(self.group) & 1
        return jnp.reshape(bits, (-1, self.bits)) > 0


def gray(numbers: Numbers) -> Numbers:
    return numbers ^ numbers >> 1


def spacing(count: int) -> float:
    """Between this many equally spaced levels of unit power."""
    return math.sqrt(12 / (count**2 - 1))


def repetition(bits: int = BITS) -> Code:
    """Each bit three times, as ±1.

    Args:
        bits: in a block.

    Returns:
        A `Code` of three uses for each bit.

    Examples:
        >>> ibjax.channel.repetition(50).uses
        150
    """
    ones = np.ones(3, np.float32)
    return Linear(ones, np.zeros((3, 3), np.float32), ones / 3, as_count(bits, "bits"))


def corrections(group: int, forward: float, feedback: float) -> tuple[float, Linear]:
    """About its bit error rate, and the code, for these variances of noise."""
    uses, heard = 3 * group, forward + feedback
    unit, reactions = np.eye(uses), np.zeros((uses, uses))
    error = unit[0]  # the receiver's, as the sender sees it, in terms of what it has heard
    for use in range(1, uses):
        reactions[:, use] = error / math.sqrt(heard * error @ error)
        error = reactions[:, use] - (reactions[:, use] + unit[use]) / (1 + heard)
    # The best unbiased estimate, which also allows for the feedback's noise.
    through = reactions + unit
    weights = np.linalg.solve(
        forward * through.T @ through + feedback * reactions.T @ reactions, unit[0]
    )
    count = 2**group
    wrong = math.erfc(spacing(count) / 2 * math.sqrt(max(weights[0], 0) / 2)) * (1 - 1 / count)
    gains, estimator = np.array([unit[0], weights / weights[0]], np.float32)
    return wrong if wrong > 0.3 else wrong / group, Linear(
        gains=gains, reactions=reactions.astype(np.float32), estimator=estimator, bits=group
    )


def schalkwijk_kailath(
    snr_db: float, feedback_snr_db: float | None = None, bits: int = BITS
) -> Code:
    """Send a level, and then correct the receiver's estimate of it in every other use.

    Up to five bits share a level: as many as give the fewest errors at these SNRs.

    Args:
        snr_db: in decibels. The noise has the variance 10^(−SNR/10); None is no noise.
        feedback_snr_db: likewise for the feedback.
        bits: in a block.

    Returns:
        A `Code` of three uses for each bit.

    Examples:
        >>> ibjax.channel.error_rate(ibjax.channel.schalkwijk_kailath(0), 0, max_bits=9999).errors
        0
    """
    variances = max(float(deviation(snr_db)) ** 2, 1e-12), float(deviation(feedback_snr_db)) ** 2
    groups = [group for group in range(1, 6) if as_count(bits, "bits") % group == 0]
    _, code = min((corrections(group, *variances) for group in groups), key=lambda pair: pair[0])
    return dataclasses.replace(code, bits=bits)
