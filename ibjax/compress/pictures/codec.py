"""From a picture to an archive within a budget, and back."""

import math
import numbers
import warnings
from typing import Any

import numpy as np
from PIL import Image

from ibjax.compress.archive import decoding
from ibjax.compress.coding import Reader, Writer
from ibjax.compress.pictures import levels
from ibjax.compress.pictures.budget import fitted, useful_layers
from ibjax.compress.pictures.container import MAX_LAYERS, STEP_UNIT, Header, packed, unpacked
from ibjax.compress.pictures.network import REFINEMENT
from ibjax.compress.pictures.reading import read_picture
from ibjax.compress.pictures.weights import GivenWeights, chosen, named
from ibjax.inputs import as_count


def compress_picture(
    picture: Any, bpp: float, *, layers: int = 1, weights: GivenWeights = None
) -> bytes:
    """An archive of at most `bpp` bits a pixel, from a path, a Pillow image or a uint8 array.

    With several `layers` the code is progressive: a prefix of it decodes to a coarser picture.

    Examples:
        >>> ramp = np.add.outer(np.arange(100), np.arange(150)).astype(np.uint8)
        >>> archive = compress_picture(ramp, 0.25)
        >>> len(archive) <= ramp.size * 0.25 / 8, decompress_picture(archive).size
        (True, (150, 100))
    """
    if not isinstance(bpp, numbers.Real) or not 0 < float(bpp) < math.inf:
        raise ValueError(f"bpp must be a positive number of bits a pixel, but is {bpp!r}")
    layers = as_count(layers, "layers", most=MAX_LAYERS)
    (pixels, profile), model = read_picture(picture), chosen(weights, layers > 1)
    (height, width), grey = pixels.shape[:2], pixels.ndim == 2
    colours = np.broadcast_to(np.atleast_3d(pixels), (height, width, 3))
    source = levels.pyramid_of(model.values, colours)

    budget = int(float(bpp) * height * width / 8)
    if layers > 2 and layers > (useful := useful_layers(source, budget)):
        warnings.warn(f"this budget has room for {useful} layers, and not {layers}", stacklevel=2)
        layers = useful

    def encode(step: int) -> bytes:
        known, coded = levels.nothing(height, width), []
        for number in range(layers):
            writer, size = Writer(), step * STEP_UNIT / REFINEMENT**number
            after = levels.code_layer(writer, model.values, known, source, size)
            coded.append(writer.written())
            if number + 1 < layers:
                known = after().refined()
        return packed(Header(height, width, grey, step, model.name, profile), coded)

    archive = fitted(encode, source, REFINEMENT ** (layers - 1), budget)
    if len(archive) > budget:
        least = math.ceil(8000 * len(archive) / (height * width)) / 1000
        raise ValueError(
            f"a budget of {bpp:g} bits a pixel is {budget:,} bytes, which cannot be met: "
            f"this picture needs {len(archive):,} bytes, or {least:g} bits a pixel"
        )
    return archive


def decompress_picture(archive: bytes, *, weights: GivenWeights = None) -> Image.Image:
    """The same pixels on every machine. Pass `weights` if the archive was made with your own."""
    header, layers = unpacked(bytes(archive))
    model, known = named(header.weights, weights).values, levels.nothing(*header[:2])
    with decoding():
        for number, layer in enumerate(layers):
            known = levels.code_layer(Reader(layer), model, known.refined() if number else known)()
    step = header.step * STEP_UNIT / REFINEMENT ** (len(layers) - 1)
    pixels = levels.pixels_of(model, known, step, header.grey)[: header.height, : header.width]
    image = Image.fromarray(pixels[..., 0] if header.grey else pixels)
    if header.profile:
        image.info["icc_profile"] = header.profile
    return image
