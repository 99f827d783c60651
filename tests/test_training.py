import itertools

import jax.numpy as jnp
import numpy as np
import pytest

from ibjax import training

TRUTH = np.arange(6.0).reshape(3, 2) / 4 - 0.5


def batches(seed=0):
    rng = np.random.default_rng(seed)
    return (rng.normal(size=(16, 3)).astype(np.float32) for _ in itertools.count())


def loss(network, seen, x):
    return jnp.square(x @ network["a_matrix"] + network["bias"] - x @ TRUTH).mean(), seen + 1


def fit(steps=300, seed=0, **options):
    network = {"a_matrix": np.zeros((3, 2), np.float32), "bias": np.ones(2, np.float32)}
    return training.train(network, loss, 0, batches(seed), steps, 0.05, **options)


@pytest.mark.parametrize("optimiser", [training.adam, training.muon])
def test_it_solves_least_squares(optimiser):
    np.testing.assert_allclose(fit(optimiser=optimiser)["a_matrix"], TRUTH, atol=0.02)


def test_a_resumed_run_ends_where_an_unbroken_one_does(tmp_path, monkeypatch):
    monkeypatch.setattr(training, "SECONDS_BETWEEN_CHECKPOINTS", 0)

    def interrupt(step, *_):
        if step == 7:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        fit(12, progress=interrupt, checkpoint=tmp_path / "run")
    seen = []
    found = fit(12, progress=lambda step, *_: seen.append(step), checkpoint=tmp_path / "run")
    assert seen == [8, 9, 10, 11, 12]
    np.testing.assert_array_equal(found["a_matrix"], fit(12)["a_matrix"])
    for other in {"steps": 13}, {"steps": 12, "seed": 1}:
        with pytest.raises(ValueError, match="other data or settings"):
            fit(**other, checkpoint=tmp_path / "run")


def test_another_file_is_never_taken_for_a_checkpoint(tmp_path):
    (tmp_path / "thesis").write_text("mine")
    with pytest.raises(ValueError, match="not an ibjax model"):
        fit(checkpoint=tmp_path / "thesis")
    assert (tmp_path / "thesis").read_text() == "mine"


def test_divergence_is_an_error():
    with pytest.raises(ValueError, match="diverged at step 1"):
        training.train(np.ones(1), lambda w, m, _: (jnp.log(-w).sum(), m), None, range(9), 5, 0.1)
