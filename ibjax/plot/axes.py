"""What the plots share."""

from collections.abc import Iterable, Sequence

from matplotlib.axes import Axes
from matplotlib.transforms import offset_copy

from ibjax.display import cell

MOST_LABELS = 60
# Room for the ticks and the label of the x axis, in points.
BELOW_AXIS = 34


def axes_or_new(ax: Axes | None) -> Axes:
    if ax is not None:
        return ax
    import matplotlib.pyplot as plt  # Only here: it picks a backend.

    return plt.subplots(layout="constrained")[1]


def legend_below(ax: Axes, columns: int = 3) -> None:
    """Outside the axes, where it can hide nothing."""
    figure = ax.get_figure(root=True)
    below = offset_copy(ax.transAxes, figure, y=-BELOW_AXIS, units="points")
    style: dict = {"ncols": columns, "fontsize": "small", "frameon": False}
    legend = ax.legend(loc="upper center", bbox_to_anchor=(0.5, 0), bbox_transform=below, **style)
    for text in legend.get_texts():
        text.set_parse_math(False)


def label_rows(ax: Axes, places: Sequence[float], labels: Iterable[object]) -> None:
    """Users' labels on the y axis, as plain text, and no more than can be read."""
    step = -(-len(places) // MOST_LABELS)
    shown = [cell(label) for label in labels][::step]
    ax.set_yticks(places[::step], shown, parse_math=False, fontsize=min(10, 250 / len(shown)))
