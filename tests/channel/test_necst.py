import jax
import numpy as np
import pytest
from scipy.stats import binom

from ibjax import channel


def test_it_learns_to_protect_two_pictures_as_well_as_repetition_does(tmp_path):
    rng = np.random.default_rng(0)
    first = rng.integers(2, size=(4, 5))
    pictures = first ^ rng.integers(2, size=(4000, 1, 1))
    channel.train_joint_code(pictures, 7, 0.2, steps=150).save(tmp_path / "code.npz")
    code = channel.load_joint_code(tmp_path / "code.npz")
    chances = code.decode(channel.binary_symmetric(jax.random.key(0), code.encode(pictures), 0.2))
    assert np.mean((chances > 0.5) != pictures) == pytest.approx(binom.sf(3, 7, 0.2), abs=0.01)
    with pytest.raises(ValueError, match=r"received must be \[blocks, 7\]"):
        code.decode(np.zeros((1, 8)))
    with pytest.raises(ValueError, match=r"pictures must be \[blocks, 20\]"):
        code.encode(np.zeros((1, 5, 5)))


@pytest.mark.parametrize(
    ("pictures", "bits", "flip", "message"),
    [
        ([[0, 255]], 1, 0, "only 0 and 1"),
        ([0, 1], 1, 0, "pictures must be"),
        ([[0]], 0, 0, "bits must be"),
        ([[0]], 1, 0.5, "flip must be"),
    ],
)
def test_bad_input(pictures, bits, flip, message):
    with pytest.raises(ValueError, match=message):
        channel.train_joint_code(pictures, bits, flip)
