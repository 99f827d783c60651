"""Text classification: the defaults beside their peers, and the paper's Figure 4.

python -m experiments.text [--data 20news-bydate.tar.gz] [--trec TRAIN.csv TEST.csv] [--plot F]
"""

import argparse
from pathlib import Path
from typing import Any

import pandas as pd
from matplotlib.figure import Figure
from sklearn.feature_extraction.text import CountVectorizer, TfidfTransformer
from sklearn.naive_bayes import MultinomialNB
from sklearn.pipeline import make_pipeline
from sklearn.svm import LinearSVC

from experiments.corpora import newsgroups, topics_of
from ibjax.checks import timed
from ibjax.learn import HierarchicalTextClassifier

TOPIC_CLUSTERS, LABEL_CLUSTERS = 6, (4, 8, 16, 32)


def vectorise(train: tuple, test: tuple) -> tuple[tuple, tuple]:
    words = CountVectorizer().fit(train[0])
    return tuple((words.transform(texts), list(labels)) for texts, labels in (train, test))


def compare(corpus: str, train: tuple, test: tuple, topics: dict) -> None:
    models: dict[str, Any] = {
        "ibjax, defaults": HierarchicalTextClassifier(topics),
        'ibjax, `method="single-task"`': HierarchicalTextClassifier(
            method="single-task", label_clusters=400
        ),
        'ibjax, `recipe="paper"`': HierarchicalTextClassifier(topics, recipe="paper"),
        "naive Bayes": MultinomialNB(),
        "linear SVM on TF-IDF": make_pipeline(TfidfTransformer(sublinear_tf=True), LinearSVC()),
    }
    for name, model in models.items():
        seconds, _ = timed(model.fit, *train)
        features = len(model.pairs_) if hasattr(model, "pairs_") else train[0].shape[1]
        accuracy = model.score(*test)
        print(
            f"| {corpus} | {name} | {features:,} | {accuracy:.1%} | {seconds:.1f} s |", flush=True
        )


def figure_4(train: tuple, test: tuple, topics: dict) -> pd.DataFrame:
    """Accuracy against |U₂|, by the paper's recipe."""

    def accuracy(method: str, clusters: int) -> tuple[float, int]:
        sizes = {"topic_clusters": TOPIC_CLUSTERS, "label_clusters": clusters}
        model = HierarchicalTextClassifier(topics, method=method, recipe="paper", **sizes)
        return 100 * model.fit(*train).score(*test), len(model.pairs_)

    rows = {}
    for size in LABEL_CLUSTERS:
        ours, features = accuracy("side-information", size)
        rows[size] = {
            "side information": ours,
            "Chechik-Tishby": accuracy("chechik-tishby", size)[0],
            "single task": accuracy("single-task", size)[0],
            "single task, as many features": accuracy("single-task", features)[0],
        }
    return pd.DataFrame(rows).T


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path)
    parser.add_argument("--trec", type=Path, nargs=2, help="with columns text, label and topic")
    parser.add_argument("--plot", type=Path)
    options = parser.parse_args()
    train, test = vectorise(*(newsgroups(options.data, part) for part in ("train", "test")))
    print("| corpus | model | features | accuracy | fit |\n" + "|---" * 5 + "|")
    compare("20 Newsgroups", train, test, topics_of(train[1]))
    if options.trec:
        frames = [pd.read_csv(path) for path in options.trec]
        topics = dict(zip(frames[0].label, frames[0].topic, strict=True))
        compare("TREC", *vectorise(*((frame.text, frame.label) for frame in frames)), topics)

    found = figure_4(train, test, topics_of(train[1]))
    print(f"\n| size of U₂ | {' | '.join(found)} |\n" + "|---" * 5 + "|")
    for size, row in found.iterrows():
        print(f"| {size} | {' | '.join(f'{value:.1f}%' for value in row)} |")
    if options.plot:
        figure = Figure(layout="constrained", dpi=120)
        ax = found.plot(ax=figure.subplots(), style=["o-", "s-", "^-", "^--"], logx=True)
        ax.set(xlabel=f"|U₂|, with |U₁| = {TOPIC_CLUSTERS}", ylabel="test accuracy, %")
        ax.set_xticks(LABEL_CLUSTERS, map(str, LABEL_CLUSTERS))
        ax.minorticks_off()
        figure.savefig(options.plot)


if __name__ == "__main__":
    main()
