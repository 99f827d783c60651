"""What the estimators share."""

from collections.abc import Callable
from typing import Self

import numpy as np
from numpy.typing import ArrayLike
from pandas import DataFrame
from scipy import sparse
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils import Tags, check_random_state
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, check_non_negative, validate_data

from ibjax.files import PathLike
from ibjax.saving import save_model
from ibjax.seeds import Seed, as_seed, words_of

type RandomState = Seed | np.random.RandomState | None
type MatrixLike = ArrayLike | sparse.sparray | sparse.spmatrix | DataFrame


class Estimator(BaseEstimator):
    random_state: RandomState

    def save(self, path: PathLike, overwrite: bool = False) -> None:
        """Write the fitted model to a file, for `ibjax.learn.load`."""
        check_is_fitted(self)
        fitted = {name: value for name, value in vars(self).items() if name.endswith("_")}
        state = {
            "settings": self.get_params() | {"random_state": self._plain_state()},
            "fitted": fitted,
        }
        save_model(path, type(self).__name__, state, overwrite)

    @classmethod
    def restore(cls, settings: dict, fitted: dict) -> Self:
        model = cls(**settings)
        for name, value in fitted.items():
            setattr(model, name, value)
        return model

    def _plain_state(self) -> RandomState:
        """With a JAX key as an integer in scikit-learn's range."""
        state = self.random_state
        if state is None or isinstance(state, np.random.RandomState):
            return state
        return state if words_of(state) is None else as_seed(state) % 2**32

    def _seed(self) -> int:
        return int(check_random_state(self._plain_state()).randint(2**31 - 1))

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        return tags


class CountEstimator(Estimator):
    """One whose X is a matrix of counts, dense or sparse."""

    def _labelled(self, X: MatrixLike, y: ArrayLike) -> tuple[sparse.csr_array, np.ndarray]:
        """For fitting."""
        X, labels = validate_data(self, X, y, accept_sparse="csr", dtype=np.float64)
        return self._as_counts(X, fitting=True), labels

    def _counts(self, X: MatrixLike, fitting: bool = False) -> sparse.csr_array:
        if not fitting:
            check_is_fitted(self)
        X = validate_data(self, X, reset=fitting, accept_sparse="csr", dtype=np.float64)
        return self._as_counts(X, fitting)

    def _as_counts(self, X: MatrixLike, fitting: bool) -> sparse.csr_array:
        check_non_negative(X, f"{type(self).__name__}, whose X must be counts")
        counts = sparse.csr_array(X, copy=True)
        counts.sum_duplicates()
        counts.eliminate_zeros()
        if fitting and not counts.nnz:
            raise ValueError("X has no counts: it is all zero")
        return counts

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.positive_only = True
        return tags


class Classifier(ClassifierMixin):
    predict_proba: Callable[..., np.ndarray]
    classes_: np.ndarray

    def predict(self, X: MatrixLike) -> np.ndarray:
        """The most probable label of each row."""
        best = self.predict_proba(X).argmax(1)
        return self.classes_[best]


def classes_of(y: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The sorted labels, and each sample's place among them."""
    check_classification_targets(y)
    return np.unique(y, return_inverse=True)


def one_hot(codes: np.ndarray, size: int) -> sparse.csr_array:
    rows = np.arange(len(codes))
    return sparse.csr_array((np.ones(len(codes)), (rows, codes)), shape=(len(codes), size))
