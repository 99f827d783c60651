"""Greedy search for a network, over orders of the columns.

Given an order, each column takes its best parents among those before it, and no cycle can form.
Moving one column in the order turns many edges at once, which escapes the local optima that
searches by single edges stop in. Sets of columns are the bits of an integer.
"""

import functools
import graphlib
import math
import random
from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from ibjax.graph.constraints import Constraints
from ibjax.info.tally import Tally

# Gains under this, in nats, are rounding: graphs that say the same thing score the same.
TIE = 1e-6
# The order is searched for on this many rows, where there are over twice as many.
SAMPLE = 15_000


def members(columns: int) -> tuple[int, ...]:
    found = []
    while columns:
        found.append((columns & -columns).bit_length() - 1)
        columns &= columns - 1
    return tuple(found)


def as_set(columns: Iterable[int]) -> int:
    return sum(1 << int(column) for column in columns)


class Limits(NamedTuple):
    max_parents: int
    max_cells: int
    edges: Constraints


class Families:
    """For each column, the sets of parents worth having, found as orders ask for them."""

    def __init__(self, tally: Tally, limits: Limits) -> None:
        self.sizes, self.values, self.limits = tally.sizes * 1.0, tally.values * 1.0, limits
        self.price, self.has_gaps = math.log(tally.rows) / 2, tally.has_gaps.tolist()
        self.counted = functools.cache(lambda own, having: tally.nats_with(members(own), having))
        self.required = [as_set(np.flatnonzero(own)) for own in limits.edges.required.T]
        self.has_required = any(self.required)
        # Each is (−BIC, parents), the best first.
        self.found = [[(self.cost(child, own), own)] for child, own in enumerate(self.required)]
        self.known = [{own} for own in self.required]
        self.grown: list[set[int]] = [set() for _ in self.required]
        self.candidates = [0] * len(self.required)

    def nats_with(self, columns: int, child: int) -> np.ndarray:
        """Over the rows that have the child, or columns that are blank together would be joined."""
        return self.counted(columns, child if self.has_gaps[child] else None)

    def cost(self, child: int, parents: int) -> float:
        cells = math.prod(self.sizes[i] for i in members(parents)) * (self.values[child] - 1)
        nats = self.nats_with(parents, child)
        # Any one of the parents, joined to them all, leaves their own likelihood.
        given = nats[members(parents)[0]] if parents else 0
        return float(nats[child] - given + self.price * cells)

    def places_for(self, column: int, others: list[int]) -> range:
        """Where among them it may stand: after its required parents, and before its children."""
        first, last = 0, len(others)
        if self.has_required:
            before = [i for i, other in enumerate(others) if self.required[column] >> other & 1]
            after = [i for i, other in enumerate(others) if self.required[other] >> column & 1]
            first, last = max(before, default=-1) + 1, min(after, default=last)
        return range(first, last + 1)

    def best(self, child: int, allowed: int) -> tuple[float, int]:
        """The cheapest family within `allowed`, which no further parent improves."""
        barred = ~(allowed | self.required[child])
        while True:
            for family in self.found[child]:
                if not family[1] & barred:
                    break
            if family[1] in self.grown[child]:
                return family
            self.grow(child, *family)

    def suggest(self, child: int, parents: int) -> None:
        self.found[child] = sorted([*self.found[child], (self.cost(child, parents), parents)])

    def grow(self, child: int, cost: float, parents: int) -> None:
        """Try each further parent."""
        self.grown[child].add(parents)
        if parents.bit_count() >= self.limits.max_parents:
            return
        family = parents | 1 << child
        rows = math.prod(self.sizes[i] for i in members(parents)) * self.sizes
        costs = self.nats_with(family, child) - self.nats_with(parents, child)
        costs += self.price * (self.values[child] - 1) * rows
        better = (costs < cost - TIE) & (rows * self.sizes[child] <= self.limits.max_cells)
        better &= ~self.limits.edges.forbidden[:, child]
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
    places = families.places_for(column, others)
    least = min(costs[places.start : places.stop]) + TIE
    others.insert(rng.choice([i for i in places if costs[i] <= least]), column)
    return others


def climb(order: list[int], families: Families, rng: random.Random) -> tuple[float, list[int]]:
    last, cost = math.inf, sum(cost for cost, _ in families_in(order, families).values())
    while cost < last - TIE:
        for column in rng.sample(order, len(order)):
            order = move(order, column, families, rng)
        last, cost = cost, sum(cost for cost, _ in families_in(order, families).values())
    return cost, order


def search_orders(
    tally: Tally, limits: Limits, restarts: int | None, seed: int
) -> list[tuple[int, ...]]:
    """Each column's parents."""
    sample, rng = tally, random.Random(seed)
    if tally.rows > 2 * SAMPLE:
        rows = rng.sample(range(tally.rows), SAMPLE)
        codes = np.array([own[rows] for own in tally.codes])
        sample = Tally(np.where(codes < tally.values[:, None], codes, -1))
    families = Families(sample, limits)
    order = np.argsort(-sample.nats_with(()), kind="stable").tolist()
    if limits.edges.required.any():
        graph = {column: members(families.required[column]) for column in order}
        order = list(graphlib.TopologicalSorter(graph).static_order())
    best = climb(order, families, rng)
    for _ in range(max(60 // len(best[1]), 1) if restarts is None else restarts):
        order = list(best[1])
        for column in rng.sample(order, max(len(order) // 3, 2)):
            order.remove(column)
            order.insert(rng.choice(families.places_for(column, order)), column)
        best = min(best, climb(order, families, rng))
    chosen = families_in(best[1], families)
    if sample is not tally:
        families = Families(tally, limits)
        for child, (_, parents) in chosen.items():
            families.suggest(child, parents)
        chosen = families_in(best[1], families)
    return [members(chosen[column][1]) for column in range(len(chosen))]
