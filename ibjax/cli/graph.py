"""`ibjax graph`: learn a table's distribution, draw it and sample from it."""

import contextlib
import dataclasses
import enum
import json
import sys
from pathlib import Path
from typing import Annotated, TextIO

from typer import Argument, Option, Typer

import ibjax
from ibjax.cli import options, reading
from ibjax.cli.output import inert, print_table, say, working
from ibjax.display import printable
from ibjax.files import atomically, check_writable

app = Typer(help="Learn a table's distribution as a tree or a network.", no_args_is_help=True)
ModelFile = Annotated[Path, Argument(help="A model from `ibjax graph learn`, or a .bif file.")]
Edges = Annotated[list[str] | None, Option(metavar="PARENT:CHILD", help="An edge. May repeat.")]
SAMPLES_AT_A_TIME = 100_000


class Kind(enum.StrEnum):
    independent = enum.auto()
    tree = enum.auto()
    forest = enum.auto()
    network = enum.auto()


def pair(text: str, mark: str, names: list[str]) -> tuple[str, str]:
    """Split at the first `mark` that follows a column's name, in any letter case."""
    from ibjax.cli.header import known_name

    cuts = [i for i, character in enumerate(text) if character == mark]
    if not cuts:
        raise ValueError(f"{text!r} must be a column's name, then {mark}, and then the rest")
    cut = next((i for i in cuts if known_name(text[:i], names) in names), cuts[0])
    return known_name(text[:cut], names), text[cut + 1 :].strip()


@app.command()
def learn(
    file: options.TableFile,
    model: Annotated[Path, Argument(help="Where to save the model.")],
    kind: Annotated[Kind, Option(help="Which rung of the ladder.")] = Kind.network,
    columns: options.Columns = None,
    method: options.Method = None,
    max_parents: Annotated[int, Option(min=0, help="For a column of a network.")] = 4,
    bins: options.Bins = 8,
    require: Edges = None,
    forbid: Edges = None,
    force: options.Force = False,
    missing: options.Missing = None,
    categorical: options.Categorical = None,
    continuous: options.Continuous = None,
    header: options.Header = None,
    encoding: options.Encoding = "utf-8",
    separator: options.Separator = None,
) -> None:
    """Learn a model of a table, and print each column's parents."""
    from ibjax.cli.header import known_name

    check_writable(model, force, sources=[file])
    how = reading.Reading(encoding, separator, header, missing, categorical, continuous)
    frame, graph = reading.read_values(file, columns, how, bins), ibjax.graph
    names = list(frame)
    required, forbidden = (
        [(a, known_name(b, names)) for a, b in (pair(edge, ":", names) for edge in edges or ())]
        for edges in (require, forbid)
    )
    shared: dict = {"required": required, "forbidden": forbidden, "bins": bins}
    learners = {
        Kind.independent: lambda: graph.from_edges(frame, required, bins=bins),
        Kind.tree: lambda: graph.chow_liu(frame, method, **shared),
        Kind.forest: lambda: graph.bic_forest(frame, **shared),
        Kind.network: lambda: graph.hill_climb(frame, max_parents, **shared),
    }
    with working("Learning"):
        found = learners[kind]()
    with atomically(model, force, sources=[file]) as scratch:
        found.save(scratch)
    for name, parents in zip(found.names, found.parents, strict=True):
        say(f"{name} ← {', '.join(str(found.names[i]) for i in parents)}" if parents else str(name))
    say(
        f"{len(frame):,} rows, {len(found.edges):,} edges; BIC {found.bic(frame):,.0f}, and a "
        f"log-likelihood of {found.log_prob(frame).mean():.3f} a row, in nats"
    )


@app.command()
def query(
    model: ModelFile,
    column: Annotated[str, Argument(help="The column to ask about.")],
    given: Annotated[
        list[str] | None, Option(metavar="COLUMN=VALUE", help="Evidence. May repeat.")
    ] = None,
    as_json: Annotated[bool, Option("--json", help="Print a JSON list.")] = False,
) -> None:
    """Print the probability of each of a column's values, given the evidence."""
    from ibjax.cli.header import known_name

    found = ibjax.graph.load(model)
    names = {str(name): name for name in found.names}
    pairs = [pair(one, "=", [*names]) for one in given or ()]
    if len(dict(pairs)) < len(pairs):
        raise ValueError("--given names a column twice")
    asked = names.get(known_name(column, [*names]), column)
    chances = found.query(asked, {names.get(name, name): value for name, value in pairs})
    values, edges = [*map(str, chances.index)], found.columns[found.names.index(asked)].edges
    if edges is not None:
        uppers = [f"up to {edge:.6g}" for edge in edges]
        values[: len(edges) + 1] = [*uppers, f"over {edges[-1]:.6g}"]
    rows = [{"value": v, "probability": p} for v, p in zip(values, chances.tolist(), strict=True)]
    if as_json:
        print(json.dumps(rows, indent=2))
    else:
        print_table(rows)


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
    with atomically(out, force, sources=[model]) as scratch:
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

    def as_text(value: object) -> object:
        if not isinstance(value, str):
            return value
        return inert(value) if out or not sys.stdout.isatty() else printable(inert(value))

    import numpy as np

    safe = [c._replace(labels=np.fromiter(map(as_text, c.labels), object)) for c in found.columns]
    found = dataclasses.replace(found, columns=safe)
    with contextlib.ExitStack() as stack:
        file: TextIO = sys.stdout
        if out:
            scratch = stack.enter_context(atomically(out, force, sources=[model]))
            file = stack.enter_context(scratch.open("w", encoding="utf-8", newline=""))
        for first in range(0, rows, SAMPLES_AT_A_TIME):
            part = found.sample(min(rows - first, SAMPLES_AT_A_TIME), [seed, first])
            part.to_csv(file, index=False, header=not first and [*map(as_text, found.names)])
