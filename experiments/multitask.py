"""`MultiTaskClassifier` beside counts and logistic regression, by test log-loss in nats.

python -m experiments.multitask [--data TASK LABEL TRAIN.csv [TEST.csv]] ...
"""

import argparse
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import log_loss
from sklearn.model_selection import train_test_split
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder

from experiments.excess_risk import source
from ibjax.checks import timed
from ibjax.learn import MultiTaskClassifier


def data_sets(given: list[list[str]]) -> Iterator[tuple[str, str, str, list[pd.DataFrame]]]:
    rng = np.random.default_rng(1)
    truth = source(rng)
    cells = np.unravel_index(rng.choice(truth.size, 12_000, p=truth.ravel()), truth.shape)
    frame = pd.DataFrame(dict(zip("xyz", cells, strict=True)))
    yield "synthetic", "z", "y", [frame[:2000], frame[2000:]]
    for task, label, *paths in given:
        frames = [pd.read_csv(path, dtype=str, keep_default_na=False) for path in paths]
        if len(frames) == 1:
            frames = train_test_split(frames[0], test_size=0.3, random_state=0)
        yield Path(paths[0]).stem, task, label, frames


def by_counts(train: pd.DataFrame, test: pd.DataFrame, keys: list[str], label: str) -> np.ndarray:
    """With one added to each count."""
    counts = train.groupby([*keys, label]).size().unstack(fill_value=0)
    found = test[keys].join(counts, on=keys).drop(columns=keys).fillna(0).to_numpy() + 1
    return found / found.sum(1, keepdims=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", nargs="+", action="append", default=[])
    print("| data | ibjax | λ | fit | pooled counts | counts by task | logistic regression |")
    print("|---" * 7 + "|")
    for name, task, label, (train, test) in data_sets(parser.parse_args().data):
        keys = [column for column in train if column != label]
        ours = MultiTaskClassifier(task)
        seconds, _ = timed(ours.fit, train[keys], train[label])
        test = test[test[label].isin(ours.classes_)]
        linear = make_pipeline(
            OneHotEncoder(handle_unknown="ignore"), LogisticRegression(alpha=3.3, max_iter=1000)
        )
        chances = (
            ours.predict_proba(test[keys]),
            by_counts(train, test, [key for key in keys if key != task], label),
            by_counts(train, test, keys, label),
            linear.fit(train[keys], train[label]).predict_proba(test[keys]),
        )
        first, *others = (f"{log_loss(test[label], p, labels=ours.classes_):.3f}" for p in chances)
        print(f"| {name} | {first} | {ours.lam_:.3f} | {seconds:.0f} s | {' | '.join(others)} |")


if __name__ == "__main__":
    main()
