"""Show a curve: as a table, as JSON, as groups of X and as a plot."""

from __future__ import annotations

import json
import math
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, cast

import ibjax
from ibjax.cli.output import print_table, say
from ibjax.display import printable
from ibjax.files import atomically, check_writable

if TYPE_CHECKING:
    import numpy as np
    from matplotlib.axes import Axes


type Columns = dict[str, np.ndarray]
type Row = dict[str, object]


def scores(joint: ibjax.Joint, found: ibjax.Solution | ibjax.Frontier) -> Columns:
    """The columns of a curve, with what any encoder could still gain at each λ."""
    import numpy as np

    names = ("lam", "beta", "rate", "relevance", "objective", "converged")
    columns = {name: np.asarray(getattr(found, name)) for name in names if hasattr(found, name)}
    columns["beta"] = np.where(
        columns["lam"] < 1, columns["beta"], np.array(None)
    )  # JSON has no ∞.
    if isinstance(found, ibjax.Solution):
        columns["clusters"] = found.clusters_in_use()
    gap = ibjax.optimality_gap(joint, found.encoder, found.lam)
    return columns | {"gap": np.asarray(gap.bits), "proven": np.asarray(gap.proven)}


def records(columns: Columns) -> list[Row]:
    """One dict of plain Python values for each λ."""
    lists = (column.tolist() for column in columns.values())
    return [dict(zip(columns, row, strict=True)) for row in zip(*lists, strict=True)]


def print_curve(rows: list[Row], joint: ibjax.Joint) -> None:
    """Within 80 columns: without β, and with `converged` only if some point is not."""
    rate, relevance = map(float, ibjax.limits(joint))
    say(f"Limits: rate H(X|Z) = {rate:.4f} bits, relevance I(X;Y|Z) = {relevance:.4f} bits")
    hidden = {"beta", "proven", "converged" if all(r.get("converged") for r in rows) else ""}
    for row in (rows := [dict(row) for row in rows]):
        gap = cast(float, row["gap"])  # A proven bound is rounded up, so that it stays one.
        row["gap"] = f"≤{math.ceil(gap * 1e4) / 1e4:.4f}" if row["proven"] else f"≈{gap:.4f}"
    print_table([{name: row[name] for name in row if name not in hidden} for row in rows])
    say("gap: the most that any encoder could add to the objective. ≤ is proven, ≈ an estimate.")


def show_path(
    path: Columns,
    rates: list[float] | None,
    relevances: list[float] | None,
    title: str,
    as_json: bool,
    plot: Path | None,
    force: bool,
) -> None:
    """A curve that was measured on held-out samples. Points that are asked for are interpolated."""
    import numpy as np

    def draw(ax: Axes) -> None:
        ax.plot(path["rate"], path["relevance"], "o-")
        ax.set(xlabel="rate, bits", ylabel="held-out relevance, bits")
        ax.set_title(printable(title), parse_math=False, fontsize="medium")

    rows = records(path)
    if rates or relevances:
        if max(relevances or [0]) > (most := path["relevance"].max()):
            raise ValueError(f"--relevance is above the most that was found, {most:.4f} bits")
        asked = zip((rates or [], relevances or []), (path["rate"], path["relevance"]), strict=True)
        steps = np.arange(len(rows))
        places = np.concatenate(
            [np.interp(at, np.maximum.accumulate(of), steps) for at, of in asked]
        )
        rows = records({name: np.interp(places, steps, own) for name, own in path.items()})
    if plot:
        save_figure(draw, plot, force)
    if as_json:
        print(json.dumps(rows, indent=2))
    else:
        say(f"{title}: by a model of the samples, measured on those that it was not fitted to")
        print_table(rows)


def print_groups(solution: ibjax.Solution) -> None:
    def name(label: object) -> str:
        return (
            f"({', '.join(map(name, label))})"
            if isinstance(label, tuple)
            else str(label) or "(empty)"
        )

    say(f"Groups of X at λ = {float(solution.lam):.4g}:")
    for number, group in enumerate(solution.groups(), 1):
        say(f"  {number}. {'; '.join(map(name, group))}")


def check_plot(path: Path, force: bool, *sources: Path) -> None:
    """Fail before the work, and not after it."""
    if path.suffix.lower() not in (".png", ".pdf", ".svg"):
        raise ValueError(f"--plot must name a .png, .pdf or .svg file, not {path}")
    check_writable(path, force, sources=sources)


def save_plot(
    solution: ibjax.Solution,
    joint: ibjax.Joint,
    title: str,
    path: Path,
    force: bool,
    **noise: np.ndarray,
) -> None:
    def draw(ax: Axes) -> None:
        held_out, floor = noise.get("held_out"), noise.get("floor")
        ibjax.plot.curve(solution, joint, ax, held_out=held_out, floor=floor)
        ax.set_title(printable(title), parse_math=False, fontsize="medium")

    save_figure(draw, path, force)


def save_figure(draw: Callable[[Axes], object], path: Path, force: bool) -> None:
    from matplotlib.figure import Figure

    figure = Figure(layout="constrained", dpi=150)
    draw(figure.subplots())
    with atomically(path, force) as scratch:
        figure.savefig(scratch)
