import struct
import zlib

import numpy as np
import pytest
from PIL import Image

from ibjax.compress.pictures.reading import read_picture


def png(width, height, depth, rows):
    def chunk(body):
        return struct.pack(">I", len(body) - 4) + body + struct.pack(">I", zlib.crc32(body))

    header = b"IHDR" + struct.pack(">IIBBBBB", width, height, depth, 2, 0, 0, 0)
    return b"\x89PNG\r\n\x1a\n" + b"".join(
        map(chunk, [header, b"IDAT" + zlib.compress(rows), b"IEND"])
    )


@pytest.mark.parametrize("name", ["a.png", "a.bmp", "a.tif", "a.ppm", "A.WEBP"])
@pytest.mark.parametrize("mode", ["RGB", "RGBA"])
def test_formats_give_the_same_pixels(photo, tmp_path, name, mode):
    Image.fromarray(photo).convert(mode).save(tmp_path / name, lossless=True)
    np.testing.assert_array_equal(read_picture(tmp_path / name).pixels, photo)


@pytest.mark.parametrize(("mode", "name"), [("1", "a.pbm"), ("L", "a.pgm"), ("P", "a.gif")])
def test_grey_and_palettes(photo, tmp_path, mode, name):
    (image := Image.fromarray(photo).convert(mode)).save(tmp_path / name)
    expected = image.convert("RGB" if mode == "P" else "L")
    np.testing.assert_array_equal(read_picture(tmp_path / name).pixels, expected)


def test_exif_turns_the_picture(photo, tmp_path):
    (exif := Image.Exif())[0x0112] = 6
    Image.fromarray(photo).save(tmp_path / "a.png", exif=exif)
    np.testing.assert_array_equal(read_picture(tmp_path / "a.png").pixels, np.rot90(photo, -1))


@pytest.mark.parametrize(
    ("mode", "options", "message"),
    [
        ("RGBA", {}, "transparency"),
        ("LA", {}, "transparency"),
        ("P", {"transparency": 0}, "transparency"),
        ("RGB", {"transparency": (0, 0, 0)}, "transparency"),
        ("I;16", {}, "16-bit"),
        ("CMYK", {"format": "JPEG"}, "CMYK"),
        ("L", {"save_all": True, "append_images": [Image.new("L", (9, 9), 9)]}, "several frames"),
    ],
)
def test_what_would_be_lost_is_refused_by_name(tmp_path, mode, options, message):
    Image.new(mode, (9, 9)).save(tmp_path / "a.png", **options)
    with pytest.raises(ValueError, match=message):
        read_picture(tmp_path / "a.png")


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (png(1, 1, 16, bytes(7)), "16-bit"),
        (b"P6 1 1 65535 " + bytes(6), "16-bit"),
        (png(13_000, 13_000, 8, b""), "the limits are"),
        (png(60_000, 60_000, 8, b""), "over the limit"),
        (png(90, 90, 8, np.random.default_rng(0).bytes(271 * 90))[:99], "damaged picture"),
        (b"a,b\n1,2\n", "not a picture"),
        (b"", "not a picture"),
    ],
    ids=range(7),
)
def test_bad_files(tmp_path, content, message):
    (tmp_path / "a.png").write_bytes(content)
    with pytest.raises(ValueError, match=message):
        read_picture(tmp_path / "a.png")


@pytest.mark.parametrize("array", [np.zeros((9, 9)), np.zeros((3, 9, 9), np.uint8), b"bytes"])
def test_bad_arrays(array):
    with pytest.raises(ValueError, match="picture must be"):
        read_picture(array)
