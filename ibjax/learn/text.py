"""Hierarchical text classification: section 4.2 of the paper."""

from collections.abc import Hashable, Mapping
from typing import Self

import numpy as np
from numpy.typing import ArrayLike
from scipy import sparse
from scipy.optimize import minimize_scalar
from scipy.special import log_softmax, softmax
from sklearn.preprocessing import normalize
from sklearn.svm import LinearSVC
from sklearn.utils import Tags

from ibjax.bottleneck.inputs import as_single_lam, lam_or_beta
from ibjax.info.units import TINY
from ibjax.inputs import as_count
from ibjax.learn.base import Classifier, MatrixLike, RandomState, classes_of, one_hot
from ibjax.learn.words import WordTransformer, cluster_words, cluster_words_across_topics

METHODS, RECIPES = ("side-information", "single-task", "chechik-tishby"), ("svm", "paper")
# Chechik and Tishby's weight on the information about the topic.
GAMMA = 0.5
# Turns an SVM's margins into log-odds, where there are too few documents to fit a scale.
USUAL_SCALE = 4.0


def tf_idf(counts: sparse.csr_array, idf: np.ndarray) -> sparse.csr_array:
    """Sublinear, and of unit length. Counts below 1 stay as they are."""
    weights = np.minimum(counts.data, 1) + np.log(np.maximum(counts.data, 1))
    indices = (index.astype(np.int32) for index in (counts.indices, counts.indptr))  # For the SVM.
    return normalize(sparse.csr_array((weights * idf[counts.indices], *indices), counts.shape))


def linear_svm(
    features: sparse.csr_array, codes: np.ndarray, seed: int
) -> tuple[np.ndarray, np.ndarray]:
    """The weights [words, labels] and the intercepts, each centred over the labels."""
    svm = LinearSVC(dual=True, tol=0.1, random_state=seed).fit(features, codes)
    weights = np.vstack([svm.coef_.T, svm.intercept_])
    if weights.shape[1] == 1:
        weights = np.hstack([-weights, weights])
    weights -= weights.mean(1, keepdims=True)
    return weights[:-1], weights[-1]


def margin_scale(features: sparse.csr_array, codes: np.ndarray, seed: int) -> float:
    """The factor that best makes log-odds of the margins of a fifth of the documents, held out."""
    held = np.random.default_rng(seed).random(len(codes)) < 0.2
    known = np.unique(codes[~held])
    scored = held & np.isin(codes, known)
    if len(known) < 2 or scored.sum() < 30:
        return USUAL_SCALE
    weights, intercepts = linear_svm(features[~held], codes[~held], seed)
    margins = features[scored] @ weights + intercepts
    # One imagined mistake keeps the scale finite where there is none.
    slip = 1 / (scored.sum() + 2)
    truth = (1 - slip) * (codes[scored, None] == known) + slip / len(known)
    return minimize_scalar(
        lambda scale: -np.sum(truth * log_softmax(scale * margins, 1)), bounds=(0.1, 50)
    ).x


class HierarchicalTextClassifier(Classifier, WordTransformer):
    """Classify documents from the counts of a few hundred clusters of words.

    A first encoder clusters the words by topic, into U₁. A second clusters them by label, into U₂,
    for a decoder that knows U₁. A word's feature is the pair (u₁, u₂).

    Args:
        topics: {label: topic}. By default each label is a topic of its own.
        topic_clusters: |U₁|.
        label_clusters: |U₂|.
        method: "side-information", as above; "single-task", with U₂ alone; or "chechik-tishby",
            whose U₂ shuns what tells of the topic instead of knowing U₁.
        recipe: where a word's distribution over the labels comes from. "paper" is Laplace's rule
            on raw counts. "svm" is the direction of the word's weights in a linear SVM on TF-IDF,
            and each word then counts in its cluster by the length of those weights.
        lam: λ. By default 0.99 for the paper's recipe, and otherwise 1.
        beta: β, in place of `lam`.

    Attributes:
        labels_: each word's feature.
        pairs_: each feature's (u₁, u₂).
        coef_, intercept_: of rule (12), [labels, features] and [labels].
    """

    idf_: np.ndarray | None
    word_weights_: np.ndarray | None

    def __init__(
        self,
        topics: Mapping[Hashable, Hashable] | None = None,
        *,
        topic_clusters: int = 20,
        label_clusters: int = 20,
        method: str = "side-information",
        recipe: str = "svm",
        lam: float | None = None,
        beta: float | None = None,
        random_state: RandomState = 0,
    ) -> None:
        self.topics = topics
        self.topic_clusters = topic_clusters
        self.label_clusters = label_clusters
        self.method = method
        self.recipe = recipe
        self.lam = lam
        self.beta = beta
        self.random_state = random_state

    def fit(self, X: MatrixLike, y: ArrayLike) -> Self:
        for name, known in ("method", METHODS), ("recipe", RECIPES):
            if (value := getattr(self, name)) not in known:
                raise ValueError(f"{name} must be one of {known}, but is {value!r}")
        counts, y = self._labelled(X, y)
        classes, codes = classes_of(y)
        if len(classes) < 2:
            raise ValueError("y has only one class, and a classifier needs two")
        fit = self._fit_paper if self.recipe == "paper" else self._fit_svm
        fit(counts, codes, self._topics_of(classes), self._seed())
        self.classes_ = classes
        return self

    def _fit_paper(
        self, counts: sparse.csr_array, codes: np.ndarray, topic_of: np.ndarray, seed: int
    ) -> None:
        prior = np.bincount(codes) / len(codes)
        laplace = (counts.T @ one_hot(codes, len(prior))).toarray() + 1
        by_feature = self._cluster(laplace / laplace.sum(0) * prior, topic_of, 0.99, seed)
        self.coef_, self.intercept_ = np.log(by_feature / prior).T, np.log(prior)
        self.idf_ = self.word_weights_ = None

    def _fit_svm(
        self, counts: sparse.csr_array, codes: np.ndarray, topic_of: np.ndarray, seed: int
    ) -> None:
        documents = np.bincount(counts.indices, minlength=counts.shape[1])
        idf = 1 + np.log((1 + len(codes)) / (1 + documents))
        features = tf_idf(counts, idf)
        weights, intercepts = linear_svm(features, codes, seed)
        length = np.linalg.norm(weights, axis=1, keepdims=True) + 1e-12
        # A word's mass is what it adds to the squared margins, so that clusters keep those best.
        mass = features.power(2).sum(0)[:, None] * length**2 + TINY
        logs = np.log(self._cluster(mass * softmax(weights / length, 1), topic_of, 1, seed))
        directions = logs - logs.mean(1, keepdims=True)
        own, scale = directions[self.labels_], margin_scale(features, codes, seed)
        self.idf_, self.word_weights_ = idf, (own * weights).sum(1) / ((own**2).sum(1) + 1e-12)
        self.coef_, self.intercept_ = scale * directions.T, scale * intercepts

    def _topics_of(self, classes: np.ndarray) -> np.ndarray:
        labels = classes.tolist()
        topics = {label: label for label in labels} if self.topics is None else self.topics
        if not hasattr(topics, "keys"):
            raise ValueError(f"topics must be a dict from label to topic, but is {topics!r}")
        if missing := [label for label in labels if label not in topics]:
            raise ValueError(f"topics has no topic for the label {', '.join(map(repr, missing))}")
        numbers: dict = {}
        return np.array([numbers.setdefault(topics[label], len(numbers)) for label in labels])

    def _cluster(
        self, table: np.ndarray, topic_of: np.ndarray, lam: float, seed: int
    ) -> np.ndarray:
        """Give each word its feature, and return the features' masses by label."""
        lam = float(as_single_lam(lam_or_beta(self.lam, self.beta, default=lam), float))
        first = as_count(self.topic_clusters, "topic_clusters")
        second = as_count(self.label_clusters, "label_clusters")
        u1, u2 = np.zeros((2, len(table)), int)
        if self.method != "single-task":
            # With as many columns as there are labels, both encoders share a compiled solver.
            u1 = cluster_words(table @ np.eye(len(topic_of))[topic_of], first, lam, seed)
        if self.method == "chechik-tishby":
            u2 = cluster_words_across_topics(table, topic_of, second, lam, GAMMA, seed)
        else:
            # U₁ is a function of the word, so each of its values is a problem apart.
            for words in (u1 == value for value in np.unique(u1)):
                u2[words] = cluster_words(table[words], second, lam, seed)
        pairs, self.labels_ = np.unique(u1 * second + u2, return_inverse=True)
        self.pairs_ = np.stack(np.divmod(pairs, second), 1)
        return one_hot(self.labels_, len(pairs)).T @ table

    def transform(self, X: MatrixLike) -> np.ndarray:
        """The features that it predicts from: each cluster's counts, or its weighted TF-IDF."""
        counts = self._counts(X)
        if self.idf_ is not None:
            counts = tf_idf(counts, self.idf_) @ sparse.diags_array(self.word_weights_)
        return self._by_cluster(counts)

    def predict_proba(self, X: MatrixLike) -> np.ndarray:
        """(12): the posterior of each label, in the order of `classes_`."""
        return softmax(np.asarray(self.transform(X)) @ self.coef_.T + self.intercept_, 1)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.poor_score = True  # On blobs, which are no counts.
        return tags
