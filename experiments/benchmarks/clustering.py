"""Hard clustering of words and documents, beside sib-clustering with ten starts on every core.

python -m experiments.benchmarks.clustering [--data 20news-bydate.tar.gz] [--text BOOK ...]
"""

import argparse
from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np
from scipy import sparse
from scipy.stats import entropy
from sib import SIB
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.preprocessing import LabelBinarizer

import ibjax
from experiments.corpora import newsgroups
from ibjax.checks import timed


def cases(texts: list[str], groups: Sequence) -> Iterator[tuple[str, sparse.csr_matrix, int]]:
    counts = CountVectorizer(min_df=2).fit_transform(texts)
    words = counts.T @ LabelBinarizer(sparse_output=True).fit_transform(groups)
    yield "words × groups", words.tocsr(), 32
    yield "words × groups", words.tocsr(), 128
    counts = CountVectorizer(max_features=10_000).fit_transform(texts)
    yield "documents × words", counts[counts.getnnz(1) > 0], 20


def book(path: Path) -> tuple[list[str], np.ndarray]:
    """Its passages of 100 words, and which twentieth of the book each is in."""
    words = path.read_text("latin-1").split()
    passages = [" ".join(words[i : i + 100]) for i in range(0, len(words), 100)]
    return passages, np.arange(len(passages)) * 20 // len(passages)


def relevance(counts: sparse.csr_matrix, labels: np.ndarray) -> float:
    members = sparse.csr_array((np.ones(len(labels)), (labels, np.arange(len(labels)))))
    table = (members @ counts).toarray()
    return (entropy(table.sum(0)) + entropy(table.sum(1)) - entropy(table.ravel())) / np.log(2)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path)
    parser.add_argument("--text", type=Path, nargs="*", default=[])
    options = parser.parse_args()
    corpora = {"20 Newsgroups": newsgroups(options.data, "train")}
    corpora |= {path.name: book(path) for path in options.text}
    print("| corpus | table | clusters | first | warm | sib | ratio | relevance | sib's |")
    print("|---" * 9 + "|")
    for corpus, (texts, groups) in corpora.items():
        for name, counts, clusters in cases(texts, groups):
            runs = [timed(ibjax.solve, counts, 1, clusters) for _ in range(4)]
            first, warm = runs[0][0], np.median([seconds for seconds, _ in runs[1:]])
            peer = SIB(clusters, random_state=0, n_init=10, uniform_prior=False)
            theirs, _ = timed(peer.fit, counts)
            ours = relevance(counts, np.asarray(runs[0][1].encoder).argmax(1))
            print(
                f"| {corpus} | {counts.shape[0]:,} {name.replace('×', f'× {counts.shape[1]:,}')} "
                f"| {clusters} | {first:.1f} s | {warm:.2f} s | {theirs:.1f} s "
                f"| {theirs / warm:.1f}× | {ours:.4f} | {relevance(counts, peer.labels_):.4f} |",
                flush=True,
            )


if __name__ == "__main__":
    main()
