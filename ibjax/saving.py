"""The one format that models are saved in.

A model is a NumPy .npz archive. Its entry "header" is JSON: the format's version, the model's
kind, and its state, in which arrays stand by their entry's name. Nothing is pickled.
"""

import datetime
import decimal
import functools
import hashlib
import importlib
import json
from collections.abc import Callable, Iterable, Mapping, Sequence

import numpy as np

from ibjax.files import PathLike, atomically

VERSION = 2

type Json = bool | int | float | str | Sequence[Json] | Mapping[str, Json] | None


def fingerprint(arrays: Iterable) -> bytes:
    return hashlib.sha256(b"".join(np.asarray(array).tobytes() for array in arrays)).digest()


def to_json(value: object, arrays: dict[str, np.ndarray]) -> Json:
    """What JSON has no form for becomes {tag: content}. Numeric arrays move to `arrays`."""
    import pandas as pd

    def each(values: Iterable[object]) -> list[Json]:
        return [to_json(one, arrays) for one in values]

    match value:
        case np.datetime64() | datetime.datetime():
            return {"time": pd.Timestamp(value).isoformat()}
        case np.timedelta64() | datetime.timedelta():
            return {"duration": pd.Timedelta(value).isoformat()}
        case np.generic():
            return to_json(value.item(), arrays)
        case None | bool() | int() | float() | str():
            return value
        case list():
            return each(value)
        case tuple():
            return {"tuple": each(value)}
        case Mapping() | pd.Series():
            return {"dict": [each(pair) for pair in value.items()]}
        case np.ndarray() if value.dtype == object:
            return {"objects": each(value)}
        case np.ndarray():
            arrays[name := f"array{len(arrays)}"] = value
            return {"array": name}
        case datetime.date():
            return {"date": value.isoformat()}
        case pd.Interval():
            return {"interval": each([value.left, value.right, value.closed])}
        case datetime.time():
            return {"clock": value.isoformat()}
        case pd.Period():
            return {"period": [value.ordinal, value.freqstr]}
        case bytes():
            return {"bytes": value.hex()}
        case decimal.Decimal():
            return {"decimal": str(value)}
        case frozenset():
            return {"frozenset": each(value)}
        case pd.api.typing.NAType():
            return {"missing": None}
    raise ValueError(f"cannot save {value!r}, a {type(value).__name__}: use strings or numbers")


def from_json(text: bytes, arrays: Mapping[str, np.ndarray]) -> list:
    pandas = functools.partial(importlib.import_module, "pandas")  # slow, and seldom needed
    readers: dict[str, Callable] = {
        "time": lambda text: pandas().Timestamp(text),
        "tuple": tuple,
        "dict": dict,
        "objects": lambda values: np.fromiter(values, object),
        "array": arrays.__getitem__,
        "date": datetime.date.fromisoformat,
        "interval": lambda parts: pandas().Interval(*parts),
        "duration": lambda text: pandas().Timedelta(text),
        "clock": datetime.time.fromisoformat,
        "period": lambda parts: pandas().Period(ordinal=parts[0], freq=parts[1]),
        "bytes": bytes.fromhex,
        "decimal": decimal.Decimal,
        "frozenset": frozenset,
        "missing": lambda _: pandas().NA,
    }

    def read(tagged: dict) -> object:
        [(tag, content)] = tagged.items()
        return readers[tag](content)

    return json.loads(text, object_hook=read)


def save_model(path: PathLike, kind: str, state: Mapping[str, object], overwrite: bool) -> None:
    arrays: dict = {}
    header = json.dumps([VERSION, kind, to_json(state, arrays)]).encode()
    with atomically(path, overwrite, "overwrite=True") as scratch, scratch.open("wb") as file:
        np.savez_compressed(file, header=np.frombuffer(header, np.uint8), **arrays)


def load_model[Model](path: PathLike, builders: Mapping[str, Callable[..., Model]]) -> Model:
    """The model that `builders[kind](**state)` makes."""
    with open(path, "rb") as file:
        try:
            arrays = dict(np.load(file, allow_pickle=False))
            header = arrays["header"].tobytes()
            version, kind, _ = json.loads(header)
            is_readable = version <= VERSION and kind in builders
        except Exception as error:  # zipfile and NumPy raise a dozen kinds for a damaged file.
            raise ValueError(f"{path} is not an ibjax model, or is damaged") from error
    if version > VERSION:
        raise ValueError(f"{path} is in format {version}, from a newer ibjax: upgrade to read it")
    if not is_readable:
        raise ValueError(f"{path} holds a {kind}, and not a {' or a '.join(builders)}")
    try:
        state = from_json(header, arrays)[2]
    except (ValueError, LookupError, TypeError, ArithmeticError) as error:
        raise ValueError(f"{path} is not an ibjax model, or is damaged") from error
    try:
        return builders[kind](**state)
    except (ValueError, LookupError, TypeError) as error:
        raise ValueError(f"cannot make a {kind} of what {path} holds: {error}") from error
