import struct
import zlib

import numpy as np
import pytest
from PIL import Image, ImageCms, ImageOps, PngImagePlugin

from ibjax.compress import compress_picture, decompress_picture
from ibjax.compress.pictures.reading import read_picture
from ibjax.compress.pictures.writing import save_picture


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


@pytest.mark.parametrize("orientation", range(1, 9))
def test_exif_turns_the_picture(photo, tmp_path, orientation):
    (exif := Image.Exif())[0x0112] = orientation
    Image.fromarray(photo[:20, :30]).save(tmp_path / "a.png", exif=exif)
    with Image.open(tmp_path / "a.png") as image:
        expected = ImageOps.exif_transpose(image)
    np.testing.assert_array_equal(read_picture(tmp_path / "a.png").pixels, expected)


def test_an_odd_exif_field_does_no_harm(tmp_path):
    # The orientation, and a resolution that is text where it should be a fraction.
    fields = struct.pack("<HHHIIHHI4sI", 2, 0x0112, 3, 1, 6, 0x011A, 2, 4, b"abc\0", 0)
    Image.new("RGB", (30, 20)).save(tmp_path / "a.jpg", exif=b"Exif\0\0II*\0\x08\0\0\0" + fields)
    assert read_picture(tmp_path / "a.jpg").pixels.shape == (30, 20, 3)


@pytest.mark.parametrize(
    ("mode", "options"),
    [("RGBA", {}), ("LA", {}), ("P", {"transparency": 0}), ("RGB", {"transparency": (0, 0, 0)})],
)
def test_every_kind_of_transparency_becomes_alpha(tmp_path, mode, options):
    Image.new(mode, (9, 9)).save(tmp_path / "a.png", **options)
    assert read_picture(tmp_path / "a.png").pixels.shape == (9, 9, 2 if mode == "LA" else 4)


SRGB = ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB")).tobytes()
# The same name, with an exponent of 1 in place of 2.4.
LINEAR = SRGB.replace(struct.pack(">I", round(2.4 * 2**16)), struct.pack(">I", 2**16))


@pytest.mark.parametrize(
    ("profile", "chunk", "is_kept"),
    [
        (SRGB, None, False),
        (LINEAR, None, True),
        (b"not a profile", None, True),
        (None, (b"cICP", bytes([9, 16, 0, 1])), True),
        (None, (b"cICP", bytes([1, 13, 0, 1])), False),
        (None, (b"gAMA", struct.pack(">I", 100_000)), True),
        (None, (b"gAMA", struct.pack(">I", 45455)), False),
    ],
    ids=range(7),
)
def test_colour_that_is_not_srgb_comes_back(photo, tmp_path, profile, chunk, is_kept):
    extra = PngImagePlugin.PngInfo()
    if chunk:
        extra.add(*chunk)
    Image.fromarray(photo[:64, :64]).save(tmp_path / "a.png", icc_profile=profile, pnginfo=extra)
    with Image.open(tmp_path / "a.png") as opened:
        image = decompress_picture(compress_picture(opened, 3))
    save_picture(image, tmp_path / "b.png")
    with Image.open(tmp_path / "b.png") as back:
        assert back.info.get("icc_profile") == (profile if is_kept else None)
    assert not chunk or (b"".join(chunk) in (tmp_path / "b.png").read_bytes()) == is_kept
    if is_kept:
        with pytest.raises(ValueError, match="BMP cannot hold this picture's colour"):
            save_picture(image, tmp_path / "b.bmp")


@pytest.mark.parametrize(
    ("mode", "options", "message"),
    [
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
