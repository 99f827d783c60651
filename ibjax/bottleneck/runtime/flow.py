"""Loops and branches between compiled programs: Python's if concrete, and JAX's if traced.

So the solver is written once. Called plainly, it compiles only the programs that a table needs,
runs them on every core, and comes back to Python often enough to be interrupted.
"""

import collections
import threading
from collections.abc import Callable, Iterable, Iterator

import jax
import numpy as np
import psutil
from jax import lax

from ibjax.arrays import Flag, is_traced
from ibjax.programs import is_jit_disabled
from ibjax.threads import Pool

Mapper = Callable[[Callable, Iterable], Iterator]


def cores() -> int:
    """Those that this process may use. macOS has no affinity."""
    process = psutil.Process()
    return len(process.cpu_affinity()) if hasattr(process, "cpu_affinity") else psutil.cpu_count()


CORES = cores()
THREAD = threading.local()
WORKERS = Pool("ibjax", CORES)


def fetch[Result](results: Result) -> Result:
    """A program's results as NumPy arrays, unless they are traced."""
    return results if is_traced(results) else jax.tree.map(np.asarray, results)


def cond[Result](condition: Flag, compute: Callable[[], Result], otherwise: Result) -> Result:
    if is_traced(condition):
        return lax.cond(condition, compute, lambda: otherwise)
    return compute() if condition else otherwise


def while_loop[Result](
    goes_on: Callable[[Result], Flag],
    step: Callable[[Result], Result],
    state: Result,
    *used: object,
) -> Result:
    """`used` is whatever else `step` uses that may be traced."""
    if is_traced(state, used):
        return lax.while_loop(goes_on, step, state)
    while goes_on(state):
        state = step(state)
    return state


def in_threads[Result, Item](
    function: Callable[[Item], Result], items: Iterable[Item]
) -> Iterator[Result]:
    """`map` on all the cores. XLA keeps a loop of small steps on one."""
    items = list(items)
    if len(items) < 2 or is_jit_disabled() or getattr(THREAD, "is_worker", False):
        return map(function, items)
    x64, device = jax.enable_x64.value, jax.default_device.value

    def run(item: Item) -> Result:
        THREAD.is_worker = True  # Waiting here for other workers could wait for ever.
        with jax.enable_x64(x64), jax.default_device(device):  # These belong to a thread.
            return function(item)

    futures = collections.deque(WORKERS.submit(run, item) for item in items)

    def results() -> Iterator[Result]:
        try:
            while futures:
                yield futures.popleft().result()
        finally:
            for future in futures:
                future.cancel()

    return results()


def map_over[Result, Shared, Item](
    function: Callable[[Shared, Item], Result], shared: Shared, items: Item
) -> Result:
    """`function(shared, item)` along the first axis of `items`, with the results stacked."""
    if is_traced(shared, items):
        return lax.map(lambda item: function(shared, item), items)

    def at(index: int) -> Result:
        return fetch(function(shared, jax.tree.map(lambda array: array[index], items)))

    results = in_threads(at, range(len(jax.tree.leaves(items)[0])))
    return jax.tree.map(lambda *parts: np.stack(parts), *results)
