"""What every language model does, given its predictions."""

import abc
import dataclasses
from collections.abc import Generator
from typing import Any

import numpy as np
from scipy.special import logsumexp

from ibjax.files import PathLike
from ibjax.saving import save_model
from ibjax.sequence.tokens import Vocabulary, to_numbers, to_text

# Yields the next token's distribution, and is sent that token.
Reader = Generator[np.ndarray, int]


@dataclasses.dataclass(frozen=True, eq=False, repr=False)
class LanguageModel(abc.ABC):
    """One of words takes and gives `str`. One of bytes takes either, and gives `bytes`."""

    tokens: Vocabulary

    @abc.abstractmethod
    def score(self, numbers: np.ndarray) -> np.ndarray:
        """The log-probability of each token but the first."""

    @abc.abstractmethod
    def read(self, numbers: np.ndarray) -> Reader:
        """Predict, one token at a time, what follows these."""

    def log_prob(self, text: str | bytes) -> np.ndarray:
        """The natural logarithm of each token's probability, given those before it."""
        numbers = to_numbers(self.tokens, text)
        if len(numbers) < 2:
            raise ValueError("the text is empty")
        return self.score(numbers)

    def perplexity(self, text: str | bytes) -> float:
        return float(np.exp(-self.log_prob(text).mean(dtype=float)))

    def suggest(self, prefix: str | bytes = "", count: int = 5) -> list[tuple[Any, float]]:
        """The most probable next tokens, with their probabilities."""
        chances = next(self.read(to_numbers(self.tokens, prefix, whole=False)))
        best = np.argsort(-chances, kind="stable")[: max(count, 0)].tolist()
        return [(to_text(self.tokens, [i]), float(chances[i])) for i in best]

    def generate(
        self, prefix: str | bytes = "", length: int = 50, *, temperature: float = 1, seed: int = 0
    ) -> str | bytes:
        """`length` tokens that follow the prefix. At temperature 0, the most probable each time."""
        if not temperature >= 0:
            raise ValueError(f"temperature must be 0 or more, but is {temperature}")
        reader, rng = self.read(to_numbers(self.tokens, prefix, False)), np.random.default_rng(seed)
        chances, numbers = next(reader), []
        for _ in range(length):
            noisy = np.log(chances + 1e-300) + temperature * rng.gumbel(size=len(chances))
            numbers.append(int(noisy.argmax()))
            chances = reader.send(numbers[-1])
        return to_text(self.tokens, numbers)

    def neighbours(self, word: str | bytes, count: int = 10) -> list[tuple[Any, float]]:
        """The tokens whose vectors point most nearly the same way, with their cosines."""
        raise ValueError("only a recurrent model has word vectors")

    def save(self, path: PathLike, overwrite: bool = False) -> None:
        """For `ibjax.sequence.load`."""
        save_model(path, "LanguageModel", self.state(), overwrite)

    def state(self) -> dict[str, Any]:
        fields = {field.name: getattr(self, field.name) for field in dataclasses.fields(self)}
        return {"kind": type(self).__name__, **fields}


@dataclasses.dataclass(frozen=True, eq=False, repr=False)
class Mixture(LanguageModel):
    models: list[Any]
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

    def state(self) -> dict[str, Any]:
        return super().state() | {"models": [model.state() for model in self.models]}


def mix(*models: LanguageModel, weights: Any = None) -> LanguageModel:
    """The average of models that were fitted to one text, by default with equal weights."""
    if not models or any(model.tokens != models[0].tokens for model in models):
        raise ValueError("the models must have one vocabulary: fit them to the same text and unit")
    weights = np.ones(len(models)) if weights is None else np.asarray(weights, float)
    if weights.shape != (len(models),) or not (weights.min() >= 0 and 0 < weights.sum() < np.inf):
        raise ValueError("weights must have a number of 0 or more for each model, and not all 0")
    return Mixture(models[0].tokens, list(models), (weights / weights.sum()).tolist())
