"""Time `ibjax.sweep` beside a NumPy loop and embo, and compare the optima that they find.

python -m experiments.benchmarks.sweep [--seed N] [--tables N] [CASE ...]
"""

import argparse
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

import ibjax
from experiments import tables
from ibjax.checks import baseline, timed

LAMS = np.linspace(0.55, 0.99, 24)
BETAS = np.linspace(1.5, 25, 24)


class Race(NamedTuple):
    draw: Callable[[np.random.Generator], tables.Case]
    peer: Callable[[np.ndarray, np.ndarray, int], np.ndarray] = baseline.numpy_loop
    lams: np.ndarray = LAMS


def embo_defaults(joint: np.ndarray, lams: np.ndarray, clusters: int) -> np.ndarray:
    """embo has no side information and no limit on clusters, and wants evenly spaced β."""
    from embo import InformationBottleneck

    # It multiplies β by a divergence in bits inside a natural exponential.
    betas = lams / (1 - lams) * np.log(2)
    curve = InformationBottleneck(
        pxy=joint[:, :, 0], minbeta=betas[0], maxbeta=betas[-1], numbeta=len(betas)
    )
    rate, relevance, *_ = curve.get_bottleneck()
    # It drops points that are not monotonic, so give each λ the best point that is left.
    return np.max(np.outer(lams, relevance) - np.outer(1 - lams, rate), 1)


CASES = {
    **{name: Race(draw) for name, draw in tables.RANDOM.items()},
    "large": Race(tables.gamma(0.3, 32, 3000, 8, 2), lams=LAMS[1::2]),
    "embo-small": Race(tables.gamma(0.5, 16, 16, 4), embo_defaults, BETAS / (1 + BETAS)),
    "embo-large": Race(tables.gamma(0.3, 128, 128, 16), embo_defaults, BETAS / (1 + BETAS)),
}


def encoders(joint: np.ndarray, lams: np.ndarray, clusters: int) -> np.ndarray:
    return np.asarray(ibjax.sweep(joint, lams, clusters).encoder)


def compare(race: Race, rng: np.random.Generator) -> tuple[float, float, np.ndarray]:
    """Seconds for a warm call and for the peer; and our gain at each λ."""
    case = tables.tidy(race.draw(rng), rng)
    job = case.joint, race.lams, case.clusters
    found = encoders(*job)
    warm = np.median([timed(encoders, *job)[0] for _ in range(3)])
    theirs, their_values = timed(race.peer, *job)
    ours = [baseline.objective(job[0], *pair) for pair in zip(found, race.lams, strict=True)]
    return warm, theirs, ours - their_values


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("cases", nargs="*", default=list(CASES), help=", ".join(CASES))
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--tables", type=int, default=4)
    options = parser.parse_args()
    print("| case | warm | peer | ratio | λ worse | λ better | worst loss |")
    print("|---" * 7 + "|")
    for name in options.cases:
        rng = np.random.default_rng(options.seed)
        runs = [compare(CASES[name], rng) for _ in range(options.tables)]
        warm, theirs, gain = map(np.array, zip(*runs, strict=True))
        print(
            f"| {name} | {1000 * warm.mean():.0f} ms | {theirs.mean():.2f} s "
            f"| {theirs.sum() / warm.sum():.0f}× | {np.sum(gain < -1e-4)} of {gain.size} "
            f"| {np.sum(gain > 1e-4)} | {max(-gain.min(), 0):.0e} |",
            flush=True,
        )


if __name__ == "__main__":
    main()
