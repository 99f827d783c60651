"""Data that is the same for ever, since stored archives hold it."""

import hashlib


def noise(size, seed=0):
    return hashlib.shake_128(bytes([seed])).digest(size)


def table(rows=400):
    lines = [
        f'{1000 + i},2020-01-{1 + i // 20:02d},"town, {a % 40}",{a % 40 % 3},'
        f"{b % 50 / 4},{'abc' * (i % 7)},same"
        for i, (a, b) in enumerate(zip(noise(rows), noise(rows, 1), strict=True))
    ]
    lines[50] += ",ragged"
    return "\r\n".join(["id,day,town,region,size,pattern,constant", *lines]).encode()


def prose(words=3000):
    vocabulary = [bytes(97 + b % 26 for b in noise(2 + i % 7, i)) for i in range(200)]
    return b" ".join(
        vocabulary[a * b % 200] for a, b in zip(noise(words), noise(words, 1), strict=True)
    )


def genome(size=4000):
    return bytes(b"ACGT"[byte % 5 % 4] for byte in noise(size))


STORED = {
    "table": table(),
    "context": prose(600),
    "context-narrow": genome(),
    "recurrent": genome(1000),
    **dict.fromkeys(("stored", "xz", "bzip2", "ppmd"), prose(50)),
    "table-3": table(),
    "context-3": prose(600),
    "context-narrow-3": genome(),
    "recurrent-3": genome(1000),
}
