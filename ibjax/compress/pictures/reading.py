"""A picture from a file, from Pillow or from an array: upright, and with nothing lost unsaid."""

import io
import re
import struct
import warnings
from collections.abc import Sequence
from pathlib import Path
from typing import IO, NamedTuple, cast

import numpy as np
from PIL import ExifTags, Image

from ibjax.compress.pictures.colour import Colour, colour_of

FORMATS = "PNG", "JPEG", "WEBP", "TIFF", "BMP", "GIF", "PPM"
MAX_PIXELS, MAX_SIDE = 150_000_000, 65_535
LOSSLESS = "Convert it first, or compress the file without loss"
# What sets a picture upright, for each EXIF orientation.
TURNS = {
    2: Image.Transpose.FLIP_LEFT_RIGHT,
    3: Image.Transpose.ROTATE_180,
    4: Image.Transpose.FLIP_TOP_BOTTOM,
    5: Image.Transpose.TRANSPOSE,
    6: Image.Transpose.ROTATE_270,
    7: Image.Transpose.TRANSVERSE,
    8: Image.Transpose.ROTATE_90,
}

type PictureLike = str | Path | io.BufferedIOBase | Image.Image | np.ndarray


class Picture(NamedTuple):
    pixels: (
        np.ndarray
    )  # bytes, [height, width] or [height, width, channels], the last of 2 or 4 alpha
    colour: Colour


def check_size(height: int, width: int) -> None:
    if not (0 < height * width <= MAX_PIXELS and max(height, width) <= MAX_SIDE):
        raise ValueError(
            f"the picture is {width:,} × {height:,}, and the limits are 1 to {MAX_PIXELS:,} pixels "
            f"and {MAX_SIDE:,} a side"
        )


def is_deep(image: Image.Image) -> bool:
    """Pillow opens 16-bit colour as 8-bit. Only its plan for reading the file says so."""
    return image.mode[0] in "IF" or any(
        re.search(r";16[BLN]", str(arguments))
        or (decoder.startswith("ppm") and image.mode != "1" and arguments[-1] > 255)
        for decoder, _, _, arguments in getattr(image, "tile", ())
    )


def from_pillow(image: Image.Image) -> Picture:
    check_size(image.height, image.width)
    if is_deep(image):
        raise ValueError(f"the picture has 16-bit depth or more, which would be lost. {LOSSLESS}")
    if image.mode not in ("1", "L", "LA", "P", "PA", "RGB", "RGBA"):
        raise ValueError(f"the picture is in {image.mode}, and not grey or RGB. {LOSSLESS}")
    # A camera's MPO is a JPEG with previews.
    if getattr(image, "n_frames", 1) > 1 and image.format != "MPO":
        raise ValueError(f"the picture has several frames, and one would be kept. {LOSSLESS}")
    colour, mode = colour_of(image), "L" if image.mode in ("1", "L", "LA") else "RGB"
    if image.has_transparency_data and image.convert("RGBA").getchannel("A").getextrema() != (
        255,
        255,
    ):
        mode += "A"
    upright = image.convert(mode)
    # `ImageOps.exif_transpose` would also rewrite the other fields, and fail on odd ones.
    if (turn := TURNS.get(image.getexif().get(ExifTags.Base.Orientation, 1))) is not None:
        upright = upright.transpose(turn)
    return Picture(np.asarray(upright), colour)


def open_quietly(file: IO[bytes], formats: Sequence[str]) -> Image.Image:
    """Without Pillow's warning of a large picture, since we have our own limit."""
    with warnings.catch_warnings(action="ignore", category=Image.DecompressionBombWarning):
        try:
            return Image.open(file, formats=list(formats))
        except Image.DecompressionBombError:
            raise ValueError(f"the picture is over the limit of {MAX_PIXELS:,} pixels") from None


def from_file(file: IO[bytes]) -> Picture:
    name = getattr(file, "name", "the file")
    try:
        return from_pillow(open_quietly(file, FORMATS))
    except Image.UnidentifiedImageError:
        raise ValueError(f"{name} is not a picture in {', '.join(FORMATS)}") from None
    except (OSError, SyntaxError, struct.error) as error:
        raise ValueError(f"{name} is a damaged picture: {error}") from error


def read_picture(picture: PictureLike) -> Picture:
    if isinstance(picture, str | Path):
        with open(picture, "rb") as file:
            return from_file(file)
    if isinstance(picture, io.BufferedIOBase):
        return from_file(cast(IO[bytes], picture))
    if not isinstance(picture, Image.Image):
        pixels = np.asarray(picture)
        if (
            pixels.dtype != np.uint8
            or pixels.ndim < 2
            or pixels.shape[2:] not in ((), (2,), (3,), (4,))
        ):
            raise ValueError(
                "picture must be a path, a Pillow image, or uint8 of shape [height, width] or "
                f"[height, width, 2 to 4], but is {pixels.dtype} of shape {pixels.shape}"
            )
        picture = Image.fromarray(pixels)
    return from_pillow(picture)
