"""Drawn pictures to train the picture codec on: charts, text, windows and patterns.

python -m experiments.drawings FOLDER [--count 18] [--seed 0]
"""

import argparse
import io
import string
from pathlib import Path

import matplotlib
import numpy as np
from matplotlib.figure import Figure
from PIL import Image, ImageDraw, ImageFont

# The short side is the least that training shrinks a picture to, so these keep their pixels.
SIDE, TILES = 320, 10
FONTS = sorted(Path(matplotlib.get_data_path()).glob("fonts/ttf/DejaVuS*[fdse].ttf"))


def colour(rng, low=0, high=256):
    return tuple(rng.integers(low, high, 3).tolist())


def words(rng, count):
    letters = list(4 * "etaoinshr" + string.ascii_lowercase + "ATI012.,")
    return " ".join("".join(rng.choice(letters, rng.integers(1, 9))) for _ in range(count))


def text(rng):
    ink, paper = (colour(rng, 0, 70), colour(rng, 230))[:: rng.choice([1, 1, -1])]
    image, size = Image.new("RGB", (SIDE, SIDE), paper), rng.integers(10, 30)
    font, draw = ImageFont.truetype(rng.choice(FONTS), size), ImageDraw.Draw(image)
    for top in range(0, SIDE, int(size * rng.uniform(1.2, 2))):
        draw.text((4, top), words(rng, rng.integers(14)), ink, font)
    return image


def chart(rng):
    figure = Figure((3.2, 3.2), dpi=100, layout="constrained")
    ax, count = figure.subplots(), rng.integers(5, 60)
    for _ in range(rng.integers(1, 4)):
        plot = getattr(ax, rng.choice(["plot", "plot", "bar", "scatter", "fill_between"]))
        values = rng.normal(size=count).cumsum()
        plot(range(count), values, color=f"C{rng.integers(10)}", label=words(rng, 1))
    ax.set(title=words(rng, 3), xlabel=words(rng, 2))
    ax.grid(rng.random() < 0.5)
    ax.legend(loc="upper left")
    figure.savefig(file := io.BytesIO())
    return Image.open(file)


def window(rng):
    image = Image.new("RGB", (SIDE, SIDE), colour(rng, 150))
    draw = ImageDraw.Draw(image)
    for _ in range(rng.integers(5, 25)):
        corner = rng.integers(-20, SIDE, 2)
        shape = rng.choice([draw.rectangle, draw.rectangle, draw.ellipse])
        fill = colour(rng, rng.choice([0, 200]))
        shape([*corner, *(corner + rng.integers(12, 200, 2))], fill, colour(rng))
        font = ImageFont.truetype(rng.choice(FONTS), rng.integers(10, 18))
        draw.text(tuple(corner + 3), words(rng, 2), colour(rng, 0, 90), font)
    return image


def pattern(rng):
    places = np.indices((SIDE, SIDE)).T
    waves = np.sin(places @ rng.normal(0, rng.uniform(0.1, 1.2), (2, 2)))
    mix = rng.choice([np.sum, np.prod])(waves, -1)
    share = (0.5 + mix * rng.choice([0.25, 2, 50])).clip(0, 1)[..., None]
    return Image.fromarray(np.uint8(share * colour(rng) + (1 - share) * colour(rng)))


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--count", type=int, default=18)
    parser.add_argument("--seed", type=int, default=0)
    arguments = parser.parse_args()
    rng, kinds = np.random.default_rng(arguments.seed), [text, chart, window] * 3 + [pattern]
    for number in range(arguments.count):
        tiles = [np.asarray(kind(rng).convert("RGB")) for kind in kinds[:TILES]]
        Image.fromarray(np.hstack(tiles)).save(arguments.folder / f"drawn-{number}.png")


if __name__ == "__main__":
    main()
