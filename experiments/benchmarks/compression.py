"""Size and speed of `ibjax compress`, as a command, beside xz's; and other compressors' sizes.

python -m experiments.benchmarks.compression [FILE ...] [--large] [--deepzip]
"""

import argparse
import bz2
import subprocess
from compression import zstd
from pathlib import Path

import numpy as np
import pandas as pd
import pyppmd

from ibjax.checks import timed
from ibjax.compress import coders_in, compress, decompress

PEERS = {
    "bzip2": bz2.compress,
    "zstd": lambda data: zstd.compress(data, 19),
    "PPMd": lambda data: pyppmd.compress(data, max_order=16, mem_size=2**28),
}


def orders(rows: int) -> bytes:
    """A shop's orders: categories and numbers, some of which depend on others."""
    rng = np.random.default_rng(0)
    item, town = rng.zipf(1.3, rows) % 800, rng.zipf(1.5, rows) % 150
    price, count = rng.integers(99, 9999, 800)[item], rng.geometric(0.5, rows)
    columns = {
        "order": np.arange(rows) + 100_000,
        "day": np.datetime64("2024-01-01") + np.sort(rng.integers(700, size=rows)).astype("m8[D]"),
        "town": np.char.add("town-", town.astype(str)),
        "region": np.array(["north", "south", "east", "west"])[town % 4],
        "item": item,
        "count": count,
        "total": price * count / 100,
        "paid": rng.choice(["card", "cash", "later"], rows, p=[0.7, 0.25, 0.05]),
        "age": (40 + item % 20 + 10 * rng.normal(size=rows)).astype(int),
    }
    return pd.DataFrame(columns).to_csv(index=False).encode()


def xor_source(noise: float, size: int = 10**7, lag: int = 30) -> bytes:
    """x[i] = x[i−1] ⊕ x[i−lag] ⊕ noise, a byte each."""
    rng = np.random.default_rng(0)
    x = np.r_[rng.integers(2, size=lag), rng.random(size - lag + -size % lag) < noise]
    for i in range(lag, len(x), lag):
        x[i : i + lag] = x[i - 1] ^ np.bitwise_xor.accumulate(x[i : i + lag] ^ x[i - lag : i])
    return x[:size].astype(np.uint8).tobytes()


def piped(command: str, data: bytes) -> tuple[float, bytes]:
    return timed(
        lambda: subprocess.run(command.split(), input=data, capture_output=True, check=True).stdout
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("files", type=Path, nargs="*")
    parser.add_argument("--large", action="store_true", help="first, a 20 MB table")
    parser.add_argument("--deepzip", action="store_true", help="DeepZip's source, at several lags")
    options = parser.parse_args()
    files = {"orders.csv": orders(390_000)} if options.large else {}
    files |= {path.name: path.read_bytes() for path in options.files}
    print(f"| file | bytes | ibjax | coder | in | out | xz | in | {' | '.join(PEERS)} |")
    for name, data in files.items():
        there, archive = piped("ibjax compress -", data)
        (back, restored), (seconds, xz) = (
            piped("ibjax decompress -", archive),
            piped("xz -9e", data),
        )
        assert restored == data
        cells = [f"{len(archive):,}", coders_in(archive)[0], f"{there:.1f} s", f"{back:.1f} s"]
        cells += [
            f"{len(xz):,}",
            f"{seconds:.1f} s",
            *(f"{len(f(data)):,}" for f in PEERS.values()),
        ]
        print(f"| {name} | {len(data):,} | {' | '.join(cells)} |", flush=True)
    for lag in [2, 10, 20, 30, 40, 50, 60] * options.deepzip:
        data = xor_source(0.1, 10**6, lag)
        there, archive = timed(lambda data=data: compress(data, coder="recurrent"))
        back, restored = timed(decompress, archive)
        assert restored == data
        print(f"lag {lag}: {8 * len(archive) / len(data):.3f} bit, {there:.0f} s, {back:.0f} s")


if __name__ == "__main__":
    main()
