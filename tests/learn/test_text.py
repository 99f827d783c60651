import numpy as np
import pytest
from scipy import sparse
from scipy.special import entr
from sklearn.metrics import adjusted_rand_score, log_loss
from sklearn.model_selection import GridSearchCV
from sklearn.naive_bayes import MultinomialNB
from sklearn.pipeline import make_pipeline

from ibjax.learn import HierarchicalTextClassifier, RowClusters, WordClusters

TOPICS = {"cat": "pet", "dog": "pet", "oak": "tree", "elm": "tree"}
SIZES = {"topic_clusters": 3, "label_clusters": 3}


def corpus(seed, documents=400, length=12):
    """Words 0-9 are the first label's, and so on. The last 20 are anyone's."""
    rng, labels = np.random.default_rng(seed), np.arange(documents) % 4
    odds = 1 + 3 * (np.arange(60) // 10 == np.arange(4)[:, None])
    counts = rng.multinomial(length, (odds / odds.sum(1, keepdims=True))[labels])
    return sparse.csr_array(counts), np.array(list(TOPICS))[labels], odds


@pytest.mark.parametrize(
    ("method", "recipe"),
    [("side-information", "svm"), ("side-information", "paper"), ("chechik-tishby", "paper")],
)
def test_it_nears_the_best_possible_classifier(method, recipe):
    (train, labels, odds), (test, truth, _) = corpus(0), corpus(1, 2000)
    model = HierarchicalTextClassifier(TOPICS, method=method, recipe=recipe, **SIZES)
    chances = model.fit(train, labels).predict_proba(test)
    best = np.exp(test @ np.log(odds).T)
    best /= best.sum(1, keepdims=True)
    own = np.arange(2000) % 4
    assert model.score(test, truth) > np.mean(best.argmax(1) == own) - 0.06
    assert log_loss(truth, chances) < log_loss(own, best) + 0.15
    assert model.transform(test).shape[1] <= 9
    if recipe == "paper":
        np.testing.assert_array_equal(model.transform(test).sum(1), test.sum(1))


def test_side_information_helps_at_an_equal_size_of_u2():
    """Two clusters cannot tell four labels apart, but two within each topic can."""
    (train, labels, _), (test, truth, _) = corpus(0), corpus(1, 2000)
    sizes = {"topic_clusters": 2, "label_clusters": 2, "recipe": "paper"}
    with_it, without = (
        HierarchicalTextClassifier(TOPICS, method=method, **sizes)
        .fit(train, labels)
        .score(test, truth)
        for method in ("side-information", "single-task")
    )
    assert with_it > without + 0.2


def test_the_papers_rule_is_naive_bayes_on_the_clusters():
    train, labels, _ = corpus(0, 401)
    model = HierarchicalTextClassifier(method="single-task", recipe="paper", **SIZES)
    features = model.fit_transform(train, labels)
    # Laplace's rule adds one for each word, so a cluster gets as many as it has words.
    bayes = MultinomialNB(alpha=np.bincount(model.labels_)).fit(features, labels)
    assert features.shape[1] == 3
    np.testing.assert_allclose(model.predict_proba(train), bayes.predict_proba(features), atol=1e-9)


def test_word_clusters_in_a_grid_search():
    train, labels, _ = corpus(0, length=100)
    pipeline = make_pipeline(WordClusters(), MultinomialNB())
    search = GridSearchCV(pipeline, {"wordclusters__n_clusters": [3, 5]}, cv=2).fit(train, labels)
    words = search.best_estimator_[0]
    assert adjusted_rand_score(words.labels_, (np.arange(60) // 10).clip(max=4)) == 1
    assert words.get_feature_names_out().tolist() == [f"wordclusters{i}" for i in range(5)]


def test_a_vocabulary_larger_than_the_sample():
    kind = np.arange(9000) % 3
    counts = np.random.default_rng(0).poisson(1 + 30 * (kind == np.arange(3)[:, None]))
    assert adjusted_rand_score(WordClusters(3).fit(counts, list("abc")).labels_, kind) == 1


@pytest.mark.parametrize("uniform", [True, False])
def test_row_clusters_find_the_labels_and_score_truly(uniform):
    counts, labels, _ = corpus(0, 60, 200)
    counts = counts.toarray() * np.arange(1, 61)[:, None]
    model = RowClusters(4, uniform_prior=uniform).fit(counts)
    assert adjusted_rand_score(model.labels_, labels) == 1
    np.testing.assert_array_equal(model.predict(counts), model.labels_)

    def information(table):
        return (entr(table.sum(0)).sum() + entr(table.sum(1)).sum() - entr(table).sum()) / np.log(2)

    rows = counts / (60 * counts.sum(1, keepdims=True) if uniform else counts.sum())
    table = np.eye(4)[model.labels_].T @ rows
    assert model.score_ == pytest.approx(information(table))
    apart, merged = np.vstack([table, rows[5]]), table + np.eye(4)[:, [2]] * rows[5]
    lost = information(apart) - information(merged)
    assert model.transform(counts[[5]])[0, 2] == pytest.approx(lost)


@pytest.mark.parametrize(
    ("settings", "sign", "message"),
    [
        ({"topics": {"cat": 0, "dog": 0, "oak": 1}}, 1, "no topic for the label 'elm'"),
        ({"topics": ["pet"]}, 1, "must be a dict"),
        ({"method": "magic"}, 1, "method must be one of"),
        ({"label_clusters": 0}, 1, "label_clusters must be a positive integer"),
        ({}, -1, "Negative values"),
        ({}, 0, "all zero"),
    ],
)
def test_bad_input_is_named(settings, sign, message):
    counts, labels, _ = corpus(0)
    with pytest.raises(ValueError, match=message):
        HierarchicalTextClassifier(**settings).fit(sign * counts, labels)


def test_transform_gives_the_features_that_it_predicts_from():
    counts = np.array([[5, 1, 0, 0], [4, 2, 0, 1], [0, 1, 4, 3], [0, 0, 2, 6]] * 3)
    model = HierarchicalTextClassifier(topic_clusters=3, label_clusters=3).fit(
        counts, [*"aabc"] * 3
    )
    odds = np.exp(model.transform(counts) @ model.coef_.T + model.intercept_)
    np.testing.assert_allclose(model.predict_proba(counts), odds / odds.sum(1, keepdims=True))
