"""Library coders, for what a transform codes badly: text, charts, screenshots and fine patterns."""

import bisect
import enum
import functools
import io
import struct
import zlib
from collections.abc import Callable, Iterator
from compression import zstd
from typing import NamedTuple

import numpy as np
from PIL import Image

from ibjax.compress.packing import pack, unpack
from ibjax.compress.pictures import png
from ibjax.compress.pictures.reading import open_quietly

WEBP_SIDE, JPEG_SIDE, AVIF_SIDE = 16_383, 65_500, 8192
# A quick exact form is at most about this many times as large as the best one.
QUICK_EXCESS = 4
# Up to this many pixels, WebP's quickest effort sees the whole picture, and above it some bands.
SAMPLED_PIXELS, BAND = 2**20, 32
# A picture is drawn if this share of its pixels equal the one on their left.
FLAT_SHARE = 0.5
# Above this many pixels, the slow coders make less effort.
LARGE = 2**21
# JPEG's start and its JFIF segment, which say nothing.
JFIF = 20


class Form(enum.IntEnum):
    LEARNED = 0
    WEBP = 1
    PNG = 2
    JPEG = 3
    AVIF = 4


class Coded(NamedTuple):
    """Without the framing that the archive has itself."""

    form: Form
    payload: bytes

    @property
    def size(self) -> int:
        return len(self.payload)


def saved(image: Image.Image, kind: str, **options: object) -> bytes:
    image.save(file := io.BytesIO(), kind, **options)
    return file.getvalue()


def to_webp(image: Image.Image, method: int = 4, effort: int = 80) -> Coded:
    file = saved(image, "WEBP", lossless=True, exact=True, method=method, quality=effort)
    return Coded(Form.WEBP, file[20:])


def to_png(image: Image.Image) -> Coded:
    chunks = list(png.chunks_of(io.BytesIO(saved(image, "PNG", optimize=True))))
    pixels = b"".join(data for kind, data in chunks if kind == b"IDAT")
    others = (chunk for chunk in chunks if chunk[0] != b"IDAT")
    return Coded(Form.PNG, png.packed([*others, (b"IDAT", pixels)]))


def to_jpeg(image: Image.Image, subsampling: str, quality: int) -> Coded:
    file = saved(image, "JPEG", quality=quality, subsampling=subsampling, optimize=True)
    scan = file.index(b"\xff\xda")
    parts = (zlib.compress(part, wbits=-15) for part in (file[JFIF:scan], file[scan:]))
    return Coded(Form.JPEG, pack(*parts))


def to_avif(image: Image.Image, quality: int) -> Coded:
    tuning = {"tune": "psnr", "tune-content": "screen"}
    speed = 6 if image.width * image.height <= LARGE else 9
    file = saved(image, "AVIF", quality=quality, speed=speed, subsampling="4:4:4", advanced=tuning)
    return Coded(Form.AVIF, zlib.compress(file, wbits=-15))


def opened(coded: Coded, size: tuple[int, int]) -> Image.Image:
    """A picture of the size that the archive's header gives."""

    def inflated(part: bytes) -> bytes:
        return zlib.decompressobj(-15).decompress(part, 2**16 + 8 * size[0] * size[1])

    match coded.form:
        case Form.WEBP:
            sizes = coded.size + 12, b"WEBPVP8L", coded.size
            file = b"RIFF" + struct.pack("<I8sI", *sizes) + coded.payload
        case Form.PNG:
            file = png.file_of(png.unpacked(coded.payload))
        case Form.JPEG:
            file = b"\xff\xd8" + b"".join(map(inflated, unpack(coded.payload, 2)))
        case _:
            file = inflated(coded.payload)
    image = open_quietly(io.BytesIO(file), [coded.form.name])
    if image.size != size:
        raise ValueError("a picture is not of the size that its header gives")
    (plain := image.copy()).info.clear()
    return plain


def with_palette(image: Image.Image) -> Iterator[Image.Image]:
    """The same pixels with fewer bits for each, if there are few colours."""
    if image.mode not in ("L", "RGB") or not (counts := image.getcolors(256)):
        return
    if {colour for _, colour in counts} <= {0, 255, (0, 0, 0), (255, 255, 255)}:
        yield image.convert("1")
    keys = np.asarray(image.convert("RGBX")).view("<u4")[..., 0]
    colours = np.unique(keys)
    indexed = Image.fromarray(colours.searchsorted(keys).astype(np.uint8))
    indexed.putpalette(colours.tobytes(), "RGBX")
    yield indexed


def bands_of(pixels: np.ndarray, share: float, height: int) -> np.ndarray:
    """About this share of the rows, in bands from all through the picture."""
    period = max(round(1 / share), 1)
    middle = min(period, -(-len(pixels) // height)) // 2
    return pixels[np.arange(len(pixels)) // height % period == middle]


def exactly(image: Image.Image, budget: float) -> Coded | None:
    """The smallest exact form; None if a quick look shows that none is near the budget."""
    pixels, count = np.asarray(image), image.width * image.height
    fits_webp, quick = max(image.size) <= WEBP_SIDE, float(len(zstd.compress(pixels.data, 1)))
    if fits_webp and quick > QUICK_EXCESS * budget:
        # zstd finds repeats anywhere, and WebP predicts smooth shades.
        sample = bands_of(pixels, SAMPLED_PIXELS / count, BAND)
        quick = to_webp(Image.fromarray(sample), 1, 0).size * len(pixels) / len(sample)
    if quick > (QUICK_EXCESS if is_drawn(pixels) or quick < count / 4 else 1.5) * budget + 1000:
        return None
    return smallest_exact(image)


def smallest_exact(image: Image.Image) -> Coded:
    count = image.width * image.height
    forms = [to_webp(image, 4 if count <= LARGE else 2)] if max(image.size) <= WEBP_SIDE else []
    # PNG can win only on drawn or tiny pictures, and is slow on the others.
    if not forms or forms[0].size < count / 4 + 1000:
        forms += map(to_png, [image, *with_palette(image)])
    return min(forms, key=lambda coded: coded.size)


def is_drawn(pixels: np.ndarray) -> bool:
    rows = np.atleast_3d(pixels[:: len(pixels) // 256 + 1])
    return rows.shape[1] > 1 and bool((rows[:, 1:] == rows[:, :-1]).all(2).mean() > FLAT_SHARE)


def within(code: Callable[[int], Coded], settings: range, budget: int, every: bool) -> list[Coded]:
    """The last of the settings that fits, or `every` one that does. Sizes rise along them."""
    code = functools.cache(code)
    fitting = bisect.bisect_right(settings, budget, key=lambda setting: code(setting).size)
    found = map(code, settings[:fitting][0 if every else -1 :])
    return [coded for coded in found if coded.size <= budget]


def jpegs(image: Image.Image, budget: int, every: bool = False) -> Iterator[Coded]:
    """Of an opaque picture. On a regular pattern a lower quality can be nearer: see `every`."""
    qualities = range(1, 101 if max(image.size) <= JPEG_SIDE else 0)
    for subsampling in ("4:2:0", "4:4:4")[: 1 + (image.mode == "RGB")]:
        yield from within(functools.partial(to_jpeg, image, subsampling), qualities, budget, every)


def rivals(image: Image.Image, budget: int) -> Iterator[Coded]:
    """Lossy forms of an opaque picture within the budget: JPEG, and AVIF if it is drawn."""
    yield from jpegs(image, budget)
    if max(image.size) <= AVIF_SIDE and is_drawn(np.asarray(image)):
        yield from within(functools.partial(to_avif, image), range(0, 101, 3), budget, False)
