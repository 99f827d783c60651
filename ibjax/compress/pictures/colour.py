"""What a picture's numbers mean. All that is not sRGB is kept, and goes back out with it."""

import io
import itertools
from pathlib import Path
from typing import NamedTuple

import numpy as np
from PIL import Image, ImageCms

from ibjax.compress.pictures import png

# sRGB in each of PNG's chunks: its codes, its gamma, and its white point and primaries.
SRGB_CODES = bytes([1, 13, 0, 1])
SRGB_NUMBERS = {b"gAMA": [45455], b"cHRM": [31270, 32900, 64000, 33000, 30000, 60000, 15000, 6000]}
# Programs round those numbers, which are in 100,000ths, in their own ways.
ROUNDING = 100


class Colour(NamedTuple):
    """Both are empty for sRGB."""

    profile: bytes = b""  # ICC
    chunks: tuple[png.Chunk, ...] = ()


def is_srgb(profile: bytes) -> bool:
    """By what it does to a grid of colours, since its name may say anything."""
    grid = np.array([list(itertools.product(range(0, 256, 17), repeat=3))], np.uint8)
    try:
        source, target = io.BytesIO(profile), ImageCms.createProfile("sRGB")
        shown = ImageCms.profileToProfile(Image.fromarray(grid), source, target)
    except ImageCms.PyCMSError:
        return False
    return bool(abs(np.asarray(shown, int) - grid).max() <= 1)


def differs_from_srgb(kind: bytes, data: bytes) -> bool:
    if kind == b"cICP":
        return data != SRGB_CODES
    expected = SRGB_NUMBERS[kind]
    return len(data) != 4 * len(expected) or not np.allclose(
        np.frombuffer(data, ">i4"), expected, 0, ROUNDING
    )


def chunks_in(image: Image.Image) -> dict[bytes, bytes]:
    """Those before the pixels, from the file if it is still within reach."""
    if image.format == "PNG" and (file := getattr(image, "fp", None)):
        return dict(png.chunks_of(file, b"IDAT"))
    if image.format == "PNG" and Path(name := getattr(image, "filename", "")).is_file():
        with open(name, "rb") as file:
            return dict(png.chunks_of(file, b"IDAT"))
    known = {b"gAMA": image.info.get("gamma"), b"cHRM": image.info.get("chromaticity")}
    found = {k: np.rint(np.multiply(v, 1e5)).astype(">i4").tobytes() for k, v in known.items() if v}
    return found | dict(image.info.get("png_chunks", ()))


def colour_of(image: Image.Image) -> Colour:
    """In PNG, cICP overrules a profile, which overrules sRGB, which overrules gAMA and cHRM."""
    profile, chunks = image.info.get("icc_profile") or b"", chunks_in(image)
    is_described = b"cICP" in chunks or profile or b"sRGB" in chunks or "srgb" in image.info
    deciding = [kind for kind in ([b"cICP"] if is_described else SRGB_NUMBERS) if kind in chunks]
    kept = b"" if not profile or is_srgb(profile) else profile
    is_needed = kept or any(differs_from_srgb(kind, chunks[kind]) for kind in deciding)
    return Colour(kept, tuple((kind, chunks[kind]) for kind in deciding) if is_needed else ())
