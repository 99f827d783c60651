"""A code's bit error rate, by simulation."""

from concurrent.futures import ThreadPoolExecutor
from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array
from scipy.special import gammaincinv

from ibjax.channel.channels import deviation, gaussian_with_feedback
from ibjax.channel.code import Code
from ibjax.display import brief
from ibjax.inputs import as_count
from ibjax.seeds import Seed, as_seed

# XLA keeps a CPU's small steps on one core, so batches run side by side.
BATCH_BITS, SIDE_BY_SIDE = 102_400, 2
# Folds the 64 bits of a seed into the 32 that JAX takes.
PRIME = 2**31 - 1


@brief
class ErrorRate(NamedTuple):
    """What a simulation saw.

    Attributes:
        rate: the share of bits that were wrong.
        low: the lower end of its 95% interval.
        high: the upper end.
        errors: the bits that were wrong.
        bits: the bits that were sent.
        block_rate: the share of blocks with an error.
        power: the mean square of the symbols.
    """

    rate: float
    low: float
    high: float
    errors: int
    bits: int
    block_rate: float
    power: float


@jax.jit(static_argnames="blocks")
def one_batch(code: Code, key: Array, number: int, snrs: tuple, blocks: int) -> tuple[Array, Array]:
    """Each block's errors, and the mean power."""
    keys = jax.random.split(jax.random.fold_in(key, number))
    bits = jax.random.bernoulli(keys[0], shape=(blocks, code.bits))
    symbols, received = gaussian_with_feedback(keys[1], code, bits, *snrs)
    return (code.decode(received) != bits).sum(1), jnp.mean(symbols**2)


def interval(total: float, squares: float, burst: float) -> tuple[float, float]:
    """For a sum of bursts: Fay and Feuer's gamma interval, which is Poisson's if each is 1."""

    def quantile(mean: float, variance: float, level: float) -> float:
        return float(gammaincinv(mean**2 / variance, level) * variance / mean) if mean else 0.0

    return quantile(total, squares, 0.025), quantile(total + burst, squares + burst**2, 0.975)


def error_rate(
    code: Code,
    snr_db: float,
    feedback_snr_db: float | None = None,
    *,
    errors: int = 100,
    max_bits: int = 10**8,
    seed: Seed = 0,
) -> ErrorRate:
    """Send random bits over the Gaussian channel, in whole batches, and count the wrong ones.

    Args:
        code: a `Code`.
        snr_db: in decibels. The noise has the variance 10^(−SNR/10); None is no noise.
        feedback_snr_db: likewise for the feedback.
        errors: stop once this many are wrong.
        max_bits: or once this many are sent.
        seed: an integer or a JAX key.

    Returns:
        An `ErrorRate`.

    Examples:
        >>> from ibjax.channel import repetition
        >>> found = error_rate(repetition(), 0)
        >>> found.low < 0.0416 < found.high
        True
    """
    errors, max_bits = as_count(errors, "errors"), as_count(max_bits, "max_bits")
    snrs = tuple(
        float(snr) if snr is not None and deviation(snr) else None
        for snr in (snr_db, feedback_snr_db)
    )
    blocks = max(min(BATCH_BITS, -(-max_bits // SIDE_BY_SIDE)) // code.bits, 1)
    sizes, seen = np.arange(code.bits + 1), np.zeros(code.bits + 1, np.int64)
    key = jax.random.key(as_seed(seed) % PRIME)
    powers: list[float] = []

    def run(number: int) -> tuple:
        return jax.device_get(one_batch(code, key, number, snrs, blocks))

    with ThreadPoolExecutor(SIDE_BY_SIDE) as threads:
        while seen @ sizes < errors and seen.sum() * code.bits < max_bits:
            for wrong, power in threads.map(run, range(len(powers), len(powers) + SIDE_BY_SIDE)):
                seen += np.bincount(wrong, minlength=len(seen))
                powers.append(power)
    total, bits = int(seen @ sizes), int(seen.sum()) * code.bits
    # With no error seen, nothing says that the next would not take a whole block.
    low, high = interval(total, int(seen @ sizes**2), int(sizes[seen > 0].max()) or code.bits)
    block_rate, power = float(seen[1:].sum() / seen.sum()), float(np.mean(powers, dtype=float))
    return ErrorRate(total / bits, low / bits, min(high / bits, 1), total, bits, block_rate, power)
