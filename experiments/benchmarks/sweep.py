"""Time `ibjax.sweep` beside a NumPy loop and embo, and compare the optima that they find.

python -m experiments.benchmarks.sweep [--seed N] [--tables N] [CASE ...]
"""

import argparse
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

import ibjax
from ibjax.checks import baseline, timed

LAMS = np.linspace(0.55, 0.99, 24)
BETAS = np.linspace(1.5, 25, 24)


class Case(NamedTuple):
    draw: Callable[[np.random.Generator], np.ndarray]
    clusters: int
    peer: Callable[[np.ndarray, np.ndarray, int], np.ndarray] = baseline.numpy_loop
    lams: np.ndarray = LAMS


def gamma(mass: float, *shape: int) -> Callable[[np.random.Generator], np.ndarray]:
    """Tables that are Dirichlet once normalised: the smaller the mass, the more peaked."""
    return lambda rng: rng.gamma(mass, size=shape) + 1e-200


def heavy_tailed(rng: np.random.Generator) -> np.ndarray:
    return rng.dirichlet(np.full(12, 0.4), (400, 1)).mT / np.arange(1, 401)[:, None, None]


def nearly_deterministic(rng: np.random.Generator) -> np.ndarray:
    return np.eye(10)[rng.integers(10, size=(120, 2))].mT + 0.02 * rng.random((120, 10, 2))


def counted(rng: np.random.Generator) -> np.ndarray:
    """Samples of a noisy, ordered relation that shifts with the task, as in a survey."""
    x, z = rng.normal(size=5000), rng.integers(3, size=5000)
    y = (x + 0.5 * z + rng.normal(size=5000)).round().clip(-3, 4)
    return np.asarray(ibjax.count((12 * x).round(), y, z))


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
    "small": Case(gamma(0.5, 30, 5, 2), 16),
    "tasks": Case(gamma(0.3, 200, 8, 5), 16),
    "large": Case(gamma(0.3, 3000, 8, 2), 32, lams=LAMS[1::2]),
    "peaked": Case(gamma(0.05, 150, 10, 2), 16),
    "heavy-tailed": Case(heavy_tailed, 24),
    "nearly-deterministic": Case(nearly_deterministic, 16),
    "counted": Case(counted, 8),
    "embo-small": Case(gamma(0.5, 16, 4, 1), 16, embo_defaults, BETAS / (1 + BETAS)),
    "embo-large": Case(gamma(0.3, 128, 16, 1), 128, embo_defaults, BETAS / (1 + BETAS)),
}


def encoders(joint: np.ndarray, lams: np.ndarray, clusters: int) -> np.ndarray:
    return np.asarray(ibjax.sweep(joint, lams, clusters).encoder)


def compare(case: Case, rng: np.random.Generator) -> tuple[float, float, float, np.ndarray]:
    """Seconds for the first call, a warm call and the peer; and our gain at each λ."""
    joint = case.draw(rng)
    job = joint / joint.sum(), case.lams, case.clusters
    first, found = timed(encoders, *job)
    warm = np.median([timed(encoders, *job)[0] for _ in range(3)])
    theirs, their_values = timed(case.peer, *job)
    ours = [baseline.objective(job[0], *pair) for pair in zip(found, case.lams, strict=True)]
    return first, warm, theirs, ours - their_values


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("cases", nargs="*", default=list(CASES), help=", ".join(CASES))
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--tables", type=int, default=4)
    options = parser.parse_args()
    print("| case | first call | warm | peer | ratio | λ worse | λ better | worst loss |")
    print("|---" * 8 + "|")
    for name in options.cases:
        rng = np.random.default_rng(options.seed)
        runs = [compare(CASES[name], rng) for _ in range(options.tables)]
        first, warm, theirs, gain = map(np.array, zip(*runs, strict=True))
        print(
            f"| {name} | {first[0]:.1f} s | {1000 * warm.mean():.0f} ms | {theirs.mean():.2f} s "
            f"| {theirs.sum() / warm.sum():.0f}× | {np.sum(gain < -1e-4)} of {gain.size} "
            f"| {np.sum(gain > 1e-4)} | {max(-gain.min(), 0):.0e} |",
            flush=True,
        )


if __name__ == "__main__":
    main()
