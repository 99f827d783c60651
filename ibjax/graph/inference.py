"""Inference for many rows at once, by variable elimination and its derivative.

Let Z be the sum over all cells of the probability times each column's evidence. Elimination
computes it in a list of contractions. Running that list backwards gives ∂Z/∂evidence, which is the
posterior of every column, up to its own evidence.

Where a contraction would be too large, the column is split in two, and the copy is summed over on
its own with the same evidence. That is exact if the column is observed, or is the only one that
is not.
"""

import math
from typing import NamedTuple

import numpy as np

# The most combinations that a contraction may keep for each row.
MAX_WIDTH = 4096
ROW = -1  # The axis of a table's rows, beside those of its columns.
Scope = tuple[int, ...]


class Recipe(NamedTuple):
    """Factors are numbered: the probability tables first, then as they are made."""

    scopes: list[Scope]
    evidence: dict[int, tuple[int, bool]]  # by factor: its column, and whether it is a copy
    products: dict[int, tuple[int, int]]  # by factor: the two that it is contracted from


def plan_elimination(families: list[Scope], sizes: list[int]) -> Recipe:
    recipe = Recipe(list(families), {}, {})
    scopes = recipe.scopes
    holding: dict[int, set[int]] = {family[-1]: set() for family in families}
    for factor, family in enumerate(families):
        for column in family:
            holding[column].add(factor)

    def beside(column: int, factors: set[int] | list[int]) -> set[int]:
        return {other for factor in factors for other in scopes[factor]} - {column, ROW}

    def width(columns: set[int]) -> int:
        return math.prod(sizes[column] for column in columns)

    def eliminate(column: int, factors: list[int], is_copy: bool) -> None:
        recipe.evidence[len(scopes)] = column, is_copy
        scopes.append((ROW, column))
        for count, factor in enumerate(reversed(factors), 1):
            kept = {*scopes[-1], *scopes[factor]} - ({column} if count == len(factors) else set())
            recipe.products[len(scopes)] = len(scopes) - 1, factor
            scopes.append(tuple(sorted(kept)))
        for other in scopes[-1][1:]:
            holding[other] = holding[other] - set(factors) | {len(scopes) - 1}

    def cost(column: int) -> tuple[bool, int]:
        """Leaves go first, so that a tree never needs a split."""
        others = beside(column, holding[column])
        return len(others) > 1, width(others)

    while holding:
        column = min(holding, key=cost)
        groups: list[list[int]] = []
        for factor in sorted(holding.pop(column), key=lambda f: (-len(beside(column, [f])), f)):
            for group in groups:
                if width(beside(column, [*group, factor])) <= max(
                    MAX_WIDTH, width(beside(column, group))
                ):
                    group.append(factor)
                    break
            else:
                groups.append([factor])
        for number, group in enumerate(groups):
            eliminate(column, group, is_copy=number > 0)
    return recipe


def contract(a: np.ndarray, in_a: Scope, b: np.ndarray, in_b: Scope, kept: Scope) -> np.ndarray:
    axes = sorted({*in_a, *in_b})
    first, second, out = ([axes.index(axis) for axis in scope] for scope in (in_a, in_b, kept))
    return np.einsum(a, first, b, second, out, optimize=b.size > 64 and ROW not in in_b)


def infer(
    recipe: Recipe, tables: list[np.ndarray], evidence: dict[int, np.ndarray], wanted: set[int]
) -> tuple[np.ndarray, dict[int, np.ndarray]]:
    """log Z for each row, and the wanted columns' posteriors. Evidence is [rows, values]."""
    scopes, values = recipe.scopes, dict(enumerate(tables))
    log_z = np.zeros(len(next(iter(evidence.values()))))

    def totals(array: np.ndarray) -> np.ndarray:
        return array.sum(tuple(range(1, array.ndim)), keepdims=True) + 1e-300

    for factor, (column, is_copy) in recipe.evidence.items():
        values[factor] = (
            evidence[column] / totals(evidence[column]) if is_copy else evidence[column]
        )
    for factor, (a, b) in recipe.products.items():
        product = contract(values[a], scopes[a], values[b], scopes[b], scopes[factor])
        total = totals(product)
        values[factor], log_z = product / total, log_z + np.log(total.ravel())

    slopes: dict[int, np.ndarray] = {}
    for factor, pair in reversed(recipe.products.items()) if wanted else ():
        slope = slopes.pop(factor, np.ones_like(log_z))
        for one, other in pair, pair[::-1]:
            if ROW in scopes[one]:
                found = contract(slope, scopes[factor], values[other], scopes[other], scopes[one])
                slopes[one] = found / totals(found)
    posteriors = {column: evidence[column] for column in wanted}
    for factor, (column, _) in recipe.evidence.items():
        if column in wanted:
            posteriors[column] = posteriors[column] * slopes[factor]
    return log_z, {column: p / totals(p) for column, p in posteriors.items()}
