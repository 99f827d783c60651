"""Edges that a user names: a whole graph, or those that a learned one must and must not have."""

import graphlib
from collections.abc import Hashable, Iterable
from typing import NamedTuple

import numpy as np

Edges = Iterable[tuple[Hashable, Hashable]]
type Parents = list[tuple[int, ...]]  # by column


class Constraints(NamedTuple):
    """Each is true at [parent, child]."""

    required: np.ndarray
    forbidden: np.ndarray


def numbered(names: list[Hashable], edges: Edges) -> list[tuple[int, int]]:
    place, found = {name: i for i, name in enumerate(names)}, []
    for edge in edges:
        if isinstance(edge, str) or len(edge) != 2:
            raise ValueError(f"an edge must be a pair (parent, child), but one is {edge!r}")
        if unknown := [name for name in edge if name not in place]:
            raise ValueError(f"an edge names {unknown[0]!r}, which is not a column of the table")
        found.append((place[edge[0]], place[edge[1]]))
    return list(dict.fromkeys(found))


def parents_from(names: list[Hashable], edges: Edges) -> Parents:
    """Each column's parents, if the edges make no cycle."""
    graph: dict[int, list[int]] = {i: [] for i in range(len(names))}
    for parent, child in numbered(names, edges):
        graph[child].append(parent)
    try:
        graphlib.TopologicalSorter(graph).prepare()
    except graphlib.CycleError as error:
        cycle = " → ".join(str(names[i]) for i in error.args[1])
        raise ValueError(f"the graph has a cycle: {cycle}") from None
    return list(map(tuple, graph.values()))


def constraints_for(names: list[Hashable], required: Edges, forbidden: Edges) -> Constraints:
    found = Constraints(*np.zeros((2, len(names), len(names)), bool))
    for child, parents in enumerate(parents_from(names, required)):
        found.required[list(parents), child] = True
    for parent, child in numbered(names, forbidden):
        if found.required[parent, child]:
            raise ValueError(f"{names[parent]} → {names[child]} is both required and forbidden")
        found.forbidden[parent, child] = True
    return found
