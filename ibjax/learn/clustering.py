"""Hard clustering of the rows of a count matrix."""

from typing import Self

import numpy as np
from scipy import sparse
from scipy.special import entr
from sklearn.base import ClassNamePrefixFeaturesOutMixin, ClusterMixin, TransformerMixin
from sklearn.preprocessing import normalize

from ibjax.bottleneck.solver import solve
from ibjax.info.units import LN2
from ibjax.inputs import as_count
from ibjax.learn.base import CountEstimator, MatrixLike, RandomState, one_hot


class RowClusters(ClassNamePrefixFeaturesOutMixin, TransformerMixin, ClusterMixin, CountEstimator):
    """Cluster rows, such as documents, to keep the most information about the columns.

    It has the settings and the attributes of `sib.SIB` that do not belong to its algorithm.

    Args:
        n_clusters: how many.
        uniform_prior: whether each row counts alike, and not by its total.
        n_init: how many searches to take the best of.

    Attributes:
        labels_: each row's cluster.
        cluster_centers_: p(column | cluster), [clusters, columns].
        score_: the information that the clusters keep, in bits. `inertia_` is its negative.

    Examples:
        >>> labels = RowClusters(2).fit_predict([[5, 1, 0], [0, 1, 4], [9, 1, 0]])
        >>> labels.tolist()
        [0, 1, 0]
    """

    def __init__(
        self,
        n_clusters: int = 8,
        *,
        uniform_prior: bool = True,
        n_init: int = 1,
        random_state: RandomState = 0,
    ) -> None:
        self.n_clusters = n_clusters
        self.uniform_prior = uniform_prior
        self.n_init = n_init
        self.random_state = random_state

    def fit(self, X: MatrixLike, y: None = None) -> Self:
        masses = self._masses(self._counts(X, fitting=True))
        rows, clusters = masses.shape[0], as_count(self.n_clusters, "n_clusters")
        if rows < clusters:
            raise ValueError(f"n_samples={rows} is fewer than n_clusters={clusters}")
        seed = self._seed()
        seeds = range(seed, seed + as_count(self.n_init, "n_init"))
        best = max((solve(masses, 1, clusters, seed=s) for s in seeds), key=lambda s: s.objective)
        found = np.asarray(best.encoder).argmax(1)
        # Numbered as they first appear, so that there are no gaps.
        used, first = np.unique(found, return_index=True)
        self.labels_ = first.argsort().argsort()[used.searchsorted(found)]
        self.total_ = masses.sum()
        table = (one_hot(self.labels_, len(used)).T @ masses).toarray() / self.total_
        self.cluster_masses_ = table.sum(1)
        self.cluster_centers_ = normalize(table, "l1")
        self.score_ = (
            entr(table.sum(0)).sum() - self.cluster_masses_ @ entr(self.cluster_centers_).sum(1)
        ) / LN2
        self.inertia_ = -self.score_
        self.n_iter_ = int(best.steps)
        return self

    def transform(self, X: MatrixLike) -> np.ndarray:
        """The information lost by merging each row into each cluster, in bits."""
        masses = self._masses(self._counts(X)) / self.total_

        def lost(a: np.ndarray, b: np.ndarray | float) -> np.ndarray:
            return entr(a) + entr(b) - entr(a + b)

        def cost(center: np.ndarray, mass: float) -> np.ndarray:
            by_cell = lost(masses.data, mass * center[masses.indices])
            cells = sparse.csr_array((by_cell, masses.indices, masses.indptr), masses.shape)
            return lost(masses.sum(1), mass) - cells.sum(1)

        clusters = zip(self.cluster_centers_, self.cluster_masses_, strict=True)
        return np.stack([cost(*cluster) for cluster in clusters], 1) / LN2

    def predict(self, X: MatrixLike) -> np.ndarray:
        """The cluster that each row would join."""
        return np.asarray(self.transform(X)).argmin(1)

    def score(self, X: MatrixLike, y: None = None) -> float:
        """The negative of the information lost as each row joins its cluster: higher is better."""
        return -float(np.asarray(self.transform(X)).min(1).sum())

    def _masses(self, counts: sparse.csr_array) -> sparse.csr_array:
        return sparse.csr_array(normalize(counts, "l1")) if self.uniform_prior else counts

    @property
    def _n_features_out(self) -> int:
        return len(self.cluster_centers_)
