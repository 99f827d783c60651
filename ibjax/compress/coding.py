"""Entropy coding under any model, for many streams in lockstep.

A model is a generator. It yields integer frequencies [streams, alphabet] for the next symbol of
each stream, and is sent those symbols. Integers, because floating point differs between machines,
and one differing bit would garble all that follows.
"""

import decimal
import functools
from collections.abc import Generator

import numpy as np
from numpy.typing import ArrayLike

try:
    import constriction
except ModuleNotFoundError as error:
    raise ModuleNotFoundError(
        "compression needs the constriction package, which has no wheel for this Python or this "
        "processor: use Python 3.14, or build it with `pip install 'constriction<0.6'` and Rust"
    ) from error

Model = Generator[ArrayLike, np.ndarray]
FAMILY = constriction.stream.model.Categorical(perfect=False)
BERNOULLI = constriction.stream.model.Bernoulli(perfect=False)
UNIFORM = constriction.stream.model.Uniform()


def as_chances(frequencies: ArrayLike) -> np.ndarray:
    """Whole numbers in float64, which holds them and their sums exactly."""
    array = np.asarray(frequencies)
    if array.dtype.kind not in "iu" or array.ndim != 2 or array.shape[1] < 2 or array.min() < 0:
        raise ValueError(
            "a model must yield integer frequencies of 0 or more, [streams, 2 or more symbols], "
            f"but gave {array.dtype} of shape {array.shape}"
        )
    return array.astype(np.float64)


class Writer:
    """With `Reader`, it lets one function both encode and decode: `code` returns the symbols."""

    def __init__(self) -> None:
        self.encoder = constriction.stream.queue.RangeEncoder()

    def code(self, frequencies: ArrayLike, symbols: np.ndarray) -> np.ndarray:
        chances, row = as_chances(frequencies), symbols.astype(np.int32, casting="same_kind")
        if row.shape != chances.shape[:1] or not 0 <= row.min() <= row.max() < chances.shape[1]:
            raise ValueError(
                f"symbols must be [steps, streams], within the model's {chances.shape}"
            )
        self.encoder.encode(row, FAMILY, chances)
        return row

    def code_uniform(self, sizes: np.ndarray, symbols: np.ndarray) -> np.ndarray:
        self.encoder.encode(symbols.astype(np.int32), UNIFORM, sizes.astype(np.int32))
        return symbols

    def code_bits(self, chances: np.ndarray, bits: np.ndarray | None) -> np.ndarray:
        """`chances` are those of a 1."""
        self.encoder.encode(row := np.asarray(bits, np.int32), BERNOULLI, chances)
        return row

    def written(self) -> bytes:
        return self.encoder.get_compressed().astype("<u4").tobytes()


class Reader:
    def __init__(self, data: bytes) -> None:
        words = np.frombuffer(data, "<u4").astype(np.uint32)
        self.decoder = constriction.stream.queue.RangeDecoder(words)

    def read(self, family: object, parameters: np.ndarray) -> np.ndarray:
        try:
            return self.decoder.decode(family, parameters)
        except AssertionError as error:
            raise ValueError("the data was not encoded with this model") from error

    def code(self, frequencies: ArrayLike, _: np.ndarray | None = None) -> np.ndarray:
        return self.read(FAMILY, as_chances(frequencies))

    def code_uniform(self, sizes: np.ndarray, _: np.ndarray | None = None) -> np.ndarray:
        return self.read(UNIFORM, sizes.astype(np.int32))

    def code_bits(self, chances: np.ndarray, _: np.ndarray | None = None) -> np.ndarray:
        return self.read(BERNOULLI, chances)


type Coder = Reader | Writer


def encode(symbols: ArrayLike, model: Model) -> bytes:
    """Range-code symbols in about Σ −log₂ p bits. One whose frequency is 0 costs 24.

    Args:
        symbols: [steps, streams].
        model: a generator that yields integer frequencies [streams, alphabet] for each step, and is
            sent its symbols.

    Returns:
        The code.

    Examples:
        >>> def fair_coins():
        ...     while True:
        ...         yield [[1, 1]]
        >>> len(encode([[1]] * 800, fair_coins()))
        104
    """
    writer, last = Writer(), None
    for row in np.ascontiguousarray(symbols):
        last = writer.code(next(model) if last is None else model.send(last), row)
    return writer.written()


def decode(data: bytes, steps: int, model: Model) -> np.ndarray:
    """The inverse of `encode`. It cannot tell if the code was cut short.

    Args:
        data: the code.
        steps: how many were encoded.
        model: a fresh one, like the encoder's.

    Returns:
        The symbols, [steps, streams].

    Examples:
        >>> def fair_coins():
        ...     while True:
        ...         yield [[1, 1]]
        >>> decode(encode([[1], [0]], fair_coins()), 2, fair_coins()).tolist()
        [[1], [0]]
    """
    reader = Reader(data)
    rows: list[np.ndarray] = []
    for _ in range(steps):
        rows.append(reader.code(model.send(rows[-1]) if rows else next(model)))
    return np.array(rows)


@functools.cache
def tabulated(function: str, size: int, step: str, first: str, scale: int) -> np.ndarray:
    """scale·f(first + step·i), for "ln" or "exp": in decimal, which is the same everywhere."""
    context = decimal.Context(prec=20)
    points = (context.fma(i, decimal.Decimal(step), decimal.Decimal(first)) for i in range(size))
    return np.array([round(context.multiply(getattr(context, function)(x), scale)) for x in points])
