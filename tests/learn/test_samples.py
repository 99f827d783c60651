"""`Bottleneck`, against the Gaussian closed form and sources with known answers."""

import jax
import numpy as np
import pandas as pd
import pytest
from sklearn.svm import LinearSVC
from sklearn.tree import DecisionTreeClassifier

import ibjax
from experiments.samples import gaussian_source, true_objective
from ibjax.learn import Bottleneck, MultiTaskClassifier

X = np.random.default_rng(0).normal(size=(3000, 10))


@pytest.mark.parametrize("has_task", [False, True])
@pytest.mark.slow
def test_a_gaussian_source_meets_the_closed_form(has_task):
    rng = np.random.default_rng(5)
    covariance = gaussian_source(rng, 3, has_task)
    drawn = rng.multivariate_normal(0 * covariance[0], covariance, 10_000)
    task = drawn[:, 4] if has_task else None
    model = Bottleneck(0.9).fit(drawn[:, :3], drawn[:, 3], task)
    best = jax.device_get(ibjax.gaussian_bottleneck(covariance, [0.9, 1], 3, 1))
    assert true_objective(model, covariance, 3) == pytest.approx(best.objective[0], abs=0.005)
    assert model.path_["relevance"] == pytest.approx(best.relevance[0], abs=0.08)
    assert model.score(drawn[:, :3], drawn[:, 3], task) > 0.9 - 4.0 ** -best.relevance[1]


def test_a_parity_among_noise_is_found_and_shuffled_labels_are_not():
    y = X[:, 0] * X[:, 1] > 0
    assert Bottleneck().fit(X[:2000], y[:2000]).score(X[2000:], y[2000:]) > 0.96
    assert Bottleneck().fit(X[:300], y[-300:]).path_["relevance"].max() < 0.02


@pytest.mark.parametrize("classifier", [DecisionTreeClassifier(max_depth=3), LinearSVC()])
def test_any_classifier_can_be_the_model(classifier, tmp_path):
    task = X[:, 1] > 0
    model = Bottleneck(0.95, classifier=classifier).fit(X, (X[:, 0] > 0) ^ task, task)
    assert model.transform(X[:5]).sum(1) == pytest.approx(1)
    assert Bottleneck(0.95, classifier=classifier).fit(X, X[:, 0] > 0).score(X, X[:, 0] > 0) > 0.98
    with pytest.raises(ValueError, match="pickle"):
        model.save(tmp_path / "model")


def test_a_task_that_turns_the_labels_around_with_gaps_in_the_features():
    task = np.where(X[:, 1] > 0, "north", "south")
    frame = pd.DataFrame({"size": X[:, 0], "place": task}).mask(X[:, 2:4] > 2)
    y = (X[:, 0] > 0) ^ (task == "north")
    model = Bottleneck(0.9).fit(frame, y, task)
    assert model.score(frame, y, task) > 0.96
    assert model.path_["relevance"][0] > 0.85
    with pytest.raises(ValueError, match="task 'east' was not seen"):
        model.predict(frame[:1], ["east"])


def test_weights_count_as_copies():
    y = np.arange(600) % 2
    model = Bottleneck(0.9).fit(np.zeros((600, 1)), y, sample_weight=1 + 2 * y)
    assert model.predict_proba([[0]])[0] == pytest.approx([0.25, 0.75], abs=0.01)


def test_a_constant_target_needs_no_rate():
    model = Bottleneck().fit(X[:50], ["same"] * 50)
    assert np.r_[model.path_["rate"], model.path_["relevance"]] == pytest.approx(0, abs=1e-5)
    assert model.predict(X[:1]).tolist() == ["same"]


@pytest.mark.parametrize(
    ("y", "message"), [([0, 1, 0], "too few"), ([0.5, np.nan, 1], "y contains NaN")]
)
def test_bad_samples_are_named(y, message):
    with pytest.raises(ValueError, match=message):
        Bottleneck().fit(X[:3], y)


def test_whole_numbers_are_quantities_too():
    x = (30 * X[:, :5]).astype(int)
    y = x.sum(1) > 0
    assert MultiTaskClassifier().fit(x[:2000], y[:2000]).score(x[2000:], y[2000:]) > 0.97
