"""The error rates of channel codes."""

import collections
from collections.abc import Mapping, Sequence

import numpy as np
from matplotlib.axes import Axes

from ibjax.plot.axes import axes_or_new, legend_below


def error_rates(rows: Sequence[Mapping], ax: Axes | None = None) -> Axes:
    """Bit error rates against the SNR if that varies, and else against the feedback's.

    Where no error was seen, a triangle marks the upper bound, and no line leads to it.

    Args:
        rows: as `ibjax channel rates --json` prints them: each has "code", "snr_db" and
            "feedback_snr_db", and the fields of an `ErrorRate`.
        ax: where to draw. By default a new figure.

    Returns:
        The axes.

    Examples:
        >>> found = ibjax.channel.error_rate(ibjax.channel.repetition(), 0)
        >>> row = {"code": "repetition", "snr_db": 0, "feedback_snr_db": None}
        >>> ax = ibjax.plot.error_rates([row | found._asdict()])
    """
    ax, lines = axes_or_new(ax), collections.defaultdict(list)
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
        [line] = ax.plot(x, np.where(rate > 0, rate, np.nan), "o-", markersize=4, label=name)
        ax.plot(x[rate == 0], high[rate == 0], "v", color=line.get_color(), markersize=8)
        ax.vlines(x[rate > 0], low[rate > 0], high[rate > 0], line.get_color())
    if not all(row["rate"] for row in rows):
        ax.plot([], "v", color="0.4", label="no error seen: an upper bound")
    if not by_snr:
        labels = {tick: f"{tick:g}" for tick in ticks} | (
            {noiseless: "noiseless"} if None in feedbacks else {}
        )
        ax.set_xticks(list(labels), list(labels.values()))
    ax.set(
        yscale="log", xlabel="SNR (dB)" if by_snr else "feedback SNR (dB)", ylabel="bit error rate"
    )
    ax.grid(alpha=0.3)
    legend_below(ax, 2)
    return ax
