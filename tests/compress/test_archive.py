import bz2
import contextlib
import lzma
import tracemalloc
from pathlib import Path

import numpy as np
import pytest
from hypothesis import example, given, settings, strategies as st

from experiments.benchmarks.compression import xor_source
from ibjax.compress import cells, coders_in, compress, decode, decompress, encode
from ibjax.compress.archive import SIGNATURE, checksum
from ibjax.compress.packing import pack
from ibjax.compress.trees import cuts_for, tree_of
from tests import reference as ref
from tests.compress import samples

FOLDER = Path(__file__).parent.parent / "stored"
HEADER = 20
PIECES = st.sampled_from(
    [b"1", b"07", b"-2.5", b"%d", b'"', b",", b"\n", b"\r", b" ", b"\xff", b"\0", b""]
)
CELLS = st.lists(PIECES, max_size=3).map(b"".join)


def sealed(body):
    return body + checksum(body)


@pytest.mark.parametrize("name", samples.STORED)
def test_stored_archives_still_decode(name):
    archive = (FOLDER / f"{name}.ibx").read_bytes()
    assert (coders_in(archive), archive[4]) == ([name.split("-")[0]], 3 if "3" in name else 1)
    assert decompress(archive) == samples.STORED[name]


@given(st.binary(max_size=300))
@example(b"")
@example(bytes(100_000))
@example(samples.noise(5000))
def test_any_bytes_come_back_and_never_lose_by_more_than_a_header(data):
    archive = compress(data)
    assert decompress(archive) == data
    assert (
        len(archive) <= min(len(data), len(lzma.compress(data)), len(bz2.compress(data))) + HEADER
    )


@given(
    st.lists(CELLS, min_size=1, max_size=12), ref.seeds, st.sampled_from(["ascii", "utf-16"]), CELLS
)
@settings(max_examples=20)
def test_any_table_comes_back(odd, seed, encoding, ending):
    rng = np.random.default_rng(seed)
    rows = [[b"%d" % rng.integers(30), b"x", b'"a;\n%d"' % (i % 3)] for i in range(64)]
    for cell in odd:
        rows[rng.integers(50, 64)][rng.integers(3)] = cell
    text = b"\n".join(map(b";".join, rows)) + ending
    data = text if encoding == "ascii" else text.decode("latin-1").encode(encoding)
    assert decompress(compress(data, coder="table")) == data


@pytest.mark.parametrize("used", [range(32), range(43), range(256)])
def test_a_table_that_uses_most_bytes(used):
    data = bytes(used).replace(b'"', b'""') + b"".join(b"\n%d,x" % (500 - i) for i in range(400))
    assert decompress(compress(data)) == data


@given(st.lists(st.text("019.-%a", max_size=3).map(str.encode) | st.binary(max_size=2)))
def test_steps_between_values(values):
    assert cells.from_steps(cells.as_steps(values)) == values


@given(st.lists(st.integers(0, 999), min_size=2, max_size=40), st.sampled_from([0.01, 0.3, 1]))
def test_a_tree_leads_to_every_symbol(counts, share):
    root, children = tree_of(len(counts), cuts_for(np.array(counts), share))
    for symbol in range(len(counts)):
        node = root
        while node >= 0:
            node = children[2 * node + (symbol >= node)]
        assert ~node == symbol


def test_a_table_costs_little_more_than_its_entropy():
    # Of its seven columns only two are news: one of 40 values, and one of 50.
    data = samples.table(5000)
    archive = compress(data)
    assert coders_in(archive) == ["table"]
    assert len(archive) < 1.1 * 5000 * np.log2(40 * 50) / 8 + 600
    assert decompress(archive) == data


def test_a_repeating_column_goes_to_a_general_coder():
    period = list(samples.noise(1500))
    data = b"".join(b"%d,x\n" % value for value in period * 10)
    archive = compress(data, coder="table")
    assert len(archive) < 2200
    assert decompress(archive) == data


def test_the_context_model_beats_xz_and_bzip2_on_words_and_all_on_a_genome():
    archive = compress(data := samples.prose(), coder="context")
    assert len(archive) < min(len(lzma.compress(data)), len(bz2.compress(data)))
    assert decompress(archive) == data
    assert coders_in(compress(samples.genome(12_000))) == ["context"]


@pytest.mark.slow
def test_the_network_learns_what_contexts_cannot():
    archive = compress(data := xor_source(0.1, 10**6, lag=57), coder="recurrent")
    assert ref.h(0.1) < 8 * len(archive) / len(data) < 0.65
    assert decompress(archive) == data


def test_a_large_file_is_cut_into_blocks(monkeypatch):
    monkeypatch.setattr("ibjax.compress.archive.MAX_BLOCK", 1000)
    monkeypatch.setattr("ibjax.compress.blocks.SAMPLE", 400)
    archive = compress(data := samples.noise(1500) + b"line\n" * 400)
    assert len(coders_in(archive)) >= 4
    assert decompress(archive) == data


def test_any_model_plugs_in():
    def sticky():
        last = np.zeros(4, int)
        while True:
            last = yield 1 + 8 * np.eye(2, dtype=int)[last]

    symbols = (np.random.default_rng(0).random((2000, 4)) < 0.1).cumsum(0) % 2
    coded = encode(symbols, sticky())
    assert 8 * len(coded) / symbols.size == pytest.approx(ref.h(0.1), abs=0.03)
    np.testing.assert_array_equal(decode(coded, 2000, sticky()), symbols)
    with pytest.raises(ValueError, match="integer frequencies"):
        encode([[0]], (np.full((1, 2), 0.5) for _ in "a"))


def test_every_cut_and_every_flipped_byte_is_refused():
    archive = (FOLDER / "xz.ibx").read_bytes()
    for i in range(len(archive)):
        for bad in archive[:i], archive[:i] + bytes([archive[i] ^ 16]) + archive[i + 1 :]:
            with pytest.raises(ValueError, match=r"not an ibjax archive|cut short or altered"):
                decompress(bad)
    with pytest.raises(ValueError, match="format 5, from a newer ibjax"):
        decompress(sealed(SIGNATURE + b"\5" + archive[5:-4]))


@pytest.mark.parametrize("name", samples.STORED)
def test_forged_archives_give_an_error_or_the_truth(name):
    """With the outer checksum mended, the damage reaches each coder's own reader."""
    archive, rng, refused = (FOLDER / f"{name}.ibx").read_bytes(), np.random.default_rng(0), 0
    for _ in range(12):
        body = bytearray(archive[:-4])
        body[5 + int((len(body) - 9) * rng.random() ** 3)] ^= 1 << rng.integers(7)
        refused += 1
        with contextlib.suppress(ValueError):
            assert decompress(sealed(bytes(body))) == samples.STORED[name]
            refused -= 1
    assert refused > 6


@pytest.mark.parametrize("coder", range(7))
def test_a_forged_size_is_refused_without_allocating_it(coder):
    for blocks in pack(coder, 2**39, b"abcd"), pack(coder, 2**25, b"abcd") * 100:
        tracemalloc.start()
        with pytest.raises(ValueError, match=r"damaged.*(the most is|over the limit)"):
            decompress(sealed(SIGNATURE + b"\1" + blocks + bytes(4)))
        peak = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        assert peak < 1e6
