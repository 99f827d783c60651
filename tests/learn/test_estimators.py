"""What all the estimators share: scikit-learn's conventions, and saving."""

from pathlib import Path
from unittest import SkipTest

import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from sklearn.base import clone
from sklearn.exceptions import NotFittedError
from sklearn.utils.estimator_checks import estimator_checks_generator

import ibjax
from ibjax.learn import (
    Bottleneck,
    HierarchicalTextClassifier,
    MultiTaskClassifier,
    RowClusters,
    WordClusters,
)

STORED = Path(__file__).parent.parent / "stored"
COUNTS = np.array([[5, 1, 0, 0], [4, 2, 0, 1], [0, 1, 4, 3], [0, 0, 2, 6]] * 3)
LABELS = ["a", "a", "b", "c"] * 3
ESTIMATORS = [
    Bottleneck(0.9, 4, cv=2),
    HierarchicalTextClassifier(topic_clusters=3, label_clusters=3),
    MultiTaskClassifier(cv=2, clusters=4),
    RowClusters(3),
    WordClusters(3),
]
each_estimator = pytest.mark.parametrize("model", ESTIMATORS, ids=lambda one: type(one).__name__)


def outputs(model):
    return getattr(model, "predict_proba", None) or model.transform


@each_estimator
@pytest.mark.filterwarnings("ignore")  # The checks provoke warnings on purpose.
@pytest.mark.slow
def test_scikit_learns_checks(model):
    negative = {"check_clustering": "it passes negative values, which are no counts"}
    for kind in "dense", "sparse":
        negative[f"check_sample_weight_equivalence_on_{kind}_data"] = "copies fall in other folds"
    ran = 0
    for estimator, check in estimator_checks_generator(
        model, expected_failed_checks=negative, mark="skip"
    ):
        try:
            check(estimator)
            ran += 1
        except SkipTest:
            pass
    assert ran > 40


@each_estimator
def test_a_saved_model_predicts_alike(model, tmp_path):
    fitted, path = clone(model).fit(sparse.csr_matrix(COUNTS), LABELS), tmp_path / "model.ibjax"
    fitted.save(path)
    loaded = ibjax.learn.load(path)
    assert loaded.get_params() == fitted.get_params()
    np.testing.assert_array_equal(outputs(loaded)(COUNTS), outputs(fitted)(COUNTS))
    with pytest.raises(FileExistsError, match="overwrite=True"):
        fitted.save(path)
    fitted.save(path, overwrite=True)
    assert [file.name for file in tmp_path.iterdir()] == ["model.ibjax"]


@pytest.mark.parametrize("model", ESTIMATORS[1:], ids=lambda one: type(one).__name__)
def test_files_of_format_1_still_load(model):
    name = type(model).__name__
    wanted = pd.read_json(STORED / "outputs.json", typ="series")[name]
    found = outputs(ibjax.learn.load(STORED / f"{name}.npz"))(COUNTS[:4])
    np.testing.assert_allclose(found, wanted, atol=1e-6)


@each_estimator
def test_an_unfitted_model_says_so(model, tmp_path):
    for use in (lambda: outputs(model)(COUNTS), lambda: model.save(tmp_path / "m")):
        with pytest.raises(NotFittedError, match=f"{type(model).__name__} instance is not fitted"):
            use()
