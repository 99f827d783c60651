"""Clustering words by what they say about a label."""

from typing import Self

import numpy as np
from numpy.typing import ArrayLike
from scipy import sparse
from sklearn.base import ClassNamePrefixFeaturesOutMixin, TransformerMixin
from sklearn.utils import Tags

from ibjax.bottleneck.inputs import as_single_lam, lam_or_beta
from ibjax.bottleneck.kernel.measure import EMPTY
from ibjax.bottleneck.kernel.table import flatten
from ibjax.bottleneck.relatives.chechik_tishby import chechik_tishby
from ibjax.bottleneck.search.rows import distinct_rows, sample_rows
from ibjax.bottleneck.solver import solve
from ibjax.info.units import TINY
from ibjax.inputs import as_count
from ibjax.learn.base import CountEstimator, MatrixLike, RandomState, classes_of, one_hot

# Fills a table out to a size that is already compiled. Not zero, which would make it sparse.
FILLER = 1e-20


def sample_words(table: np.ndarray, clusters: int, seed: int) -> np.ndarray:
    """A table [words, labels] of one size whatever the vocabulary, that stands for this one."""
    size, table = max(4096, 64 * clusters), table / table.sum()
    if len(table) > size:
        rng = np.random.default_rng(seed)
        rows = distinct_rows(flatten(table[:, :, None], dense=True), table.dtype, rng).table
        table = np.asarray(sample_rows(rows, size, size, rng)[0].joint[:size])
    return np.pad(table, ((0, size - len(table)), (0, 0))) + FILLER


def best_clusters(table: np.ndarray, fit: np.ndarray, masses: np.ndarray) -> np.ndarray:
    """(13): each word's most probable cluster, given each cluster's fit to each label."""
    rows = table + TINY * table.sum(0)  # A word that was never seen is an average one.
    return np.where(masses > EMPTY, rows / rows.sum(1, keepdims=True) @ fit.T, -np.inf).argmax(1)


def cluster_words(table: np.ndarray, clusters: int, lam: float, seed: int) -> np.ndarray:
    """Each word's cluster, from its masses by label."""
    sample = sample_words(table, clusters, seed)
    p_uy = np.asarray(solve(sample, lam, clusters, seed=seed).encoder, float).T @ sample + TINY
    p_u = p_uy.sum(1, keepdims=True)
    return best_clusters(table, lam * np.log(p_uy) - (2 * lam - 1) * np.log(p_u), p_u[:, 0])


def cluster_words_across_topics(
    table: np.ndarray, topic_of: np.ndarray, clusters: int, lam: float, gamma: float, seed: int
) -> np.ndarray:
    """Likewise by Chechik and Tishby's objective: about the label, and not about its topic."""
    sample, in_topic = sample_words(table, clusters, seed), np.eye(topic_of.max() + 1)[topic_of]
    found = chechik_tishby(sample[:, :, None] * in_topic, lam, gamma, clusters, seed=seed)
    p_uy = np.asarray(found.encoder, float).T @ sample + TINY
    p_u, p_ut = p_uy.sum(1, keepdims=True), (p_uy @ in_topic)[:, topic_of]
    fit = lam * np.log(p_uy / p_u) - lam * gamma * np.log(p_ut / p_u) + (1 - lam) * np.log(p_u)
    return best_clusters(table, fit, p_u[:, 0])


class WordTransformer(ClassNamePrefixFeaturesOutMixin, TransformerMixin, CountEstimator):
    """One that puts each word, a column of X, into a cluster."""

    labels_: np.ndarray

    def transform(self, X: MatrixLike) -> np.ndarray:
        """How many of each document's words fall in each cluster."""
        return self._by_cluster(self._counts(X))

    def _by_cluster(self, counts: sparse.csr_array) -> np.ndarray:
        return (counts @ one_hot(self.labels_, self._n_features_out)).toarray()

    @property
    def _n_features_out(self) -> int:
        return int(self.labels_.max()) + 1

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.target_tags.required = True
        return tags


class WordClusters(WordTransformer):
    """Reduce a count matrix to `n_clusters` columns that keep the most about the labels.

    Args:
        n_clusters: the most columns.
        lam: λ. By default 1, which keeps the most.
        beta: β, in place of `lam`.
        random_state: a seed, a JAX key or a NumPy `RandomState`.

    Attributes:
        labels_: each word's cluster.

    Examples:
        >>> counts = [[3, 2, 0, 0], [1, 4, 0, 0], [0, 0, 2, 2]]
        >>> model = WordClusters(2).fit(counts, ["a", "a", "b"])
        >>> sorted(model.transform([[1, 1, 0, 5]])[0].tolist())
        [2.0, 5.0]
    """

    def __init__(
        self,
        n_clusters: int = 100,
        *,
        lam: float | None = None,
        beta: float | None = None,
        random_state: RandomState = 0,
    ) -> None:
        self.n_clusters = n_clusters
        self.lam = lam
        self.beta = beta
        self.random_state = random_state

    def fit(self, X: MatrixLike, y: ArrayLike) -> Self:
        counts, y = self._labelled(X, y)
        classes, codes = classes_of(y)
        table = (counts.T @ one_hot(codes, len(classes))).toarray()
        clusters = as_count(self.n_clusters, "n_clusters")
        lam = as_single_lam(lam_or_beta(self.lam, self.beta, default=1.0), float)
        found = cluster_words(table, clusters, float(lam), self._seed())
        self.labels_ = np.unique(found, return_inverse=True)[1]
        return self
