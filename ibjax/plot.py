"""Plots. Each draws on the `ax` that it is given, or on a new one, and returns it."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes

from ibjax.bottleneck.curve import limits
from ibjax.bottleneck.solution import Solution


def _axes(ax: Axes | None) -> Axes:
    if ax is not None:
        return ax
    import matplotlib.pyplot as plt  # Only here: it picks a backend.

    return plt.subplots(layout="constrained")[1]


def curve(solution: Solution, joint: Any = None, ax: Axes | None = None) -> Axes:
    """A sweep's relevance against its rate and, given the joint, the limits that bound it."""
    ax = _axes(ax)
    order = np.argsort(np.atleast_1d(solution.rate))
    rate, relevance = (np.atleast_1d(a)[order] for a in (solution.rate, solution.relevance))
    ax.plot(rate, relevance, "o-", markersize=4, label="best encoders", zorder=3)
    if joint is not None:
        most_rate, most_relevance = map(float, limits(joint))
        ax.axhline(most_relevance, color="0.4", linestyle="--", label="all relevance, I(X;Y|Z)")
        ax.axvline(most_rate, color="0.4", linestyle="-.", label="all of X, H(X|Z)")
        diagonal = [0, most_relevance]
        ax.plot(diagonal, diagonal, color="0.4", linestyle=":", label="relevance = rate")
    ax.set(xlabel="rate I(X;U|Z), bits", ylabel="relevance I(Y;U|Z), bits")
    ax.legend(loc="best")
    return ax
