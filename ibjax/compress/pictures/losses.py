"""Rate plus distortion, with the quantiser as it is in coding."""

import jax
import jax.numpy as jnp
from jax import Array, lax
from jax.nn import softplus

from ibjax.compress.pictures import network
from ibjax.compress.pictures.network import REFINEMENT, Known
from ibjax.compress.pictures.transform import GROUP, GROUPS, analyse
from ibjax.layers import Tensor, Weights

# Nats for a squared error of one step. At high rates a step of 1 is best where this is 6.
PRICE = 7.0
LEVELS = 2
WINDOW = 0.2


def by_group(x: Tensor) -> Array:
    return jnp.moveaxis(x.reshape(*x.shape[:3], GROUPS, GROUP), 3, 0)


def nats(logits: Tensor, signs: Array, magnitudes: Array, below: Array) -> tuple[Array, Array]:
    """The cost of each symbol, and of going from `below` to one more."""
    present, positive, log_scale = jnp.split(logits, 3, -1)
    decay = jnp.exp(-log_scale.clip(-3, 12))
    # Past 1 a magnitude is half-logistic: it reaches m with chance 2·sigmoid((1 − m)·decay).
    first = -present + softplus(-signs * positive) - jnp.log(-2 * jnp.expm1(-decay))
    rest = softplus((magnitudes - 1) * decay) + softplus(-magnitudes * decay)
    cost = softplus(present) + jnp.where(magnitudes > 0, first + rest, 0)
    rise = jnp.where(
        below > 0, decay * jnp.tanh(below * decay / 2), first + jnp.log(2) + softplus(-decay)
    )
    return cost, rise


def layer(weights: Weights, details: Tensor, means: Tensor, known: Known) -> tuple[Known, Array]:
    """Code one level's residual. Returns what is then known, and each picture's nats."""
    residual = details - lax.stop_gradient(known.details)
    signs, smooth = (
        jnp.sign(lax.stop_gradient(residual)),
        network.apply_dead_zone(weights, residual, known),
    )
    hard, below = jnp.round(lax.stop_gradient(smooth)).clip(0), jnp.floor(smooth).clip(0)
    # A change matters only where it carries a value over a threshold, so the gradient is a narrow
    # bump there. It is zero in value, and multiplies the whole jump in cost between the two sides.
    bump = jax.nn.relu(1 - abs(smooth - below - 0.5) / WINDOW) / WINDOW
    crossing = lax.stop_gradient(bump) * (smooth - lax.stop_gradient(smooth))
    magnitudes = hard + crossing

    def step(context: Tensor, inputs: tuple) -> tuple[Tensor, Tensor]:
        group, signs, magnitudes, past = inputs
        features = network.signed_features(signs, magnitudes)
        second = network.second_context(group, context, features)
        both = jnp.where(network.chessboard(context)[..., None], second, context)
        return network.next_context(group, context, features), network.prediction(group, both, past)

    context = network.first_context(weights, lax.stop_gradient(means), known)
    grouped = map(by_group, (signs, magnitudes, lax.stop_gradient(known.details)))
    logits = lax.scan(step, context, (network.groups_of(weights), *grouped))[1]
    cost, rise = nats(logits, *map(by_group, (signs, hard, below)))
    # The squared error's slope is wanted halfway between the two sides, and not at the near one.
    jumps = lax.stop_gradient(rise) + by_group(2 * PRICE * (below + 0.5 - hard))
    total = (cost + by_group(crossing) * jumps).sum((0, 2, 3, 4))
    return network.update_state(weights, known, signs, magnitudes), total


def code(weights: Weights, pictures: Array, layers: int) -> tuple[Array, Array]:
    """After each layer, in the first one's steps: the pictures, and the nats so far."""
    top: Tensor = pictures
    levels: list[Tensor] = []
    for _ in range(LEVELS):
        top, details = analyse(weights, top)
        levels.insert(0, details)

    def step(before: list[Known], scale: Tensor) -> tuple[list[Known], tuple]:
        means: Tensor = top * scale
        spent, after = jnp.zeros(len(top)), []
        means += lax.stop_gradient(jnp.round(means) - means)
        for details, known in zip(levels, before, strict=True):
            known, cost = layer(weights, details * scale, means, known)
            means, spent = network.reconstruct(weights, means, known), spent + cost
            after.append(Known(known.details * REFINEMENT, known.state))
        return after, (means / scale, spent)

    nothing, scales = list(map(Known.nothing, levels)), float(REFINEMENT) ** jnp.arange(layers)
    outputs, spent = lax.scan(step, nothing, scales, unroll=layers == 1)[1]
    return outputs, spent.cumsum(0)


def rate_distortion(weights: Weights, batch: tuple, layers: int) -> tuple[Array, Array]:
    """The mean loss a pixel, and the last layer's pictures."""
    pictures, emphasis = batch
    outputs, spent = code(weights, pictures, layers)
    scales = float(REFINEMENT) ** jnp.arange(layers)[:, None]
    errors = jnp.square(outputs - pictures[None]).sum((2, 3, 4)) * scales**2
    each = (spent + PRICE * errors) * emphasis[None] / scales
    return each.mean() / (pictures[0].size / 3), outputs[-1]
