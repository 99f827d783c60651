"""The time that a user waits: a new process that sweeps tables counted from files, each once.

python -m experiments.benchmarks.first_answer --csv FILE ... [--seed N]
"""

import argparse
import itertools
import os
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np

import ibjax
from experiments import tables
from ibjax.checks import baseline, timed

TABLES, LAMS = 40, np.linspace(0.55, 0.99, 24)
USERS_SCRIPT = """
import ibjax, numpy as np
stored = np.load("tables.npz")
for number, clusters in enumerate(stored["clusters"]):
    found = ibjax.sweep(stored[f"arr_{number}"], stored["lams"], int(clusters))
    np.save(f"encoders{number}.npy", found.encoder)
"""


def seconds_for(script: str, folder: Path) -> float:
    """In a new process, whose kept programs lie in `folder`."""
    environment = os.environ | {"XDG_CACHE_HOME": str(folder)}
    line = sys.executable, "-c", script
    return timed(lambda: subprocess.check_call(line, cwd=folder, env=environment))[0]


def sweep_in_new_process(cases: list[tables.Case], folder: Path) -> float:
    joints, clusters = zip(*(case[:2] for case in cases), strict=True)
    np.savez(folder / "tables.npz", *joints, clusters=clusters, lams=LAMS)
    return seconds_for(USERS_SCRIPT, folder)


def beside_numpy(cases: list[tables.Case], folder: Path) -> tuple[float, float, np.ndarray]:
    """Our seconds, the NumPy loop's, and our gain at each λ."""
    ours, theirs, gains = sweep_in_new_process(cases, folder), 0.0, []
    for number, (joint, clusters, *_) in enumerate(cases):
        seconds, values = timed(baseline.numpy_loop, joint, LAMS, clusters)
        found = zip(np.load(folder / f"encoders{number}.npy"), LAMS, strict=True)
        gains.append([baseline.objective(joint, *pair) for pair in found] - values)
        theirs += seconds
    return ours, theirs, np.concatenate(gains)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--csv", type=Path, nargs="+", required=True)
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()
    drawn = tables.counted(options.csv, np.random.default_rng(options.seed))

    def show(name: str, ours: float, theirs: float, gains: np.ndarray) -> None:
        print(
            f"| {name} | {ours:.1f} s | {theirs:.1f} s | {theirs / ours:.1f}× "
            f"| {np.sum(gains < -1e-4)} of {gains.size} | {max(-gains.min(), 0):.0e} |",
            flush=True,
        )

    print("| machine | ibjax | NumPy loop | ratio | λ worse | worst loss |\n" + "|---" * 6 + "|")
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        for machine in "new", "used":
            cases = list(itertools.islice(drawn, TABLES))
            show(machine, *(result := beside_numpy(cases, folder)))

        def sweep_all() -> list:
            return [ibjax.sweep(case.joint, LAMS, case.clusters) for case in cases]

        warm = min(timed(sweep_all)[0] for _ in range(3))
        print(f"Warm, in one process: {warm:.2f} s, {result[1] / warm:.0f}×")
        one = min(sweep_in_new_process(cases[:1], folder) for _ in range(5))
        bare = min(seconds_for("import jax; jax.devices()", folder) for _ in range(5))
        print(f"One table takes {one - bare:.2f} s more than starting JAX")


if __name__ == "__main__":
    main()
