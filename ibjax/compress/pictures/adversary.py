"""Rippel and Bourdev's adversarial loss: a critic guesses which of two pictures is the original."""

import itertools

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array, lax
from jax.nn import softplus

from ibjax.compress.pictures.exact import Weights, convolve, dense, to_blocks

WIDTHS = 6, 16, 32, 48
# The critic rests while it is right more often than the second. Under the first, it is ignored.
ACCURACIES = 0.6, 0.95
STRENGTH = 0.3


def first_critic(seed: int) -> Weights:
    rng, critic = np.random.default_rng(seed), {}
    for number, (inputs, outputs) in enumerate(itertools.pairwise(WIDTHS)):
        critic[f"critic_{number}_matrix"] = rng.normal(
            0, (18 * inputs) ** -0.5, (36 * inputs, outputs)
        )
        critic[f"critic_{number}_verdict"] = rng.normal(0, 0.1, (outputs, 1))
    return {name: array.astype(np.float32) for name, array in critic.items()}


def margins(critic: Weights, originals: Array, decoded: Array) -> Array:
    """The logit of being right, for each region of each pair, summed over three scales.

    A pair is shown in one order or the other by its place in the batch, unseen by the critic.
    """
    order = (jnp.arange(len(originals)) % 2 * 2 - 1)[:, None, None, None]
    middle, half = (originals + decoded) / 2, order * (originals - decoded) / 2
    hidden, total = jnp.concatenate([middle + half, middle - half], -1), 0.0
    hidden = 2 * (hidden - jnp.roll(hidden, (1, 1), (1, 2)))
    for number in range(len(WIDTHS) - 1):
        hidden = convolve(to_blocks(hidden, 2), critic[f"critic_{number}_matrix"])
        hidden = jax.nn.leaky_relu(hidden, 0.2)
        verdict = dense(hidden, critic[f"critic_{number}_verdict"])
        total += to_blocks(verdict, verdict.shape[1] // 8).mean(-1, keepdims=True)
    return order * total


def contest(weights: Weights, accuracy: Array, originals: Array, decoded: Array) -> tuple:
    """Both players' losses in one, each with the other held still, and the running accuracy."""
    judged = margins(weights, originals, lax.stop_gradient(decoded))
    fooled = margins(lax.stop_gradient(weights), originals, decoded)
    loss = (accuracy < ACCURACIES[1]) * 0.1 * softplus(-judged).mean()
    loss += (accuracy > ACCURACIES[0]) * STRENGTH * softplus(fooled).mean()
    return loss, 0.9 * accuracy + 0.1 * (judged > 0).mean()
