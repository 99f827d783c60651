import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import log_loss

import ibjax
from experiments.multitask import by_counts
from ibjax.learn import MultiTaskClassifier, excess_risk, risk
from tests import reference as ref

# By the kind of x and the task. The task matters: pooled, every x is alike.
CHANCES = np.array([[0.9, 0.1, 0.5], [0.1, 0.9, 0.5]])


def samples(seed, size):
    rng = np.random.default_rng(seed)
    x, z = rng.integers(60, size=size), rng.integers(3, size=size)
    frame = pd.DataFrame({"item": [f"x{i}" for i in x], "task": np.array(list("abc"))[z]})
    return frame, np.where(rng.random(size) < CHANCES[x % 2, z], "yes", "no"), CHANCES[x % 2, z]


@pytest.fixture(scope="module")
def model():
    return MultiTaskClassifier("task", clusters=16).fit(*samples(0, 900)[:2])


def test_an_inner_lam_beats_keeping_x_whole(model):
    frame, labels, truth = samples(1, 5000)
    assert log_loss(labels, model.predict_proba(frame)) < log_loss(labels, truth) + 0.03
    path = pd.DataFrame(model.path_)
    assert 0.5 < model.lam_ == path.lam[path.log_loss.idxmin()] < 1
    known, answers, _ = samples(0, 900)
    whole = by_counts(known.assign(y=answers), frame, ["item", "task"], "y")
    assert log_loss(labels, model.predict_proba(frame)) < log_loss(labels, whole) - 0.02


def test_what_was_never_seen_gets_the_base_rates(model):
    new = pd.DataFrame({"item": ["new", None, "x0", "new"], "task": ["a", "b", "new", None]})
    np.testing.assert_allclose(model.predict_proba(new), 0.5, atol=0.12)


def test_a_new_combination_is_predicted_from_its_columns(tmp_path):
    rng = np.random.default_rng(0)
    size = rng.normal(size=60)
    frame = pd.DataFrame({"size": size, "id": range(60), "day": pd.Timestamp("2020-01-01")})
    MultiTaskClassifier(cv=2, clusters=4).fit(frame, size > 0).save(tmp_path / "model")
    new = frame[:2].assign(size=[-9.5, 9.5], id=[100, 101])
    assert ibjax.learn.load(tmp_path / "model").predict(new).tolist() == [False, True]


def test_a_missing_task_column_is_named(model):
    frame, labels, _ = samples(0, 20)
    with pytest.raises(ValueError, match=r"no task column 'z'.*'item', 'task'"):
        MultiTaskClassifier("z").fit(frame, labels)
    with pytest.raises(ValueError, match="no task column 'task'"):
        model.predict(frame[["item"]])


def test_risk_is_the_sum_that_defines_it():
    joint, encoder = ref.random_joint(0, (5, 3, 2)), ref.random_encoder(0, 5, 4)
    decoder = np.random.default_rng(0).dirichlet(np.ones(3), (4, 2))
    wanted = -np.einsum("xyz,xu,uzy", joint, encoder, np.log2(decoder))
    assert risk(joint, encoder, decoder) == pytest.approx(wanted, abs=1e-5)
    # With the best decoder, the excess is the relevance that the encoder loses.
    lost = ibjax.limits(joint).relevance - ref.objective(joint, encoder, 1)
    best = ibjax.paper.decoder(joint, encoder)
    assert excess_risk(joint, encoder, best) == pytest.approx(float(lost), abs=1e-5)
    assert risk(np.eye(2), np.eye(2), [[[0, 1]], [[0, 1]]]) == np.inf
    with pytest.raises(ValueError, match=r"decoder must be \[U, Z, Y\]"):
        risk(joint, encoder, decoder.mT)
