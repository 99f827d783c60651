import hashlib
import random
import struct
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, settings, strategies as st
from PIL import Image

from experiments.fuzz_archive import is_refused
from experiments.pictures import ms_ssim, peer_scores, psnr
from ibjax.compress import (
    PictureWeights,
    compress,
    compress_picture,
    decompress,
    decompress_picture,
)
from ibjax.compress.pictures import budget, codec, container, levels, png, tiles, weights
from ibjax.compress.pictures.texture import first_texture

STORED = Path(__file__).parents[2] / "stored"


@pytest.fixture(scope="module")
def layered(photo):
    return compress_picture(photo[:96, :96], 3, layers=4)


@pytest.mark.parametrize(
    ("name", "digest"),
    [
        ("plain", "f2e0a569e018b66f"),
        ("grey", "e003aae225236525"),
        ("layers", "a55d8a6767390b09"),
        ("strips", "529de4359b39354e"),
        ("strips-4", "9ca9b12707ce68de"),
        ("alpha-4", "3195270ae1f17424"),
        ("layers-4", "3217aa18b85722af"),
        ("webp-4", "a67321d9a89957b4"),
        ("png-4", "05806f50ef3e2c2b"),
    ],
)
def test_pictures_of_every_format_decode_to_the_same_pixels(name, digest):
    image = decompress_picture((STORED / f"picture-{name}.ibx").read_bytes())
    assert hashlib.sha256(image.tobytes()).hexdigest()[:16] == digest


@pytest.mark.parametrize(("name", "size"), [("jpeg", (96, 64)), ("avif", (200, 200))])
def test_stored_pictures_by_lossy_libraries_decode(name, size):
    archive = (STORED / f"picture-{name}-4.ibx").read_bytes()
    assert container.unpacked(archive)[0].form.name == name.upper()
    assert decompress_picture(archive).size == size


@pytest.mark.parametrize("file", sorted(STORED.glob("picture-*")), ids=lambda file: file.stem)
@pytest.mark.filterwarnings("ignore::UserWarning")
def test_forged_pictures_give_an_error_or_a_picture(file):
    rng = random.Random(0)
    assert any([is_refused(file.read_bytes(), rng) for _ in range(8)])  # noqa: C419


@pytest.mark.parametrize("bpp", [0.1, 0.5, 2])
def test_the_budget_is_used_and_never_passed(photo, bpp):
    assert 0.97 < 8 * len(compress_picture(photo, bpp)) / photo[..., 0].size / bpp <= 1


def test_it_passes_jpeg_and_webp(photo):
    found, image = (
        psnr(photo, decompress_picture(compress_picture(photo, 1))),
        Image.fromarray(photo),
    )
    assert found > peer_scores(image, "JPEG", 1)[1] + 1.5
    assert found > peer_scores(image, "WebP", 1)[1]


@settings(max_examples=10)
@given(st.integers(1, 40), st.integers(1, 40), st.booleans(), st.sampled_from([1, 255]))
def test_any_shape_of_noise_comes_back_at_the_finest_step(height, width, grey, unit):
    rng = np.random.default_rng(height)
    pixels = rng.integers(255 // unit + 1, size=(height, width, 3)).astype(np.uint8) * unit
    pixels = pixels[..., 0] if grey else pixels
    found = np.asarray(decompress_picture(compress_picture(pixels, quality=100, layers=2)))
    assert found.shape == pixels.shape
    assert abs(found - pixels.astype(int)).max() <= 3


def test_tiles_leave_no_seam_even_in_texture(photo, monkeypatch):
    noisy = first_texture(0)
    noisy["texture_out_matrix"] += np.random.default_rng(0).normal(0, 0.02, (1, 16))
    own, found = PictureWeights.rounded(weights.chosen(None, False).values | noisy, False), []
    for side in 100, 7:
        monkeypatch.setattr(tiles, "SIDE", side)
        archive = compress_picture(photo, quality=9, weights=own)
        found.append(decompress_picture(archive, weights=own))
    np.testing.assert_array_equal(*found)
    assert psnr(found[0], decompress_picture(compress_picture(photo, quality=9))) < 40


def test_a_large_picture_is_coded_in_strips_from_a_pilot(photo, monkeypatch):
    whole = psnr(photo, decompress_picture(compress_picture(photo, 1)))
    monkeypatch.setattr(levels, "BLOCKS_A_STRIP", 1)
    for module in budget, codec:
        monkeypatch.setattr(module, "LARGE", 0)
    archive = compress_picture(photo, 1)
    assert 0.95 < 8 * len(archive) / photo[..., 0].size <= 1
    assert psnr(photo, decompress_picture(archive)) > whole - 0.5


def test_every_layer_improves_the_picture(photo, layered):
    lengths = [len(layer) + 4 for layer in container.unpacked(layered)[1]]
    qualities = []
    for count in 1, 2, 3:
        with pytest.warns(UserWarning, match=f"has {count} of its 4 layers"):
            image = decompress_picture(layered[: len(layered) - sum(lengths[count:]) + count - 1])
        qualities.append(psnr(photo[:96, :96], image))
    assert np.diff([*qualities, psnr(photo[:96, :96], decompress_picture(layered))]).min() > 1


def test_layers_that_would_be_empty_are_left_out(photo):
    with pytest.warns(UserWarning, match="has room for"):
        archive = compress_picture(photo, 0.3, layers=8)
    plain = decompress_picture(compress_picture(photo, 0.3))
    assert psnr(photo, decompress_picture(archive)) > psnr(photo, plain) - 1


def test_every_altered_byte_is_noticed(layered):
    for place in range(len(layered)):
        altered = layered[:place] + bytes([layered[place] ^ 1 << place % 8]) + layered[place + 1 :]
        with pytest.raises(ValueError, match=r"damaged|not an ibjax"):
            decompress_picture(altered)


def test_one_layer_cut_short_or_lengthened_is_damaged(photo):
    archive = compress_picture(photo[:40, :40], 1)
    for other in [archive[:end] for end in range(4, len(archive))] + [archive + b"\0"]:
        with pytest.raises(ValueError, match="damaged"):
            decompress_picture(other)


def test_a_forged_size_is_refused(layered):
    header, layers = container.unpacked(layered)
    with pytest.raises(ValueError, match="the limits are"):
        decompress_picture(container.packed(header._replace(height=2**30), layers))


def test_a_forged_size_within_a_librarys_form_is_refused():
    header, _ = container.unpacked((STORED / "picture-png-4.ibx").read_bytes())
    huge = png.packed([(b"IHDR", struct.pack(">IIB4x", 60_000, 60_000, 8)), (b"IDAT", b"")])
    with pytest.raises(ValueError, match="over the limit"):
        decompress_picture(container.packed(header, [huge]))


def test_each_kind_of_archive_names_its_reader(layered):
    with pytest.raises(ValueError, match="read it with decompress_picture"):
        decompress(layered)
    with pytest.raises(ValueError, match="not a picture"):
        decompress_picture(compress(b"text"))


def test_a_budget_too_small_names_one_that_works(photo):
    with pytest.raises(ValueError, match="cannot be met") as error:
        compress_picture(photo[:20, :20], 0.1)
    assert compress_picture(photo[:20, :20], float(str(error.value).split()[-4]))


@pytest.mark.parametrize(
    "options", [{"bpp": 0}, {"bpp": np.nan}, {"bpp": "1"}, {"quality": 0}, {"bpp": 1, "layers": 0}]
)
def test_bad_options(photo, options):
    with pytest.raises(ValueError, match=f"{list(options)[-1]} must be"):
        compress_picture(photo, **options)


def test_an_archive_names_its_weights(photo, tmp_path, monkeypatch):
    old, shipped = compress_picture(photo[:40, :40], 2), weights.chosen(None, False)
    own = PictureWeights(shipped.integers | {"cell_bias": shipped.integers["cell_bias"] + 9}, False)
    own.save(tmp_path / "own.npz")
    archive = compress_picture(photo[:40, :40], 2, weights=own)
    with pytest.raises(ValueError, match=f"made with the weights {own.name.hex()}"):
        decompress_picture(archive)
    assert psnr(photo[:40, :40], decompress_picture(archive, weights=tmp_path / "own.npz")) > 25
    with pytest.raises(ValueError, match="not trained for progressive"):
        compress_picture(photo, 1, layers=2, weights=own)
    before = decompress_picture(old)
    monkeypatch.setitem(weights.DEFAULTS, False, weights.DEFAULTS[True])
    assert decompress_picture(old) == before


def test_ms_ssim_of_flat_pictures_has_a_closed_form():
    dark, light = np.full((2, 176, 176, 3), [[[[50]]], [[[100]]]])
    assert ms_ssim(dark, light) == pytest.approx((10006.5025 / 12506.5025) ** 0.1333)
