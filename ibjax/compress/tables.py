"""The coder for tables: a column's values are listed once, and its cells coded from parents."""

from concurrent.futures import ThreadPoolExecutor

import numpy as np

from ibjax.compress import blocks, cells, columns
from ibjax.compress.coding import Reader, Writer
from ibjax.compress.columns import SYMBOL, VALUE, Column
from ibjax.compress.packing import Fields, pack
from ibjax.compress.parents import OWN_LAST, PARENTS, Choice, choose, from_symbols, to_symbols
from ibjax.compress.trees import cuts_for, tree_of
from ibjax.streams import in_streams

# A tree is cut by counts down to ranges with this share of the cells. Each cut takes a byte or two.
SHARE = 1 / 16
# A column goes to a general coder if that saves this much, or leaves under a byte for so many rows.
SAVING, NEXT_TO_NOTHING = 0.9, 400


def width_for(size: int) -> np.dtype:
    return np.min_scalar_type(size - 1).newbyteorder("<")


def repeats_in(symbols: np.ndarray, size: int, choice: Choice) -> blocks.Block | None:
    """The column under a general coder, if its long repeats make that the better way."""
    plain = symbols.astype(width_for(size)).tobytes()
    quick = blocks.Block("xz", len(plain), blocks.to_xz(plain, 0))
    if not symbols.any() or len(quick.payload) < symbols.size / NEXT_TO_NOTHING:
        return blocks.smallest(quick, blocks.code_with("bzip2", plain))
    return blocks.general(plain) if len(quick.payload) < SAVING * choice.bytes else None


def encode(data: bytes) -> bytes | None:
    grid = cells.cut(data)
    if grid is None:
        return None
    (rows, width), (separator, mark, _, odd) = grid.cells.shape, grid
    values, codes = zip(*map(cells.number_values, grid.cells.T), strict=True)
    del grid
    with ThreadPoolExecutor(1) as thread:
        entries = [*odd.values(), *(step for own in values for step in cells.as_steps(own))]
        listed = thread.submit(blocks.general, mark.join(entries))
        plan, modelled, coded, plain = encode_cells(list(codes), list(map(len, values)))
    header = pack(rows, width, separator, mark, len(odd), modelled, coded)
    plan = np.diff(list(odd), prepend=0).tolist() + plan
    parts = [blocks.general(pack(*plan)), listed.result(), *plain]
    return b"".join([header, *(block.packed() for block in parts)])


def encode_cells(
    codes: list[np.ndarray], sizes: list[int]
) -> tuple[list[int], int, bytes, list[blocks.Block]]:
    """The plan, how many columns are modelled, their code, and the blocks of the others."""
    known, choices, plain = columns.blank(len(codes), len(codes[0])), choose(codes), []
    for number, choice in enumerate(choices):
        own, size = in_streams(codes[choice.column], known.shape[2]), sizes[choice.column]
        known[VALUE, number] = np.r_[own[:1] * choice.stepped, own].T
        known[SYMBOL, number, :, 1:] = symbols = to_symbols(own, size, choice.stepped).T
        plain.append(repeats_in(symbols, size, choice))

    # Columns that need no model go first, since any other may have them as parents.
    order = sorted(range(len(codes)), key=lambda number: plain[number] is None)
    renumbered = np.r_[OWN_LAST, (2 * np.argsort(order)[:, None] + [1, 2]).ravel()]
    plan: list[int] = []
    modelled, writer = [], Writer()
    for number in order:
        column, stepped, parents, _ = choices[number]
        plan += [column, size := sizes[column], stepped]
        plan += (np.diff(known[VALUE, number, :, 0], prepend=0) % size).tolist() * stepped
        if plain[number] is None:
            counts, parents = (
                np.bincount(known[SYMBOL, number].ravel()),
                renumbered[parents].tolist(),
            )
            cuts = cuts_for(counts, SHARE)
            plan += [*parents, len(counts), len(cuts), *cuts]
            modelled.append(Column(size, stepped, parents, tree_of(len(counts), cuts)))
    if modelled:
        columns.code(writer, known.take(order, 1), modelled)
    return plan, len(modelled), writer.written(), list(filter(None, plain))


def decode(payload: bytes, size: int) -> bytes:
    fields = Fields(payload)
    rows, width, separator, mark = cells.read_shape(fields, size)
    irregular, plain, coded = fields.number(size), width - fields.number(width), fields.string()
    plan, known = Fields(blocks.read_inner(fields, 8 * size)), columns.blank(width, rows)
    entries = blocks.read_inner(fields, 3 * size).split(mark)
    odd = np.cumsum([plan.number(size) for _ in range(irregular)]).tolist()
    sizes, modelled = {}, []
    for number, own in enumerate(known.swapaxes(0, 1)):
        column, count, stepped = map(plan.number, (width - 1, rows, 1))
        if not count or column in sizes:
            raise ValueError("a column has no values, or stands twice")
        sizes[column] = count
        if stepped:
            own[VALUE, :, 0] = np.cumsum([plan.number(count) for _ in own[VALUE]]) % count
        if number < plain:
            stored = np.frombuffer(blocks.read_inner(fields, 4 * own[0].size), width_for(count))
            own[SYMBOL, :, 1:] = stored.reshape(own.shape[1], -1)
            own[VALUE, :, 1:] = from_symbols(
                own[SYMBOL, :, 1:].T, own[VALUE, :, 0], count, stepped
            ).T
            continue
        parents, symbols = [plan.number() for _ in range(PARENTS)], max(plan.number(count), 2)
        cuts = [plan.number() for _ in range(plan.number())]
        modelled.append(Column(count, bool(stepped), parents, tree_of(symbols, cuts)))
    if modelled:
        columns.code(Reader(coded), known, modelled)

    ends = irregular + np.cumsum([sizes[column] for column in range(width)])
    listed = (entries[end - sizes[column] : end] for column, end in enumerate(ends))
    codes = (known[VALUE, number, :, 1:].ravel()[:rows] for number in np.argsort(list(sizes)))
    filled = cells.fill(zip(listed, codes, strict=True), size)
    return cells.join(separator, filled, dict(zip(odd, entries, strict=False)))
