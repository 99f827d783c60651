"""Show a curve: as a table, as JSON, as groups of X and as a plot."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import ibjax
from ibjax.cli.output import print_table, printable, say
from ibjax.files import atomically, check_writable


def scores(solution: ibjax.Solution) -> dict[str, Any]:
    names = ("lam", "rate", "relevance", "objective", "converged")
    return {name: getattr(solution, name) for name in names} | {
        "clusters": solution.clusters_in_use()
    }


def records(columns: dict[str, Any]) -> list[dict[str, Any]]:
    """One dict of plain Python values for each λ."""
    lists = (column.tolist() for column in columns.values())
    return [dict(zip(columns, row, strict=True)) for row in zip(*lists, strict=True)]


def print_curve(rows: list[dict[str, Any]], joint: ibjax.Joint) -> None:
    rate, relevance = map(float, ibjax.limits(joint))
    say(f"Limits: rate H(X|Z) = {rate:.4f} bits, relevance I(X;Y|Z) = {relevance:.4f} bits")
    print_table(rows)


def print_groups(solution: ibjax.Solution) -> None:
    def name(label: Any) -> str:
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
    solution: ibjax.Solution, joint: ibjax.Joint, title: str, path: Path, force: bool, **noise: Any
) -> None:
    def draw(ax: Any) -> None:
        ibjax.plot.curve(solution, joint, ax, **noise)
        ax.set_title(printable(title), parse_math=False, fontsize="medium")

    save_figure(draw, path, force)


def save_figure(draw: Callable, path: Path, force: bool) -> None:
    from matplotlib.figure import Figure

    figure = Figure(layout="constrained", dpi=150)
    draw(figure.subplots())
    with atomically(path, force) as scratch:
        figure.savefig(scratch)
