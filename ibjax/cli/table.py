"""The one reader of users' tables. Each kind of file becomes a DuckDB relation of text cells."""

import csv
import glob
import itertools
import re
import tempfile
import unicodedata
import warnings
from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

import duckdb
import pandas as pd

from ibjax.cli import header as headers
from ibjax.cli.header import Row
from ibjax.cli.opening import open_text

MAX_BYTES = 2_000_000_000
# How far down a header may stand, below titles and notes.
HEADER_ROWS = 100
OFFLINE = {"autoinstall_known_extensions": False, "autoload_known_extensions": False}
RAGGED = "its rows have different numbers of fields"


class Cells(NamedTuple):
    rows: duckdb.DuckDBPyRelation
    titles: list[Row]  # narrower or wider rows above them
    names: Row | None = None  # if the file keeps them apart from its rows


def split(lines: Iterable[str], separator: str) -> list[tuple[int, Row]]:
    """The rows that are not empty, each with the number of lines above it."""
    reader = csv.reader((line.replace(separator, "\x1f") for line in lines), delimiter="\x1f")
    ends = [(row, reader.line_num) for row in reader]
    starts = [0, *(end for _, end in ends)]
    return [(start, row) for start, (row, _) in zip(starts, ends, strict=False) if any(row)]


def read_text(
    database: duckdb.DuckDBPyConnection,
    copy: Path,
    path: Path,
    encoding: str,
    separator: str | None,
) -> Cells:
    """DuckDB is told the separator and the width. Left to guess, it drops rows that do not fit."""
    # Through Python's text layer: DuckDB knows three encodings, and one line end per file.
    with open_text(path, encoding) as source, copy.open("w", encoding="utf-8") as target:
        lines = ("\n" if line.isspace() else line for line in source)
        top = list(itertools.islice(lines, 2 * HEADER_ROWS))
        top[:1] = [line.removeprefix("\N{BYTE ORDER MARK}") for line in top[:1]]
        choices = headers.SEPARATORS if separator is None else [separator.replace(r"\t", "\t")]
        splits = {choice: split(top, choice) for choice in choices}
        widths = {c: headers.usual_width([row for _, row in splits[c]]) for c in choices}
        mark = max(choices, key=lambda choice: widths[choice][1])
        width = widths[mark][0]
        first = next((start for start, row in splits[mark] if len(row) == width), len(top))
        # Blank lines stand for the titles, so that an error names the file's own line.
        target.writelines(["\n" * first, *top[first:]])
        while batch := list(itertools.islice(lines, 2**16)):
            target.writelines(batch)
            check_size(target.tell(), path)
    rows = database.read_csv(
        glob.escape(str(copy)),
        auto_detect=False,
        header=False,
        sep=mark,
        quotechar='"',
        escapechar='"',
        columns={f"c{i}": "VARCHAR" for i in range(width)},
        hive_partitioning=False,
    )
    return Cells(rows, [row for start, row in splits[mark] if start < first])


def read_parquet(database: duckdb.DuckDBPyConnection, path: Path) -> Cells:
    rows = database.read_parquet(glob.escape(str(path.absolute())), hive_partitioning=False)
    as_text = (f"#{i + 1}::VARCHAR AS c{i}" for i in range(len(rows.columns)))
    names = [unicodedata.normalize("NFC", name.strip()) for name in rows.columns]
    return Cells(rows.project(", ".join(as_text)), [], names)


def read_workbook(database: duckdb.DuckDBPyConnection, path: Path) -> Cells:
    from python_calamine import CalamineError, CalamineWorkbook

    try:
        with CalamineWorkbook.from_path(path) as book:
            first, *others = book.sheet_names
            rows = book.get_sheet_by_name(first, load_merged_cells=False).to_python()
    except CalamineError as error:
        raise ValueError(f"cannot read {path} as a workbook: {error}") from None
    if not rows:
        raise ValueError(f"the first sheet of {path} is empty")
    if others:
        warnings.warn(f"only the first sheet of {path} is read: {first!r}", stacklevel=2)
    # Every number in a workbook is a float, so a year would otherwise be named 2020.0.
    sheet = pd.DataFrame(rows, dtype=object).map(
        lambda v: f"{v:.15g}" if type(v) is float else str(v)
    )
    return Cells(database.from_df(sheet.add_prefix("c").astype(object)), [])


def check_size(size: int, path: Path) -> None:
    if size > MAX_BYTES:
        raise ValueError(f"{path} is over the limit of {MAX_BYTES / 1e9:g} GB")


def read_columns(
    path: Path,
    names: list[str] | None,
    encoding: str = "utf-8",
    separator: str | None = None,
    has_header: bool | None = None,
) -> pd.DataFrame:
    """The named columns, or all, as stripped strings, without the rows that are wholly empty.

    Unless `has_header` is given, there must be a header, and it must look like one.
    """
    if str(path) != "-":
        check_size(path.stat().st_size, path)
    with tempfile.TemporaryDirectory() as folder, duckdb.connect(config={**OFFLINE}) as database:
        try:
            match path.suffix.lower():
                case ".parquet" | ".pq":
                    cells = read_parquet(database, path)
                case ".xlsx" | ".xlsm" | ".xls" | ".ods":
                    cells = read_workbook(database, path)
                case _:
                    cells = read_text(database, Path(folder, "t.csv"), path, encoding, separator)
            frame = below_header(cells, names, has_header, str(path))
        except (duckdb.Error, csv.Error) as error:
            raise ValueError(f"cannot read {path} as a table: {cause(error)}") from None
    if frame.empty:
        raise ValueError(f"{path} has no rows below its header")
    return frame


def below_header(
    cells: Cells, names: list[str] | None, has_header: bool | None, file: str
) -> pd.DataFrame:
    columns = cells.rows.columns
    stripped = [
        rf"coalesce(regexp_replace({c}, '^[\s\pZ]+|[\s\pZ]+$', '', 'g'), '') AS {c}"
        for c in columns
    ]
    filled = rf"regexp_matches(concat({', '.join(columns)}), '[^\s\pZ]')"
    rows = cells.rows.filter(filled).project(", ".join(stripped))
    top = [
        [unicodedata.normalize("NFC", cell) for cell in row]
        for row in rows.limit(HEADER_ROWS).fetchall()
    ]
    if not top:
        raise ValueError(f"{file} is empty")

    header, skipped = cells.names or [str(i + 1) for i in range(len(columns))], 0
    if has_header is not False and cells.names is None:
        skipped = headers.find_header(top, names) + 1
        header = top[skipped - 1]
        if has_header is None and headers.is_sample(top[skipped - 1 :]):
            problem = RAGGED if cells.titles else "it has no header"
            raise ValueError(
                f"{file} has a sample, {', '.join(header[:4])}, where its header should be: "
                f"{problem}. To read it as a sample pass --no-header, and as the header --header"
            )
    titles = cells.titles + top[: max(skipped - 1, 0)]
    if titles and has_header is False and any(len(row) > 1 for row in titles):
        raise ValueError(f"cannot read {file} as a table: {RAGGED}")
    places = headers.find_columns(header, names, file)
    headers.check_for_units(header, top[skipped:], places)
    if titles:
        shown = " ".join(titles[0]).strip()[:60]
        warnings.warn(
            f"left out above the table: {len(titles)} row(s), from {shown!r}", stacklevel=2
        )

    wanted = [f"{columns[place]} AS d{i}" for i, place in enumerate([0, *places])]
    frame = rows.project(", ".join(wanted)).df().iloc[skipped:].reset_index(drop=True)
    check_for_totals(frame.pop("d0"), file)
    if names:
        return frame.set_axis(names, axis=1)
    frame = frame.set_axis([name or f"column {i + 1}" for i, name in enumerate(header)], axis=1)
    is_used = [bool(name) or (frame.iloc[:, i] != "").any() for i, name in enumerate(header)]
    return frame.loc[:, is_used]


def check_for_totals(first_column: pd.Series, file: str) -> None:
    last = first_column.iloc[-1] if len(first_column) else ""
    if re.fullmatch("(?i)(grand )?(totals?|sum):?", last) and (first_column == last).sum() == 1:
        raise ValueError(f"the last row of {file} is a total, and not a sample: delete it")


def cause(error: Exception) -> str:
    """DuckDB's diagnosis, without its advice on options that our users cannot set."""
    diagnosis = str(error).split("Possible")[0].removeprefix("Invalid Input Error: ")
    line = re.search(r"Line: (\d+)", diagnosis)
    if line and (widths := re.search(r"Columns: (\d+) Found: (\d+)", diagnosis)):
        return f"{RAGGED}: line {line[1]} has {widths[2]}, and those above have {widths[1]}"
    if "unterminated quote" in diagnosis or isinstance(error, csv.Error):
        return "a quote is not closed" + (f" on line {line[1]}" if line else "")
    return "; ".join(filter(None, diagnosis.splitlines()))
