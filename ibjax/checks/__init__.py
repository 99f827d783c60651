"""The solver's cross-checks and a small benchmark, for whatever device JAX finds."""

import time
from collections.abc import Callable, Iterator

import jax
import numpy as np
from scipy.sparse import coo_array

import ibjax
from ibjax.arrays import Scalar
from ibjax.checks import baseline
from ibjax.info.sparse import from_cells

LAMS = np.linspace(0.55, 1, 12)
CLUSTERS = 8


def timed[Result](job: Callable[..., Result], *arguments: object) -> tuple[float, Result]:
    start = time.perf_counter()
    result = jax.block_until_ready(job(*arguments))
    return time.perf_counter() - start, result


def documents(
    rng: np.random.Generator, rows: int, words: int, length: int, topics: int
) -> coo_array:
    """Sparse counts of words. Half of a row's words are from its topic: its number, modulo."""
    x = np.repeat(np.arange(rows, dtype=np.int32), length)
    rank = (words ** rng.random(len(x))).astype(np.int32)  # Zipf's law
    y = (rank + (x % topics + 1) * (words // (topics + 1)) * (rng.random(len(x)) < 0.5)) % words
    return from_cells(np.ones(len(x), np.float32), (x, y), (rows, words))


def cross_checks(rng: np.random.Generator) -> Iterator[tuple[str, Scalar, float]]:
    """Each check's name, its error in bits, and the most that is allowed."""

    def misreport(joint: np.ndarray, solution: ibjax.Solution) -> float:
        true = [baseline.objective(joint, np.asarray(s.encoder), float(s.lam)) for s in solution]
        return float(abs(solution.objective - np.array(true)).max())

    joint = rng.dirichlet(np.full(400, 0.4)).reshape(40, 5, 2)
    swept = jax.device_get(ibjax.sweep(joint, LAMS, CLUSTERS))
    yield "Reported f, against NumPy in float64", misreport(joint, swept), 1e-5
    gain = ibjax.crosscheck(joint, swept.encoder, swept.lam).gain
    yield "What gradient ascent gains on a sweep", gain.max().clip(0), 1e-3

    # Where Y is a function of X, f = (2λ−1)·H(Y).
    function = np.eye(5)[rng.integers(5, size=40)][:, :, None] * rng.random((40, 1, 1)) * [1, 2]
    exact = (2 * LAMS - 1) * ibjax.info.estimate_entropy(function.sum((0, 2)), "plugin")
    yield "A closed form", abs(ibjax.sweep(function, LAMS, CLUSTERS).objective - exact).max(), 1e-4

    sparse = documents(rng, 600, 2000, 40, CLUSTERS)
    dense = sparse.toarray()[:, :, None].astype(float) / sparse.sum()
    found = jax.device_get(ibjax.sweep(sparse, [0.9, 1], CLUSTERS))
    yield "Reported f on a sparse table, against NumPy", misreport(dense, found), 1e-5
    planted = baseline.objective(dense, np.eye(CLUSTERS)[np.arange(600) % CLUSTERS], 1)
    yield (
        "What the planted topics gain on hard clustering",
        max(planted - found.objective[1], 0),
        1e-5,
    )

    for axis in ("lam", "rows") if jax.device_count() > 1 else ():
        mesh = jax.make_mesh((jax.device_count(),), (axis,))
        spread = ibjax.sweep(joint, LAMS, CLUSTERS, mesh=mesh).objective
        yield f"Sharded by {axis}, against one device", abs(swept.objective - spread).max(), 1e-5


def benchmark(rng: np.random.Generator) -> Iterator[dict[str, str]]:
    def dense(*shape: int) -> np.ndarray:
        return rng.dirichlet(np.full(np.prod(shape), 0.3)).reshape(shape)

    grid = np.linspace(0.55, 0.99, 24)
    cases = {
        "30 × 5 × 2 into 16, 24 λ": (dense(30, 5, 2), grid, 16),
        "200 × 8 × 5 into 16, 24 λ": (dense(200, 8, 5), grid, 16),
        "50,000 × 20 into 32, λ = 1": (dense(50_000, 20), [1.0], 32),
        "sparse 10,000² into 20, λ = 1": (documents(rng, 10_000, 10_000, 100, 20), [1.0], 20),
    }
    for name, job in cases.items():
        first, warm = (timed(ibjax.sweep, *job)[0] for _ in range(2))
        ratio = f"{timed(baseline.numpy_loop, *job)[0] / warm:.0f}×" if job[1] is grid else ""
        yield {"table": name, "first": f"{first:.1f} s", "warm": f"{warm:.3f} s", "vs NumPy": ratio}
