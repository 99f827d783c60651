"""A user's table as text or as values. Its libraries load only when one is read."""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from ibjax.cli.output import working

if TYPE_CHECKING:
    from pandas import DataFrame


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
