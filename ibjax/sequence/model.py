"""What every language model does, given its predictions."""

import abc
import dataclasses
import math
from collections.abc import Generator

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import logsumexp

from ibjax.files import PathLike
from ibjax.saving import save_model
from ibjax.seeds import Seed, as_seed
from ibjax.sequence.tokens import END, Vocabulary, is_unknown, to_numbers, to_text

# Yields the next token's distribution, and is sent that token.
Reader = Generator[np.ndarray, int]


@dataclasses.dataclass(frozen=True, eq=False, repr=False)
class LanguageModel(abc.ABC):
    """One of words takes and gives `str`. One of bytes takes either, and gives `bytes`."""

    tokens: Vocabulary
    # How many words share the probability of <unk>.
    unknown_words: int = dataclasses.field(default=1, kw_only=True)

    @abc.abstractmethod
    def score(self, numbers: np.ndarray) -> np.ndarray:
        """The log-probability of each token but the first."""

    @abc.abstractmethod
    def read(self, numbers: np.ndarray) -> Reader:
        """Predict, one token at a time, what follows these."""

    def log_prob(self, text: str | bytes) -> np.ndarray:
        """The natural logarithm of each token's probability, given those before it.

        A word outside the vocabulary gets its share of the probability of `<unk>`.
        """
        numbers = to_numbers(self.tokens, text)
        if len(numbers) < 2:
            raise ValueError("the text is empty")
        unknown = is_unknown(self.tokens, text, numbers)
        return self.score(numbers) - unknown * np.float32(math.log(self.unknown_words))

    def count_unknown(self, text: str | bytes) -> int:
        """How many of its words are outside the vocabulary."""
        return int(is_unknown(self.tokens, text, to_numbers(self.tokens, text)).sum())

    def log_prob_by_line(self, text: str | bytes) -> list[np.ndarray]:
        """`log_prob` of each line by itself, with its end. A line without words has no tokens."""
        if self.tokens is None and isinstance(text, str):
            text = text.encode()
        end = END if isinstance(text, str) else END.encode()
        lines = [line + end for line in text.removesuffix(end).split(end)]  # type: ignore[arg-type,operator]
        if self.tokens is None:
            return [self.log_prob(line) for line in lines]
        if not self.forgets_at_line_ends():
            return [self.log_prob(line) if line.split() else np.zeros(0) for line in lines]
        lengths = [len(words) + bool(words) for words in (line.split() for line in lines)]
        return np.split(self.log_prob(text), np.cumsum(lengths)[:-1])

    def forgets_at_line_ends(self) -> bool:
        """Whether a model of words scores a line the same whatever stands above it."""
        return False

    def perplexity(self, text: str | bytes) -> float:
        """exp(−the mean of `log_prob`)."""
        return float(np.exp(-self.log_prob(text).mean(dtype=float)))

    def suggest(self, prefix: str | bytes = "", count: int = 5) -> list[tuple[str | bytes, float]]:
        """The most probable next tokens, with their probabilities."""
        chances = next(self.read(to_numbers(self.tokens, prefix, whole=False))).copy()
        chances[1] /= self.unknown_words
        best = np.argsort(-chances, kind="stable")[: max(count, 0)].tolist()
        return [(to_text(self.tokens, [i]), float(chances[i])) for i in best]

    def generate(
        self, prefix: str | bytes = "", length: int = 50, *, temperature: float = 1, seed: Seed = 0
    ) -> str | bytes:
        """`length` tokens that follow the prefix. At temperature 0, the most probable each time."""
        if not temperature >= 0:
            raise ValueError(f"temperature must be 0 or more, but is {temperature}")
        reader = self.read(to_numbers(self.tokens, prefix, False))
        rng = np.random.default_rng(as_seed(seed))
        chances, numbers = next(reader), []
        for _ in range(length):
            noisy = np.log(chances + 1e-300) + temperature * rng.gumbel(size=len(chances))
            # The temperature acts on each of the words in <unk>, and not on their sum.
            noisy[1] -= (1 - temperature) * math.log(self.unknown_words)
            numbers.append(int(noisy.argmax()))
            chances = reader.send(numbers[-1])
        return to_text(self.tokens, numbers)

    def neighbours(self, word: str | bytes, count: int = 10) -> list[tuple[str | bytes, float]]:
        """The tokens whose vectors point most nearly the same way, with their cosines."""
        raise ValueError("only a recurrent model has word vectors")

    def save(self, path: PathLike, overwrite: bool = False) -> None:
        """For `ibjax.sequence.load`."""
        save_model(path, "LanguageModel", self.state(), overwrite)

    def state(self) -> dict[str, object]:
        fields = {field.name: getattr(self, field.name) for field in dataclasses.fields(self)}
        return {"kind": type(self).__name__, **fields}


@dataclasses.dataclass(frozen=True, eq=False, repr=False)
class Mixture(LanguageModel):
    models: list[LanguageModel]
    weights: list[float]

    def score(self, numbers: np.ndarray) -> np.ndarray:
        scores = np.stack([model.score(numbers) for model in self.models], 1)
        return logsumexp(scores, 1, np.array(self.weights))

    def read(self, numbers: np.ndarray) -> Reader:
        readers = [model.read(numbers) for model in self.models]
        chances = [next(reader) for reader in readers]
        while True:
            token = yield np.dot(self.weights, chances)
            chances = [reader.send(token) for reader in readers]

    def state(self) -> dict[str, object]:
        return super().state() | {"models": [model.state() for model in self.models]}


def mix(*models: LanguageModel, weights: ArrayLike | None = None) -> LanguageModel:
    """The average of models: P = Σ wᵢ·Pᵢ.

    Args:
        models: fitted to one text.
        weights: one for each. By default they are equal.

    Returns:
        A `LanguageModel`.

    Examples:
        >>> models = [ibjax.sequence.ngram("a b c", order) for order in (1, 2)]
        >>> mix(*models).suggest("a", 1)[0][0]
        'b'
    """
    if not models or any(model.tokens != models[0].tokens for model in models):
        raise ValueError("the models must have one vocabulary: fit them to the same text and unit")
    weights = np.ones(len(models)) if weights is None else np.asarray(weights, float)
    if weights.shape != (len(models),) or not (weights.min() >= 0 and 0 < weights.sum() < np.inf):
        raise ValueError("weights must have a number of 0 or more for each model, and not all 0")
    shares, unknown = (weights / weights.sum()).tolist(), models[0].unknown_words
    return Mixture(models[0].tokens, list(models), shares, unknown_words=unknown)
