"""Tables: a column's values are listed once, and its cells coded from parents."""

import functools
from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from ibjax.compress import blocks, cells, coding
from ibjax.compress.format1 import mixing
from ibjax.compress.format1.mixing import combine
from ibjax.compress.packing import Fields
from ibjax.compress.parents import OWN_LAST, PARENTS, Choice, from_symbols, next_values
from ibjax.programs import Program
from ibjax.streams import in_streams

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


@functools.partial(Program, donates=True)
def advance(state: tuple, nibbles: Array, given: Array, form: Array) -> tuple[tuple, Array]:
    """`given` is [time, streams, 4]: three parents, −1 for the own last value; and the row."""
    (tables, last, time, partial, symbol, value), (size, depth, stepped) = state, form
    tables = mixing.learn(tables, last, nibbles)
    partial = partial << 4 | nibbles
    done = partial[0] >> 4 * depth > 0
    symbol = jnp.where(done, partial - (1 << 4 * depth), symbol)
    value = jnp.where(done, next_values(value, symbol, size, stepped), value)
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


def decode_column(block: blocks.Block, given: np.ndarray, form: Form) -> np.ndarray:
    if block.coder != "table":
        plain = np.frombuffer(block.restore(version=1), width_for(form.depth))
        return plain.reshape(given.shape[1::-1]).T.astype(np.int32)
    nibbles = coding.decode(block.payload, len(given) * form.depth, model(given, form))
    return mixing.from_nibbles(nibbles, form.depth)


def decode(payload: bytes, size: int) -> bytes:
    fields = Fields(payload)
    rows, width, separator, mark = cells.read_shape(fields, size)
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
    entries = listed.restore(version=1).split(mark)

    known, columns, first = Known(rows), {}, len(odd)
    for choice, form in plan:
        block, given = blocks.read_block(fields, 4 * known.row.size), known.given(choice)
        symbols = decode_column(block, given, form)
        codes = from_symbols(symbols, form.starts, form.size, form.stepped)
        known.add(codes, symbols)
        columns[choice.column] = (
            entries[first : (first := first + form.size)],
            codes.T.ravel()[:rows],
        )
    filled = cells.fill((columns[i] for i in sorted(columns)), size)
    return cells.join(separator, filled, dict(zip(odd, entries, strict=False)))
