"""N-grams with interpolated, modified Kneser-Ney smoothing (Chen and Goodman).

An n-gram's key is its context's number × the vocabulary's size + its last token, and its own
number is its place among the sorted keys. In a model of words, no context reaches past the start
of its line.
"""

import dataclasses
import functools
from collections.abc import Iterator

import numpy as np

from ibjax.inputs import as_count
from ibjax.sequence.model import LanguageModel, Reader
from ibjax.sequence.tokens import Vocabulary, learn_tokens, size_of

MAX_ORDER = 16
USUAL_DISCOUNT = 0.75
# If a greater share of the n-grams is seen five times or more, the rarer ones say nothing of them.
MOST_FREQUENT = 0.9


def contexts_after(
    grams: np.ndarray, numbers: np.ndarray, tokens: Vocabulary, order: int
) -> np.ndarray:
    """Each position's context: the n-gram that ends just before it, or −1."""
    if tokens is not None and order > 1:
        grams = np.where(numbers == 0, -1, grams)
    return np.r_[-1, grams[:-1]]


def discounts(counts: np.ndarray) -> np.ndarray:
    """What is taken from each count, by how many n-grams have counts of 1 to 4.

    The formula holds where those numbers fall, as in natural text. In a text that repeats they do
    not, and a few stray lines would decide it.
    """
    n, sizes = np.bincount(counts.clip(max=5), minlength=6), np.arange(1, 4)
    if n[1:5].all() and n[1] > n[2] > n[3:5].max() and (counts >= 5).mean() < MOST_FREQUENT:
        taken = sizes - (sizes + 1) * n[1] / (n[1] + 2 * n[2]) * n[2:5] / n[1:4]
        if taken.min() > 0:
            return np.r_[0, taken][counts.clip(max=3)]
    return np.minimum(counts, USUAL_DISCOUNT)


@dataclasses.dataclass(frozen=True, eq=False, repr=False)
class NGram(LanguageModel):
    keys: list[np.ndarray]  # for each order
    counts: list[np.ndarray]

    @functools.cached_property
    def levels(self) -> list[tuple[np.ndarray, np.ndarray, np.ndarray]]:
        """For each order: the keys, their own probability, and what each context passes down."""
        levels, contexts = [], 1
        for keys, counts in zip(self.keys, self.counts, strict=True):
            context, taken = keys // size_of(self.tokens), discounts(counts)
            # One more of each stands for those never seen, at index −1.
            total, spare = (np.bincount(context, n, contexts + 1) for n in (counts, taken))
            own = np.r_[(counts - taken) / total[context].clip(1), 0]
            levels.append((np.r_[keys, 2**62], own, np.where(total > 0, spare / total.clip(1), 1)))
            contexts = len(keys)
        return levels

    def look_up(self, numbers: np.ndarray) -> Iterator[tuple[np.ndarray, np.ndarray]]:
        """For each order: the number of each position's context and of its n-gram, or −1."""
        contexts = np.zeros(len(numbers), np.int64)
        for order, (keys, _, _) in enumerate(self.levels, 1):
            wanted = contexts * size_of(self.tokens) + numbers
            places = keys.searchsorted(wanted)
            grams = np.where(keys[places] == wanted, places, -1)
            yield contexts, grams
            contexts = contexts_after(grams, numbers, self.tokens, order)

    def forgets_at_line_ends(self) -> bool:
        return True

    def score(self, numbers: np.ndarray) -> np.ndarray:
        chances = np.full(len(numbers), 1 / size_of(self.tokens))
        for (_, own, spare), (contexts, grams) in zip(
            self.levels, self.look_up(numbers), strict=True
        ):
            chances = own[grams] + spare[contexts] * chances
        return np.log(chances[1:])

    def read(self, numbers: np.ndarray) -> Reader:
        size = size_of(self.tokens)
        while True:
            numbers, chances = np.r_[numbers[-len(self.keys) :], 0], np.full(size, 1 / size)
            for (keys, own, spare), (contexts, _) in zip(
                self.levels, self.look_up(numbers), strict=True
            ):
                followers = slice(*keys.searchsorted((contexts[-1] + np.arange(2)) * size))
                chances *= spare[contexts[-1]]
                chances[keys[followers] % size] += own[followers]
            numbers[-1] = yield chances


def ngram(text: str | bytes, order: int = 5, *, unit: str = "word") -> LanguageModel:
    """Fit n-grams with interpolated, modified Kneser-Ney smoothing.

    Args:
        text: words, a sentence to a line; or bytes.
        order: n. The model looks n − 1 tokens back.
        unit: "word" or "byte".

    Returns:
        A `LanguageModel`.

    Examples:
        >>> ngram("the cat sat\\nthe cat ran\\nthe dog sat").suggest("the", 1)[0][0]
        'cat'
    """
    order = as_count(order, "order", most=MAX_ORDER)
    tokens, numbers, unknown = learn_tokens(text, unit)
    contexts, all_keys, all_counts = np.zeros(len(numbers), np.int64), [], []
    shorter = None
    for length in range(1, order + 1):
        where = np.flatnonzero(contexts >= 0)
        keys, first, places, counts = np.unique(
            contexts[where] * size_of(tokens) + numbers[where], True, True, True
        )
        all_keys.append(keys)
        all_counts.append(counts)
        if shorter is None:
            counts[places[0]] -= 1  # The first token is only a context.
        else:
            # A shorter n-gram counts once for each token seen before it, and not for each time.
            np.subtract.at(all_counts[-2], shorter[where[first]], counts - 1)
        shorter = np.full(len(numbers), -1)
        shorter[where] = places
        contexts = contexts_after(shorter, numbers, tokens, length)
    return NGram(tokens, all_keys, all_counts, unknown_words=unknown)
