"""The bottleneck from samples: a model of p(y,z|x), cross-fitted, feeds one sweep."""

from collections.abc import Iterator, Sequence
from typing import Self

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, ClassNamePrefixFeaturesOutMixin, TransformerMixin
from sklearn.metrics import accuracy_score, r2_score
from sklearn.utils import ClassifierTags, Tags
from sklearn.utils.validation import check_array, check_is_fitted, column_or_1d, validate_data

from ibjax.bottleneck.encoding import encode
from ibjax.bottleneck.inputs import as_lams, lam_or_beta
from ibjax.files import PathLike
from ibjax.info.columns import MOST_INTEGERS, Column, codes_of, learn_column
from ibjax.info.counting import Windows
from ibjax.info.sparse import is_sparse, to_dense
from ibjax.info.values import MISSING, FrameLike, is_foreign_frame, to_pandas
from ibjax.inputs import as_count
from ibjax.learn.base import Estimator, RandomState
from ibjax.learn.features import Feature, Inputs, categories_in, inputs_of, learn_feature
from ibjax.learn.network import Samples
from ibjax.learn.path import path_of
from ibjax.learn.profiles import fit_without_each, profiles_of

POINTS = 12
# For real numbers as the target, and as the task. 32 for the target cost 0.003 bit in its tails.
TARGET_BINS, TASK_BINS = 64, 16
# The profiles that are held at once have about this many cells, and at most this many samples.
PROFILE_CELLS, MOST_SCORED = 2**24, 50_000
MOST_LABELS_BY_TASKS, MOST_INPUTS = 50_000, 10**9


def lams_for(points: int) -> np.ndarray:
    """From ½ to 1, with β − 1 from ¼ to 200 between."""
    betas = 1 + np.geomspace(0.25, 200, points - 2)
    return np.r_[0.5, betas / (1 + betas), 1]


class FromSamples(Estimator):
    """What `Bottleneck` and `MultiTaskClassifier` share."""

    lam: float | Sequence[float] | None
    beta: float | Sequence[float] | None
    clusters: int
    cv: int
    lam_: float
    table_: np.ndarray
    decoder_: np.ndarray

    def _frame(self, X: FrameLike, fitting: bool) -> pd.DataFrame:
        if not fitting:
            check_is_fitted(self)
        if is_foreign_frame(X):
            X = to_pandas(X)
        if not isinstance(X, pd.DataFrame):
            X = to_dense(X) if is_sparse(X) else X
            X = pd.DataFrame(check_array(X, dtype=None, ensure_all_finite=False)).infer_objects()
        if X.size > MOST_INPUTS:
            raise ValueError(f"X has {X.size:,} cells, over the limit of {MOST_INPUTS:,}")
        return X

    def _fit(
        self,
        frame: pd.DataFrame,
        y: np.ndarray,
        z: np.ndarray,
        weights: np.ndarray,
        classifier: BaseEstimator | None = None,
        ordered: tuple[bool, bool] = (False, False),
        is_series: bool = False,
    ) -> None:
        """From the codes of the labels and the tasks, each of which may be `ordered` bins."""
        lams = (
            lams_for(POINTS)
            if self.lam is None and self.beta is None
            else np.atleast_1d(as_lams(lam_or_beta(self.lam, self.beta), np.dtype(float)))
        )
        clusters, seed = as_count(self.clusters, "clusters"), self._seed()
        count, folds, rng = len(y), as_count(self.cv, "cv", 2), np.random.default_rng(seed)
        if count < folds:
            raise ValueError(f"{count} sample(s) are too few for cv={folds} folds")
        labels, tasks = int(y.max()) + 1, int(z.max()) + 1
        if labels * tasks > MOST_LABELS_BY_TASKS:
            raise ValueError(
                f"{labels:,} labels × {tasks:,} tasks are over the limit, {MOST_LABELS_BY_TASKS:,}"
            )
        features = [learn_feature(values, y * tasks + z) for _, values in frame.items()]
        shape = categories_in(features), labels, tasks
        samples = Samples(inputs_of(features, frame), y, z, weights / weights.mean())
        # Neighbours in a series are alike, so its folds are blocks.
        fold = (np.arange(count) if is_series else rng.permutation(count)) * folds // count
        models = fit_without_each(classifier, samples, fold, shape, ordered, seed)

        scored = rng.permutation(count)[: min(PROFILE_CELLS // (labels * tasks), MOST_SCORED)]
        scored = scored[fold[scored].argsort(kind="stable")]
        parts = (samples.inputs.part(scored[fold[scored] == i]) for i in range(folds))
        profiles = [profiles_of(*own, shape) for own in zip(models, parts, strict=True)]
        path, points = path_of(np.concatenate(profiles), samples.part(scored), lams, clusters, seed)
        best = path["log_loss"].argmin()
        self.features_, self.models_, self.path_ = features, models, path
        self.lam_ = float(lams[best])
        self.table_, self.decoder_ = points[best].table, points[best].decoder

    def _encoders(self, frame: pd.DataFrame) -> Iterator[tuple[slice, np.ndarray]]:
        """P(u|x) from the mean of the folds' profiles, for some rows at a time."""
        features, (_, labels, tasks) = [Feature(*own) for own in self.features_], self.table_.shape
        inputs, shape = inputs_of(features, frame), (categories_in(features), labels, tasks)
        step = max(PROFILE_CELLS // 8 // max(labels * tasks, 256), 1)
        for rows in (slice(first, first + step) for first in range(0, len(frame), step)):
            # In float64, so that a row's result does not depend on the rows beside it.
            part = Inputs(inputs.numbers[rows].astype(float), inputs.codes[rows])
            profiles = np.mean(
                [profiles_of(model, part, shape) for model in self.models_], 0, float
            )
            yield rows, np.asarray(encode(self.table_, self.lam_, profiles))

    def _decode(self, frame: pd.DataFrame, z: np.ndarray) -> np.ndarray:
        """Σᵤ P(u|x)·P(y|u,z), [N, Y]."""
        chances = np.zeros((len(frame), self.decoder_.shape[2]))
        for rows, encoder in self._encoders(frame):
            for share, decoder in zip(encoder.T, self.decoder_, strict=True):
                chances[rows] += share[:, None] * decoder[z[rows]]
        return chances

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.categorical = tags.input_tags.string = True
        tags.target_tags.required = True
        return tags


def one_each(values: ArrayLike, name: str, count: int) -> pd.Series:
    if values is None:
        raise ValueError(f"Bottleneck requires {name} to be passed, but the target {name} is None")
    column = pd.Series(
        values
        if isinstance(values, pd.Series)
        else column_or_1d(np.asarray(values), input_name=name)
    )
    if len(column) != count:
        raise ValueError(f"X has {count} samples, but {name} has {len(column)}")
    if column.hasnans or (column.dtype.kind == "f" and np.isinf(column).any()):
        raise ValueError(f"{name} contains NaN or infinite values: leave those samples out")
    return column


def as_weights(sample_weight: ArrayLike | None, count: int) -> np.ndarray:
    weights = np.ones(count) if sample_weight is None else np.asarray(sample_weight, float)
    if weights.shape != (count,):
        raise ValueError(f"sample_weight must have shape ({count},), but has {weights.shape}")
    if not (np.all((weights >= 0) & (weights < np.inf)) and weights.any()):
        raise ValueError("sample_weight must be finite and not negative, and not all weights zero")
    return weights


class Bottleneck(ClassNamePrefixFeaturesOutMixin, TransformerMixin, FromSamples):
    """Compress any features into the clusters U that maximise λ·I(Y;U|Z) − (1−λ)·I(X;U|Z).

    The best encoder sees x only through its profile p(y,z|x). So a model of that is fitted without
    each fold, and the held-out profiles are the rows of one sweep.

    Args:
        lam: λ, or a list to choose from by held-out log-loss. By default there are twelve.
        clusters: |U|.
        beta: β, in place of `lam`.
        classifier: a scikit-learn classifier, as the model. By default a small network.
        cv: the number of folds.
        series: whether the samples are in time order, as from `windows`. Folds are then blocks.

    Attributes:
        lam_: the λ in use.
        path_: for `pd.DataFrame`, on samples not fitted to: each `lam`, its `rate` and `relevance`
            in bits, and its `log_loss` in nats.
        classes_: the labels; or, for real numbers, the mean of each bin.
        decoder_: P(y|u,z), as [U, Z + 1, Y]. The last task is all of them pooled.

    Examples:
        >>> x = np.linspace(-1, 1, 200)[:, None]
        >>> Bottleneck(0.9).fit(x, abs(x[:, 0]) > 0.5).predict([[-0.9], [0], [0.9]]).tolist()
        [True, False, True]
    """

    def __init__(
        self,
        lam: float | Sequence[float] | None = None,
        clusters: int = 32,
        *,
        beta: float | Sequence[float] | None = None,
        classifier: BaseEstimator | None = None,
        cv: int = 5,
        series: bool = False,
        random_state: RandomState = 0,
    ) -> None:
        self.lam = lam
        self.beta = beta
        self.clusters = clusters
        self.classifier = classifier
        self.cv = cv
        self.series = series
        self.random_state = random_state

    def fit(
        self,
        X: FrameLike,
        y: ArrayLike,
        task: ArrayLike | None = None,
        sample_weight: ArrayLike | None = None,
    ) -> Self:
        """X is [N, features]. `y` and `task` are labels or real numbers, [N]."""
        frame = self._frame(X, fitting=True)
        validate_data(self, frame, reset=True, skip_check_array=True)
        weights = as_weights(sample_weight, len(frame))
        kept = weights > 0
        target = one_each(y, "y", len(frame))[kept]
        tasks = one_each(np.zeros(len(frame)) if task is None else task, "task", len(frame))[kept]
        most = TARGET_BINS if target.dtype.kind == "f" else max(MOST_INTEGERS, len(target) ** 0.5)
        column, codes = learn_column(target, TARGET_BINS, most)
        self.task_, z = learn_column(tasks, TASK_BINS)
        ordered = bool(column.bins), bool(self.task_.bins)
        weights, is_series = weights[kept], self.series or isinstance(X, Windows)
        self._fit(frame[kept], codes, z, weights, self.classifier, ordered, is_series)
        self.is_real_ = bool(column.bins or (target.dtype.kind == "f" and (target % 1).any()))
        self.classes_ = column.labels
        if self.is_real_:
            self.classes_ = np.bincount(codes, weights * target) / np.bincount(codes, weights)
        return self

    def transform(self, X: FrameLike) -> np.ndarray:
        """P(u|x), [N, U]. It needs no task."""
        return np.concatenate([encoder for _, encoder in self._encoders(self._checked(X))])

    def predict_proba(self, X: FrameLike, task: ArrayLike | None = None) -> np.ndarray:
        """Σᵤ P(u|x)·P(y|u,z), [N, Y], in the order of `classes_`. With no task, of all pooled."""
        frame, z = self._checked(X), np.full(len(self._frame(X, False)), MISSING)
        if task is not None:
            known, given = Column(*self.task_), one_each(task, "task", len(frame))
            z = codes_of(known, given)
            if (unknown := (z == len(known.labels)) | (z == MISSING)).any():
                raise ValueError(f"the task {given[unknown].tolist()[0]!r} was not seen in fit")
        return self._decode(frame, z)

    def predict(self, X: FrameLike, task: ArrayLike | None = None) -> np.ndarray:
        """The most probable label or, for real numbers, the mean. [N]."""
        chances = self.predict_proba(X, task)
        return chances @ self.classes_ if self.is_real_ else self.classes_[chances.argmax(1)]

    def score(
        self,
        X: FrameLike,
        y: ArrayLike,
        task: ArrayLike | None = None,
        sample_weight: ArrayLike | None = None,
    ) -> float:
        """The accuracy or, for real numbers, R²."""
        predicted = self.predict(X, task)
        metric = r2_score if self.is_real_ else accuracy_score
        return float(metric(y, predicted, sample_weight=sample_weight))

    def save(self, path: PathLike, overwrite: bool = False) -> None:
        """Write the fitted model to a file, for `ibjax.learn.load`."""
        if self.classifier is not None:
            raise ValueError("only the default model can be saved: others would need a pickle")
        super().save(path, overwrite)

    def _checked(self, X: FrameLike) -> pd.DataFrame:
        frame = self._frame(X, fitting=False)
        return validate_data(self, frame, reset=False, skip_check_array=True)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.classifier_tags = ClassifierTags()
        return tags

    @property
    def _n_features_out(self) -> int:
        return len(self.table_)
