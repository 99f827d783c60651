"""Size and speed of `ibjax.compress`, beside general compressors and Parquet.

python -m experiments.benchmarks.compression [FILE ...] [--large] [--deepzip]
"""

import argparse
import bz2
import io
import lzma
import resource
from collections.abc import Callable
from compression import zstd
from pathlib import Path

import numpy as np
import pandas as pd
import pyppmd

from ibjax.checks import timed
from ibjax.compress import coders_in, compress, decompress


def parquet(data: bytes) -> bytes:
    """It keeps the values, and not the bytes."""
    separator = max(",;\t", key=lambda mark: data[:200].count(mark.encode()))
    frame = pd.read_csv(io.BytesIO(data), sep=separator, encoding="latin-1")
    return frame.to_parquet(compression="zstd", compression_level=19, index=False)


PEERS: dict[str, Callable[[bytes], bytes]] = {
    "xz": lambda data: lzma.compress(data, preset=9 | lzma.PRESET_EXTREME),
    "bzip2": bz2.compress,
    "zstd": lambda data: zstd.compress(data, 19),
    "PPMd": lambda data: pyppmd.compress(data, max_order=16, mem_size=2**28),
    "Parquet": parquet,
}


def orders(rows: int) -> bytes:
    """A shop's orders: categories and numbers, some of which depend on others."""
    rng = np.random.default_rng(0)
    item, town = rng.zipf(1.3, rows) % 800, rng.zipf(1.5, rows) % 150
    price, count = rng.integers(99, 9999, 800)[item], rng.geometric(0.5, rows)
    columns = {
        "order": np.arange(rows) + 100_000,
        "day": np.datetime64("2024-01-01") + np.sort(rng.integers(700, size=rows)),
        "town": np.char.add("town-", town.astype(str)),
        "region": np.array(["north", "south", "east", "west"])[town % 4],
        "item": item,
        "count": count,
        "total": price * count / 100,
        "paid": rng.choice(["card", "cash", "later"], rows, p=[0.7, 0.25, 0.05]),
        "age": (40 + item % 20 + 10 * rng.normal(size=rows)).astype(int),
    }
    return pd.DataFrame(columns).to_csv(index=False).encode()


def xor_source(noise: float, size: int = 10**7) -> bytes:
    """x[i] = x[i−1] ⊕ x[i−30] ⊕ noise, a byte each."""
    rng = np.random.default_rng(0)
    x = np.r_[rng.integers(2, size=30), rng.random(size - 30 + -size % 30) < noise].astype(np.uint8)
    for i in range(30, len(x), 30):
        x[i : i + 30] = x[i - 1] ^ np.bitwise_xor.accumulate(x[i : i + 30] ^ x[i - 30 : i])
    return x[:size].tobytes()


def round_trip(data: bytes, **options: bool) -> tuple[bytes, str]:
    (there, archive) = timed(lambda: compress(data, **options))
    back, restored = timed(decompress, archive)
    assert restored == data
    return archive, f"{coders_in(archive)[0]} | {there:.1f} s | {back:.1f} s"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("files", type=Path, nargs="*")
    parser.add_argument("--large", action="store_true", help="first, a 20 MB table")
    parser.add_argument("--deepzip", action="store_true", help="DeepZip's two synthetic sources")
    options = parser.parse_args()
    files = {"orders.csv": orders(390_000)} if options.large else {}
    files |= {path.name: path.read_bytes() for path in options.files}
    print(
        f"| file | bytes | ibjax | coder | in | out | {' | '.join(PEERS)} |\n" + "|---" * 11 + "|"
    )
    peaks = []
    for name, data in files.items():
        archive, how = round_trip(data)
        peaks.append(resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024)
        is_table = name.endswith((".csv", ".tsv"))
        runs = [timed(job, data) for job in PEERS.values() if is_table or job is not parquet]
        theirs = [f"{len(made):,} ({seconds:.1f} s)" for seconds, made in runs] + [""] * (
            not is_table
        )
        print(
            f"| {name} | {len(data):,} | {len(archive):,} | {how} | {' | '.join(theirs)} |",
            flush=True,
        )
    if peaks:
        print(f"\nPeak memory for the first file: {peaks[0] / 1e9:.1f} GB")
    if options.deepzip:
        print("\n| noise | bits a symbol | coder | in | out |\n" + "|---" * 5 + "|")
        for noise in (0, 0.1):
            archive, how = round_trip(data := xor_source(noise), recurrent=True)
            print(f"| {noise} | {8 * len(archive) / len(data):.3f} | {how} |", flush=True)


if __name__ == "__main__":
    main()
