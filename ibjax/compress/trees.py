"""A symbol as binary decisions, with few of them for the common symbols.

Each decision halves a range of symbols: by their counts while it is heavy, and then by its length.
So neighbours share their first decisions. A node is named by the first symbol on its right.
"""

from typing import NamedTuple

import numpy as np


class Tree(NamedTuple):
    """A leaf is written as ~symbol, and so is negative."""

    root: int
    children: np.ndarray  # of node n, at 2n and 2n + 1


def cuts_for(counts: np.ndarray, share: float) -> list[int]:
    """For each range, level by level: where its weight is halved; or 0, if it is under `share`."""
    before, cuts, ranges = np.r_[0, counts.cumsum()], [], [(0, len(counts))]
    for low, high in ranges:
        if high - low <= 2:
            continue
        if before[high] - before[low] <= share * before[-1]:
            cuts.append(0)
            continue
        cuts.append(1 + int(abs(2 * before[low + 1 : high] - before[low] - before[high]).argmin()))
        ranges += [(low, low + cuts[-1]), (low + cuts[-1], high)]
    return cuts


def tree_of(symbols: int, cuts: list[int]) -> Tree:
    # The place of each range's node in `children`, and its ends. The root's place is 0.
    children, left, ranges, even = (
        np.zeros(2 * symbols, np.int64),
        iter(cuts),
        [(0, 0, symbols)],
        [],
    )
    for place, low, high in ranges:
        if high - low <= 2 or not (cut := next(left, 0)):
            even.append((place, low, high))
            continue
        if cut >= high - low:
            raise ValueError("a cut lies outside its range")
        children[place] = node = low + cut
        ranges += [(2 * node, low, node), (2 * node + 1, node, high)]
    places, lows, highs = np.transpose(even)
    while len(places):
        nodes, inner = (lows + highs) // 2, highs - lows > 1
        children[places] = np.where(inner, nodes, ~lows)
        nodes, lows, highs = nodes[inner], lows[inner], highs[inner]
        places, lows, highs = np.c_[[2 * nodes, lows, nodes], [2 * nodes + 1, nodes, highs]]
    return Tree(int(children[0]), children)
