"""NECST on binarised MNIST with 100 bits, beside separate source and channel codes.

    python -m experiments.necst mnist_binarised.npz [--out docs]

The file has `train` and `test`: rows of 784 pixels, thresholded at 127, under numpy.packbits.
"""

import argparse
from pathlib import Path

import jax
import numpy as np
from matplotlib.figure import Figure

from ibjax import channel

BITS, FLIPS, STEPS = 100, (0, 0.1, 0.2, 0.3, 0.4), 3000
KEY = jax.random.key(0)


def joint(code, pictures, flip):
    return code.decode(channel.binary_symmetric(KEY, code.encode(pictures), flip))


def convolutional(source, pictures, flip):
    code = channel.convolutional(source.bits)
    silence = np.zeros((len(pictures), code.uses))
    sent = code.encode(source.encode(pictures), silence, silence) > 0
    return source.decode(code.decode(2 * channel.binary_symmetric(KEY, sent, flip) - 1))


def repeated(source, pictures, flip):
    copies = np.repeat(source.encode(pictures)[..., None], BITS // source.bits, -1)
    return source.decode(channel.binary_symmetric(KEY, copies, flip).mean(-1) > 0.5)


# A source code trained for no noise, of this many bits, and the channel code that protects it.
SEPARATE = {100: joint, 33: convolutional, 11: repeated, 4: repeated}


def wrong(chances, pictures):
    return 100 * float(np.mean((chances > 0.5) != pictures))


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--out", type=Path, default=Path())
    arguments = parser.parse_args()
    train, test = (
        np.unpackbits(np.load(arguments.data)[part], axis=1) for part in ("train", "test")
    )
    sources = {bits: channel.train_joint_code(train, bits, 0, steps=STEPS) for bits in SEPARATE}
    figure, some = Figure(figsize=(10, 3.4), layout="constrained"), train[:5000]
    axes = figure.subplots(1, 2)
    shown = {"joint": [test[:10]], "separate": [test[:10]]}
    print("| flips | joint | separate | its source bits |")
    for flip in FLIPS:
        code = channel.train_joint_code(train, BITS, flip, steps=STEPS) if flip else sources[BITS]
        best = min(
            SEPARATE, key=lambda bits: wrong(SEPARATE[bits](sources[bits], some, flip), some)
        )
        found = {
            "joint": joint(code, test, flip),
            "separate": SEPARATE[best](sources[best], test, flip),
        }
        errors = " | ".join(f"{wrong(chances, test):.2f}%" for chances in found.values())
        print(f"| {flip} | {errors} | {best} |", flush=True)
        for name, chances in found.items():
            shown[name].append(np.asarray(chances[:10]))
    for ax, (name, rows) in zip(axes, shown.items(), strict=True):
        ax.imshow(np.block([list(row.reshape(-1, 28, 28)) for row in rows]), cmap="gray_r")
        ax.set_yticks(14 + 28 * np.arange(len(rows)), ["sent", *(f"{flip:.0%}" for flip in FLIPS)])
        ax.set(xticks=[], title=f"{name.capitalize()} coding", ylabel="bits flipped")
    figure.savefig(arguments.out / "necst.png", dpi=100)


if __name__ == "__main__":
    main()
