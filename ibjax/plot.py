"""Plots. Each draws on the `ax` that it is given, or on a new one, and returns it."""

import collections
import graphlib
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

import ibjax  # Its names load on first use: a graph is drawn without JAX.

MAX_LABELS = 60


def _axes(ax: Axes | None) -> Axes:
    if ax is not None:
        return ax
    import matplotlib.pyplot as plt  # Only here: it picks a backend.

    return plt.subplots(layout="constrained")[1]


def curve(
    solution: ibjax.Solution,
    joint: Any = None,
    ax: Axes | None = None,
    *,
    held_out: Any = None,
    floor: Any = None,
) -> Axes:
    """A sweep's relevance against its rate and, given the joint, the limits that bound it.

    `held_out` and `floor` have a value for each λ, from `held_out_relevance` and `noise_floor`.
    """
    ax = _axes(ax)
    order = np.argsort(np.atleast_1d(solution.rate))
    rate, relevance = (np.atleast_1d(a)[order] for a in (solution.rate, solution.relevance))
    ax.plot(rate, relevance, "o-", markersize=4, label="best encoders", zorder=3)
    if held_out is not None:
        ax.plot(rate, np.asarray(held_out)[order], "s-", markersize=3, label="on held-out samples")
    if floor is not None:
        ax.fill_between(rate, np.asarray(floor)[order], color="0.85", label="by chance alone")
    if joint is not None:
        most_rate, most_relevance = map(float, ibjax.limits(joint))
        ax.axhline(most_relevance, color="0.4", linestyle="--", label="all relevance, I(X;Y|Z)")
        ax.axvline(most_rate, color="0.4", linestyle="-.", label="all of X, H(X|Z)")
        diagonal = [0, most_relevance]
        ax.plot(diagonal, diagonal, color="0.4", linestyle=":", label="relevance = rate")
    ax.set(xlabel="rate I(X;U|Z), bits", ylabel="relevance I(Y;U|Z), bits")
    ax.legend(loc="best", fontsize="small")
    return ax


def encoder(solution: ibjax.Solution, ax: Axes | None = None) -> Axes:
    """One λ's P(u|x) over the clusters in use, with the values of X gathered by cluster."""
    if np.ndim(solution.lam):
        raise ValueError("an encoder is drawn for a single λ: pick one with solution[i]")
    from ibjax.bottleneck.solution import distinct

    ax, p = _axes(ax), distinct(solution.encoder)
    order = np.lexsort((-p.max(1), p.argmax(1)))
    image = ax.imshow(p[order], aspect="auto", cmap="Blues", vmin=0, vmax=1, interpolation="none")
    ax.figure.colorbar(image, ax=ax, label="P(u|x)")
    shown = range(0, len(p), -(-len(p) // MAX_LABELS))
    labels = [str((solution.labels or range(len(p)))[order[i]]) for i in shown]
    ax.set_yticks(shown, labels, parse_math=False, fontsize=min(10, 250 / len(labels)))
    ax.xaxis.set_major_locator(MaxNLocator(integer=True, min_n_ticks=1))
    ax.set(xlabel="cluster u", ylabel="x", title=f"λ = {float(solution.lam):.4g}")
    return ax


def convergence(joint: Any, lam: Any, start: Any, ax: Axes | None = None, steps: int = 100) -> Axes:
    """How far f is below the optimum after each step of the paper's iteration from `start`."""
    ax, path = _axes(ax), [start]
    for _ in range(steps):
        path.append(ibjax.paper.step(joint, path[-1], lam))
    values = np.asarray(ibjax.objective(joint, np.array(path), lam))
    best = max(float(ibjax.solve(joint, lam, np.shape(start)[1]).objective), values.max())
    ax.semilogy((best - values).clip(np.finfo(values.dtype).eps), label=f"λ = {float(lam):.4g}")
    ax.set(xlabel="step", ylabel="best f − f, bits")
    ax.legend()
    return ax


def transitions(found: ibjax.Transitions, ax: Axes | None = None) -> Axes:
    """The number of clusters in use against λ."""
    ax = _axes(ax)
    ax.stairs([1, *found.clusters], [0.5, *(found.below + found.above) / 2, 1], baseline=None)
    ax.yaxis.set_major_locator(MaxNLocator(integer=True))
    ax.set(xlabel="λ", ylabel="clusters in use", ylim=(0, None))
    return ax


def network(model: Any, ax: Axes | None = None) -> Axes:
    """A graph from `ibjax.graph`, with each column to the right of its parents."""
    parents = dict(enumerate(model.parents))
    depth: dict[int, int] = {}
    for i in graphlib.TopologicalSorter(parents).static_order():
        depth[i] = max((depth[parent] + 1 for parent in parents[i]), default=0)
    children = {i: [child for child in parents if i in parents[child]] for i in parents}
    for i in reversed(depth):
        depth[i] = min((depth[child] - 1 for child in children[i]), default=depth[i])
    layers = [[i for i in parents if depth[i] == d] for d in range(max(depth.values()) + 1)]
    height = dict.fromkeys(parents, 0.5)
    # Each column moves toward its neighbours, which uncrosses most edges.
    for layer in 4 * [*layers, *layers[::-1]]:
        layer.sort(key=lambda i: np.mean([height[j] for j in (*parents[i], *children[i])] or [2]))
        height |= {i: (place + 0.5) / len(layer) for place, i in enumerate(layer)}

    ax, places = _axes(ax), {i: (depth[i], -height[i]) for i in parents}
    style: dict = {"ha": "center", "va": "center", "fontsize": 8, "parse_math": False}
    box = {"boxstyle": "round", "facecolor": "aliceblue", "edgecolor": "0.5"}
    names = [" ".join(str(name).split()) for name in model.names]
    texts = [ax.text(*places[i], names[i], bbox=box, zorder=3, **style) for i in parents]
    for child, parent in [(i, j) for i in parents for j in parents[i]]:
        bend = 0.15 * (depth[child] - depth[parent] > 1)
        arrow = {"arrowstyle": "-|>", "color": "0.35", "connectionstyle": f"arc3,rad={bend}"}
        ends: dict = {"xycoords": texts[child], "textcoords": texts[parent]}
        ax.annotate("", (0, 0.5), (1, 0.5), arrowprops=arrow | {"shrinkB": 4}, **ends)
    ax.set(xlim=(-0.5, len(layers) - 0.5), ylim=(-1, 0))
    ax.set_axis_off()
    if isinstance(ax.figure, Figure) and len(ax.figure.axes) == 1:
        across = len(layers) * (0.6 + 0.08 * min(max(map(len, names)), 30))
        ax.figure.set_size_inches(
            min(across + 0.5, 100), min(0.45 * max(map(len, layers)) + 1, 100)
        )
    return ax


def error_rates(rows: Sequence[Mapping], ax: Axes | None = None) -> Axes:
    """Against the SNR if that varies, and else the feedback's. A triangle is an upper bound.

    Each row has "code", "snr_db" and "feedback_snr_db", and the fields of an `ErrorRate`.
    """
    ax, lines = _axes(ax), collections.defaultdict(list)
    by_snr = len({row["snr_db"] for row in rows}) > 1
    feedbacks = {row["feedback_snr_db"] for row in rows}
    ticks = sorted(feedbacks - {None})
    noiseless = max(ticks, default=0) + 10
    for row in rows:
        feedback, name = row["feedback_snr_db"], str(row["code"])
        if by_snr and len(feedbacks) > 1:
            name += ", noiseless" if feedback is None else f", feedback at {feedback:g} dB"
        place = row["snr_db"] if by_snr else noiseless if feedback is None else feedback
        lines[name].append((place, row["rate"], row["low"], row["high"]))
    for name, points in lines.items():
        x, rate, low, high = np.array(sorted(points)).T
        top = np.where(rate > 0, rate, high)
        [line] = ax.plot(x, top, "o-", markevery=list(rate > 0), markersize=4, label=name)
        ax.plot(x[rate == 0], high[rate == 0], "v", color=line.get_color(), markersize=8)
        ax.vlines(x[rate > 0], low[rate > 0], high[rate > 0], line.get_color())
    if not by_snr:
        labels = {tick: f"{tick:g}" for tick in ticks} | (
            {noiseless: "noiseless"} if None in feedbacks else {}
        )
        ax.set_xticks(list(labels), list(labels.values()))
    ax.set(
        yscale="log", xlabel="SNR (dB)" if by_snr else "feedback SNR (dB)", ylabel="bit error rate"
    )
    ax.grid(alpha=0.3)
    for text in ax.legend().get_texts():
        text.set_parse_math(False)
    return ax
