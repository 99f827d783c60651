"""The arguments and options that several commands share."""

from __future__ import annotations

import contextlib
import gzip
import lzma
import os
import sys
import zlib
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, NamedTuple, TextIO

from typer import Argument, Option

from ibjax.cli.output import working
from ibjax.files import check_writable

if TYPE_CHECKING:
    from pandas import DataFrame

TableFile = Annotated[
    Path, Argument(help="One sample a row: CSV, .csv.gz, Parquet or .xlsx; or - for CSV on stdin.")
]
Force = Annotated[bool, Option("--force", help="Overwrite the output if it exists.")]
Encoding = Annotated[str, Option(help="The file's text encoding.")]
Separator = Annotated[str | None, Option(help="By default, found from the file.")]
Columns = Annotated[list[str] | None, Option("--column", help="Use only this column. May repeat.")]
Header = Annotated[
    bool | None,
    Option("--header/--no-header", help="Without one, the columns are named 1, 2 and so on."),
]
Missing = Annotated[
    list[str] | None,
    Option(metavar="[COLUMN=]CODE", help="A value that means missing, such as -999. May repeat."),
]
Categorical = Annotated[
    list[str] | None, Option(metavar="COLUMN", help="Never bin this column. May repeat.")
]
Continuous = Annotated[
    list[str] | None, Option(metavar="COLUMN", help="Bin this column of numbers. May repeat.")
]
Bins = Annotated[int, Option(min=2, help="How many bins a continuous column is cut into.")]
Method = Annotated[
    str | None,
    Option(help="jvhw, plugin, miller-madow or chao-shen. By default, one corrected for chance."),
]
Checkpoint = Annotated[
    Path | None, Option(help="Save the run here as it goes, and resume if the file exists.")
]
Seed = Annotated[int, Option(min=0, help="For the random choices.")]


def check_outputs(out: Path, checkpoint: Path | None, force: bool, *sources: Path) -> None:
    """Fail before the training, and not after it."""
    check_writable(out, force, sources=sources)
    if checkpoint and checkpoint.resolve() == out.resolve():
        raise ValueError(f"--checkpoint needs a file of its own, and not {out}")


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


class Reading(NamedTuple):
    """How the user says that a table is to be read."""

    encoding: str
    separator: str | None
    header: bool | None
    missing: list[str] | None
    categorical: list[str] | None
    continuous: list[str] | None


def read_text_table(file: Path, names: list[str] | None, how: Reading) -> DataFrame:
    from ibjax.cli.table import read_columns

    return read_columns(file, names, how.encoding, how.separator, how.header)


def parsed(text: DataFrame, how: Reading, few: int) -> DataFrame:
    """As numbers and categories. Columns are named in any letter case."""
    from ibjax.cli.header import known_name
    from ibjax.info.parsing import parse_table

    columns = list(text)

    def known(name: str) -> str:
        return known_name(name, columns)

    missing: dict = {name: [] for name in columns}
    for declared in how.missing or ():
        name, _, code = declared.rpartition("=")
        for column in [known(name)] if name else columns:
            missing.setdefault(column, []).append(code)
    categorical, continuous = ([*map(known, own or ())] for own in how[-2:])
    return parse_table(
        text, missing=missing, categorical=categorical, continuous=continuous, few=few
    )


def read_values(file: Path, names: list[str] | None, how: Reading, bins: int) -> DataFrame:
    with working("Reading"):
        return parsed(read_text_table(file, names, how), how, bins)
