"""Training examples: crops of photographs, at every scale and at every rate."""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

import numpy as np
from PIL import Image

from ibjax.compress.pictures.transform import COLOURS

SIDE = 128
# Shrinking a photograph rids it of noise, blur and the traces of JPEG.
SHORT_SIDES = 320, 512, 800


class Batch(NamedTuple):
    crops: np.ndarray  # in units of a step, [B, SIDE, SIDE, 3]
    emphasis: np.ndarray  # keeps the finest steps from swamping the rest, [B]


def scaled(pictures: Iterable[np.ndarray]) -> list[np.ndarray]:
    found = []
    for picture in pictures:
        image = Image.fromarray(picture).convert("RGB")
        for side in sorted({min(side, *image.size) for side in SHORT_SIDES}):
            size = [round(length * side / min(image.size)) for length in image.size]
            found.append(np.asarray(image.resize(size, Image.Resampling.LANCZOS)))
    return found


def crop(pictures: list[np.ndarray], rng: np.random.Generator) -> np.ndarray:
    """The busier of two, since flat areas teach little. Turned, and with its colours changed."""

    def any_crop() -> np.ndarray:
        picture = pictures[rng.integers(len(pictures))]
        top, left = rng.integers(np.array(picture.shape[:2]) - SIDE + 1)
        return picture[top : top + SIDE, left : left + SIDE].astype(np.float32) - 128

    found = max(any_crop(), any_crop(), key=lambda one: abs(np.diff(one[::4, ::4, 1])).sum())
    found = found[:: rng.choice([-1, 1]), :: rng.choice([-1, 1])]
    found = found.swapaxes(0, 1) if rng.random() < 0.3 else found
    colours = COLOURS[:, rng.permutation(3)] if rng.random() < 0.3 else COLOURS
    saturation = rng.uniform(0.3, 1.1) * (rng.random() > 0.05)
    return found @ (colours.T * np.array([[1, saturation, saturation]])).astype(np.float32)


def batches(
    pictures: list[np.ndarray], steps: tuple[float, float], size: int, seed: int
) -> Iterator[Batch]:
    rng = np.random.default_rng(seed)
    while True:
        step = steps[0] * (steps[1] / steps[0]) ** ((np.arange(size) + rng.random()) / size)
        crops = np.stack([crop(pictures, rng) / float(one) for one in step])
        yield Batch(crops, ((step / 32) ** 0.75).astype(np.float32))
