"""What the estimators share."""

from typing import Any, Self

import numpy as np
from scipy import sparse
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils import check_random_state
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, check_non_negative, validate_data

from ibjax.files import PathLike
from ibjax.saving import save_model
from ibjax.seeds import Seed, as_seed, words_of

type RandomState = Seed | np.random.RandomState | None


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

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        return tags


class CountEstimator(Estimator):
    """One whose X is a matrix of counts, dense or sparse."""

    def _counts(self, X: Any, y: Any = "no_validation", fitting: bool = False) -> Any:
        """X as a `csr_array`, and y beside it if it is given."""
        if not fitting:
            check_is_fitted(self)
        checked = validate_data(self, X, y, reset=fitting, accept_sparse="csr", dtype=np.float64)
        counts, *labels = checked if isinstance(checked, tuple) else (checked,)
        check_non_negative(counts, f"{type(self).__name__}, whose X must be counts")
        counts = sparse.csr_array(counts, copy=True)
        counts.sum_duplicates()
        counts.eliminate_zeros()
        if fitting and not counts.nnz:
            raise ValueError("X has no counts: it is all zero")
        return (counts, *labels) if labels else counts

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.positive_only = True
        return tags


class Classifier(ClassifierMixin):
    predict_proba: Any
    classes_: np.ndarray

    def predict(self, X: Any) -> np.ndarray:
        """The most probable label of each row."""
        best = self.predict_proba(X).argmax(1)
        return self.classes_[best]


def classes_of(y: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The sorted labels, and each sample's place among them."""
    check_classification_targets(y)
    return np.unique(y, return_inverse=True)


def one_hot(codes: np.ndarray, size: int) -> Any:
    rows = np.arange(len(codes))
    return sparse.csr_array((np.ones(len(codes)), (rows, codes)), shape=(len(codes), size))
