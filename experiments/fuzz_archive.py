"""Damage small archives of every kind, mend their outer checksum, and read them.

Each must give a ValueError or the original bytes. python -m experiments.fuzz_archive [--seconds N]
"""

import argparse
import collections
import itertools
import random
import time

from ibjax.compress import compress, decompress
from ibjax.compress.archive import checksum
from tests.compress.samples import STORED


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seconds", type=float, default=60)
    cases = [(data, compress(data, coder=name.split("-")[0])) for name, data in STORED.items()]
    rng, outcomes = random.Random(0), collections.Counter()
    end, slowest = time.time() + parser.parse_args().seconds, 0.0
    for data, archive in itertools.takewhile(lambda _: time.time() < end, itertools.cycle(cases)):
        body = bytearray(archive[:-4])
        for _ in range(rng.randint(1, 3)):
            place = 5 + int((len(body) - 5) * rng.random() ** 2)
            body[place : place + 1] = rng.randbytes(rng.choice([0, 1, 1, 1, 1, 1, 1, 2]))
        start = time.time()
        try:
            assert decompress(body + checksum(body)) == data
            outcomes["unharmed"] += 1
        except ValueError:
            outcomes["refused"] += 1
        slowest = max(slowest, time.time() - start)
    print(dict(outcomes), f"slowest {slowest:.1f} s")


if __name__ == "__main__":
    main()
