"""Structure learning from a DataFrame of strings, beside pyAgrum and pgmpy.

python -m experiments.benchmarks.graphs [--samples alarm.csv ...] [--density TRAIN TEST ...]
"""

import argparse
import warnings
from collections.abc import Callable, Iterator
from pathlib import Path

import numpy as np
import pandas as pd
import pyagrum
from pgmpy.estimators import HillClimbSearch, TreeSearch

from ibjax import graph
from ibjax.checks import timed


def random_table(rows: int, columns: int, seed: int) -> pd.DataFrame:
    """From a random network of up to three parents, and two to five values, a column."""
    rng, codes = np.random.default_rng(seed), []
    sizes = rng.integers(2, 6, columns)
    for i, size in enumerate(sizes):
        parents = rng.choice(i, min(i, rng.integers(1, 4)), replace=False)
        table = rng.dirichlet(np.full(size, 0.5), sizes[parents]).cumsum(-1)
        codes.append((table[tuple(codes[p] for p in parents)] < rng.random((rows, 1))).sum(1))
    return pd.DataFrame(
        {f"c{i}": np.array(list("abcdef"))[codes[i]] for i in rng.permutation(columns)}
    )


def agrum(frame: pd.DataFrame, parents: int) -> list:
    """It has no Chow-Liu of its own: a limit of one parent stands in."""
    learner = pyagrum.BNLearner(frame)
    learner.useGreedyHillClimbing()
    learner.useScoreBIC()
    learner.setMaxIndegree(parents)
    return [(learner.nameFromId(a), learner.nameFromId(b)) for a, b in learner.learnDAG().arcs()]


def contests(frame: pd.DataFrame) -> Iterator[tuple[str, list[Callable]]]:
    yield (
        "Chow-Liu",
        [
            lambda: graph.chow_liu(frame).edges,
            lambda: agrum(frame, 1),
            lambda: TreeSearch(frame).estimate(show_progress=False).edges,
        ],
    )
    yield (
        "hill climbing",
        [
            lambda: graph.hill_climb(frame).edges,
            lambda: agrum(frame, 4),
            lambda: (
                HillClimbSearch(frame).estimate("bic-d", max_indegree=4, show_progress=False).edges
            ),
        ],
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--samples", type=Path, nargs="*", default=[])
    parser.add_argument("--density", type=Path, nargs=2, action="append", default=[])
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()
    warnings.simplefilter("ignore")
    tables = {"random": random_table(100_000, 50, options.seed)}
    for path in options.samples:
        tables[path.name.split("_")[0]] = pd.read_csv(path, dtype=str, keep_default_na=False)
    print("| table | search | ibjax | pyAgrum | pgmpy | ratio | BIC | the better peer's |")
    print("|---" * 8 + "|")
    for name, frame in tables.items():
        for search, jobs in contests(frame):
            # The least of a few runs, for those that are quick.
            runs = [[timed(job)] for job in jobs]
            for own, job in zip(runs, jobs, strict=True):
                own += [timed(job) for _ in range(4 if own[0][0] < 1 else 0)]
            seconds = [min(time for time, _ in own) for own in runs]
            ours, *theirs = (graph.from_edges(frame, own[0][1]).bic(frame) for own in runs)
            print(
                f"| {name}, {len(frame):,} × {frame.shape[1]} | {search} | "
                + " | ".join(f"{time:.2f} s" for time in seconds)
                + f" | {min(seconds[1:]) / seconds[0]:.1f}× | {ours:,.0f} | {max(theirs):,.0f} |",
                flush=True,
            )
    print("\n| data | independent | Chow-Liu | BIC forest | network |\n" + "|---" * 5 + "|")
    for paths in options.density:
        train, test = (pd.read_csv(path, header=None) for path in paths)
        ladder = graph.independent, graph.chow_liu, graph.bic_forest, graph.hill_climb
        scores = (f"{learn(train).log_prob(test).mean():.3f}" for learn in ladder)
        print(f"| {paths[0].name.split('.')[0]} | {' | '.join(scores)} |")


if __name__ == "__main__":
    main()
