"""The rate-relevance curve, and the way to a point of it."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np
from matplotlib.axes import Axes
from numpy.typing import ArrayLike

import ibjax  # Its names load on first use: a graph is drawn without JAX.
from ibjax.plot.axes import axes_or_new, legend_below

if TYPE_CHECKING:
    from ibjax.bottleneck.inputs import JointLike, NumbersLike


def curve(
    solution: ibjax.Solution,
    joint: JointLike | None = None,
    ax: Axes | None = None,
    *,
    held_out: ArrayLike | None = None,
    floor: ArrayLike | None = None,
    interval: ibjax.Interval | None = None,
    encoders: ibjax.Efficiency | None = None,
) -> Axes:
    """A sweep's relevance against its rate.

    Args:
        solution: from `curve` or `sweep`.
        joint: its table, to draw the limits.
        ax: where to draw. By default a new figure.
        held_out: from `held_out_relevance`, [L].
        floor: from `noise_floor`, [L].
        interval: from `relevance_interval`, at the sweep's rates.
        encoders: from `efficiency`, to draw as points.

    Returns:
        The axes.

    Examples:
        >>> ax = ibjax.plot.curve(ibjax.curve([[9, 1], [1, 9]]), [[9, 1], [1, 9]])
    """
    ax = axes_or_new(ax)
    order = np.argsort(np.atleast_1d(solution.rate))
    rate, relevance = (np.atleast_1d(a)[order] for a in (solution.rate, solution.relevance))
    ax.plot(rate, relevance, "o-", markersize=4, label="best encoders", zorder=3)
    if held_out is not None:
        ax.plot(rate, np.asarray(held_out)[order], "s-", markersize=3, label="on held-out samples")
    if interval is not None:
        low, high = (np.atleast_1d(end)[order] for end in interval)
        ax.fill_between(rate, low, high, color="C0", alpha=0.2, label="the source, 95% interval")
    if floor is not None:
        ax.fill_between(rate, np.asarray(floor)[order], color="0.85", label="by chance alone")
    if encoders is not None:
        ax.scatter(encoders.rate, encoders.relevance, 14, "C3", label="given encoders", zorder=4)
    if joint is not None:
        most_rate, most_relevance = map(float, ibjax.limits(joint))
        ax.axhline(most_relevance, color="0.4", linestyle="--", label="all relevance, I(X;Y|Z)")
        ax.axvline(most_rate, color="0.4", linestyle="-.", label="all of X, H(X|Z)")
        diagonal = [0, most_relevance]
        ax.plot(diagonal, diagonal, color="0.4", linestyle=":", label="relevance = rate")
    rate_name = "I(X;U|Z)" if solution.alpha == 1 else f"H(U|Z) − {solution.alpha:g}·H(U|X)"
    ax.set(xlabel=f"rate {rate_name}, bits", ylabel="relevance I(Y;U|Z), bits")
    legend_below(ax)
    return ax


def convergence(
    joint: JointLike,
    lam: float | None = None,
    start: NumbersLike | None = None,
    ax: Axes | None = None,
    steps: int = 100,
    *,
    beta: float | None = None,
) -> Axes:
    """How far f is below the optimum after each step of the paper's iteration.

    Args:
        joint: probabilities or counts, [X, Y] or [X, Y, Z].
        lam: λ, above ½.
        start: the first encoder, [X, U]. It must be given.
        ax: where to draw. By default a new figure.
        steps: how many.
        beta: β, in place of `lam`.

    Returns:
        The axes.

    Examples:
        >>> ax = ibjax.plot.convergence([[9, 1], [1, 9]], 0.75, [[0.6, 0.4], [0.3, 0.7]])
    """
    if start is None:
        raise TypeError("pass start")
    path = [start]
    for _ in range(steps):
        path.append(ibjax.paper.step(joint, path[-1], lam, beta=beta))
    values = np.asarray(ibjax.objective(joint, path, lam, beta=beta))
    best = ibjax.solve(joint, lam, np.asarray(start).shape[1], beta=beta)
    short = (max(float(best.objective), values.max()) - values).clip(np.finfo(values.dtype).eps)
    ax = axes_or_new(ax)
    ax.semilogy(short, label=f"λ = {float(best.lam):.4g}")
    ax.set(xlabel="step", ylabel="best f − f, bits")
    legend_below(ax)
    return ax
