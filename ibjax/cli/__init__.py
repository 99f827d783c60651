"""The `ibjax` command. Each subcommand imports its libraries when it runs, so --help is quick."""

import io
import signal
import sys
import warnings
from typing import Annotated

import typer

import ibjax
from ibjax.cli import channel, graph, pictures, text
from ibjax.cli.compress import compress, decompress
from ibjax.cli.curve import curve
from ibjax.cli.demo import demo
from ibjax.cli.entropy import entropy
from ibjax.cli.output import note
from ibjax.cli.verify import verify

app = typer.Typer(
    help="Measure the trade-off between compressing data and learning from it.",
    add_completion=False,
    no_args_is_help=True,
    pretty_exceptions_enable=False,
)
app.command()(curve)
app.command()(demo)
app.command()(verify)
app.command()(entropy)
app.command()(compress)
app.command()(decompress)
app.add_typer(text.app, name="text")
app.add_typer(pictures.app, name="pictures")
app.add_typer(channel.app, name="channel")
app.add_typer(graph.app, name="graph")


def show_version(asked: bool) -> None:
    if asked:
        print(f"ibjax {ibjax.__version__}")
        raise typer.Exit


@app.callback()
def top(
    version: Annotated[
        bool, typer.Option("--version", callback=show_version, help="Print the version.")
    ] = False,
) -> None:
    pass


def main() -> None:
    # Redirected on Windows, stdout is in a code page that lacks λ and most users' labels.
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(encoding="utf-8", errors="backslashreplace")
    # As an exception, it lets every scratch folder be removed.
    signal.signal(signal.SIGTERM, lambda number, _: sys.exit(128 + number))
    try:
        with warnings.catch_warnings():
            warnings.showwarning = lambda message, *_, **__: note(f"Note: {message}")
            app()
    except (ValueError, OSError, ModuleNotFoundError) as error:
        note(f"Error: {error}")
        sys.exit(1)
