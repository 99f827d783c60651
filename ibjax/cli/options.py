"""The arguments and options that several commands share."""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

from ibjax.files import check_writable

if TYPE_CHECKING:
    pass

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
