"""The learned transform codec: from opaque pixels to layers of code at one step, and back."""

from typing import NamedTuple

import numpy as np

from ibjax.compress.coding import Reader, Writer
from ibjax.compress.packing import Fields, pack
from ibjax.compress.pictures import levels
from ibjax.compress.pictures.container import STEP_UNIT, Header
from ibjax.compress.pictures.network import REFINEMENT
from ibjax.compress.pictures.weights import PictureWeights
from ibjax.layers import Weights

# The quantiser's step at a quality of 50, and how it follows JPEG's scale of tables. With these, a
# photograph has about the PSNR of a JPEG of the same quality.
MIDDLE_STEP, STEP_POWER = 38, 0.57
# A detail under this many steps is rounded to zero, about.
DEAD_ZONE = 0.62


class Source(NamedTuple):
    """A picture, ready to be coded at any step."""

    weights: Weights
    size: tuple[int, int]  # height and width
    pyramid: levels.Pyramid


def source_of(weights: Weights, pixels: np.ndarray) -> Source:
    colours = np.broadcast_to(np.atleast_3d(pixels), (*pixels.shape[:2], 3))
    return Source(weights, (len(pixels), pixels.shape[1]), levels.pyramid_of(weights, colours))


def step_for(quality: float, layers: int) -> int:
    """The first layer's, in STEP_UNIT."""
    scale = 50 / quality if quality < 50 else (100 - quality) / 50
    return round(max(MIDDLE_STEP * scale**STEP_POWER, 1) * REFINEMENT ** (layers - 1) / STEP_UNIT)


def encode(source: Source, step: int, layers: int) -> list[bytes]:
    """A layer is a range-coded stream for each strip, with the lengths of all but the last."""
    known, coded = levels.nothing(*source.size), []
    for number in range(layers):
        writers = [Writer() for _ in range(levels.count_strips(known))]
        size = step * STEP_UNIT / REFINEMENT**number
        after = levels.code_layer(writers, source.weights, known, source.pyramid, size)
        *first, last = (writer.written() for writer in writers)
        coded.append(pack(*first) + last)
        if number + 1 < layers:
            known = after().refined()
    return coded


def decode(model: PictureWeights, header: Header, layers: list[bytes], version: int) -> np.ndarray:
    """The pixels. In format 2 a layer is one stream."""
    weights, has_strips = (model.values, False) if version == 2 else (model.singles, True)
    known = levels.nothing(header.height, header.width)
    for number, layer in enumerate(layers):
        fields = Fields(layer)
        streams = [fields.string() for _ in range((levels.count_strips(known) - 1) * has_strips)]
        readers = list(map(Reader, [*streams, layer[fields.place :]]))
        known = levels.code_layer(readers, weights, known.refined() if number else known)()
    step, grey = header.step * STEP_UNIT / REFINEMENT ** (len(layers) - 1), header.mode[0] == "L"
    pixels = levels.pixels_of(weights, known, step, grey)[: header.height, : header.width]
    return pixels[..., 0] if grey else pixels


def expected_error(source: Source, step: int) -> float:
    """About the mean squared error of a pixel's colour in a single layer, without decoding."""
    total, size = 0.0, step * STEP_UNIT
    for details in source.pyramid.details:
        sample = levels.sample_of(details)
        total += np.where(sample < DEAD_ZONE * size, sample**2, size**2 / 11).mean() * details.size
    return total / (3 * source.size[0] * source.size[1])
