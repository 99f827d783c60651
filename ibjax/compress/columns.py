"""The cells of a table's columns, each predicted from its parents.

The rows are cut into streams, and each column of each stream is a lane. All lanes advance at once,
one binary decision a step. A lane waits only until the column before it has finished the row.
"""

from typing import NamedTuple

import numpy as np

from ibjax.compress.coding import Coder, Writer
from ibjax.compress.mixing import Mixer, scramble
from ibjax.compress.parents import OWN_LAST, next_values
from ibjax.compress.trees import Tree

# What is known of a cell. The trail is a hash of its value and of those coded before it in its row.
VALUE, SYMBOL, TRAIL = range(3)
# Decisions this deep in a column's tree, and deeper, share their weights.
DEEPEST = 7
# Each context is some of a cell's three parents, the symbol above it, and the trail before it.
CONTEXTS = np.r_[np.tri(4, 5, -1, int), [[0, 0, 0, 1, 0], [1, 0, 0, 0, 1]]]
# From this many rows, a table can learn from the first four contexts alone, and needs the speed.
MANY_ROWS = 2**17


class Column(NamedTuple):
    size: int  # its values
    stepped: bool
    parents: list[int]
    tree: Tree


def streams_for(rows: int, columns: int) -> int:
    """More are faster, but each starts cold, and learns of the others' rows late."""
    return int(np.clip(rows**0.5 / columns**0.25, 1, 1024))


def blank(columns: int, rows: int) -> np.ndarray:
    """[3, columns, streams, 1 + time]. Time 0 holds the starts of a stepped column."""
    streams = streams_for(rows, columns)
    return np.zeros((3, columns, streams, 1 - -rows // streams), np.int32)


def extended(trail: np.ndarray, values: np.ndarray) -> np.ndarray:
    return (trail + values + 1) * np.int32(0x2F0B4C47) >> 1


def sources_of(cells: np.ndarray, number: int, column: Column) -> list[int]:
    """Where a cell's parents, the symbol above and the trail lie, relative to its value."""
    kind, beside = cells[0].size, cells[0, 0].size

    def source(parent: int) -> int:
        other, is_symbol = divmod(parent - 1, 2)
        if other >= number:
            raise ValueError("a column's parent comes after it")
        return -1 if parent == OWN_LAST else is_symbol * kind + (other - number) * beside

    # The first column has no trail before it, and reads its own, which is still zero.
    trail = TRAIL * kind - beside * (number > 0)
    return [*map(source, column.parents), SYMBOL * kind - 1, trail]


def code(coder: Coder, cells: np.ndarray, columns: list[Column]) -> None:
    """Write the last `columns` of `cells`, or read them into it. Those before them are known."""
    _, count, streams, length = cells.shape
    flat, kind, known = cells.ravel(), cells[0].size, count - len(columns)
    for number in range(known):
        cells[TRAIL, number] = extended(cells[TRAIL, max(number - 1, 0)], cells[VALUE, number])
    sizes, steps, _, trees = zip(*columns, strict=True)
    children = np.concatenate([tree.children for tree in trees])
    firsts = np.cumsum([0, *(len(tree.children) for tree in trees)])[:-1]
    sources = np.array([sources_of(cells, known + i, own) for i, own in enumerate(columns)]).T
    fixed = np.stack([np.arange(len(columns)), sizes, steps, [tree.root for tree in trees], firsts])
    column, size, stepped, root, first = np.repeat(fixed, streams, 1)
    sources = np.repeat(sources, streams, 1)
    contexts = CONTEXTS if streams * length < MANY_ROWS else CONTEXTS[:4]
    salts = scramble(np.arange(contexts.size + len(contexts)) + 1).reshape(len(contexts), -1)
    weights, salts = contexts * salts[:, 1:], scramble(salts[:, :1] + column)
    mixer = Mixer(coder, 4 * kind, len(contexts), [len(columns) * (DEEPEST + 1)])

    # The rows that each lane has finished, after a column of lanes that have finished all.
    finished = np.r_[np.full(streams, length - 1), np.zeros(len(column), np.int64)]
    place = (known * streams + np.arange(len(column))) * length + 1
    node, depth, hashes = np.full(len(column), -1), np.zeros_like(column), np.zeros_like(salts)
    while True:
        ready = np.flatnonzero((node < 0) & (finished[:-streams] > finished[streams:]))
        given = flat.take(sources.take(ready, 1) + place.take(ready))
        hashes[:, ready] = scramble(weights @ given + salts.take(ready, 1))
        node[ready], depth[ready] = root.take(ready), 0
        if not (busy := np.flatnonzero(node >= 0)).size:
            return
        at, own, deep = node.take(busy), column.take(busy), depth.take(busy)
        wanted = flat.take(place.take(busy) + kind) >= at if isinstance(coder, Writer) else None
        bits = mixer.code(hashes.take(busy, 1) + at, [own * (DEEPEST + 1) + deep], wanted)
        node[busy] = at = children.take(first.take(busy) + 2 * at + bits)
        depth[busy] = np.minimum(deep + 1, DEEPEST)

        done = busy[at < 0]
        here, symbols = place.take(done), ~node.take(done)
        values = next_values(flat.take(here - 1), symbols, size.take(done), stepped.take(done))
        flat[here], flat[here + kind] = values, symbols
        flat[here + TRAIL * kind] = extended(flat.take(here + sources[-1].take(done)), values)
        place[done] = here + 1
        finished[streams + done] += 1
