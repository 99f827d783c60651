"""The `ibjax` command."""

import sys
import warnings

import jax
import platformdirs
import typer

from ibjax.cli import graph, text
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
app.add_typer(graph.app, name="graph")


def keep_compiled_programs() -> None:
    """Let a second run on a table of the same shape skip compilation."""
    if jax.config.values["jax_compilation_cache_dir"] is None:
        jax.config.update("jax_compilation_cache_dir", platformdirs.user_cache_dir("ibjax"))
    jax.config.update("jax_persistent_cache_min_compile_time_secs", 0)


def main() -> None:
    keep_compiled_programs()
    try:
        with warnings.catch_warnings():
            warnings.showwarning = lambda message, *_, **__: note(f"Note: {message}")
            app()
    except (ValueError, OSError) as error:
        note(f"Error: {error}")
        sys.exit(1)
