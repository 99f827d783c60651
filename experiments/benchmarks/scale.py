"""Time and peak memory of `solve` at λ = 1 on very large tables, and on a tenth of their rows.

python -m experiments.benchmarks.scale
"""

import multiprocessing
import resource

import numpy as np

import ibjax
from ibjax.checks import documents, timed

STEPS = 10


def measure(kind: str, rows: int) -> str:
    rng = np.random.default_rng(0)
    if kind == "dense":
        joint, clusters = rng.standard_gamma(0.3, (rows, 20), np.float32), 64
    else:
        joint, clusters = documents(rng, rows, 50_000, 56, 32).tocsr(), 32
    seconds, solution = timed(ibjax.solve, joint, 1, clusters)
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024  # Linux counts in KiB.

    start = np.eye(clusters, dtype=np.float32)[rng.integers(clusters, size=rows)]
    state = ibjax.fixed_point.init(joint, start, 0.99)
    step = min(timed(ibjax.fixed_point.step, state)[0] for _ in range(STEPS))
    return (
        f"| {kind} {rows:,} × {joint.shape[1]:,} | {joint.size:,} | {clusters} | {seconds:.1f} s "
        f"| {bool(solution.converged)} | {peak / 1e9:.1f} GB | {1000 * step:.1f} ms |"
    )


def main() -> None:
    print("| table | non-zeros | clusters | first call | converged | peak memory | one step |")
    print("|---" * 7 + "|")
    for case in ("dense", 10**5), ("dense", 10**6), ("sparse", 20_000), ("sparse", 200_000):
        # A process each, since peak memory never falls.
        with multiprocessing.get_context("spawn").Pool(1) as pool:
            print(pool.apply(measure, case), flush=True)


if __name__ == "__main__":
    main()
