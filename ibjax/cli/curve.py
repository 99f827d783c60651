"""`ibjax curve`: the rate-relevance curve of a table of samples."""

import json
from pathlib import Path
from typing import Annotated

from typer import Option

import ibjax
from ibjax.cli import options, reading, report
from ibjax.cli.options import Encoding, Force, Separator, TableFile
from ibjax.cli.output import note, say, working

Plot = Annotated[Path | None, Option(help="Draw the curve to this .png, .pdf or .svg file.")]
Numbers = list[float] | None

# In products of cells a step. On two cores, a curve with its checks takes half a minute: at the
# first with a cluster for each row, and at the second with fewer, whose search is longer. At the
# third, a curve alone takes minutes.
UNLIMITED_WORK, MOST_WORK, REFUSED_WORK = 4e7, 2e6, 3e7
# What a cell of a cluster costs in logarithms and merging, beside a cell of the table.
CLUSTER_CELL_COST = 100
FEWEST_CLUSTERS, MOST_CLUSTERS = 8, 48


def curve(
    file: TableFile,
    x: Annotated[list[str], Option(help="The column to compress. Repeat for a compound variable.")],
    y: Annotated[str, Option(help="The column to predict.")],
    z: Annotated[str | None, Option(help="The task: a column that only the decoder sees.")] = None,
    weights: Annotated[str | None, Option(help="A column of how often each row counts.")] = None,
    bins: Annotated[
        int | None,
        Option(min=2, help="Bin each column of more numbers. By default, continuous ones get 8."),
    ] = None,
    clusters: Annotated[
        int | None,
        Option(min=1, help="The most. By default one for each X, unless the table is large."),
    ] = None,
    points: Annotated[int, Option(min=4, max=1000, help="How many λ.")] = 24,
    rate: Annotated[Numbers, Option(help="Print only the point at this rate. May repeat.")] = None,
    relevance: Annotated[
        Numbers, Option(help="Print only the least rate for this relevance. May repeat.")
    ] = None,
    groups: Annotated[
        float | None, Option(metavar="LAM", help="Show which values of X are grouped at this λ.")
    ] = None,
    groups_beta: Annotated[
        float | None, Option(metavar="BETA", help="The same at this β = λ/(1−λ).")
    ] = None,
    noise: Annotated[
        bool, Option(help="Show the relevance on held-out samples, and the floor set by chance.")
    ] = True,
    series: Annotated[
        bool, Option("--series", help="The rows are in the order of time: check noise by blocks.")
    ] = False,
    as_json: Annotated[bool, Option("--json", help="Print a JSON list of the points.")] = False,
    plot: Plot = None,
    force: Force = False,
    missing: options.Missing = None,
    categorical: options.Categorical = None,
    continuous: options.Continuous = None,
    header: options.Header = None,
    encoding: Encoding = "utf-8",
    separator: Separator = None,
) -> None:
    """How much of what X says about Y survives as X is compressed, in bits."""
    import numpy as np

    from ibjax.bottleneck.analysis.curve import curve_through
    from ibjax.bottleneck.inputs import as_single_lam, lam_or_beta
    from ibjax.cli.samples import Roles, features_of, joint_of

    if plot:
        report.check_plot(plot, force, file)
    if groups is not None or groups_beta is not None:
        groups = float(as_single_lam(lam_or_beta(groups, groups_beta), float, "--groups"))
        if rate or relevance:
            raise ValueError("--groups goes with the whole curve, not with --rate or --relevance")
    with working("Reading"):
        how = reading.Reading(encoding, separator, header, missing, categorical, continuous)
        roles = Roles(x, y, z, weights)
        text = reading.read_text_table(file, roles.names, how)
        samples = None if bins else features_of(text, roles, how)
    title = f"X = {', '.join(x)}; Y = {y}" + (f"; Z = {z}" if z else "")
    if samples is not None:
        from ibjax.cli.features import curve_of_features

        if groups is not None:
            raise ValueError("continuous columns have no --groups: pass --bins to cut them")
        with working(f"Fitting a model to {len(samples.y):,} samples"):
            path = curve_of_features(samples, clusters, points, series)
        report.show_path(path, rate, relevance, title, as_json, plot, force)
        return
    joint = joint_of(text, roles, how, bins, series)
    clusters, noise = affordable(joint, clusters, noise)
    shape = " × ".join(map(str, joint.shape))
    with working(f"Solving a {shape} table"):
        targets = points_at(joint, rate, relevance, clusters)
        solution = curve_through(joint, clusters, points, groups)
        scores = targets or report.scores(joint, solution)
    checks = noise_checks(joint, solution, clusters) if noise else {}

    if targets:
        along = {name: np.interp(targets["rate"], solution.rate, c) for name, c in checks.items()}
        rows = report.records(targets | along)
    else:
        rows = report.records(scores | checks)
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


def affordable(joint: ibjax.Joint, clusters: int | None, noise: bool) -> tuple[int | None, bool]:
    """The clusters and the noise checks, cut back where the defaults would take minutes."""
    import numpy as np

    from ibjax.bottleneck.kernel.problem import SOFTMAX_COST, SPARSE_CELL_COST
    from ibjax.info.sparse import to_sparse

    if clusters is not None:
        return clusters, noise
    rows, columns = joint.shape[0], int(np.prod(joint.shape[1:]))
    cells = min(rows * columns, SPARSE_CELL_COST * to_sparse(joint.counts).nnz)
    work = cells + SOFTMAX_COST * rows + CLUSTER_CELL_COST * columns
    if rows * work <= UNLIMITED_WORK:
        return None, noise
    clusters = min(max(int(MOST_WORK / work), FEWEST_CLUSTERS), MOST_CLUSTERS, rows)
    if clusters * work > REFUSED_WORK:
        raise ValueError(
            f"a table of {rows:,} × {columns:,} values would take minutes: choose columns with "
            "fewer values, or pass --clusters to go on"
        )
    checks = noise and clusters * work <= 2 * MOST_WORK
    note(
        f"Note: the table is large, so at most {clusters} clusters are used"
        f"{', without the noise checks' if checks != noise else ''}. --clusters changes that"
    )
    return clusters, checks


def points_at(
    joint: ibjax.Joint, rates: Numbers, relevances: Numbers, clusters: int | None
) -> report.Columns:
    import numpy as np

    asked = (ibjax.relevance_at, rates), (ibjax.rate_for, relevances)
    found = [find(joint, values, clusters) for find, values in asked if values]
    parts = [report.scores(joint, part) for part in found]
    return {name: np.concatenate([part[name] for part in parts]) for part in parts for name in part}


def noise_checks(
    joint: ibjax.Joint, solution: ibjax.Solution, clusters: int | None
) -> report.Columns:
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
