"""The adversarial loss, after Rippel and Bourdev: a critic tells originals from reconstructions."""

import itertools

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array, lax
from jax.nn import softplus

from ibjax.layers import Weights, convolve, dense, random_matrix, to_blocks

WIDTHS = 2, 32, 64, 64
# The generator's losses: squared error, fooling the critic, and matching the critic's features.
FIDELITY, FOOLING, MATCHING = 30.0, 0.1, 1.0
# Features are matched as means over this many regions each way: texture, and not its place.
REGIONS = 8


def first_critic(seed: int) -> Weights:
    rng, critic = np.random.default_rng(seed), {}
    for number, (inputs, outputs) in enumerate(itertools.pairwise(WIDTHS)):
        critic[f"critic_{number}_matrix"] = random_matrix(rng, 36 * inputs, outputs, gain=2**0.5)
        critic[f"critic_{number}_verdict"] = rng.normal(0, 0.1, (outputs, 1))
    return {name: array.astype(np.float32) for name, array in critic.items()}


def by_region(x: Array) -> Array:
    side = x.shape[1] // REGIONS
    return x.reshape(len(x), REGIONS, side, REGIONS, side, -1).mean((2, 4))


def judge(critic: Weights, candidate: Array) -> tuple[Array, list[Array]]:
    """How real each region's brightness looks; and its features, by scale.

    It does not see what the decoder was told, or it would ask for any error of the usual size.
    """
    slopes = [candidate[..., 0] - jnp.roll(candidate[..., 0], 1, axis) for axis in (1, 2)]
    hidden, verdicts, features = jnp.arcsinh(8 * jnp.stack(slopes, -1)), [], []
    for number in range(len(WIDTHS) - 1):
        drive = convolve(to_blocks(hidden, 2), critic[f"critic_{number}_matrix"])
        hidden = jax.nn.leaky_relu(drive, 0.2)
        features.append(by_region(hidden))
        verdicts.append(dense(features[-1], critic[f"critic_{number}_verdict"]))
    return jnp.sum(jnp.stack(verdicts), 0), features


def contest(weights: Weights, originals: Array, textured: Array) -> Array:
    """Both players' losses in one, each with the other held still."""
    real, wanted = judge(weights, originals)
    seen_through = softplus(judge(weights, lax.stop_gradient(textured))[0] - real).mean()
    fake, found = judge(lax.stop_gradient(weights), textured)
    real, wanted = lax.stop_gradient((real, wanted))
    unlike = [abs(a - b).mean() / abs(a).mean() for a, b in zip(wanted, found, strict=True)]
    error = jnp.square(textured - originals).mean()
    return (
        seen_through
        + FIDELITY * error
        + FOOLING * softplus(real - fake).mean()
        + MATCHING * sum(unlike)
    )
