"""The coder for tables: a column's values are listed once, and its cells coded from parents."""

import functools
from concurrent.futures import ThreadPoolExecutor
from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from ibjax.compress import blocks, cells, coding, mixing
from ibjax.compress.mixing import combine
from ibjax.compress.packing import Fields, pack
from ibjax.compress.parents import OWN_LAST, PARENTS, Choice, choose, to_symbols
from ibjax.programs import Program
from ibjax.training import in_streams

MOST_DEPTH = 7


def streams_for(rows: int) -> int:
    return 16 if rows < 2**14 else 64 if rows < 2**17 else mixing.MOST_STREAMS


class Form(NamedTuple):
    """What decoding a column needs, beside its parents."""

    size: int  # its values
    depth: int  # nibbles in a symbol
    stepped: bool
    starts: np.ndarray  # each stream's first value, if stepped


def contexts_for(streams: int) -> int:
    """A large table has the rows to learn from fewer, and needs the speed."""
    return 4 if streams == mixing.MOST_STREAMS else 6


def next_values(last: Array, symbols: Array, size: Array, stepped: Array) -> Array:
    """The inverse of `to_symbols`, for one row."""
    return jnp.where(stepped, (last + (symbols >> 1 ^ -(symbols & 1))) % size, symbols)


@functools.partial(Program, donates=True)
def advance(state: tuple, nibbles: Array, given: Array, form: Array) -> tuple[tuple, Array]:
    """`given` is [time, streams, 4]: three parents, −1 for the own last value; and the row."""
    (tables, last, time, partial, symbol, value), (size, depth, stepped) = state, form
    tables = mixing.learn(tables, last, nibbles)
    partial = partial << 4 | nibbles
    done = partial[0] >> 4 * depth > 0
    symbol = jnp.where(done, partial - (1 << 4 * depth), symbol)
    value = jnp.where(done, next_values(value, symbol, size, stepped > 0), value)
    time, partial = time + done, jnp.where(done, 1, partial)

    known = jnp.where(given[time] < 0, value[:, None], given[time]).astype(jnp.uint32)
    first, second, third, row = known.T
    two, own = combine(first << 10, second), symbol.astype(jnp.uint32)
    contexts = [
        own * (stepped > 0),
        first,
        two,
        combine(two, third),
        own * (stepped == 0),
        combine(row, first),
    ]
    contexts = contexts[: contexts_for(len(own))]
    hashes = combine(
        combine(jnp.stack(contexts, 1), np.uint32(0)), partial.astype(jnp.uint32)[:, None]
    )
    place = (partial[0] > 1).astype(jnp.int32) + (partial[0] >= 256)
    frequencies, last = mixing.predict(tables, hashes, place)
    return (tables, last, time, partial, symbol, value), frequencies


def model(given: np.ndarray, form: Form) -> coding.Model:
    steps, streams, _ = given.shape
    # As if a symbol of zeros were just ending.
    start = np.int32(-1), *np.full((2, streams), [[16 ** (form.depth - 1)], [0]], np.int32)
    tables = mixing.start(min(steps * streams // 2, 2**17), streams, contexts_for(streams))
    state = *tables, *jax.device_put((*start, form.starts.astype(np.int32)))
    # To a power of two, so that tables of other lengths share the program.
    given = np.pad(given, ((0, (1 << steps.bit_length()) - steps), (0, 0), (0, 0)), "edge")
    fixed = jax.device_put((given, np.array(form[:3], np.int32)))
    nibbles = np.zeros(streams, np.int32)
    step = advance.ready_for(state, nibbles, *fixed)
    while True:
        state, frequencies = step(state, nibbles, *fixed)
        nibbles = yield frequencies


class Known:
    """The columns so far, as [time, streams], in the form that a model takes them."""

    def __init__(self, rows: int) -> None:
        self.row = in_streams(np.zeros(rows, np.uint32), streams_for(rows))
        self.features = {OWN_LAST: np.full(self.row.shape, -1)}

    def given(self, choice: Choice) -> np.ndarray:
        if not set(choice.parents) <= set(self.features):
            raise ValueError("a column's parent comes after it")
        return np.stack(
            [*(self.features[p] for p in choice.parents), self.row >> 1],
            2,
            dtype=np.int32,
            casting="unsafe",
        )

    def add(self, values: np.ndarray, symbols: np.ndarray) -> None:
        self.features |= {len(self.features): values, len(self.features) + 1: symbols}
        self.row = combine(self.row, values.astype(np.uint32))


def width_for(depth: int) -> str:
    return "<u1" if depth <= 2 else "<u2" if depth <= 4 else "<u4"


def encode_column(given: np.ndarray, symbols: np.ndarray, form: Form) -> bytes:
    """As a block, in which "table" means by its model."""
    plain = symbols.T.astype(width_for(form.depth)).tobytes()
    # General coders win by long repeats, which the quickest of them finds.
    quick = blocks.Block("xz", len(plain), blocks.to_xz(plain, 0))
    if not symbols.any() or len(quick.payload) < symbols.size / 200:
        return blocks.smallest(quick, blocks.code_with("bzip2", plain)).packed()
    coded = coding.encode(mixing.to_nibbles(symbols, form.depth), model(given, form))
    other = blocks.general(plain) if len(quick.payload) < len(coded) * 1.05 + 100 else None
    return blocks.smallest(blocks.Block("table", 0, coded), other).packed()


def decode_column(block: blocks.Block, given: np.ndarray, form: Form) -> np.ndarray:
    if block.coder != "table":
        plain = np.frombuffer(block.restore(), width_for(form.depth))
        return plain.reshape(given.shape[1::-1]).T.astype(np.int32)
    nibbles = coding.decode(block.payload, len(given) * form.depth, model(given, form))
    return mixing.from_nibbles(nibbles, form.depth)


def encode(data: bytes) -> bytes | None:
    grid = cells.cut(data)
    if grid is None:
        return None
    (rows, width), (separator, mark, _, odd) = grid.cells.shape, grid
    values, codes = zip(*map(cells.number_values, grid.cells.T), strict=True)
    del grid
    header, known = [rows, width, separator, mark, len(odd)], Known(rows)
    header += np.diff(list(odd), prepend=0).tolist()
    entries, columns = list(odd.values()), []
    with ThreadPoolExecutor(2) as threads:
        for choice in choose(list(codes)):
            own, size = (
                in_streams(codes[choice.column], streams_for(rows)),
                len(values[choice.column]),
            )
            symbols = to_symbols(own, size, choice.stepped)
            depth = max(-(-int(symbols.max()).bit_length() // 4), 1)
            form = Form(size, depth, choice.stepped, own[0] * choice.stepped)
            header += [choice.column, *form[:3], *choice.parents]
            header += (np.diff(form.starts, prepend=0) % size).tolist() * choice.stepped
            entries += cells.as_steps(values[choice.column])
            columns.append(threads.submit(encode_column, known.given(choice), symbols, form))
            known.add(own, symbols)
        text = mark.join(entries)
        listed = blocks.general(text)
        # The context model is the slow one. A large table can afford it only if it is mostly text.
        if len(data) < 2**22 or 2 * len(text) > len(data):
            listed = blocks.as_sequence(text, listed)
    return b"".join([pack(*header), listed.packed(), *(column.result() for column in columns)])


def decode(payload: bytes, size: int) -> bytes:
    fields = Fields(payload)
    rows = fields.number(size)
    width, separator, mark = fields.number(size // max(rows, 1)), fields.string(), fields.string()
    if rows < cells.LEAST_ROWS or not width or len(separator) != 1:
        raise ValueError("a table has no rows, columns or separator")
    odd = np.cumsum([fields.number(size) for _ in range(fields.number(len(payload)))]).tolist()
    plan = []
    for _ in range(width):
        column, count, depth, stepped = map(fields.number, (width - 1, rows, MOST_DEPTH, 1))
        if not count or not depth:
            raise ValueError("a column has no values")
        choice = Choice(column, bool(stepped), [fields.number() for _ in range(PARENTS)])
        gaps = [fields.number(count) if stepped else 0 for _ in range(streams_for(rows))]
        plan.append((choice, Form(count, depth, choice.stepped, np.cumsum(gaps) % count)))
    listed = blocks.read_block(fields, 3 * size)
    if listed.coder == "table":
        raise ValueError("a table's values are a table")
    entries = listed.restore().split(mark)

    known, columns, first, total = Known(rows), {}, len(odd), 0
    for choice, form in plan:
        block, given = blocks.read_block(fields, 4 * known.row.size), known.given(choice)
        codes = symbols = decode_column(block, given, form)
        if choice.stepped:
            codes = (form.starts + (symbols >> 1 ^ -(symbols & 1)).cumsum(0)) % form.size
        known.add(codes, symbols)
        values, first = cells.from_steps(entries[first : first + form.size]), first + form.size
        codes = codes.T.ravel()[:rows]
        if (total := total + np.fromiter(map(len, values), int)[codes].sum()) > size:
            raise ValueError("a table's cells are longer than its block")
        columns[choice.column] = np.array(values, object)[codes]
    return cells.join(
        separator, [columns[i] for i in sorted(columns)], dict(zip(odd, entries, strict=False))
    )
