"""Cutting a column of numbers into bins, and what stands for each bin afterwards."""

import numpy as np

# A bin keeps this many of its numbers, for samples to be drawn from.
SPREAD = 128


def runs_around(heavy: np.ndarray) -> np.ndarray:
    """Where each run starts, if a heavy value is a run by itself."""
    return np.flatnonzero(np.r_[True, heavy[1:] | heavy[:-1]])


def heavy_values(counts: np.ndarray, bins: int) -> np.ndarray:
    """Which values would fill a bin alone, as far as there are bins for them and for the rest."""
    heavy = np.zeros(len(counts), bool)
    for value in np.argsort(-counts, kind="stable")[:bins]:
        if counts[value] * (bins - heavy.sum()) < counts[~heavy].sum():
            break
        heavy[value] = True
        heavy[value] = len(runs_around(heavy)) <= bins
    return heavy


def bin_edges(values: np.ndarray, counts: np.ndarray, bins: int) -> np.ndarray:
    """The upper edges of all but the last bin, from the distinct values in order and their counts.

    A value with much of the mass has a bin to itself. The other bins hold about equally many.
    """
    heavy = heavy_values(counts, bins)
    starts = runs_around(heavy)
    ends, masses = np.r_[starts[1:], len(values)], np.add.reduceat(counts, starts)
    shares = np.ones(len(starts), int)
    for _ in range(bins - len(starts)):
        shares[np.argmax(masses / shares * (shares < ends - starts))] += 1

    lasts = []
    for start, end, share in zip(starts, ends, shares, strict=True):
        running = counts[start:end].cumsum()
        lasts += [*start + np.searchsorted(running * share, running[-1] * np.arange(1, share + 1))]
    last = np.unique(lasts)[:-1]
    # A new number that is just under a heavy value belongs with the others under it.
    below_heavy = heavy[last + 1] & ~heavy[last]
    return np.where(below_heavy, np.nextafter(values[last + 1], -np.inf), values[last])


def spread_of(members: np.ndarray) -> np.ndarray:
    """SPREAD of a bin's sorted members: in each equal slice, the one nearest the slice's mean.

    Quantiles would miss a long tail, and with it the mean.
    """
    finite = np.nan_to_num(members, posinf=1e300, neginf=-1e300)
    cuts = np.linspace(0, len(members), SPREAD + 1)
    sums = np.interp(cuts, np.arange(len(members) + 1), np.r_[0, finite.cumsum()])
    return members[np.searchsorted((finite[1:] + finite[:-1]) / 2, np.diff(sums) / cuts[1])]
