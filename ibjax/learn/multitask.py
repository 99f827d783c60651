"""One encoder shared by all tasks, and a decoder for each."""

import functools
from collections.abc import Hashable
from typing import Any, NamedTuple, Self

import numpy as np
import pandas as pd
from sklearn.utils.validation import check_array, check_is_fitted, check_X_y, validate_data

from ibjax.bottleneck.inputs import as_single_lam
from ibjax.bottleneck.solver import sweep
from ibjax.info.columns import Column, codes_of, learn_column
from ibjax.info.sparse import from_cells, is_sparse, to_dense
from ibjax.info.values import is_foreign_frame, to_pandas
from ibjax.inputs import as_count
from ibjax.learn.base import Classifier, Estimator, classes_of
from ibjax.learn.decoders import Levels, decoder_from, descend, from_columns

BETAS = 1 + np.geomspace(0.5, 200, 10)
LAMS = np.r_[0.5, BETAS / (1 + BETAS), 1]
BINS = 16
# The weight of one more task, of all the samples pooled. Without it a cluster could mean one thing
# in one task and anything in another, and say nothing of an x in a task that has not seen it.
POOLED = 0.25
MAX_CELLS = 50_000_000


class Samples(NamedTuple):
    codes: np.ndarray  # of each column, [samples, columns]
    x: np.ndarray
    y: np.ndarray
    z: np.ndarray

    def part(self, chosen: np.ndarray) -> Samples:
        return Samples(*(field[chosen] for field in self))


class Fit(NamedTuple):
    """What some samples teach, at every λ."""

    solution: Any
    encoders: np.ndarray  # [λ, X, U]
    tables: np.ndarray  # counts, [λ, U, Y, Z]
    seen: np.ndarray  # each x's samples
    by_column: list[np.ndarray]  # counts, [values, Y, Z]


def learn(
    samples: Samples, shape: tuple, sizes: list[int], lams: Any, clusters: int, seed: int
) -> Fit:
    (codes, x, y, z), (rows, labels, tasks) = samples, shape
    ones = np.ones(len(x))
    cells = np.r_[x, x], np.r_[y, y], np.r_[z, np.full(len(z), tasks)]
    room = rows, labels, tasks + 1
    solution = sweep(from_cells(np.r_[ones, POOLED * ones], cells, room), lams, clusters, seed=seed)
    encoders = np.asarray(solution.encoder)
    counts = from_cells(ones, (y * tasks + z, x), (labels * tasks, rows)).tocsr()
    tables = np.stack([(counts @ encoder).T.reshape(-1, labels, tasks) for encoder in encoders])
    by_column = [
        to_dense(from_cells(ones, (values, y, z), (size, labels, tasks)))
        for values, size in zip(codes.T, sizes, strict=True)
    ]
    return Fit(solution, encoders, tables, np.bincount(x, minlength=rows), by_column)


def trust(seen: np.ndarray, level: int) -> np.ndarray:
    """The encoder's share in a prediction, by how often it has seen that x."""
    return seen / (seen + 3.0**level)


def cross_validate(folds: list[tuple[Fit, Samples]]) -> tuple[np.ndarray, int, dict[str, Any]]:
    """The log-loss at each λ, the best λ's place, and the smoothing that goes with it."""

    def by_columns(levels: Levels) -> np.ndarray:
        found = (
            from_columns(fit.by_column, held.codes, held.z, levels)[np.arange(len(held.y)), held.y]
            for fit, held in folds
        )
        return np.concatenate(list(found))

    def by_encoder(place: int, levels: Levels) -> np.ndarray:
        found = (
            np.vecdot(fit.encoders[place, x], decoder_from(fit.tables[place], levels)[:, z, y].T)
            for fit, (_, x, y, z) in folds
        )
        return np.concatenate(list(found))

    def log_loss(chances: np.ndarray) -> float:
        return -np.log(chances + 1e-300).mean()

    for_columns, _ = descend(lambda levels: log_loss(by_columns(levels)), (1, 3, 3, 0))
    fallback = by_columns(for_columns)
    seen = np.concatenate([fit.seen[held.x] for fit, held in folds])

    def loss_at(place: int, levels: Levels) -> float:
        return log_loss(np.where(seen > 0, by_encoder(place, levels), fallback))

    path = [(for_columns[:3], 0.0)]
    for place in reversed(range(len(folds[0][0].encoders))):
        path.insert(0, descend(functools.partial(loss_at, place), path[0][0]))
    losses = np.array([loss for _, loss in path[:-1]])
    # Of λ that do equally well, the one that keeps the most.
    best = int(np.flatnonzero(losses <= losses.min() + 1e-9)[-1])
    lead = by_encoder(best, path[best][0]) - fallback
    [doubt], _ = descend(lambda level: log_loss(fallback + trust(seen, level[0]) * lead), (0,))
    return losses, best, {"columns": for_columns, "decoder": path[best][0], "trust": doubt}


class MultiTaskClassifier(Classifier, Estimator):
    """Predict a label from categorical columns, in several related tasks.

    X is all the columns but the task's, together. The bottleneck compresses it once for every
    task, and each task decodes. An x that is new, or rare, leans on naive Bayes over its columns;
    a new task gets the decoder of all tasks pooled.

    Args:
        task_column: its name, or its position in an array. By default there is one task.
        lam: λ. By default the one with the least cross-validated log-loss.
        clusters: |U|.
        cv: the number of folds, which choose the smoothing too.

    Attributes:
        lam_: the λ in use.
        path_: for `pd.DataFrame`: each `lam` tried, its `rate` and `relevance` in bits, and its
            cross-validated `log_loss` in nats.
        encoder_: P(u|x), for each row of codes in `values_`.
        decoder_: P(y|u,z), as [U, Z + 1, Y].
    """

    def __init__(
        self,
        task_column: Hashable = None,
        *,
        lam: float | None = None,
        clusters: int = 32,
        cv: int = 5,
        random_state: Any = 0,
    ) -> None:
        self.task_column = task_column
        self.lam = lam
        self.clusters = clusters
        self.cv = cv
        self.random_state = random_state

    def fit(self, X: Any, y: Any) -> Self:
        lams = LAMS if self.lam is None else as_single_lam(self.lam, float)[None]
        clusters, seed = as_count(self.clusters, "clusters"), self._seed()
        as_count(self.cv, "cv", 2)
        frame, task = self._split(X, fitting=True)
        classes, labels = classes_of(
            check_X_y(np.zeros((len(frame), 1)), y, ensure_min_samples=2)[1]
        )
        self.columns_ = [learn_column(values, BINS)[0] for _, values in frame.items()]
        self.task_ = learn_column(task, len(task))[0]
        codes, z = self._encode(frame, task)
        x, values = pd.MultiIndex.from_arrays(codes.T).factorize()
        self.values_ = np.array(values.tolist())
        shape = len(values), len(classes), int(z.max()) + 1
        sizes = [len(column.labels) + 2 for column in self.columns_]
        if (sum(sizes) + len(lams) * clusters) * shape[1] * shape[2] > MAX_CELLS:
            raise ValueError(
                f"{sum(sizes):,} values × {shape[1]:,} labels × {shape[2]:,} tasks are over the "
                f"limit of {MAX_CELLS:,} cells: leave out identifiers"
            )

        samples = Samples(codes, x, labels, z)
        fit = functools.partial(
            learn, shape=shape, sizes=sizes, lams=lams, clusters=clusters, seed=seed
        )
        fold = np.random.default_rng(seed).permutation(len(x)) % self.cv
        folds = [(fit(samples.part(fold != i)), samples.part(fold == i)) for i in np.unique(fold)]
        losses, best, self.smoothing_ = cross_validate(folds)
        whole = fit(samples)
        scores = {name: np.asarray(getattr(whole.solution, name)) for name in ("rate", "relevance")}
        self.path_, self.lam_ = {"lam": lams, **scores, "log_loss": losses}, float(lams[best])
        self.encoder_ = whole.encoders[best].copy()
        self.decoder_ = decoder_from(whole.tables[best], self.smoothing_["decoder"])
        self.seen_, self.by_column_, self.classes_ = whole.seen, whole.by_column, classes
        return self

    def predict_proba(self, X: Any) -> np.ndarray:
        """P(y|x,z) for each row, in the order of `classes_`."""
        check_is_fitted(self, "classes_")
        codes, z = self._encode(*self._split(X, fitting=False))
        z = z.clip(max=self.decoder_.shape[1] - 1)
        known, asked = (pd.MultiIndex.from_arrays(rows.T) for rows in (self.values_, codes))
        x = known.get_indexer(asked)
        decoded = sum(
            p[x, None] * d[z] for p, d in zip(self.encoder_.T, self.decoder_, strict=True)
        )
        share = trust(self.seen_[x] * (x >= 0), self.smoothing_["trust"])[:, None]
        fallback = from_columns(self.by_column_, codes, z, self.smoothing_["columns"])
        chances = share * decoded + (1 - share) * fallback
        return chances / chances.sum(1, keepdims=True)

    def _split(self, X: Any, fitting: bool) -> tuple[pd.DataFrame, pd.Series]:
        """The columns of X, and the task."""
        if is_foreign_frame(X):
            X = to_pandas(X)
        if not isinstance(X, pd.DataFrame):
            X = X.toarray() if is_sparse(X) else X
            X = pd.DataFrame(check_array(X, dtype=None, ensure_all_finite=False))
        if self.task_column is not None and self.task_column not in X:
            raise ValueError(
                f"X has no task column {self.task_column!r}; its columns are {X.columns.tolist()}"
            )
        validate_data(self, X, reset=fitting, skip_check_array=True)
        if self.task_column is None:
            return X, pd.Series(np.zeros(len(X)))
        if X.shape[1] < 2:
            raise ValueError("X has 1 feature(s): the task column, and none to learn from")
        return X.drop(columns=[self.task_column]), X[self.task_column]

    def _encode(self, frame: pd.DataFrame, task: pd.Series) -> tuple[np.ndarray, np.ndarray]:
        """In a column, missing is a value of its own. A missing task is like any new one."""
        pairs = zip(self.columns_, frame.items(), strict=True)
        codes = [codes_of(Column(*column), values) + 1 for column, (_, values) in pairs]
        tasks = Column(*self.task_)
        return np.stack(codes, 1), codes_of(tasks, task) % (len(tasks.labels) + 1)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.categorical = tags.input_tags.string = True
        return tags
