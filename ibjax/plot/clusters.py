"""Clusters: what they hold, and how they split and merge."""

from __future__ import annotations

import itertools

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from matplotlib.ticker import LogLocator, MaxNLocator, NullFormatter

import ibjax  # Its names load on first use: a graph is drawn without JAX.
from ibjax.plot.axes import MOST_LABELS, axes_or_new, label_rows

# The width of a branch that holds all the mass, and of one that holds none, in points.
WIDEST, THINNEST = 12, 0.6

type Node = tuple[int, int]  # a level, and a cluster's column there


def encoder(solution: ibjax.Solution, ax: Axes | None = None) -> Axes:
    """One λ's P(u|x) over the clusters in use, with the values of X gathered by cluster.

    Args:
        solution: for a single λ.
        ax: where to draw. By default a new figure.

    Returns:
        The axes.

    Examples:
        >>> ax = ibjax.plot.encoder(ibjax.solve([[9, 1], [1, 9], [8, 2]], 0.75))
    """
    if np.ndim(solution.lam):
        raise ValueError("an encoder is drawn for a single λ: pick one with solution[i]")
    from ibjax.bottleneck.solution import distinct

    ax, p = axes_or_new(ax), distinct(solution.encoder)
    order = np.lexsort((-p.max(1), p.argmax(1)))
    image = ax.imshow(p[order], aspect="auto", cmap="Blues", vmin=0, vmax=1, interpolation="none")
    ax.figure.colorbar(image, ax=ax, label="P(u|x)")
    label_rows(ax, range(len(p)), ((solution.labels or range(len(p)))[i] for i in order))
    ax.xaxis.set_major_locator(MaxNLocator(integer=True, min_n_ticks=1))
    ax.set(xlabel="cluster u", ylabel="x", title=f"λ = {float(solution.lam):.4g}")
    return ax


def transitions(found: ibjax.Transitions, ax: Axes | None = None) -> Axes:
    """The number of clusters in use against λ.

    Args:
        found: from `ibjax.transitions`.
        ax: where to draw. By default a new figure.

    Returns:
        The axes.

    Examples:
        >>> ax = ibjax.plot.transitions(ibjax.transitions([[9, 1], [1, 9]]))
    """
    ax = axes_or_new(ax)
    ax.stairs([1, *found.clusters], [0.5, *(found.below + found.above) / 2, 1], baseline=None)
    ax.yaxis.set_major_locator(MaxNLocator(integer=True))
    ax.set(xlabel="λ", ylabel="clusters in use", ylim=(0, None))
    return ax


def parents_of(encoders: np.ndarray, is_used: np.ndarray) -> dict[Node, Node]:
    """A cluster continues its own column, or else the cluster before that is most like it."""
    parents = {}
    for level, (before, now) in enumerate(itertools.pairwise(encoders)):
        old, new = np.flatnonzero(is_used[level]), np.flatnonzero(is_used[level + 1])
        likeness = np.sqrt(before[:, old] / before[:, old].sum(0)).T @ np.sqrt(now[:, new])
        for column, nearest in zip(new.tolist(), old[likeness.argmax(0)].tolist(), strict=True):
            parents[level + 1, column] = level, column if is_used[level, column] else nearest
    return parents


def heights_of(nodes: list[Node], parents: dict[Node, Node]) -> dict[Node, float]:
    """Leaves are evenly spaced with relatives together, and a parent is amid its children."""
    lineage: dict[Node, tuple[int, ...]] = {}
    for node in nodes:
        lineage[node] = (*lineage.get(parents.get(node, node), ()), node[1])
    leaves = sorted(set(nodes) - set(parents.values()), key=lineage.__getitem__)
    below: dict[Node, list[float]] = {leaf: [place] for place, leaf in enumerate(leaves)}
    for node in reversed(parents):
        below.setdefault(parents[node], []).append(float(np.mean(below[node])))
    return {node: float(np.mean(heights)) for node, heights in below.items()}


def splits(solution: ibjax.Solution, ax: Axes | None = None) -> Axes:
    """The tree of clusters along β. A branch has its column's colour, and widens with its mass.

    The last clusters are named by their most typical x. Slice a sweep to see its first splits.

    Args:
        solution: from `curve` or `sweep`. Its points with 1 < β < ∞ are drawn.
        ax: where to draw. By default a new figure.

    Returns:
        The axes.

    Examples:
        >>> ax = ibjax.plot.splits(ibjax.curve([[9, 1], [1, 9], [6, 4]]))
    """
    from ibjax.bottleneck.solution import NEGLIGIBLE

    beta = np.asarray(solution.beta, float)
    drawn = np.flatnonzero((beta > 1) & (beta < np.inf) & (np.asarray(solution.steps) > 0))
    if beta.ndim != 1 or len(drawn) < 2:
        raise ValueError("splits are drawn for a sweep with two or more λ between ½ and 1")
    drawn = drawn[beta[drawn].argsort()]
    encoders, p_u = np.asarray(solution.encoder)[drawn], np.asarray(solution.p_u)[drawn]
    is_used = encoders.max(1) > NEGLIGIBLE
    nodes = [(level, column) for level, column in np.argwhere(is_used).tolist()]
    parents = parents_of(encoders, is_used)
    height, excess = heights_of(nodes, parents), beta[drawn] - 1

    ax = axes_or_new(ax)
    branches = LineCollection(
        [[(excess[end[0]], height[end]) for end in pair] for pair in parents.items()],
        linewidths=[THINNEST + WIDEST * p_u[node] for node in parents],
        colors=[f"C{column}" for _, column in parents],
        capstyle="round",
    )
    ax.set(xscale="log", xlabel="β")  # Splits crowd toward β = 1, so the axis is of log(β − 1).
    ax.add_collection(branches)
    ax.autoscale()
    fine = (1, 2, 5) if excess[-1] < 100 * excess[0] else (1,)
    ax.xaxis.set_major_locator(LogLocator(subs=fine))
    ax.xaxis.set_major_formatter(lambda value, _: f"{1 + value:g}")
    ax.xaxis.set_minor_formatter(NullFormatter())
    last = sorted((node for node in nodes if node[0] == len(drawn) - 1), key=height.__getitem__)
    labels = solution.labels or range(encoders.shape[1])
    typical = (labels[encoders[level, :, column].argmax()] for level, column in last)
    ax.yaxis.tick_right()
    label_rows(ax, [height[node] for node in last], typical)
    return ax


def dendrogram(hierarchy: ibjax.Hierarchy, ax: Axes | None = None) -> Axes:
    """The merges of `agglomerate`, against the relevance lost. A large tree shows its top.

    Args:
        hierarchy: from `agglomerate`.
        ax: where to draw. By default a new figure.

    Returns:
        The axes.

    Examples:
        >>> ax = ibjax.plot.dendrogram(ibjax.agglomerate([[9, 1], [1, 9], [8, 2]]))
    """
    from scipy.cluster.hierarchy import dendrogram as lay_out

    if (rows := len(hierarchy.rate)) < 2:
        raise ValueError("a dendrogram needs two or more values of X")
    tree = lay_out(hierarchy.linkage, MOST_LABELS // 2, "lastp", no_plot=True)
    labels, ax = hierarchy.labels or range(rows), axes_or_new(ax)
    for across, along, colour in zip(
        tree["dcoord"], tree["icoord"], tree["color_list"], strict=True
    ):
        ax.plot(across, along, color=colour)

    def name(node: int) -> object:
        if (first := node) < rows:
            return labels[node]
        while first >= rows:
            first = int(hierarchy.linkage[first - rows, 0])
        return f"{labels[first]} and {hierarchy.linkage[node - rows, 3] - 1:,.0f} more"

    names = list(map(name, tree["leaves"]))
    label_rows(ax, range(5, 10 * len(names), 10), names)  # SciPy puts its leaves there.
    ax.set(xlabel="relevance lost, bits", xlim=(0, None))
    return ax
