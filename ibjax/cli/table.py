"""The one reader of users' tables."""

import glob
import tempfile
from pathlib import Path

import duckdb
import pandas as pd

from ibjax.cli.options import open_text

MAX_BYTES = 2_000_000_000
# How far down a header may stand, below titles and notes.
HEADER_ROWS = 100

# Left to itself, the sniffer may take rows that start with # for comments, and ' for a quote.
OPTIONS = {
    "all_varchar": True,
    "header": False,
    "comment": "",
    "quotechar": '"',
    "hive_partitioning": False,
}


def read_columns(
    path: Path,
    names: list[str] | None,
    encoding: str = "utf-8",
    separator: str | None = None,
    has_header: bool = True,
) -> pd.DataFrame:
    """The named columns, or all, as stripped strings, without the rows that are wholly empty."""
    if path.stat().st_size > MAX_BYTES:
        raise ValueError(f"{path} is over the limit of {MAX_BYTES / 1e9:g} GB")
    offline = {"autoinstall_known_extensions": False, "autoload_known_extensions": False}
    with tempfile.TemporaryDirectory() as folder, duckdb.connect(config={**offline}) as database:
        # Through Python's text layer: DuckDB knows three encodings, and one line end per file.
        copy = Path(folder, "table.csv")
        try:
            with open_text(path, encoding) as source, copy.open("w", encoding="utf-8") as target:
                target.writelines(line for line in source if not line.isspace())
            options: dict = OPTIONS | ({} if separator is None else {"sep": separator})
            cells = database.read_csv(glob.escape(str(copy)), **options)
            stripped = [
                rf"coalesce(regexp_replace({c}, '^[\s\pZ]+|[\s\pZ]+$', '', 'g'), '') AS {c}"
                for c in cells.columns
            ]
            filled = rf"regexp_matches(concat({', '.join(cells.columns)}), '[^\s\pZ]')"
            rows = cells.filter(filled).project(", ".join(stripped))
            top = rows.limit(HEADER_ROWS).fetchall()
            if top and not has_header:
                top = [tuple(str(i + 1) for i in range(len(cells.columns)))]
            header, places = find_header(top, names, path)
            names = names or [top[header][i] or f"column {i + 1}" for i in places]
            wanted = [f"{cells.columns[place]} AS c{i}" for i, place in enumerate([0, *places])]
            frame = rows.project(", ".join(wanted)).df().iloc[header + has_header :]
        except duckdb.Error as error:
            raise ValueError(f"cannot read {path} as a table: {cause(error)}") from None
    if frame.empty:
        raise ValueError(f"{path} has no rows below its header")
    totals = frame.pop("c0").str.fullmatch("(?i)(grand )?(totals?|sum):?")
    if totals.iloc[-1] and totals.sum() == 1:
        raise ValueError(f"the last row of {path} is a total, and not a sample: delete it")
    return frame.set_axis(names, axis=1).reset_index(drop=True)


def cause(error: duckdb.Error) -> str:
    """DuckDB's diagnosis, without its advice on options that our users cannot set."""
    if "sniffing" in str(error):
        return "a quote is not closed, or its rows have different numbers of fields"
    diagnosis = str(error).split("Possible")[0].removeprefix("Invalid Input Error: ")
    return "; ".join(filter(None, diagnosis.splitlines()))


def matches(row: tuple[str, ...], name: str) -> list[int]:
    """Where a name stands in a row: to the letter, or failing that in another letter case."""
    name = name.strip()
    exact = [i for i, cell in enumerate(row) if cell == name]
    return exact or [i for i, cell in enumerate(row) if cell.casefold() == name.casefold()]


def whole_header(rows: list[tuple[str, ...]], path: Path) -> tuple[int, list[int]]:
    """The first row that is most of the table's width, and the places that are not empty."""
    filled = [sum(map(bool, row)) for row in rows]
    header = next(i for i, count in enumerate(filled) if count > max(filled) / 2)
    names = [name for name in rows[header] if name]
    if repeated := [name for name in names if names.count(name) > 1]:
        raise ValueError(
            f"{path} has more than one column named {repeated[0]!r}; "
            "if it has no header, pass --no-header"
        )
    split = sum(any(mark in row[0] for mark in ",;\t") for row in rows)
    if len(rows[header]) == 1 and split > len(rows) / 2:
        raise ValueError(
            f"{path} reads as one column, {names[0]!r}: its rows have different numbers of "
            "fields, or it needs --separator. If that is right, name it with --column"
        )
    return header, [i for i, cells in enumerate(zip(*rows[header:], strict=True)) if any(cells)]


def find_header(
    rows: list[tuple[str, ...]], names: list[str] | None, path: Path
) -> tuple[int, list[int]]:
    """The first row that holds every name, and the names' places in it."""
    if not rows:
        raise ValueError(f"{path} is empty")
    if not names:
        return whole_header(rows, path)

    def likelihood(row: tuple[str, ...]) -> tuple[int, int]:
        found = sum(bool(matches(row, name)) for name in names)
        return found, 0 if found == len(names) else sum(map(bool, row))

    row = max(rows, key=likelihood)
    if missing := [name for name in names if not matches(row, name)]:
        raise ValueError(
            f"{path} has no column {', '.join(map(repr, missing))}. Its columns are: "
            f"{', '.join(repr(cell) for cell in row if cell)}. If those are not its header's, its "
            "rows have different numbers of fields, or it needs --separator"
        )
    if repeated := [name for name in names if len(matches(row, name)) > 1]:
        raise ValueError(f"{path} has more than one column named {repeated[0]!r}")
    return rows.index(row), [matches(row, name)[0] for name in names]
