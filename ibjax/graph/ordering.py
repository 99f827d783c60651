"""Greedy search for a network, over orders of the columns.

Given an order, each column takes its best parents among those before it, and no cycle can form.
Moving one column in the order turns many edges at once, which escapes the local optima that
searches by single edges stop in. Sets of columns are the bits of an integer.
"""

import functools
import math
import random

import numpy as np

from ibjax.info.tally import Tally

# Gains under this, in nats, are rounding: graphs that say the same thing score the same.
TIE = 1e-6
# The order is searched for on this many rows, where there are over twice as many.
SAMPLE = 15_000


def members(columns: int) -> tuple[int, ...]:
    lowest = columns & -columns
    return (lowest.bit_length() - 1, *members(columns ^ lowest)) if columns else ()


class Families:
    """For each column, the sets of parents worth having, found as orders ask for them."""

    def __init__(self, tally: Tally, max_parents: int, max_cells: int) -> None:
        self.sizes, self.max_parents, self.max_cells = tally.sizes * 1.0, max_parents, max_cells
        self.price = math.log(tally.rows) / 2
        self.nats_with = functools.cache(lambda columns: tally.nats_with(members(columns)))
        alone = self.nats_with(0) + self.price * (self.sizes - 1)
        # Each is (−BIC, parents), the best first.
        self.found = [[(cost, 0)] for cost in alone.tolist()]
        self.known = [{0} for _ in alone]
        self.grown: list[set[int]] = [set() for _ in alone]
        self.candidates = [0] * len(alone)

    def best(self, child: int, allowed: int) -> tuple[float, int]:
        """The cheapest family within `allowed`, which no further parent improves."""
        barred = ~allowed
        while True:
            for family in self.found[child]:
                if not family[1] & barred:
                    break
            if family[1] in self.grown[child]:
                return family
            self.grow(child, *family)

    def suggest(self, child: int, parents: int) -> None:
        cells = math.prod(self.sizes[i] for i in members(parents)) * (self.sizes[child] - 1)
        nats = self.nats_with(parents)
        # Any one of the parents, joined to them all, leaves their own likelihood.
        cost = nats[child] - (nats[members(parents)[0]] if parents else 0) + self.price * cells
        self.found[child] = sorted([*self.found[child], (cost, parents)])

    def grow(self, child: int, cost: float, parents: int) -> None:
        """Try each further parent."""
        self.grown[child].add(parents)
        if parents.bit_count() >= self.max_parents:
            return
        family = parents | 1 << child
        rows = math.prod(self.sizes[i] for i in members(parents)) * self.sizes
        costs = self.nats_with(family) - self.nats_with(parents)
        costs += self.price * (self.sizes[child] - 1) * rows
        better = (costs < cost - TIE) & (rows * self.sizes[child] <= self.max_cells)
        found, known = self.found[child], self.known[child]
        for other, price in zip(better.nonzero()[0].tolist(), costs[better].tolist(), strict=True):
            if not family >> other & 1 and (larger := parents | 1 << other) not in known:
                known.add(larger)
                self.candidates[child] |= larger
                found.append((price, larger))
        found.sort()


def families_in(order: list[int], families: Families) -> dict[int, tuple[float, int]]:
    chosen, before = {}, 0
    for column in order:
        chosen[column] = families.best(column, before)
        before |= 1 << column
    return chosen


def move(order: list[int], column: int, families: Families, rng: random.Random) -> list[int]:
    """With `column` in its best place. Ties go by chance, so that the search crosses plateaus."""
    others, bit = [other for other in order if other != column], 1 << column
    own, before, change = families.best(column, 0)[0], 0, 0.0
    costs = [own]
    for other in others:
        # The column passes `other`, which loses it as a possible parent.
        if families.candidates[other] & bit:
            cost, parents = families.best(other, before | bit)
            if parents & bit:
                change += families.best(other, before)[0] - cost
        before |= 1 << other
        if families.candidates[column] >> other & 1:
            own = families.best(column, before)[0]
        costs.append(own + change)
    least = min(costs) + TIE
    others.insert(rng.choice([i for i, cost in enumerate(costs) if cost <= least]), column)
    return others


def climb(order: list[int], families: Families, rng: random.Random) -> tuple[float, list[int]]:
    last, cost = math.inf, sum(cost for cost, _ in families_in(order, families).values())
    while cost < last - TIE:
        for column in rng.sample(order, len(order)):
            order = move(order, column, families, rng)
        last, cost = cost, sum(cost for cost, _ in families_in(order, families).values())
    return cost, order


def search_orders(
    tally: Tally, max_parents: int, max_cells: int, restarts: int | None, seed: int
) -> list[tuple[int, ...]]:
    """Each column's parents."""
    sample, rng = tally, random.Random(seed)
    if tally.rows > 2 * SAMPLE:
        rows = rng.sample(range(tally.rows), SAMPLE)
        sample = Tally(np.array([codes[rows] for codes in tally.codes]))
    families = Families(sample, max_parents, max_cells)
    best = climb(np.argsort(-families.nats_with(0), kind="stable").tolist(), families, rng)
    for _ in range(max(60 // len(best[1]), 1) if restarts is None else restarts):
        order = list(best[1])
        for column in rng.sample(order, max(len(order) // 3, 2)):
            order.remove(column)
            order.insert(rng.randrange(len(order) + 1), column)
        best = min(best, climb(order, families, rng))
    chosen = families_in(best[1], families)
    if sample is not tally:
        families = Families(tally, max_parents, max_cells)
        for child, (_, parents) in chosen.items():
            families.suggest(child, parents)
        chosen = families_in(best[1], families)
    return [members(chosen[column][1]) for column in range(len(chosen))]
