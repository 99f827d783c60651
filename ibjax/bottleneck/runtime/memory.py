"""How much memory a job may take, and the refusal of one that needs more."""

import contextlib
import functools
import math
import os
from collections.abc import Iterator
from pathlib import Path

import jax
import numpy as np
import psutil

# XLA uses a host array as it is, without a copy, if it starts at a multiple of this many bytes.
ALIGNMENT = 64
CGROUPS = Path("/sys/fs/cgroup")


def cgroup_limits(membership: str, root: Path = CGROUPS) -> Iterator[int]:
    """The limits on a process's control groups and on those above, in versions 1 and 2.

    `membership` is the text of /proc/self/cgroup. Containers and Slurm set their limits there.
    """
    for line in membership.splitlines():
        _, controllers, group = line.split(":", 2)
        if controllers and "memory" not in controllers.split(","):
            continue
        top, name = (
            (root / "memory", "memory.limit_in_bytes") if controllers else (root, "memory.max")
        )
        own = Path(group.lstrip("/"))
        for folder in (own, *own.parents):
            with contextlib.suppress(OSError, ValueError):  # "max" is no limit.
                yield int((top / folder / name).read_text())


@functools.cache
def host_memory() -> int:
    limits = [psutil.virtual_memory().total]
    with contextlib.suppress(OSError):
        limits += cgroup_limits(Path("/proc/self/cgroup").read_text())
    # Slurm may also enforce its limit by watching the job, without a control group.
    if (megabytes := os.environ.get("SLURM_MEM_PER_NODE", "")).isdigit() and int(megabytes):
        limits.append(int(megabytes) * 2**20)
    return min(limits)


def room(device: jax.Device) -> int:
    """The bytes that a job may take. Half the host's, to leave room for the user's own data."""
    return (device.memory_stats() or {}).get("bytes_limit", host_memory() // 2)


def check_memory(needed: int, device: jax.Device, rows: int, clusters: int) -> None:
    """Refuse a job that holds `needed` bytes at once, if the device has no room for them."""
    if needed > (limit := room(device)):
        raise ValueError(
            f"the problem is too large: {rows:,} rows into {clusters:,} clusters need "
            f"about {needed / 1e9:,.1f} GB of memory, over the limit of {limit / 1e9:,.1f} GB"
            "; pass a smaller `clusters`, or fewer λ"
        )


def aligned_zeros(shape: tuple[int, ...], dtype: np.dtype) -> np.ndarray:
    size = math.prod(shape) * dtype.itemsize
    spare = np.zeros(size + ALIGNMENT, np.uint8)
    first = -spare.ctypes.data % ALIGNMENT
    return spare[first : first + size].view(dtype).reshape(shape)
