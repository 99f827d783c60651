"""A block is some bytes under the coder that makes them smallest: its number, size and payload."""

import bz2
import functools
import importlib
import lzma
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import NamedTuple

import pyppmd

from ibjax.compress.packing import Fields, pack

LOSSLESS = 3  # the format that is written
MAX_BLOCK = 2**25
# Up to this size, every general coder is tried. Past it, those that do well on this much.
SAMPLE = 2**20 + 2**18
# A coder is tried if its outlook is within this many times the best.
MARGIN = 1.25
PPMD = 16, 2**28


def xz_filters(size: int, **options: int) -> list[dict[str, int]]:
    return [{"id": lzma.FILTER_LZMA2, "dict_size": max(size, 4096), **options}]


def to_xz(data: bytes, preset: int = 9 | lzma.PRESET_EXTREME) -> bytes:
    return lzma.compress(data, lzma.FORMAT_RAW, filters=xz_filters(len(data), preset=preset))


def from_xz(payload: bytes, size: int) -> bytes:
    return lzma.LZMADecompressor(lzma.FORMAT_RAW, filters=xz_filters(size)).decompress(
        payload, size
    )


def to_ppmd(data: bytes) -> bytes | None:
    encoder = pyppmd.Ppmd8Encoder(*PPMD)
    payload = encoder.encode(data) + encoder.flush()
    # Its stream has no end mark, so make sure that the last bytes come back.
    return payload if from_ppmd(payload, len(data)) == data else None


def from_ppmd(payload: bytes, size: int) -> bytes:
    return pyppmd.Ppmd8Decoder(*PPMD).decode(payload + bytes(8), size)


class Coder(NamedTuple):
    encode: Callable[[bytes], bytes | None]  # None: this is no job for it
    decode: Callable[[bytes, int], bytes]


def ours(name: str) -> Coder:
    """Imported on first use, since they are slow to, and since tables hold blocks."""
    module = functools.partial(importlib.import_module, f"ibjax.compress.{name}")
    return Coder(lambda data: module().encode(data), lambda *both: module().decode(*both))


# An archive names a coder by its place here.
CODERS = {
    "stored": Coder(bytes, lambda payload, _: payload),
    "xz": Coder(to_xz, from_xz),
    "bzip2": Coder(
        bz2.compress, lambda payload, size: bz2.BZ2Decompressor().decompress(payload, size)
    ),
    "ppmd": Coder(to_ppmd, from_ppmd),
    "context": ours("contexts"),
    "table": ours("tables"),
    "recurrent": ours("recurrent"),
}
FORMAT_1 = {
    "context": ours("format1.contexts"),
    "table": ours("format1.tables"),
    "recurrent": ours("format1.recurrent"),
}
GENERAL = "xz", "bzip2", "ppmd"


class Block(NamedTuple):
    coder: str
    size: int
    payload: bytes

    def packed(self) -> bytes:
        return pack(list(CODERS).index(self.coder), self.size, self.payload)

    def restore(self, version: int = LOSSLESS) -> bytes:
        coders = CODERS | FORMAT_1 if version == 1 else CODERS
        data = coders[self.coder].decode(self.payload, self.size) if self.size else b""
        if len(data) != self.size:
            raise ValueError(f"a block holds {len(data):,} bytes, and not {self.size:,}")
        return data


def read_block(fields: Fields, most: int = MAX_BLOCK) -> Block:
    return Block(list(CODERS)[fields.number(len(CODERS) - 1)], fields.number(most), fields.string())


def read_inner(fields: Fields, most: int) -> bytes:
    """The content of a block within a table."""
    block = read_block(fields, most)
    if block.coder not in ("stored", *GENERAL):
        raise ValueError(f"a part of a table is under the {block.coder} coder")
    return block.restore()


def code_with(coder: str, data: bytes) -> Block | None:
    payload = CODERS[coder].encode(data) if data else None
    return None if payload is None else Block(coder, len(data), payload)


def smallest(*blocks: Block | None) -> Block:
    return min(filter(None, blocks), key=lambda block: len(block.payload))


def outlook(data: bytes) -> dict[str, float]:
    """About what each general coder would make of it, at a small part of their cost."""
    if len(data) <= SAMPLE:
        return dict.fromkeys(GENERAL, 0)
    sample = data[(len(data) - SAMPLE // 4) // 2 :][: SAMPLE // 4]
    # xz's quickest search sees the whole, and so any repeats that a sample would miss.
    growth = len(to_xz(data, 0)) / len(to_xz(sample, 0))
    return {coder: len(CODERS[coder].encode(sample) or b"") * growth for coder in GENERAL}


def general(data: bytes, to_beat: float = float("inf"), sizes: dict | None = None) -> Block:
    """The best of the general coders that might come under `to_beat` bytes."""
    sizes = sizes or outlook(data)
    hopeful = [coder for coder in GENERAL if sizes[coder] <= MARGIN * min(to_beat, *sizes.values())]
    with ThreadPoolExecutor(2) as threads:
        blocks = threads.map(code_with, hopeful, [data] * len(hopeful))
        return smallest(Block("stored", len(data), data), *blocks)


def as_sequence(data: bytes, best: Block) -> Block:
    """Under the context model, if that is smaller. Noise and scraps are not worth its time."""
    worthwhile = 2000 < len(best.payload) < 0.98 * len(data)
    return smallest(best, code_with("context", data) if worthwhile else None)
