"""An adaptive mix of contexts, for the binary decisions of many streams at once.

Each context keeps, in a hash table that all streams share, how often a decision went each way.
Their log-odds are added with weights that are learned on the way, by Adagrad. A weight is chosen
by how sure its counts are, and by what else is known.

All sums are of integers, and streams write at once only by sums and maxima. So neither the machine
nor the order of the work can change a bit.
"""

import functools

import numpy as np

from ibjax.compress.coding import Coder, tabulated

# A slot is a tag, and under it two counts of 16 bits. They are halved when their sum passes this.
LIMIT, TAG = 1023, np.int64(0x7FFFFFFF << 32)
# Log-odds are in 256ths of a nat, and are cut off at 14 nats.
LOG_RANGE = 14 * 256
# Counts are told apart at these sizes.
GRADES = 1, 2, 3, 4, 6, 10, 32
KINDS = 2 * len(GRADES) + 1
# A weight of 1, and a chance of 1.
UNIT, CERTAIN = 2**16, 2**22
# A weight's first step, and the squared gradient that it counts as having seen before that.
RATE, INERTIA = 0.04 * UNIT, 2**30
# Learning takes half the time. With every so many decisions for each weight it gets rarer, until
# it comes at one step in this many.
SETTLING, RAREST = 40, 8


@functools.cache
def constants() -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
    """Each count's part of the log-odds and of the pair of grades; the kinds; the logistic law."""
    logs = tabulated("ln", LIMIT + 2, "1", "0.25", 256)
    grades = np.searchsorted(GRADES, np.arange(len(logs)), "right")
    sizes = np.r_[0, GRADES]
    total = np.searchsorted(GRADES, sizes[:, None] + sizes, "right")
    kinds = (2 * total - (np.outer(sizes, sizes) == 0)).clip(0).ravel()
    powers = tabulated("exp", LOG_RANGE + 1, "-0.00390625", "0", 2**32)
    small = powers * CERTAIN // (2**32 + powers)
    chances = np.r_[small[:0:-1], CERTAIN - small]
    return grades * len(sizes) - (logs << 8), grades + (logs << 8), kinds, chances


def scramble(values: np.ndarray) -> np.ndarray:
    """A hash of 64-bit integers."""
    values = values * -0x61C8864680B583EB
    return (values ^ values >> 29) * -0x40A7B892E31B1A47 >> 1 ^ values >> 37


class Mixer:
    """For about `slots` different decisions. `sets` are the sizes of what may choose weights."""

    def __init__(self, coder: Coder, slots: int, contexts: int, sets: list[int]) -> None:
        self.coder, self.table = (
            coder,
            np.zeros(1 << min(max(slots.bit_length(), 12), 24), np.int64),
        )
        each = contexts * KINDS
        self.first_sets = each * np.cumsum([0, contexts + 1, *sets])[:, None]
        self.weights = np.zeros(self.first_sets[-1, 0], np.int64)
        self.weights[: self.first_sets[1, 0]] = 2 * UNIT // (contexts + 1)
        self.squares = np.full_like(self.weights, INERTIA)
        self.inputs, self.each = KINDS * np.arange(contexts)[:, None], each
        self.steps = self.seen = 0

    def code(self, keys: np.ndarray, sets: list[np.ndarray], bits: np.ndarray | None) -> np.ndarray:
        """Write or read a decision of each stream. `keys` are hashes, [contexts, streams]."""
        of_zeros, of_ones, kinds, chances = constants()
        slots, tags = keys & len(self.table) - 1, keys & TAG
        counts = self.table.take(slots) ^ tags
        is_new = counts >= 2**32
        counts[is_new] = 0
        zeros, ones = counts & 0xFFFF, counts >> 16
        both = of_zeros.take(zeros, mode="clip") + of_ones.take(ones, mode="clip")
        odds, inputs = both >> 8, kinds.take(both & 255) + self.inputs
        rows = np.array([len(keys) - is_new.sum(0), *sets]) * self.each + self.first_sets[:-1]
        chosen = rows[:, None] + inputs
        mixed = (self.weights.take(chosen).sum(0) * odds).sum(0)
        chance = chances.take((mixed >> 16) + LOG_RANGE, mode="clip")
        bits = self.coder.code_bits(chance / CERTAIN, bits).astype(np.int64)

        self.steps, self.seen = self.steps + 1, self.seen + len(bits)
        if self.steps % min(1 + self.seen // (SETTLING * len(self.weights)), RAREST) == 0:
            self.learn(chosen, (bits * CERTAIN - chance) * odds >> 16)

        renewed = np.flatnonzero(is_new | (zeros + ones > LIMIT))
        own = slots.take(renewed)
        self.table[own] = 0
        np.maximum.at(self.table, own, tags.take(renewed) | counts.take(renewed) >> 1 & 0x7FFF7FFF)
        np.add.at(self.table, slots.ravel(), np.tile(1 + 0xFFFF * bits, len(keys)))
        return bits

    def learn(self, chosen: np.ndarray, slopes: np.ndarray) -> None:
        places, slopes = chosen.ravel(), np.tile(slopes.ravel(), len(chosen))
        np.add.at(self.squares, places, slopes * slopes)
        steps = np.rint(slopes * RATE / np.sqrt(self.squares.take(places)))
        np.add.at(self.weights, places, steps.astype(np.int64))
