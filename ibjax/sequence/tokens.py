"""Text as numbers. A vocabulary is a list of words, or None for the 256 bytes."""

import collections

import numpy as np

END, UNKNOWN = "\n", "<unk>"
MAX_WORDS = 50_000
MAX_TOKENS = 50_000_000
Vocabulary = list[str] | None


def words_of(text: str | bytes, whole: bool) -> list[str]:
    """Split at spaces. Each line that has words ends in END; the last does if it is `whole`."""
    if not isinstance(text, str):
        raise ValueError(f"a model of words needs a str, and not {type(text).__name__}")
    *lines, last = (text + END * whole).split(END)
    return [w for words in map(str.split, lines) if words for w in (*words, END)] + last.split()


def learn_tokens(text: str | bytes, unit: str) -> tuple[Vocabulary, np.ndarray, int]:
    """The vocabulary, the commonest words first; the text in it; and the words in UNKNOWN.

    Where the text itself says UNKNOWN, that is taken for a different word each time.
    """
    if unit not in ("word", "byte"):
        raise ValueError(f"unit must be 'word' or 'byte', but is {unit!r}")
    vocabulary, unknown = None, 0
    if unit == "word":
        counts = collections.Counter(words_of(text, True))
        common = counts.most_common(MAX_WORDS)
        unknown = len(counts) - len(common) + counts[UNKNOWN]
        vocabulary = list(dict.fromkeys([END, UNKNOWN, *(word for word, _ in common)]))
    numbers = to_numbers(vocabulary, text)
    if not 1 < len(numbers) <= MAX_TOKENS:
        raise ValueError(
            f"the text must have 1 to {MAX_TOKENS:,} {unit}s, but has {len(numbers) - 1:,}"
        )
    return vocabulary, numbers, max(unknown, 1)


def to_numbers(vocabulary: Vocabulary, text: str | bytes, whole: bool = True) -> np.ndarray:
    """After one END, so that the first token has a context."""
    if vocabulary is None:
        if not isinstance(text, str | bytes):
            raise ValueError(f"a model of bytes needs bytes or a str, not {type(text).__name__}")
        data = text.encode() if isinstance(text, str) else text
        return np.frombuffer(END.encode() + data, np.uint8).astype(np.int32)
    number = {word: i for i, word in enumerate(vocabulary)}
    return np.array([0, *(number.get(word, 1) for word in words_of(text, whole))], np.int32)


def is_unknown(vocabulary: Vocabulary, text: str | bytes, numbers: np.ndarray) -> np.ndarray:
    """Which of a text's tokens are words outside the vocabulary. UNKNOWN itself is in it."""
    unknown = (numbers[1:] == 1) & (vocabulary is not None)
    if unknown.any() and UNKNOWN in str(text):
        unknown &= np.array([word != UNKNOWN for word in words_of(text, True)])
    return unknown


def to_text(vocabulary: Vocabulary, numbers: list[int]) -> str | bytes:
    if vocabulary is None:
        return bytes(numbers)
    return " ".join(vocabulary[i] for i in numbers).replace(f" {END}", END).replace(f"{END} ", END)


def size_of(vocabulary: Vocabulary) -> int:
    return 256 if vocabulary is None else len(vocabulary)
