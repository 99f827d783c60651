"""The arguments and options that several commands share."""

import contextlib
from collections.abc import Iterator
from pathlib import Path
from typing import Annotated, Any, TextIO

from typer import Argument, Option

from ibjax.cli.output import working
from ibjax.files import check_writable

TableFile = Annotated[Path, Argument(help="A CSV file with a header and one sample a row.")]
Force = Annotated[bool, Option("--force", help="Overwrite the output if it exists.")]
Encoding = Annotated[str, Option(help="The file's text encoding.")]
Separator = Annotated[str | None, Option(help="By default, found from the file.")]
Columns = Annotated[list[str] | None, Option("--column", help="Use only this column. May repeat.")]
Header = Annotated[bool, Option(help="Without one, the columns are named 1, 2 and so on.")]
Bins = Annotated[int, Option(min=2, help="How many bins a continuous column is cut into.")]
Method = Annotated[str, Option(help="The estimator: jvhw, plugin, miller-madow or chao-shen.")]
Checkpoint = Annotated[
    Path | None, Option(help="Save the run here as it goes, and resume if the file exists.")
]
Seed = Annotated[int, Option(min=0, help="For the random choices.")]


def check_outputs(out: Path, checkpoint: Path | None, force: bool) -> None:
    """Fail before the training, and not after it."""
    check_writable(out, force)
    if checkpoint and checkpoint.resolve() == out.resolve():
        raise ValueError(f"--checkpoint needs a file of its own, and not {out}")


@contextlib.contextmanager
def open_text(path: Path, encoding: str) -> Iterator[TextIO]:
    try:
        with path.open(encoding=encoding) as file:
            yield file
    except UnicodeError:
        raise ValueError(
            f"{path} is not {encoding} text; save it as CSV or plain text, or name its encoding, "
            "such as --encoding cp1252 or --encoding utf-16"
        ) from None
    except LookupError:
        raise ValueError(f"there is no encoding named {encoding!r}") from None


def read_values(*how: Any) -> Any:
    """A table as numbers and text, from the arguments of `read_columns`."""
    import pandas as pd

    from ibjax.cli.binning import to_values
    from ibjax.cli.table import read_columns

    with working("Reading"):
        return pd.concat([to_values(column) for _, column in read_columns(*how).items()], axis=1)
