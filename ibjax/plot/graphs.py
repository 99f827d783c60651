"""A graph of columns."""

from __future__ import annotations

import graphlib

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

import ibjax
from ibjax.plot.axes import axes_or_new


def network(model: ibjax.graph.Network, ax: Axes | None = None) -> Axes:
    """A graph from `ibjax.graph`, with each column to the right of its parents.

    Args:
        model: the network.
        ax: where to draw. By default a new figure. A figure that holds nothing else is resized.

    Returns:
        The axes.

    Examples:
        >>> ax = ibjax.plot.network(ibjax.graph.chow_liu([[0, 0], [1, 1], [1, 1]]))
    """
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

    ax, places = axes_or_new(ax), {i: (depth[i], -height[i]) for i in parents}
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
