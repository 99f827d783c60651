"""Time every public function and command, first call and warm, on small and large input.

    python -m experiments.benchmarks [--seed N] [WORD ...]

Words pick the jobs whose names hold them; "ibjax" picks the commands. Each job has a process of
its own, whose peak memory is shown. It needs a Unix, and the `bench` extra.
"""

import argparse
import multiprocessing
import os
import resource
import subprocess
import sys
import tempfile
import warnings
from pathlib import Path

import numpy as np

from experiments.benchmarks import commands, jobs
from ibjax.checks import timed

STARTER = """
import resource, subprocess, sys, time
start = time.perf_counter()
subprocess.run(sys.argv[1:], check=True, capture_output=True)
print(time.perf_counter() - start, resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)
"""


def shown(seconds):
    value, unit = (1000 * seconds, "ms") if seconds < 0.1 else (seconds, "s")
    return f"{float(f'{value:.2g}'):g} {unit}"


def gigabytes(usage):
    return f"{usage * (1 if sys.platform == 'darwin' else 1024) / 1e9:.2f} GB"


def first_and_warm(function, *arguments):
    first = timed(function, *arguments)[0]
    again = [timed(function, *arguments)[0]]
    again += [timed(function, *arguments)[0] for _ in range(4 * (again[0] < 0.1))]
    return first, float(np.median(again))


def function_row(group, name, seed):
    os.environ["IBJAX_CACHE"] = "0"  # A first call compiles.
    warnings.simplefilter("ignore")
    cells = []
    for large in False, True:
        function, *given = group(np.random.default_rng(seed), large)[name]
        peer = given.pop() if given and isinstance(given[-1], jobs.Peer) else None
        times = first_and_warm(function, *(a() if isinstance(a, jobs.Later) else a for a in given))
        cells += map(shown, times)
    cells += [gigabytes(resource.getrusage(resource.RUSAGE_SELF).ru_maxrss), ""]
    if peer:
        theirs = timed(peer.run)[0]
        # Only a quick peer's time would be swamped by its import.
        theirs = first_and_warm(peer.run)[1] if theirs < 4 else theirs
        cells[-1] = f"{theirs / times[1]:.3g}× {peer.name}"
    return cells


def names_in(group):
    return list(group(np.random.default_rng(0), False))


def run_command(arguments, folder):
    """Its seconds and peak memory. A bare Python starts it, or it would inherit our peak."""
    program = Path(sys.executable).with_name("ibjax")
    environment = os.environ | {"XDG_CACHE_HOME": str(folder / "cache" / arguments[0])}
    line = [sys.executable, "-c", STARTER, program, *arguments]
    out = subprocess.check_output(line, cwd=folder, env=environment)
    return tuple(map(float, out.split()))


def command_rows(seed):
    rows, memory = {name: [] for name in commands.COMMANDS}, {}
    for large in False, True:
        with tempfile.TemporaryDirectory() as name:
            lines = commands.write_inputs(folder := Path(name), np.random.default_rng(seed), large)
            for name, arguments in lines.items():
                (first, usage), (second, _) = (run_command(arguments, folder) for _ in range(2))
                rows[name], memory[name] = (
                    [*rows[name], shown(first), shown(second)],
                    gigabytes(usage),
                )
    return {
        f"ibjax {name}": [*(cells + 2 * [""])[:4], memory[name], ""] for name, cells in rows.items()
    }


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("words", nargs="*", default=[""])
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()

    def alone(*job):
        """JAX has not started in this process, so it is safe to fork."""
        with multiprocessing.get_context("fork").Pool(1) as pool:
            return pool.apply(job[0], job[1:])

    def show(name, cells):
        print(f"| `{name}` | {' | '.join(cells)} |", flush=True)

    print(
        "| job | small, first | warm | large, first | warm | peak memory | speed, large and warm |"
    )
    print("|---" * 7 + "|", flush=True)
    for group in jobs.GROUPS:
        for name in alone(names_in, group):
            if any(word in name for word in options.words):
                show(name, alone(function_row, group, name, options.seed))
    if {"", "ibjax"} & set(options.words):
        for row in command_rows(options.seed).items():
            show(*row)


if __name__ == "__main__":
    main()
