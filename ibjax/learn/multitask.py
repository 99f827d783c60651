"""One encoder shared by all tasks, and a decoder for each."""

from collections.abc import Hashable
from typing import Self

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from sklearn.utils.validation import check_X_y, validate_data

from ibjax.info.columns import Column, codes_of, learn_column
from ibjax.info.values import FrameLike
from ibjax.learn.base import Classifier, RandomState, classes_of
from ibjax.learn.counted import predict_from_counts
from ibjax.learn.samples import FromSamples


class MultiTaskClassifier(Classifier, FromSamples):
    """Predict a label in several related tasks: a `Bottleneck` whose task is a column of X.

    A new or missing task gets the decoder of all tasks pooled.

    Args:
        task_column: its name, or its position in an array. By default there is one task.
        lam: as in `Bottleneck`.
        beta: as in `Bottleneck`.
        clusters: as in `Bottleneck`.
        cv: as in `Bottleneck`.
        random_state: as in `Bottleneck`.
    """

    def __init__(
        self,
        task_column: Hashable = None,
        *,
        lam: float | None = None,
        beta: float | None = None,
        clusters: int = 32,
        cv: int = 5,
        random_state: RandomState = 0,
    ) -> None:
        self.task_column = task_column
        self.lam = lam
        self.beta = beta
        self.clusters = clusters
        self.cv = cv
        self.random_state = random_state

    def fit(self, X: FrameLike, y: ArrayLike) -> Self:
        frame, task = self._split(X, fitting=True)
        classes, labels = classes_of(
            check_X_y(np.zeros((len(frame), 1)), y, ensure_min_samples=2)[1]
        )
        self.task_ = learn_column(task, len(task))[0]
        self._fit(frame, labels, self._codes_of(task), np.ones(len(frame)))
        self.classes_ = classes
        return self

    def predict_proba(self, X: FrameLike) -> np.ndarray:
        """P(y|x,z) for each row, in the order of `classes_`."""
        frame, task = self._split(X, fitting=False)
        z = self._codes_of(task).clip(max=self.decoder_.shape[1] - 1)
        if not hasattr(self, "models_"):
            return predict_from_counts(vars(self), frame, z)
        return self._decode(frame, z)

    def _split(self, X: FrameLike, fitting: bool) -> tuple[pd.DataFrame, pd.Series]:
        """The columns of X, and the task."""
        frame = self._frame(X, fitting)
        if self.task_column is not None and self.task_column not in frame:
            raise ValueError(
                f"X has no task column {self.task_column!r}; its columns are {[*frame.columns]}"
            )
        validate_data(self, frame, reset=fitting, skip_check_array=True)
        if self.task_column is None:
            return frame, pd.Series(np.zeros(len(frame)))
        if frame.shape[1] < 2:
            raise ValueError("X has 1 feature(s): the task column, and none to learn from")
        return frame.drop(columns=[self.task_column]), frame[self.task_column]

    def _codes_of(self, task: pd.Series) -> np.ndarray:
        """A missing task is like any new one."""
        tasks = Column(*self.task_)
        return codes_of(tasks, task) % (len(tasks.labels) + 1)
