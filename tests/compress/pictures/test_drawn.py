"""Pictures that are not photographs, transparency, and the quality setting."""

import io

import numpy as np
import pytest
from hypothesis import given, strategies as st
from PIL import Image, ImageDraw

from experiments.pictures import peer, psnr
from ibjax.compress import compress_picture, decompress_picture
from tests import reference as ref

Y, X = np.indices((96, 128))


def page():
    image = Image.new("RGB", (256, 128), "ivory")
    for line in range(8):
        ImageDraw.Draw(image).text(
            (4, 15 * line), f"{7**line} brown foxes jump {line} times", "navy"
        )
    return image


@given(ref.seeds, st.integers(1, 50), st.integers(1, 4), st.sampled_from([2, 5, 256]))
def test_what_fits_is_exact_and_no_larger_than_its_png(seed, side, channels, levels):
    pixels = np.random.default_rng(seed).integers(levels, size=(side, 9, channels))
    pixels = np.uint8(pixels * (255 // (levels - 1)))
    image = Image.fromarray(pixels[..., 0] if channels == 1 else pixels)
    image.save(file := io.BytesIO(), "PNG", optimize=True)
    archive = compress_picture(image, 8 * (file.tell() + 0.5) / (9 * side))
    assert decompress_picture(archive).convert(image.mode).tobytes() == image.tobytes()


@pytest.mark.parametrize("image", [page(), Image.fromarray(np.uint8((X + Y) % 2 * 255))])
def test_text_and_a_chessboard_are_exact_at_two_bits(image):
    assert decompress_picture(compress_picture(image, 2)).tobytes() == image.tobytes()


def test_a_fine_pattern_is_never_below_jpeg():
    noise = np.random.default_rng(0).integers(8, size=X.shape)
    image = Image.fromarray(np.uint8((X + Y) % 2 * 200 + noise))
    size, jpeg = peer(image, "JPEG", 1)[0]
    found = decompress_picture(compress_picture(image, 8 * (size + 0.5) / X.size))
    assert psnr(image, found) >= psnr(image, jpeg)


def test_quality_rises_to_exact(photo):
    archives = [compress_picture(photo, quality=quality) for quality in (10, 50, 90, 100)]
    *lossy, exact = map(decompress_picture, archives)
    assert np.diff([psnr(photo, image) for image in lossy]).min() > 3
    assert sorted(archives, key=len) == archives
    np.testing.assert_array_equal(exact, photo)


@pytest.mark.parametrize("mode", ["RGBA", "LA"])
def test_transparency_is_kept_and_hidden_pixels_cost_little(photo, mode):
    image = Image.fromarray(photo[:96, :128]).convert(mode)
    alpha = np.uint8(np.clip(8 * (70 - X), 0, 255))
    image.putalpha(Image.fromarray(alpha))
    found = decompress_picture(archive := compress_picture(image, quality=60))
    assert found.mode == mode
    np.testing.assert_array_equal(found.getchannel("A"), alpha)
    assert psnr(np.asarray(image)[alpha > 0, :-1], np.asarray(found)[alpha > 0, :-1]) > 30
    assert len(archive) < 0.85 * len(compress_picture(image.convert(mode[:-1]), quality=60))
