"""Models of p(y,z|x), one fitted without each fold: the default, or a scikit-learn classifier."""

import numpy as np
from sklearn.base import BaseEstimator, clone
from sklearn.calibration import CalibratedClassifierCV
from sklearn.utils.validation import has_fit_parameter
from threadpoolctl import threadpool_limits

from ibjax.learn import network
from ibjax.learn.features import Inputs
from ibjax.learn.network import Samples, Weights

type Model = tuple[Weights, Weights] | BaseEstimator
type Shape = tuple[int, int, int]  # how many categories, labels and tasks

# No label is taken for impossible, or a tree's zeros would bar samples from every cluster.
DOUBT = 1e-5


def as_matrix(inputs: Inputs, categories: int) -> np.ndarray:
    """The numbers, and a column of 0 and 1 for each category."""
    marks = np.zeros((len(inputs.codes), categories), np.float32)
    np.put_along_axis(marks, inputs.codes, 1, 1)
    matrix = np.hstack([inputs.numbers[:, 1:], marks[:, 1:]])
    return matrix if matrix.size else inputs.numbers


def fit_without_each(
    classifier: BaseEstimator | None,
    samples: Samples,
    folds: np.ndarray,
    shape: Shape,
    ordered: tuple[bool, bool],
    seed: int,
) -> list[Model]:
    if classifier is None or shape[1] * shape[2] == 1:
        # The folds already have a core each.
        with threadpool_limits(1, "blas"):
            return [*network.train_without_each(samples, folds, shape, ordered, seed)]
    if not hasattr(classifier, "predict_proba"):
        classifier = CalibratedClassifierCV(classifier, cv=3, ensemble=False)
    is_weighted = np.ptp(samples.weights) > 0
    if is_weighted and not has_fit_parameter(classifier, "sample_weight"):
        raise ValueError(f"{type(classifier).__name__} does not take sample_weight")

    def fit(part: Samples) -> BaseEstimator:
        weights = {"sample_weight": part.weights} if is_weighted else {}
        cells = part.y * shape[2] + part.z
        return clone(classifier).fit(as_matrix(part.inputs, shape[0]), cells, **weights)

    return [fit(samples.part(folds != number)) for number in range(folds.max() + 1)]


def profiles_of(model: Model, inputs: Inputs, shape: Shape) -> np.ndarray:
    """p(y,z|x), [N, Y, Z]."""
    categories, labels, tasks = shape
    if isinstance(model, tuple):
        chances = network.profiles(Weights(*model[0]), Weights(*model[1]), inputs, labels, tasks)
    else:
        chances = np.zeros((len(inputs.codes), labels * tasks), np.float32)
        chances[:, model.classes_] = model.predict_proba(as_matrix(inputs, categories))
    return (1 - DOUBT) * chances.reshape(-1, labels, tasks) + DOUBT / (labels * tasks)
