"""A recurrent language model: one LSTM layer, whose word vectors also score the next word."""

import dataclasses
import functools
import itertools
from collections.abc import Iterator
from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array, lax

from ibjax.files import PathLike
from ibjax.inputs import as_count
from ibjax.layers import random_matrix
from ibjax.seeds import Seed, as_seed
from ibjax.sequence.model import LanguageModel, Reader
from ibjax.sequence.tokens import learn_tokens, size_of, to_numbers, to_text
from ibjax.streams import in_streams
from ibjax.training import Progress, train

STREAMS, SPAN = 32, 32
LEAST_STEPS = 200
LEARNING_RATE = 6e-3
DROPOUT = 0.2
# In training, this many sampled words stand for a larger vocabulary: several times as fast.
NEGATIVES = 1024
CHUNK = 512


class LSTM(NamedTuple):
    vectors: Array  # [tokens, width]
    bias: Array  # [tokens]
    from_input: Array  # [width, 4·width]
    from_state: Array
    gate_bias: Array

    def run(self, state: Array, inputs: Array) -> tuple[Array, Array]:
        """From a state [2, streams, width], through vectors [time, streams, width]."""

        def step(state: Array, drive: Array) -> tuple[Array, Array]:
            *gates, candidate = jnp.split(drive + state[0] @ self.from_state, 4, -1)
            # The forget gate leans toward keeping, so that memory can be learned at all.
            input_gate, forget_gate, output_gate = map(
                jax.nn.sigmoid, (gates[0], gates[1] + 1, gates[2])
            )
            cell = forget_gate * state[1] + input_gate * jnp.tanh(candidate)
            output = output_gate * jnp.tanh(cell)
            return jnp.stack([output, cell]), output

        return lax.scan(step, state, inputs @ self.from_input + self.gate_bias[None, None])

    def logits(self, outputs: Array, tokens: Array | slice = slice(None)) -> Array:
        return outputs @ self.vectors[tokens].T + self.bias[tokens][None]


def loss(network: LSTM, state: Array, batch: tuple) -> tuple[Array, Array]:
    numbers, kept, negatives, log_expected = batch
    masks = kept / (1 - DROPOUT)
    state, outputs = network.run(state, network.vectors[numbers[:-1]] * masks[0])
    outputs, truth = (outputs * masks[1]).reshape(-1, outputs.shape[-1]), numbers[1:].ravel()
    own = jnp.sum(outputs * network.vectors[truth], 1) + network.bias[truth]
    # Each sampled word counts for the words that it stands for, so the sum is unbiased.
    others = network.logits(outputs, negatives) - log_expected[None] - own[:, None]
    others = jnp.where(negatives[None] == truth[:, None], -jnp.inf, others.clip(max=60))
    return jnp.log1p(jnp.exp(others).sum(1)).mean(), state


def batches(
    streams: np.ndarray, shares: np.ndarray, width: int, rng: np.random.Generator
) -> Iterator[tuple]:
    negatives, expected = np.arange(len(shares)), np.ones(len(shares))
    odds = shares**0.6 / np.sum(shares**0.6)
    marks, span = odds.cumsum() * NEGATIVES, min(SPAN, len(streams) - 1)
    for first in itertools.cycle(range(0, len(streams) - 1, span)):
        if len(shares) > NEGATIVES:
            negatives = marks.searchsorted(np.arange(NEGATIVES) + rng.random()).clip(
                max=len(shares) - 1
            )
            expected = NEGATIVES * odds[negatives]
        kept = rng.random((2, span, streams.shape[1], width), np.float32) > DROPOUT
        yield (
            streams[first:][: span + 1] if first + span < len(streams) else streams[-span - 1 :],
            kept,
            negatives,
            np.log(expected, dtype=np.float32),
        )


@jax.jit
def advance(network: LSTM, state: Array, numbers: Array) -> tuple[Array, Array]:
    """The state after these tokens, and the log-probabilities of what follows each."""
    state, outputs = network.run(state, network.vectors[numbers][:, None])
    return state, jax.nn.log_softmax(network.logits(outputs[:, 0]))


@dataclasses.dataclass(frozen=True, eq=False, repr=False)
class Recurrent(LanguageModel):
    weights: list[np.ndarray]

    @functools.cached_property
    def network(self) -> LSTM:
        return LSTM(*map(jnp.asarray, self.weights))

    @property
    def blank(self) -> np.ndarray:
        return np.zeros((2, 1, self.weights[0].shape[1]), np.float32)

    def score(self, numbers: np.ndarray) -> np.ndarray:
        state, scores, padded = self.blank, [], np.pad(numbers, (0, CHUNK))
        for first in range(0, len(numbers) - 1, CHUNK):
            state, logs = advance(self.network, state, padded[first:][:CHUNK])
            scores.append(np.asarray(logs)[np.arange(CHUNK), padded[first + 1 :][:CHUNK]])
        return np.concatenate(scores)[: len(numbers) - 1]

    def read(self, numbers: np.ndarray) -> Reader:
        state, unread = self.blank, numbers.tolist()
        while True:
            for token in unread:
                state, logs = advance(self.network, state, np.array([token]))
            unread = [(yield np.exp(np.asarray(logs, float)[0]))]

    def neighbours(self, word: str | bytes, count: int = 10) -> list[tuple[str | bytes, float]]:
        numbers = to_numbers(self.tokens, word, whole=False)[1:]
        if len(numbers) != 1 or (self.tokens is not None and word not in self.tokens):
            raise ValueError(f"{word!r} is not a token of the model's vocabulary")
        vectors = self.weights[0] - self.weights[0].mean(0)
        vectors /= np.linalg.norm(vectors, axis=1, keepdims=True)
        cosines = vectors @ vectors[numbers[0]]
        nearest = [i for i in np.argsort(-cosines).tolist() if i != numbers[0]][: max(count, 0)]
        return [(to_text(self.tokens, [i]), float(cosines[i])) for i in nearest]


def recurrent(
    text: str | bytes,
    *,
    unit: str = "word",
    width: int = 256,
    epochs: int = 4,
    seed: Seed = 0,
    progress: Progress | None = None,
    checkpoint: PathLike | None = None,
) -> LanguageModel:
    """Train an LSTM on the cross-entropy of each next token.

    Args:
        text: words, a sentence to a line; or bytes.
        unit: "word" or "byte".
        width: of its state and its word vectors.
        epochs: passes over the text. A short text gets more, up to 200 steps.
        seed: an integer or a JAX key.
        progress: called with the step, the steps and the loss.
        checkpoint: a file that the run is saved in twice a minute, and resumed from.

    Returns:
        A `LanguageModel`.

    Examples:
        >>> recurrent("one two three\\n" * 99, width=16).suggest("one", 1)[0][0]
        'two'
    """
    width, epochs = as_count(width, "width"), as_count(epochs, "epochs")
    tokens, numbers, unknown = learn_tokens(text, unit)
    rng = np.random.default_rng(as_seed(seed))
    shares = (np.bincount(numbers, minlength=size_of(tokens)) + 0.5) / len(numbers)
    streams = in_streams(numbers, int(np.clip(len(numbers) // (4 * SPAN), 1, STREAMS)))
    gates = random_matrix(rng, 2, width, 4 * width)
    arrays = rng.normal(0, 0.1, (len(shares), width)), np.log(shares), *gates, np.zeros(4 * width)
    network = train(
        LSTM(*(jnp.asarray(array, jnp.float32) for array in arrays)),
        loss,
        jnp.zeros((2, streams.shape[1], width), jnp.float32),
        batches(streams, shares, width, rng),
        max(epochs * len(streams) // SPAN, LEAST_STEPS),
        LEARNING_RATE,
        progress,
        checkpoint,
    )
    weights = [np.asarray(array) for array in jax.tree.leaves(network)]
    return Recurrent(tokens, weights, unknown_words=unknown)
