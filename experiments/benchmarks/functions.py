"""Time each public solver, first call and warm, on a small and a large table.

python -m experiments.benchmarks.functions
"""

import functools

import jax
import numpy as np

import ibjax
from experiments.benchmarks.sweep import LAMS
from ibjax.checks import timed

LAM = 0.9
SIZES = [((20, 4, 2), None), ((500, 10, 3), 32)]
SCALING = [(5000, 32), (50_000, 32), (200, None), (2000, None)]


def counts(shape: tuple[int, ...]) -> np.ndarray:
    rng = np.random.default_rng(0)
    return rng.poisson(rng.gamma(0.4, 20, shape)).astype(float)


def jobs(joint: np.ndarray, clusters: int | None) -> dict:
    def rate(table: np.ndarray) -> jax.Array:
        return ibjax.solve(table, LAM, clusters).rate

    encoder = functools.cache(lambda: np.asarray(ibjax.solve(joint, LAM, clusters).encoder))
    return {
        "solve": lambda: ibjax.solve(joint, LAM, clusters),
        "grad(solve)": functools.partial(jax.grad(rate), joint),
        "jit(solve)": functools.partial(jax.jit(rate), joint),
        "jit(grad(solve))": functools.partial(jax.jit(jax.grad(rate)), joint),
        "curve": lambda: ibjax.curve(joint, clusters),
        "relevance_at": lambda: ibjax.relevance_at(joint, [0.5, 1, 2], clusters),
        "crosscheck": lambda: ibjax.crosscheck(joint, encoder(), LAM),
        "optimality_gap": lambda: ibjax.optimality_gap(joint, encoder(), LAM),
        "critical_lam": lambda: ibjax.critical_lam(joint),
        "transitions": lambda: ibjax.transitions(joint, clusters),
        "chechik_tishby": lambda: ibjax.chechik_tishby(joint, LAM, 0.5, clusters),
        "held_out_relevance": lambda: ibjax.held_out_relevance(joint, LAMS, clusters),
        "noise_floor": lambda: ibjax.noise_floor(joint, 1, clusters),
    }


def first_and_warm(job) -> str:
    def finished() -> float:
        return timed(lambda: jax.block_until_ready(job()))[0]

    first = finished()
    warm = np.median([finished() for _ in range(5 if first < 4 else 1)])
    return f"{first:.1f} s | {warm:.3f} s"


def main() -> None:
    columns = [jobs(counts(shape), clusters) for shape, clusters in SIZES]
    print("| function | small, first | warm | large, first | warm |\n" + "|---" * 5 + "|")
    for name in columns[0]:
        print(f"| `{name}` | {' | '.join(first_and_warm(c[name]) for c in columns)} |", flush=True)
    print("\n| rows | clusters | first | warm |\n" + "|---" * 4 + "|")
    for rows, clusters in SCALING:
        job = functools.partial(ibjax.sweep, counts((rows, 10, 2)), LAMS, clusters)
        print(f"| {rows:,} | {clusters or rows:,} | {first_and_warm(job)} |", flush=True)


if __name__ == "__main__":
    main()
