"""The default model for files: a mix of the last few symbols, and of the last few words."""

import numpy as np

from ibjax.compress.coding import Coder, Reader, Writer
from ibjax.compress.mixing import Mixer, scramble
from ibjax.compress.packing import pack, unpack
from ibjax.compress.trees import cuts_for, tree_of

# What a stream knows. The first five are what contexts are made of.
HISTORY, WORD, LAST_WORD, EARLIER_WORD, COLUMN, PLACE, END, NODE, LAST = range(9)
# A context is some bits of each: the last 8 bytes, hashes of words, and the place in the line.
TEXT = [
    (0, 0, 0, 0, -1),
    (0xFF, 0, 0, 0, 0),
    (0xFFFF, 0, 0, 0, 0),
    (0xFFFFFF, 0, 0, 0, 0),
    (0xFFFFFFFF, 0, 0, 0, 0),
    (0xFFFFFFFFFFFF, 0, 0, 0, 0),
    (0xFFFF00, 0, 0, 0, 0),
    (0, -1, 0, 0, 0),
    (0xFF, -1, 0, 0, 0),
    (0xFF, -1, -1, 0, 0),
    (0xFF, -1, -1, -1, 0),
]
# For up to this many different bytes, as in DNA, contexts are the last so many symbols.
NARROW, ORDERS = 16, (1, 2, 4, 6, 9, 11, 12, 16, 22)
# Bytes that behave alike stand together, and so share their first decisions.
ORDER = list(dict.fromkeys(b"aeiouybcdgkptfhjqvwxzslmnr \n\r\t,;:.!?" + bytes(range(256))))
# The tree is cut by counts down to ranges with this share of the symbols.
SHARE = 1 / 32


def streams_for(symbols: int) -> int:
    """More are faster, but each starts cold, and learns of the others' symbols late."""
    return int(np.clip(symbols**0.5 // 3, 1, 1024))


def code(coder: Coder, alphabet: bytes, cuts: list[int], symbols: np.ndarray) -> None:
    """Write `symbols`, or read them into their array. Each stream is one part of it."""
    (root, children), values = tree_of(len(alphabet), cuts), np.array([*alphabet], np.int64)
    width = 8 if len(alphabet) > NARROW else (len(alphabet) - 1).bit_length()
    narrow = [((1 << min(order * width, 63)) - 1, 0, 0, 0, 0) for order in ORDERS]
    masks = np.array(TEXT if width == 8 else narrow)[..., None]
    salts = scramble(np.arange(1, len(masks) * 6 + 1)).reshape(-1, 6, 1) | 1
    mixer = Mixer(coder, len(symbols) * width * 2, len(masks), [len(alphabet)] * 2)
    is_letter = ((values | 32) - ord("a") < 26) & (values >= ord("A")) | (values > 127)
    letters, is_in_line = np.where(is_letter, values | 32, 0), values != ord("\n")

    def hashes_of(known: np.ndarray) -> np.ndarray:
        parts = (known[:PLACE] & masks) * salts[:, 1:]
        return scramble((parts ^ parts >> 32).sum(1) + salts[:, 0])

    def take_in(known: np.ndarray) -> np.ndarray:
        """For streams that have reached a leaf."""
        symbols[known[PLACE]] = last = ~known[NODE]
        letter, word = letters.take(last), known[WORD]
        ended = (letter == 0) & (word != 0)
        known[LAST_WORD:COLUMN] = np.where(ended, known[WORD:EARLIER_WORD], known[LAST_WORD:COLUMN])
        known[WORD] = (word + letter) * 0x2F0B4C47 * (letter != 0)
        known[HISTORY] = known[HISTORY] << width | last
        known[COLUMN] = (known[COLUMN] + 1) * is_in_line.take(last)
        known[PLACE] += 1
        known[NODE], known[LAST] = root, last
        return known

    bounds = np.linspace(0, len(symbols), streams_for(len(symbols)) + 1).astype(np.int64)
    streams = np.zeros((LAST + 1, len(bounds) - 1), np.int64)
    streams[PLACE], streams[END], streams[NODE] = bounds[:-1], bounds[1:], root
    hashes = hashes_of(streams)
    while streams.size:
        node = streams[NODE]
        wanted = symbols.take(streams[PLACE]) >= node if isinstance(coder, Writer) else None
        bits = mixer.code(hashes + node, [node, streams[LAST]], wanted)
        node[:] = children.take(2 * node + bits)
        done = np.flatnonzero(node < 0)
        streams[:, done] = known = take_in(streams.take(done, 1))
        hashes[:, done] = hashes_of(known)
        if (known[PLACE] == known[END]).any():
            goes_on = streams[PLACE] < streams[END]
            streams, hashes = streams[:, goes_on], hashes[:, goes_on]


def encode(data: bytes) -> bytes | None:
    values = np.frombuffer(data, np.uint8)
    counts = np.bincount(values, minlength=256)
    alphabet = bytes(value for value in ORDER if counts[value])
    if len(alphabet) < 2:
        return None
    cuts, writer = cuts_for(counts[[*alphabet]], SHARE), Writer()
    symbols = data.translate(bytes.maketrans(alphabet, bytes(range(len(alphabet)))))
    code(writer, alphabet, cuts, np.frombuffer(bytearray(symbols), np.uint8))
    return pack(np.packbits(counts > 0).tobytes(), bytes(cuts), writer.written())


def decode(payload: bytes, size: int) -> bytes:
    used, cuts, coded = unpack(payload, 3)
    is_used = np.unpackbits(np.frombuffer(used, np.uint8), count=256)
    if len(alphabet := bytes(value for value in ORDER if is_used[value])) < 2:
        raise ValueError("an alphabet has fewer than two bytes")
    code(Reader(coded), alphabet, list(cuts), symbols := np.zeros(size, np.uint8))
    return symbols.tobytes().translate(alphabet.ljust(256))
