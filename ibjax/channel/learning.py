"""Training a feedback code, and loading one."""

from collections.abc import Iterator
from pathlib import Path

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array, lax

from ibjax.channel.channels import deviation
from ibjax.channel.feedback import (
    GROUP,
    KIND,
    USES,
    FeedbackCode,
    first_weights,
    logits_for,
    signs_of,
    symbols_for,
)
from ibjax.files import PathLike
from ibjax.layers import Weights
from ibjax.saving import load_model
from ibjax.seeds import Seed, as_seed
from ibjax.training import Progress, muon, train

SHIPPED: dict[float | None, str] = {None: "noiseless.npz", 20: "20dB.npz", 10: "10dB.npz"}
BATCH, LEARNING_RATE = 1024, 4e-3
# Errors are too rare to learn from, so training draws some noise louder, and weighs it down.
LOUDER = np.array([[1, 1.3, 1.65], [1, 1.05, 1.1]])  # forward and feedback
CALIBRATION = 2**15, 64  # groups at a time, and times


def load_feedback_code(
    feedback_snr_db: float | None = None, *, snr_db: float = 0, path: PathLike | None = None
) -> FeedbackCode:
    """A shipped feedback code, or one of your own.

    Args:
        feedback_snr_db: 10, 20, or None for noiseless feedback.
        snr_db: 0, which all the shipped codes are for.
        path: a file that `FeedbackCode.save` wrote, in place of those.

    Returns:
        A `FeedbackCode`.

    Examples:
        >>> ibjax.channel.load_feedback_code(20).uses
        153
    """
    if path is None:
        if deviation(snr_db) != 1 or (
            deviation(feedback_snr_db) and feedback_snr_db not in SHIPPED
        ):
            raise ValueError(
                f"no code is shipped for {snr_db} dB with feedback at {feedback_snr_db} dB. "
                "There are codes for 0 dB, with feedback that is noiseless (None), at 20 dB or at "
                "10 dB. Train another with train_feedback_code, or `ibjax channel train`"
            )
        path = Path(__file__).parent / "shipped" / SHIPPED.get(feedback_snr_db, SHIPPED[None])
    return jax.device_put(load_model(path, {KIND: FeedbackCode}))


def draws(size: int, forward: float, feedback: float, rng: np.random.Generator) -> Iterator[tuple]:
    """Messages, forward noise, both noises, and each group's importance."""
    while True:
        normal = rng.standard_normal((2, USES, size), np.float32)
        normal *= LOUDER[:, None, np.arange(size) % LOUDER.shape[1]]
        energy = np.square(normal).sum(1, dtype=float).T
        importance = 1 / np.exp(energy @ (1 - LOUDER**-2) / 2 - USES * np.log(LOUDER).sum(0)).mean(
            1
        )
        noise, shares = forward * normal[0], (importance / importance.sum()).astype(np.float32)
        yield rng.integers(2**GROUP, size=size), noise, noise + feedback * normal[1], shares


def loss(weights: Weights, usual: Array, batch: tuple) -> tuple[Array, Array]:
    """The bits' cross-entropy. Its slope is relative to its usual size, which falls far."""
    messages, noise, heard, importance = batch
    logits = logits_for(weights, symbols_for(weights, messages, heard, importance)[0] + noise)
    odds = jnp.exp((logits - lax.stop_gradient(logits.max(1, keepdims=True))).clip(-60))
    ones = signs_of(np.arange(2**GROUP)) > 0
    log_odds = jnp.log(odds @ ones) - jnp.log(odds @ ~ones)
    nats = jax.nn.softplus(-signs_of(messages) * log_odds).mean(1) @ importance
    still = lax.stop_gradient(nats)
    usual = 0.98 * usual + 0.02 * still + 1e-20
    return still + 0.1 * (nats - still) / usual, usual


def calibrated(weights: Weights, batches: Iterator[tuple]) -> Weights:
    """With the moments that normalise each use fixed, so that no block depends on its batch."""
    measure = jax.jit(symbols_for)
    with jax.numpy_rank_promotion("allow"), jax.default_matmul_precision("highest"):
        found = [
            measure(weights, messages, heard, importance)[1]
            for _, (messages, _, heard, importance) in zip(
                range(CALIBRATION[1]), batches, strict=False
            )
        ]
    return weights | {"moments": jnp.asarray(np.mean(found, 0))}


def train_feedback_code(
    snr_db: float = 0,
    feedback_snr_db: float | None = None,
    *,
    steps: int = 10_000,
    seed: Seed = 0,
    progress: Progress | None = None,
    checkpoint: PathLike | None = None,
) -> FeedbackCode:
    """Train a code for 50 bits in 153 uses, on the cross-entropy of its bits.

    Args:
        snr_db: in decibels. The noise has the variance 10^(−SNR/10); None is no noise.
        feedback_snr_db: likewise for the feedback.
        steps: of the optimiser.
        seed: an integer or a JAX key.
        progress: called with the step, the steps and the loss.
        checkpoint: a file that the run is saved in twice a minute, and resumed from.

    Returns:
        A `FeedbackCode`.

    Examples:
        >>> code = ibjax.channel.train_feedback_code(0, 15)  # doctest: +SKIP
    """
    noises = float(deviation(snr_db)), float(deviation(feedback_snr_db))
    if not noises[0]:
        raise ValueError("snr_db must be finite: a channel without noise needs no code")
    seed = as_seed(seed)
    batches = draws(BATCH, *noises, np.random.default_rng([seed, 0]))
    weights = first_weights(seed)
    weights = train(
        weights, loss, jnp.float32(0.7), batches, steps, LEARNING_RATE, progress, checkpoint, muon
    )
    fresh = draws(CALIBRATION[0], *noises, np.random.default_rng([seed, 1]))
    return FeedbackCode(calibrated(weights, fresh), snr_db, feedback_snr_db)
