"""What a second process gains on a million rows, with each pinned to a core. For Linux.

python -m experiments.benchmarks.processes
"""

import os
import socket
import subprocess
import sys

PROCESS = """
import sys, jax, numpy as np, ibjax
from ibjax.checks import timed
address, count, number = sys.argv[1], *map(int, sys.argv[2:])
jax.distributed.initialize(
    address, count, number, coordinator_bind_address=address, cluster_detection_method="deactivate"
)
joint = np.random.default_rng(0).standard_gamma(0.3, (10**6, 20), np.float32)
mesh = jax.make_mesh((count,), ("rows",))
print([timed(lambda: ibjax.solve(joint, 0.95, 32, mesh=mesh))[0] for _ in range(2)][1])
"""


def seconds_with(cores: list[int]) -> float:
    """Of a warm call."""
    with socket.create_server(("127.0.0.1", 0)) as free:
        address = f"127.0.0.1:{free.getsockname()[1]}"
    processes = []
    for number, core in enumerate(cores):
        os.sched_setaffinity(0, {core})  # A new process inherits it.
        line = sys.executable, "-c", PROCESS, address, str(len(cores)), str(number)
        processes.append(subprocess.Popen(line, stdout=subprocess.PIPE))
    return max(float(process.communicate()[0].split()[-1]) for process in processes)


if __name__ == "__main__":
    available = sorted(os.sched_getaffinity(0))
    print(f"One process: {(one := seconds_with(available[:1])):.1f} s", flush=True)
    print(f"Two: {(two := seconds_with(available[:2])):.1f} s, {one / two:.2f}× as fast")
