"""Damage small archives of every kind, mend their checksums, and read them.

A file's must give a ValueError or the original bytes, and a picture's a ValueError or a picture.
python -m experiments.fuzz_archive [--seconds N]
"""

import argparse
import collections
import itertools
import random
import time
from pathlib import Path

from ibjax.compress import decompress, decompress_picture
from ibjax.compress.archive import PICTURES, checksum
from ibjax.compress.packing import Fields, pack
from ibjax.compress.pictures.container import unpacked

STORED = Path(__file__).parent.parent / "tests" / "stored"


def damaged(data, rng):
    body = bytearray(data)
    for _ in range(rng.randint(1, 3)):
        place = int(len(body) * rng.random() ** 2)
        body[place : place + 1] = rng.randbytes(rng.choice([0, 1, 1, 1, 1, 1, 1, 2]))
    return bytes(body)


def forged(archive, rng):
    if archive[4] not in PICTURES:
        body = archive[:5] + damaged(archive[5:-4], rng)
        return body + checksum(body)
    header, layers = Fields(archive, 5).string(), unpacked(archive)[1]
    if rng.random() < 0.3:
        header = damaged(header, rng)
    else:
        layers[-1] = damaged(layers[-1], rng).ljust(len(layers[-1]))[: len(layers[-1])]
    archive = archive[:5]
    for piece in pack(header), *layers:
        archive += piece + checksum(archive + piece)
    return archive


def is_refused(archive, rng):
    try:
        if archive[4] in PICTURES:
            decompress_picture(forged(archive, rng))
        else:
            assert decompress(forged(archive, rng)) == decompress(archive)
    except ValueError:
        return True
    return False


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seconds", type=float, default=60)
    archives = [path.read_bytes() for path in sorted(STORED.glob("*.ibx"))]
    rng, outcomes = random.Random(0), collections.Counter()
    end, slowest = time.time() + parser.parse_args().seconds, 0.0
    for archive in itertools.takewhile(lambda _: time.time() < end, itertools.cycle(archives)):
        start = time.time()
        outcomes["refused" if is_refused(archive, rng) else "read"] += 1
        slowest = max(slowest, time.time() - start)
    print(dict(outcomes), f"slowest {slowest:.1f} s")


if __name__ == "__main__":
    main()
