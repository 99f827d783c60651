import jax
import jax.numpy as jnp
import numpy as np
import pytest
from PIL import Image
from scipy.signal import correlate

from experiments.pictures import psnr
from ibjax import convolution, layers
from ibjax.compress import PictureWeights, compress_picture, decompress_picture
from ibjax.compress.coding import Reader, Writer
from ibjax.compress.pictures import (
    crops,
    learning,
    levels,
    losses,
    symbols,
)
from ibjax.compress.pictures.network import first_weights
from ibjax.compress.pictures.transform import COLOURS, analyse, synthesise
from ibjax.compress.pictures.weights import chosen


@pytest.fixture
def rng():
    return np.random.default_rng(0)


def test_products_do_not_depend_on_the_order_of_their_sums(rng):
    x, matrix, order = (
        rng.normal(0, 1e4, (50, 300)),
        rng.normal(size=(300, 9)),
        rng.permutation(300),
    )
    assert not np.array_equal(x @ matrix, x[:, order] @ matrix[order])
    np.testing.assert_array_equal(layers.dense(x, matrix), layers.dense(x[:, order], matrix[order]))


def test_convolution_agrees_with_scipy_and_its_gradient_with_jax(rng):
    x, kernel = rng.normal(size=(1, 50, 60, 2)), rng.normal(size=(3, 3, 2, 1))
    expected = correlate(layers.padded(x, 1)[0], kernel[..., 0], "valid")
    np.testing.assert_allclose(layers.convolve(x, kernel.reshape(18, 1))[0], expected, atol=0.01)
    ours, theirs = (
        jax.jit(jax.grad(lambda x, kernel, f=f: jnp.sin(f(x, kernel)).sum(), (0, 1)))(x, kernel)
        for f in (convolution.convolution, convolution.slide)
    )
    for a, b in zip(ours, theirs, strict=True):
        np.testing.assert_allclose(a, b, atol=1e-3)


def test_the_transform_is_invertible_and_a_flat_picture_has_no_details(rng):
    model, picture = chosen(None, False).values, rng.normal(0, 60, (2, 16, 24, 3))
    np.testing.assert_allclose(synthesise(model, *analyse(model, picture)), picture, atol=0.05)
    assert abs(analyse(model, np.full_like(picture, 100))[1]).max() < 0.05


def test_values_of_any_size_come_back_whatever_the_model_expects(rng):
    values = (rng.choice([-1, 1], (300, 2)) * (2 ** rng.uniform(-3, 23.9, (300, 2)))).astype(
        np.int32
    )
    logits, writer = rng.normal(0, 12, (300, 6)), Writer()
    symbols.code_values(writer, logits, values)
    found = symbols.code_values(Reader(writer.written()), logits, np.zeros_like(values))
    np.testing.assert_array_equal(found, values)


def test_training_sees_the_rate_and_the_picture_that_coding_gives(photo):
    model, pixels = chosen(None, True).values, photo[:128, :128]
    pictures = jnp.asarray((pixels[None] - 128.0) @ COLOURS.T / 40)
    with jax.numpy_rank_promotion("allow"):
        outputs, nats = jax.jit(losses.code, static_argnums=2)(model, pictures, 2)
    source, known, size = levels.pyramid_of(model, pixels), levels.nothing(128, 128), 0
    for number, step in enumerate([40, 20]):
        after = levels.code_layer([writer := Writer()], model, known, source, step)()
        known, size = after.refined(), size + len(writer.written())
        assert size == pytest.approx(
            float(nats[number, 0]) / np.log(256) + 20 * (number + 1), rel=0.02
        )
        expected = (np.asarray(outputs[number, 0]) @ COLOURS * 40 + 128).clip(0, 255)
        assert abs(levels.pixels_of(model, after, step, False) - expected).mean() < 0.5


def test_float32_products_are_exact_too(rng):
    matrix = (np.rint(rng.normal(0, 99, (300, 9))) * layers.UNIT).astype(np.float32)
    x = np.r_[rng.normal(0, 20, (50, 300)), 1e9 * np.sign(matrix.T)]
    rounded = layers.factors(x, matrix)[0].astype(float)
    np.testing.assert_array_equal(layers.dense(x, matrix), rounded @ matrix.astype(float))


@pytest.fixture
def folder(photo, tmp_path, monkeypatch):
    monkeypatch.setattr(losses, "LEVELS", 1)  # half the compilation
    monkeypatch.setattr(crops, "SIDE", 64)
    Image.fromarray(photo).save(tmp_path / "a.jpg")
    return tmp_path


@pytest.mark.slow
def test_progressive_training_improves_the_first_layer_and_the_last(photo, folder):
    (folder / "notes.txt").write_text("no picture")
    with pytest.warns(UserWarning, match="left out 1 files, such as notes.txt"):
        found = learning.train_picture_codec(
            folder, steps=60, batch=2, progressive=True, from_scratch=True
        )

    def qualities(weights):
        archive = compress_picture(photo, 2, layers=2, weights=weights)
        with pytest.warns(UserWarning, match="has 1 of its 2 layers"):
            coarse = decompress_picture(archive[:-1], weights=weights)
        return psnr(photo, coarse), psnr(photo, decompress_picture(archive, weights=weights))

    untrained = PictureWeights.rounded(first_weights(0), True)
    assert np.subtract(qualities(found), qualities(untrained)).min() > 1


@pytest.mark.slow
def test_adversarial_training_adds_texture_and_leaves_the_codec(folder):
    found = learning.train_picture_codec(folder, steps=4, batch=1, adversarial=True).integers
    assert found["texture_out_matrix"].any()
    for name, array in chosen(None, False).integers.items():
        np.testing.assert_array_equal(found[name], array)


def test_a_folder_without_pictures(tmp_path):
    Image.new("RGB", (20, 20)).save(tmp_path / "small.png")
    with pytest.raises(ValueError, match=r"no picture to train on.*under 128"):
        learning.train_picture_codec(tmp_path)
