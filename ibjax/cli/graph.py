"""`ibjax graph`: learn a table's distribution, draw it and sample from it."""

import contextlib
import dataclasses
import enum
import sys
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option, Typer

import ibjax
from ibjax.cli import options
from ibjax.cli.output import inert, printable, say, working
from ibjax.files import atomically, check_writable

app = Typer(help="Learn a table's distribution as a tree or a network.", no_args_is_help=True)
ModelFile = Annotated[Path, Argument(help="A model from `ibjax graph learn`.")]
SAMPLES_AT_A_TIME = 100_000


class Kind(enum.StrEnum):
    independent = enum.auto()
    tree = enum.auto()
    forest = enum.auto()
    network = enum.auto()


@app.command()
def learn(
    file: options.TableFile,
    model: Annotated[Path, Argument(help="Where to save the model.")],
    kind: Annotated[Kind, Option(help="Which rung of the ladder.")] = Kind.network,
    columns: options.Columns = None,
    method: Annotated[str, Option(help="The estimator of a tree's edge weights.")] = "plugin",
    max_parents: Annotated[int, Option(min=0, help="For a column of a network.")] = 4,
    bins: options.Bins = 8,
    force: options.Force = False,
    header: options.Header = True,
    encoding: options.Encoding = "utf-8",
    separator: options.Separator = None,
) -> None:
    """Learn a model of a CSV file, and print each column's parents."""
    check_writable(model, force)
    frame, graph = options.read_values(file, columns, encoding, separator, header), ibjax.graph
    learners = {
        Kind.independent: lambda: graph.independent(frame, bins=bins),
        Kind.tree: lambda: graph.chow_liu(frame, method, bins=bins),
        Kind.forest: lambda: graph.bic_forest(frame, bins=bins),
        Kind.network: lambda: graph.hill_climb(frame, max_parents, bins=bins),
    }
    with working("Learning"):
        found = learners[kind]()
    found.save(model, force)
    for name, parents in zip(found.names, found.parents, strict=True):
        say(f"{name} ← {', '.join(str(found.names[i]) for i in parents)}" if parents else str(name))
    say(
        f"{len(frame):,} rows, {len(found.edges):,} edges; BIC {found.bic(frame):,.0f}, and a "
        f"log-likelihood of {found.log_prob(frame).mean():.3f} a row, in nats"
    )


@app.command()
def draw(
    model: ModelFile,
    out: Annotated[Path, Argument(help="A .png, .pdf or .svg picture, or .dot or .bif text.")],
    force: options.Force = False,
) -> None:
    """Draw a model, or export it for other programs."""
    suffix = out.suffix.lower()
    if suffix not in (".png", ".pdf", ".svg", ".dot", ".bif"):
        raise ValueError(f"{out} must end in .png, .pdf, .svg, .dot or .bif")
    found = ibjax.graph.load(model)
    with atomically(out, force) as scratch:
        if suffix in (".dot", ".bif"):
            scratch.write_text(found.to_dot() if suffix == ".dot" else found.to_bif(), "utf-8")
            return
        from matplotlib.figure import Figure

        figure = Figure(layout="constrained", dpi=120)
        ibjax.plot.network(found, figure.subplots())
        figure.savefig(scratch)


@app.command()
def sample(
    model: ModelFile,
    out: Annotated[Path | None, Argument(help="A CSV file. By default, the terminal.")] = None,
    rows: Annotated[int, Option(min=1, help="How many.")] = 10,
    seed: options.Seed = 0,
    force: options.Force = False,
) -> None:
    """Write new rows, drawn from a model, as CSV."""
    found = ibjax.graph.load(model)

    def as_text(value: Any) -> Any:
        if not isinstance(value, str):
            return value
        return inert(value) if out or not sys.stdout.isatty() else printable(inert(value))

    import numpy as np

    safe = [c._replace(labels=np.fromiter(map(as_text, c.labels), object)) for c in found.columns]
    found = dataclasses.replace(found, columns=safe)
    with contextlib.ExitStack() as stack:
        file: Any = sys.stdout
        if out:
            scratch = stack.enter_context(atomically(out, force))
            file = stack.enter_context(scratch.open("w", encoding="utf-8", newline=""))
        for first in range(0, rows, SAMPLES_AT_A_TIME):
            part = found.sample(min(rows - first, SAMPLES_AT_A_TIME), [seed, first])
            part.to_csv(file, index=False, header=not first and [*map(as_text, found.names)])
