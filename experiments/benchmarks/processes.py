"""What a second process gains on a million rows, with each pinned to a core. For Linux.

python -m experiments.benchmarks.processes
"""

import multiprocessing
import os
import socket

import jax
import numpy as np

import ibjax
from ibjax.checks import timed


def solve_as(number: int, count: int, address: str) -> float:
    """The seconds of a warm call, in one of `count` processes."""
    jax.distributed.initialize(
        address,
        count,
        number,
        coordinator_bind_address=address,
        cluster_detection_method="deactivate",
    )
    joint = np.random.default_rng(0).standard_gamma(0.3, (10**6, 20), np.float32)
    mesh = jax.make_mesh((count,), ("rows",))
    return [timed(lambda: ibjax.solve(joint, 0.95, 32, mesh=mesh))[0] for _ in range(2)][1]


def seconds_with(cores: list[int]) -> float:
    with socket.create_server(("127.0.0.1", 0)) as free:
        address = f"127.0.0.1:{free.getsockname()[1]}"
    pools = []
    for core in cores:
        os.sched_setaffinity(0, {core})  # A new process inherits it.
        pools.append(multiprocessing.get_context("spawn").Pool(1))
    runs = [pool.apply_async(solve_as, (i, len(cores), address)) for i, pool in enumerate(pools)]
    for pool in pools:
        pool.close()  # It cannot be terminated, since JAX's distributed runtime catches SIGTERM.
    return max(run.get() for run in runs)


if __name__ == "__main__":
    available = sorted(os.sched_getaffinity(0))
    one, two = seconds_with(available[:1]), seconds_with(available[:2])
    print(f"One process: {one:.1f} s. Two: {two:.1f} s, {one / two:.2f}× as fast")
