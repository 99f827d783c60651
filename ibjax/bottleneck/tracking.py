"""Following clusters along a sweep, so that each keeps its column from one λ to the next."""

import numpy as np

from ibjax.arrays import Numbers, is_traced, namespace
from ibjax.bottleneck.kernel.table import product
from ibjax.bottleneck.runtime import flow

# Encoders are compared in chunks of about this many numbers, which bounds the memory.
CHUNK = 2**22


def overlaps(p_x: Numbers, encoders: Numbers) -> Numbers:
    """Σₓ p(x)·√(P(u|x)·P′(v|x)) for each of the encoders [L, X, U] and the next, [L − 1, U, U]."""
    roots = namespace(p_x, encoders).sqrt(encoders * p_x[:, None].astype(encoders.dtype))
    return product(roots[:-1].mT, roots[1:])


def pair_up(overlap: Numbers) -> Numbers:
    """For each new cluster the old one that it continues, [L, U], taking the largest overlap first.

    Clusters that are each other's best pair up at once, so a few rounds do. Those left over pair
    up in order.
    """
    xp, index = namespace(overlap), np.arange(overlap.shape[-1])
    each = np.arange(len(overlap))[:, None]

    def one_round(state: tuple[Numbers, Numbers, Numbers]) -> tuple[Numbers, Numbers, Numbers]:
        left, before, is_taken = state
        best_old, best_new = left.argmax(1), left.argmax(2)
        new = (best_new[each, best_old] == index) & (left[each, best_old, index] > 0)
        old = (best_old[each, best_new] == index) & new[each, best_new]
        left = left * ~(old[:, :, None] | new[:, None, :])
        return left, xp.where(new, best_old, before), is_taken | old

    unpaired = xp.full(overlap.shape[:2], -1)
    start = overlap, unpaired, unpaired > 0
    _, before, is_taken = flow.while_loop(lambda state: (state[0] > 0).any(), one_round, start)
    free = xp.argsort(is_taken, stable=True)
    return xp.where(before < 0, free[each, (before < 0).cumsum(1) - 1], before)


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
