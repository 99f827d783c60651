"""Variable elimination and its derivative, for many rows at once.

Let Z be the sum over all cells of the probability times each column's evidence. Elimination
computes it in a list of contractions. Running that list backwards gives ∂Z/∂evidence, which is the
posterior of every column, up to its own evidence.

A plan can be kept narrow by splitting a column into copies that are summed over apart (Dechter and
Rish's mini-buckets). That is no longer exact, and serves only to propose samples.
"""

import math
from collections.abc import Collection, Iterable
from typing import NamedTuple

import numpy as np

ROW = -1  # The axis of a table's rows, beside those of its columns. It comes first.
TINY = 1e-300
Scope = tuple[int, ...]
Arrays = dict[int, np.ndarray]


class Recipe(NamedTuple):
    """Factors are numbered: the probability tables first, then as they are made."""

    scopes: list[Scope]
    evidence: dict[int, int]  # by factor: its column
    products: dict[int, tuple[int, int]]  # by factor: the two that it is contracted from
    buckets: dict[int, list[int]]  # by column, in order: the factors that it is summed out of

    def cells(self, sizes: list[int]) -> int:
        """How many numbers it keeps for each row."""
        return sum(math.prod(sizes[i] for i in s[1:]) for s in self.scopes if ROW in s)


def elimination_order(scopes: list[Scope], sizes: list[int]) -> list[int]:
    """Each time, the column whose neighbours lack the fewest links among themselves."""
    neighbours: dict[int, set[int]] = {}
    for scope in scopes:
        for column in {*scope} - {ROW}:
            neighbours.setdefault(column, set()).update({*scope} - {ROW, column})

    def cost(column: int) -> tuple[int, int]:
        own = neighbours[column]
        links = sum(len(own & neighbours[other]) for other in own)
        return len(own) * (len(own) - 1) - links, math.prod(sizes[other] for other in own)

    costs, order = {column: cost(column) for column in neighbours}, []
    while costs:
        order.append(column := min(costs, key=costs.__getitem__))
        own, (added, _) = neighbours.pop(column), costs.pop(column)
        for other in own:
            neighbours[other] = (neighbours[other] | own) - {column, other}
        touched = own.union(*(neighbours[other] for other in own)) if added else own
        costs.update({other: cost(other) for other in touched})
    return order


def plan_elimination(scopes: list[Scope], sizes: list[int], widest: float = math.inf) -> Recipe:
    """With columns split where a contraction would keep over `widest` numbers a row."""
    order = elimination_order(scopes, sizes)
    recipe = Recipe(list(scopes), {}, {}, {column: [] for column in order})
    scopes, rank = recipe.scopes, {column: place for place, column in enumerate(order)}

    def file(factor: int) -> None:
        if columns := {*scopes[factor]} - {ROW}:
            recipe.buckets[min(columns, key=rank.__getitem__)].append(factor)

    def width(factors: Iterable[int]) -> int:
        return math.prod(sizes[i] for i in {i for f in factors for i in scopes[f]} - {ROW})

    def sum_out(column: int, factors: list[int]) -> None:
        recipe.evidence[len(scopes)] = column
        scopes.append((ROW, column))
        for count, factor in enumerate(reversed(factors), 1):
            kept = {*scopes[-1], *scopes[factor]} - ({column} if count == len(factors) else set())
            recipe.products[len(scopes)] = len(scopes) - 1, factor
            scopes.append(tuple(sorted(kept)))
        file(len(scopes) - 1)

    for factor in range(len(scopes)):
        file(factor)
    for column, bucket in recipe.buckets.items():
        groups: list[list[int]] = []
        for factor in sorted(bucket, key=lambda f: -width([f])):
            for group in groups:
                if widest == math.inf or width([*group, factor]) <= max(widest, width(group)):
                    group.append(factor)
                    break
            else:
                groups.append([factor])
        for group in groups:
            sum_out(column, group)
    return recipe


def contract(a: np.ndarray, in_a: Scope, b: np.ndarray, in_b: Scope, kept: Scope) -> np.ndarray:
    axes = sorted({*in_a, *in_b})
    first, second, out = ([axes.index(axis) for axis in scope] for scope in (in_a, in_b, kept))
    return np.einsum(a, first, b, second, out, optimize=b.size > 64 and ROW not in in_b)


def totals(array: np.ndarray) -> np.ndarray:
    return array.sum(tuple(range(1, array.ndim)), keepdims=True)


def forward(
    recipe: Recipe, tables: list[np.ndarray], evidence: Arrays
) -> tuple[np.ndarray, Arrays]:
    """log Z for each row, and every factor. Evidence is [rows, values]."""
    scopes, values = recipe.scopes, dict(enumerate(tables))
    log_z = np.zeros(len(next(iter(evidence.values()))))
    for factor, column in recipe.evidence.items():
        values[factor] = evidence[column]
    for factor, (a, b) in recipe.products.items():
        product = contract(values[a], scopes[a], values[b], scopes[b], scopes[factor])
        total = totals(product)
        with np.errstate(divide="ignore"):
            values[factor], log_z = product / (total + TINY), log_z + np.log(total.ravel())
    return log_z, values


def eliminate(
    recipe: Recipe, tables: list[np.ndarray], evidence: Arrays, wanted: Collection[int]
) -> tuple[np.ndarray, Arrays]:
    """log Z for each row, and the wanted columns' posteriors."""
    (log_z, values), scopes = forward(recipe, tables, evidence), recipe.scopes
    slopes: Arrays = {}
    for factor, pair in reversed(recipe.products.items()) if wanted else ():
        slope = slopes.pop(factor, np.ones_like(log_z))
        for one, other in pair, pair[::-1]:
            if one >= len(tables):
                found = contract(slope, scopes[factor], values[other], scopes[other], scopes[one])
                slopes[one] = found / (totals(found) + TINY)
    posteriors = {
        column: evidence[column] * slopes[factor]
        for factor, column in recipe.evidence.items()
        if column in wanted
    }
    return log_z, {column: p / (totals(p) + TINY) for column, p in posteriors.items()}
