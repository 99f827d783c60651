"""Following clusters along a sweep, so that each keeps its column from one λ to the next."""

import numpy as np

from ibjax.arrays import Flag, Numbers, is_traced, namespace
from ibjax.bottleneck.kernel.table import product
from ibjax.bottleneck.runtime import flow

# Encoders are compared in chunks of about this many numbers, which bounds the memory.
CHUNK = 2**22
# A swap that gains less overlap than this may only be rounding.
LEAST_GAIN = 1e-6


def overlaps(p_x: Numbers, encoders: Numbers) -> Numbers:
    """Σₓ p(x)·√(P(u|x)·P′(v|x)) for each of the encoders [L, X, U] and the next, [L − 1, U, U]."""
    roots = namespace(p_x, encoders).sqrt(encoders * p_x[:, None].astype(encoders.dtype))
    return product(roots[:-1].mT, roots[1:])


def pair_up(overlap: Numbers) -> Numbers:
    """For each new cluster the old one that it continues, [L, U], for the most overlap in all.

    Two clusters swap partners while that gains. All that are each other's best swap do so at
    once, so a few rounds are enough.
    """
    xp, index = namespace(overlap), np.arange(overlap.shape[-1])
    each = np.arange(len(overlap))[:, None]

    def one_round(state: tuple[Numbers, Flag]) -> tuple[Numbers, Flag]:
        paired = overlap[each, state[0]]
        change = paired - paired[:, index, index][:, None]
        gains = change + change.mT
        best = gains.argmax(2)
        swaps = (best[each, best] == index) & (gains[each, index, best] > LEAST_GAIN)
        return xp.where(swaps, state[0][each, best], state[0]), swaps.any()

    start: tuple[Numbers, Flag] = xp.broadcast_to(index, overlap.shape[:2]), np.True_
    return flow.while_loop(lambda state: state[1], one_round, start, overlap)[0]


def columns_along(before: Numbers) -> Numbers:
    """Each cluster's column, [L + 1, U]: where its ancestor stood in the first encoder."""
    xp, count = namespace(before), len(before)
    columns, reach = xp.concatenate([np.arange(before.shape[1])[None], before]), 1
    while reach < count:  # Each pass looks twice as far back.
        further = columns[np.arange(count + 1 - reach)[:, None], columns[reach:]]
        columns, reach = xp.concatenate([columns[:reach], further]), 2 * reach
    return columns


def aligned(p_x: Numbers, encoders: Numbers, lams: Numbers) -> Numbers:
    """The encoders [L, X, U], each with its columns in the order that continues the λ below.

    Of a cluster that splits, the larger part keeps the column. Host encoders change in place.
    """
    if len(lams) < 2:
        return encoders
    xp = namespace(p_x, encoders, lams)
    order = xp.argsort(lams, stable=True)
    if is_traced(p_x, encoders, lams):
        places = xp.argsort(columns_along(pair_up(overlaps(p_x, encoders[order]))))
        return xp.take_along_axis(encoders, places[xp.argsort(order)][:, None], 2)
    live = encoders[..., : np.flatnonzero(encoders.any((0, 1))).max(initial=0) + 1]
    step = max(CHUNK // (live[0].size + live.shape[2] ** 2), 1)
    chunks = (order[first : first + step + 1] for first in range(0, len(lams) - 1, step))
    before = np.concatenate([pair_up(overlaps(p_x, live[own])) for own in chunks])
    places = columns_along(before).argsort()
    for number, own in zip(order, places, strict=True):
        live[number] = live[number][:, own]
    return encoders
