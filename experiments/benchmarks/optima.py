"""The most bits by which a simple rival beats the solver, on structured tables and on real ones.

python -m experiments.benchmarks.optima [--seed N] [--csv FILE ...] [--jit] [FAMILY ...]
"""

import argparse
import functools
import itertools
from pathlib import Path

import jax
import numpy as np

import ibjax
from experiments import rivals, tables

LAMS = np.array([0.6, 0.75, 0.9, 0.98, 1])
COUNTED_TABLES = 20


def shortfalls(case: tables.Case, jit: bool) -> list[float]:
    """By `sweep`, by `solve` and perhaps by `jit(solve)`: the most, over the λ."""
    solve = functools.partial(ibjax.solve, clusters=case.clusters, alpha=case.alpha)
    found = [ibjax.sweep(case.joint, LAMS, case.clusters, alpha=case.alpha)]
    found += [[way(case.joint, lam) for lam in LAMS] for way in [solve, jax.jit(solve)][: 1 + jit]]
    best = np.array([rivals.best_rival(case, lam) for lam in LAMS])
    ours = [
        [rivals.objective(case, one.encoder, lam) for one, lam in zip(way, LAMS, strict=True)]
        for way in found
    ]
    return (best - ours).max(1).clip(0).tolist()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("families", nargs="*", default=list(tables.STRUCTURED))
    parser.add_argument("--csv", type=Path, nargs="+")
    parser.add_argument("--jit", action="store_true")
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()
    rng = np.random.default_rng(options.seed)

    def show(name: str, bits: list[float]) -> None:
        print(f"| {name} | {' | '.join(f'{value:.0e}' for value in bits)} |", flush=True)

    print("| tables | sweep | solve |" + " jit(solve) |" * options.jit)
    print("|---" * (3 + options.jit) + "|")
    for name in options.families:
        show(name, shortfalls(tables.tidy(tables.STRUCTURED[name](rng), rng), options.jit))
    if options.csv:
        limited = (c for c in tables.counted(options.csv, rng) if c.clusters < len(c.joint))
        each = [shortfalls(case, False) for case in itertools.islice(limited, COUNTED_TABLES)]
        show(f"{COUNTED_TABLES} counted from files", np.max(each, 0))


if __name__ == "__main__":
    main()
