from pathlib import Path

import numpy as np
import pytest
from PIL import Image

RAMP = np.add.outer(np.arange(60), np.arange(90)).astype(np.uint8)


@pytest.mark.parametrize(("name", "kind"), [("b.png", "PNG"), ("b.JPG", "JPEG"), ("b", "PNG")])
def test_a_picture_comes_back(run, name, kind):
    Image.fromarray(RAMP).save("a.png")
    assert run("compress", "a.png", "a.ibx", "--bpp", "0.5")[0] == 0
    assert Path("a.ibx").stat().st_size <= RAMP.size * 0.5 / 8
    assert run("decompress", "a.ibx", name)[0] == 0
    with Image.open(name) as image:
        assert image.format == kind
        assert abs(np.asarray(image, int) - RAMP).max() < 4


def test_a_decoded_picture_never_takes_its_originals_name(run):
    Image.fromarray(RAMP).save("a.png")
    assert "exactly" in run("compress", "a.png", "--quality", "100")[1]
    assert run("decompress", "a.png.ibx")[0] == 0
    with Image.open("a.decoded.png") as image:
        np.testing.assert_array_equal(image, RAMP)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("compress t.csv out --bpp 1", "not a picture"),
        ("compress a.png out --bpp 0.01", "cannot be met"),
        ("compress a.png out --layers 3", "give --bpp too"),
        ("compress a.png out --bpp 1 --coder xz", "leave out --bpp"),
        ("compress a.png out --bpp 1 --weights t.csv", "not an ibjax model"),
        ("pictures train . out", "no picture to train on"),
    ],
)
def test_errors_leave_no_file(run, arguments, message):
    Image.fromarray(RAMP).save("a.png")
    code, _, errors = run(*arguments.split())
    assert (code, message in errors, Path("out").exists()) == (1, True, False)
