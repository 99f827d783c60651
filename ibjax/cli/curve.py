"""`ibjax curve`: the rate-relevance curve of a table of samples."""

import json
from pathlib import Path
from typing import Annotated

import jax
import numpy as np
from typer import Argument, Option

import ibjax
from ibjax.bottleneck.curve import POINTS, lam_grid
from ibjax.bottleneck.inputs import as_single_lam
from ibjax.cli import report
from ibjax.cli.output import say, working

Plot = Annotated[Path | None, Option(help="Draw the curve to this .png, .pdf or .svg file.")]
Force = Annotated[bool, Option("--force", help="Overwrite the plot if it exists.")]


def curve(
    file: Annotated[Path, Argument(help="A CSV file with a header and one sample a row.")],
    x: Annotated[list[str], Option(help="The column to compress. Repeat for a compound variable.")],
    y: Annotated[str, Option(help="The column to predict.")],
    z: Annotated[str | None, Option(help="The task: a column that only the decoder sees.")] = None,
    bins: Annotated[
        int | None, Option(min=2, help="Put columns of more numbers than this into as many bins.")
    ] = None,
    clusters: Annotated[
        int | None, Option(min=1, help="The most clusters. By default, one for each value of X.")
    ] = None,
    points: Annotated[int, Option(min=4, max=1000, help="How many λ.")] = POINTS,
    groups: Annotated[
        float | None, Option(metavar="LAM", help="Show which values of X are grouped at this λ.")
    ] = None,
    as_json: Annotated[
        bool, Option("--json", help="Print a JSON list, an item for each λ.")
    ] = False,
    plot: Plot = None,
    force: Force = False,
    encoding: Annotated[str, Option(help="The file's text encoding.")] = "utf-8",
    separator: Annotated[str | None, Option(help="By default, found from the file.")] = None,
) -> None:
    """How much of what X says about Y survives as X is compressed, in bits."""
    # Not at the top: pandas and DuckDB would slow every other command's start.
    import pandas as pd

    from ibjax.cli.binning import categorise
    from ibjax.cli.table import read_columns

    if plot:
        report.check_plot(plot, force)
    if groups is not None:
        as_single_lam(groups, float, "--groups")
    with working("Reading"):
        frame = read_columns(file, [*x, y, *([z] if z else [])], encoding, separator)
        columns = [categorise(column, bins) for _, column in frame.items()]
        joint = ibjax.count(pd.concat(columns[: len(x)], axis=1), *columns[len(x) :])
    with working(f"Scouting the curve of a {' × '.join(map(str, joint.shape))} table"):
        lams = lam_grid(joint, clusters, points)
    if groups is not None:
        chosen = 1 + int(abs(lams[1:-1] - groups).argmin())
        lams[chosen] = groups
        lams.sort()
        chosen = int(np.searchsorted(lams, groups))
    with working(f"Solving at {points} λ"):
        solution = jax.device_get(ibjax.sweep(joint, lams, clusters))

    rows = report.records(solution)
    title = f"X = {', '.join(x)}; Y = {y}" + (f"; Z = {z}" if z else "")
    if plot:
        report.save_plot(solution, joint, title, plot, force)
    if as_json:
        if groups is not None:
            rows[chosen]["groups"] = solution[chosen].groups()
        print(json.dumps(rows, indent=2))
        return
    say(f"{title}: {len(frame):,} samples of {' × '.join(map(str, joint.shape))} values")
    report.print_curve(rows, joint)
    if groups is not None:
        report.print_groups(solution[chosen])
