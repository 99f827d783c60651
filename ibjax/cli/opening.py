"""Opening a user's text file, which may be packed or come from standard input."""

from __future__ import annotations

import contextlib
import gzip
import lzma
import os
import sys
import zlib
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, TextIO

if TYPE_CHECKING:
    pass


@contextlib.contextmanager
def open_text(path: Path, encoding: str) -> Iterator[TextIO]:
    try:
        opener = {".gz": gzip.open, ".xz": lzma.open}.get(path.suffix.lower(), open)
        source = os.dup(sys.stdin.fileno()) if str(path) == "-" else path
        with opener(source, "rt", encoding=encoding) as file:  # type: ignore[operator]
            yield file
    except (EOFError, zlib.error, gzip.BadGzipFile, lzma.LZMAError) as error:
        raise ValueError(f"cannot unpack {path}: {error}") from None
    except UnicodeError:
        raise ValueError(
            f"{path} is not {encoding} text; save it as CSV or plain text, or name its encoding, "
            "such as --encoding cp1252 or --encoding utf-16"
        ) from None
    except LookupError:
        raise ValueError(f"there is no encoding named {encoding!r}") from None
