"""A picture from a file, from Pillow or from an array: upright, and with nothing lost unsaid."""

import io
import re
import warnings
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from PIL import Image, ImageCms, ImageOps

FORMATS = "PNG", "JPEG", "WEBP", "TIFF", "BMP", "GIF", "PPM"
MAX_PIXELS, MAX_SIDE = 150_000_000, 65_535
LOSSLESS = "Convert it first, or compress the file without loss"


class Picture(NamedTuple):
    pixels: np.ndarray  # bytes, [height, width] or [height, width, 3]
    profile: bytes  # ICC, or empty for sRGB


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
    profile, grey = image.info.get("icc_profile") or b"", image.mode in ("1", "L", "LA")
    # At the start, since wider ones have names like "Display P3 Gamut with sRGB Transfer".
    if profile and ImageCms.getProfileDescription(io.BytesIO(profile)).startswith("sRGB"):
        profile = b""
    image = ImageOps.exif_transpose(image)
    if image.has_transparency_data:
        image = image.convert("RGBA")
        if np.asarray(image.getchannel("A")).min() < 255:
            raise ValueError(f"the picture has transparency, which would be lost. {LOSSLESS}")
    return Picture(np.asarray(image.convert("L" if grey else "RGB")), profile)


def from_file(path: Path) -> Picture:
    with path.open("rb") as file, warnings.catch_warnings():
        warnings.simplefilter("ignore", Image.DecompressionBombWarning)  # we have our own limit
        try:
            return from_pillow(Image.open(file, formats=FORMATS))
        except Image.UnidentifiedImageError:
            raise ValueError(f"{path} is not a picture in {', '.join(FORMATS)}") from None
        except Image.DecompressionBombError:
            raise ValueError(f"{path} is over the limit of {MAX_PIXELS:,} pixels") from None
        except (OSError, SyntaxError, ImageCms.PyCMSError) as error:
            raise ValueError(f"{path} is a damaged picture: {error}") from error


def read_picture(picture: Any) -> Picture:
    if isinstance(picture, str | Path):
        return from_file(Path(picture))
    if not isinstance(picture, Image.Image):
        pixels = np.asarray(picture)
        if pixels.dtype != np.uint8 or pixels.ndim < 2 or pixels.shape[2:] not in ((), (3,), (4,)):
            raise ValueError(
                "picture must be a path, a Pillow image, or uint8 of shape [height, width] or "
                f"[height, width, 3], but is {pixels.dtype} of shape {pixels.shape}"
            )
        picture = Image.fromarray(pixels)
    return from_pillow(picture)
