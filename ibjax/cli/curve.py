"""`ibjax curve`: the rate-relevance curve of a table of samples."""

import json
from pathlib import Path
from typing import Annotated, Any

from typer import Option

import ibjax
from ibjax.cli import report
from ibjax.cli.options import Encoding, Force, Separator, TableFile
from ibjax.cli.output import note, say, working

Plot = Annotated[Path | None, Option(help="Draw the curve to this .png, .pdf or .svg file.")]
Numbers = list[float] | None


def curve(
    file: TableFile,
    x: Annotated[list[str], Option(help="The column to compress. Repeat for a compound variable.")],
    y: Annotated[str, Option(help="The column to predict.")],
    z: Annotated[str | None, Option(help="The task: a column that only the decoder sees.")] = None,
    weights: Annotated[str | None, Option(help="A column of how often each row counts.")] = None,
    bins: Annotated[
        int | None, Option(min=2, help="Put columns of more numbers than this into as many bins.")
    ] = None,
    clusters: Annotated[
        int | None, Option(min=1, help="The most clusters. By default, one for each value of X.")
    ] = None,
    points: Annotated[int, Option(min=4, max=1000, help="How many λ.")] = 24,
    rate: Annotated[Numbers, Option(help="Print only the point at this rate. May repeat.")] = None,
    relevance: Annotated[
        Numbers, Option(help="Print only the least rate for this relevance. May repeat.")
    ] = None,
    groups: Annotated[
        float | None, Option(metavar="LAM", help="Show which values of X are grouped at this λ.")
    ] = None,
    noise: Annotated[
        bool, Option(help="Show the relevance on held-out samples, and the floor set by chance.")
    ] = True,
    as_json: Annotated[bool, Option("--json", help="Print a JSON list of the points.")] = False,
    plot: Plot = None,
    force: Force = False,
    encoding: Encoding = "utf-8",
    separator: Separator = None,
) -> None:
    """How much of what X says about Y survives as X is compressed, in bits."""
    import numpy as np

    from ibjax.bottleneck.analysis.curve import curve_through
    from ibjax.bottleneck.inputs import as_single_lam

    if plot:
        report.check_plot(plot, force)
    if groups is not None:
        as_single_lam(groups, float, "--groups")
        if rate or relevance:
            raise ValueError("--groups goes with the whole curve, not with --rate or --relevance")
    with working("Reading"):
        joint = read_joint(file, x, [y, z] if z else [y], weights, bins, encoding, separator)
    shape = " × ".join(map(str, joint.shape))
    with working(f"Solving a {shape} table"):
        targets = points_at(joint, rate, relevance, clusters)
        solution = curve_through(joint, clusters, points, groups)
    checks = noise_checks(joint, solution, clusters) if noise else {}

    if targets:
        along = {name: np.interp(targets["rate"], solution.rate, c) for name, c in checks.items()}
        rows = report.records(targets | along)
    else:
        rows = report.records(report.scores(solution) | checks)
    title = f"X = {', '.join(x)}; Y = {y}" + (f"; Z = {z}" if z else "")
    if plot:
        report.save_plot(solution, joint, title, plot, force, **checks)
    is_shared = solution.steps == 0
    chosen = None if groups is None else int((abs(solution.lam - groups) + is_shared).argmin())
    if as_json:
        if chosen is not None:
            rows[chosen]["groups"] = solution[chosen].groups()
        print(json.dumps(rows, indent=2))
        return
    say(f"{title}: {joint.counts.sum():,.10g} samples of {shape} values")
    report.print_curve(rows, joint)
    if checks:
        say("held out: the relevance on samples left out of the fit; below 0, U does harm.")
        say("floor: the relevance that chance alone gives at this rate.")
    if chosen is not None:
        report.print_groups(solution[chosen])


def read_joint(
    file: Path,
    x: list[str],
    others: list[str],
    weights: str | None,
    bins: int | None,
    encoding: str,
    separator: str | None,
) -> ibjax.Joint:
    import pandas as pd

    from ibjax.cli.binning import categorise, to_weights
    from ibjax.cli.table import read_columns

    frame = read_columns(file, [*x, *others, *([weights] if weights else [])], encoding, separator)
    columns = [column for _, column in frame.items()]
    counts = to_weights(columns.pop()) if weights else None
    columns = [categorise(column, bins) for column in columns]
    return ibjax.count(pd.concat(columns[: len(x)], axis=1), *columns[len(x) :], weights=counts)


def points_at(
    joint: ibjax.Joint, rates: Numbers, relevances: Numbers, clusters: int | None
) -> dict[str, Any]:
    import numpy as np

    asked = (ibjax.relevance_at, rates), (ibjax.rate_for, relevances)
    found = [find(joint, values, clusters) for find, values in asked if values]
    names = ("lam", "rate", "relevance") if found else ()
    return {name: np.concatenate([getattr(part, name) for part in found]) for name in names}


def noise_checks(
    joint: ibjax.Joint, solution: ibjax.Solution, clusters: int | None
) -> dict[str, Any]:
    import numpy as np

    from ibjax.info.sparse import to_sparse

    if (to_sparse(joint.counts).data % 1).any():
        note("The weights are not whole counts, so there is no held-out relevance or floor.")
        return {}
    with working("Solving again without each fifth of the samples"):
        solved = solution.steps > 0  # The other points time-share their neighbours.
        held_out = np.zeros(len(solved))
        held_out[solved] = ibjax.held_out_relevance(joint, solution.lam[solved], clusters)
        held_out[~solved] = np.interp(
            solution.rate[~solved], solution.rate[solved], held_out[solved]
        )
    with working("Solving again with Y shuffled"):
        return {"held_out": held_out, "floor": ibjax.noise_floor(joint, solution.rate, clusters)}
