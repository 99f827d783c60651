"""Our learned code for the Gaussian channel with feedback, after Kim et al.'s Deepcode.

Encoder and decoder are recurrent networks over the channel's uses. Deepcode runs them along all
50 bits, with three uses for each. Here they run over a group of three bits, so every bit gets more
rounds of feedback, and the encoder can save its power for the rare group that is going wrong.
"""

import dataclasses
import functools

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array, lax

from ibjax.channel.code import BITS, Code, to_numbers
from ibjax.files import PathLike
from ibjax.layers import Tensor, Weights, random_matrix
from ibjax.saving import save_model

KIND, WIDTH, HEAD = "feedback code", 32, 64
GROUP, USES = 3, 9  # bits that are coded together, and their uses of the channel
# Just under 1, so that the error in measuring the power cannot take it over.
POWER = 0.995


def signs_of(messages: Tensor) -> Tensor:
    return 2 * (messages[:, None] >> np.arange(GROUP) & 1) - 1


def first_weights(seed: int) -> Weights:
    rng = np.random.default_rng(seed)
    random = functools.partial(random_matrix, rng)
    weights: Weights = {
        "messages": signs_of(np.arange(2**GROUP)) @ random(GROUP, WIDTH),
        "direct": 6 * np.eye(USES, GROUP),  # As in Deepcode, the bits themselves go first.
        "shares": np.ones(USES),
        "encoder_out": random(WIDTH, USES).T,
        "head_matrix": random(WIDTH + USES, HEAD),
        "head_bias": np.zeros(HEAD),
        "head_out": random(HEAD, 2**GROUP),
    }
    for side, inputs in ("encoder", 2), ("decoder", 1):
        weights |= {
            f"{side}_gains": rng.normal(0, 0.5, (USES, inputs, WIDTH)),
            f"{side}_bias": rng.normal(0, 0.3, (USES, WIDTH)),
            f"{side}_in_matrix": random(USES, WIDTH, WIDTH),
            f"{side}_back_matrix": random(USES, WIDTH, WIDTH),
        }
    return {name: array.astype(np.float32) for name, array in weights.items()}


def cells_of(weights: Weights, side: str) -> list[Tensor]:
    """Each use has a cell of its own, which learns faster than one for all."""
    return [weights[f"{side}_{name}"] for name in ("gains", "bias", "in_matrix", "back_matrix")]


def next_state(cell: list[Tensor], state: Array, *inputs: Array) -> Array:
    gains, bias, inward, back = cell
    drive = sum(value[:, None] * gain for value, gain in zip(inputs, gains, strict=True)) + bias
    return 0.8 * state + jax.nn.relu(state @ inward + drive) @ back


def symbols_for(
    weights: Weights, messages: Array, heard: Array, importance: Tensor | None = None
) -> tuple[Array, Array]:
    """Symbols [uses, groups], and each use's mean and variance before it is normalised.

    Those are measured on the batch if it has an `importance`, and else taken from the weights.
    """
    shares = weights["shares"] * (POWER / jnp.mean(weights["shares"] ** 2)) ** 0.5

    def step(carried: tuple, inputs: tuple) -> tuple:
        (state, last, last_heard), (cell, out, share, moments, own, heard) = carried, inputs
        state = next_state(cell, state, last + last_heard, last_heard)
        raw = jax.nn.relu(state) @ out + own
        if importance is not None:
            mean = raw @ importance
            moments = jnp.stack([mean, (raw - mean) ** 2 @ importance])
        symbol = share * (raw - moments[0]) * lax.rsqrt(moments[1] + 1e-9)
        return (state, symbol, heard), (symbol, moments)

    silence, cells = jnp.zeros_like(heard[0]), cells_of(weights, "encoder")
    direct = weights["direct"] @ signs_of(messages).T
    inputs = cells, weights["encoder_out"], shares, weights.get("moments"), direct, heard
    return lax.scan(step, (weights["messages"][messages], silence, silence), inputs)[1]


def logits_for(weights: Weights, received: Array) -> Array:
    """Of each group's messages, from [uses, groups]."""
    blank, cells = (
        jnp.zeros((received.shape[1], WIDTH), received.dtype),
        cells_of(weights, "decoder"),
    )
    state, _ = lax.scan(
        lambda state, use: (next_state(use[0], state, use[1]), None), blank, (cells, received)
    )
    hidden = jnp.hstack([state, received.T]) @ weights["head_matrix"] + weights["head_bias"]
    return jax.nn.relu(hidden) @ weights["head_out"]


@functools.partial(
    jax.tree_util.register_dataclass,
    data_fields=["weights"],
    meta_fields=["snr_db", "feedback_snr_db"],
)
@dataclasses.dataclass(frozen=True, eq=False)
class FeedbackCode(Code):
    """Its power is 1 at the SNRs that it was trained for. With more noise it spends more."""

    weights: Weights = dataclasses.field(repr=False)
    snr_db: float
    feedback_snr_db: float | None
    bits = BITS

    @property
    def uses(self) -> int:
        return -(-BITS // GROUP) * USES

    def send(self, bits: Array, heard: Array) -> Array:
        # The first bit fills the last group, which then sees random bits as the others do.
        messages = to_numbers(jnp.hstack([bits, bits[:, : -BITS % GROUP]]), GROUP)
        symbols = symbols_for(self.weights, messages, heard.reshape(-1, USES).T)[0]
        return symbols.T.reshape(heard.shape)

    def guess(self, received: Array) -> Array:
        chances = jax.nn.softmax(logits_for(self.weights, received.reshape(-1, USES).T))
        votes = (chances @ signs_of(np.arange(2**GROUP))).reshape(len(received), -1)
        return votes[:, :BITS].at[:, : -BITS % GROUP].add(votes[:, BITS:]) > 0

    def save(self, path: PathLike, overwrite: bool = False) -> None:
        """Write it to a file, for `load_feedback_code(path=...)`."""
        save_model(path, KIND, dataclasses.asdict(jax.device_get(self)), overwrite)
