"""From a checked joint, dense or sparse, to the problems that the searches and the polish see."""

from typing import Any

import jax
import numpy as np
from jax import Array, lax

from ibjax.bottleneck import segments
from ibjax.bottleneck.inputs import is_traced
from ibjax.bottleneck.plan import Size
from ibjax.bottleneck.problem import (
    Context,
    Problem,
    column_terms,
    dense_contexts,
    from_contexts,
    matmul,
    measure,
)
from ibjax.info.sparse import from_cells, is_mostly_empty, is_sparse, renumber, to_sparse
from ibjax.info.units import TINY


def aligned(contexts: list[Context]) -> list[Context]:
    """With empty columns, where a few fill the last vector register: products are then faster."""
    first, missing = contexts[0].joint, -sum(c.joint.shape[1] for c in contexts) % 8
    if not 0 < missing <= 3:
        return contexts
    return [*contexts, Context(np.zeros((len(first), missing), first.dtype), 0, 0)]


def contexts_of(p_xyz: Any) -> list[Context]:
    """The contexts (Y,Z) and Z, sparse if the table is mostly empty however it came."""
    if is_traced(p_xyz):
        return aligned(dense_contexts(p_xyz))
    if not is_mostly_empty(
        p_xyz.shape, p_xyz.nnz if is_sparse(p_xyz) else int(np.count_nonzero(p_xyz))
    ):
        return aligned(dense_contexts(p_xyz.toarray() if is_sparse(p_xyz) else np.asarray(p_xyz)))
    cells, (rows, labels, tasks) = to_sparse(p_xyz), p_xyz.shape
    x, y, z = cells.coords

    def matrix(keys: np.ndarray, size: int) -> Any:
        # Most pairs (y, z) may never occur, and then get no column.
        used, column = renumber(keys, size)
        shape = rows, min(size, segments.round_up(len(used)))
        return from_cells(cells.data.astype(float), (x, column), shape).tocsr()

    yz = matrix(y.astype(np.int64) * tasks + z, labels * tasks)
    return [Context(yz, 0, -1), Context(matrix(z, tasks), 1, 1)]


def size_of(contexts: list[Context]) -> Size:
    rows, columns = contexts[0].joint.shape[0], sum(c.joint.shape[1] for c in contexts)
    if not is_sparse(contexts[0].joint):
        first = contexts[0].joint
        thin = not is_traced(first) and 3 * np.count_nonzero(first) < first.size
        return Size(rows, columns, rows * columns, False, bool(thin))
    filled = sum(c.joint.nnz for c in contexts)
    return Size(rows, columns, filled + segments.WIDTH * max(rows, columns), True, True)


def pad_rows(array: Any, shards: int, mode: str = "constant") -> Any:
    """With rows added, until the devices can share them equally."""
    missing = -len(array) % shards
    return (
        array.__array_namespace__().pad(array, ((0, missing), (0, 0)), mode) if missing else array
    )


def lay_out(contexts: list[Context], dtype: Any, alpha: Any = 1.0, shards: int = 1) -> Problem:
    if not is_sparse(contexts[0].joint):
        padded = (c._replace(joint=pad_rows(c.joint, shards)) for c in contexts)
        return from_contexts(*padded, alpha=alpha)
    from scipy.sparse import hstack

    joint = hstack([c.joint for c in contexts], format="csr")
    each = -(-joint.shape[0] // shards)
    joint.resize(each * shards, joint.shape[1])
    p_x, p_c = joint.sum(1) / len(contexts), joint.sum(0).astype(dtype)
    given_x = joint.astype(dtype)
    given_x.data[:] = joint.data * np.repeat((p_x >= TINY) / (p_x + TINY), np.diff(joint.indptr))

    def by_device(matrix: Any) -> list[Any]:
        return (
            [matrix[i * each : (i + 1) * each] for i in range(shards)] if shards > 1 else [matrix]
        )

    return Problem(
        p_x.astype(dtype),
        p_c,
        segments.from_sparse(by_device(joint.astype(dtype))),
        segments.from_sparse([part.T for part in by_device(given_x)]),
        *column_terms(contexts, p_c, alpha),
    )


def points_on_sparse(p_xyz: Any, encoders: Any) -> Array:
    """The rate and the relevance, [..., 2], of encoders [..., X, U]."""
    problem = lay_out(contexts_of(p_xyz), p_xyz.dtype)
    points = measure_each(problem, encoders.reshape(-1, *encoders.shape[-2:]))
    return points.reshape(*encoders.shape[:-2], 2)


@jax.jit
def measure_each(problem: Problem, encoders: Array) -> Array:
    return lax.map(lambda one: measure(problem, one.T, matmul(one.T, problem.joint)), encoders)


def sample_of(contexts: list[Context], size: int, dtype: Any, alpha: Any, seed: int) -> Problem:
    """A dense problem of `size` rows, weighted to stand for them all."""
    rows, weights = (slice(None), 1)
    if size < contexts[0].joint.shape[0]:
        rows, weights = choose_rows(contexts[0].joint, size, seed)
    parts = (c.joint[rows].toarray() if is_sparse(c.joint) else c.joint[rows] for c in contexts)
    joints = [(part * weights).astype(dtype) for part in parts]
    return from_contexts(
        *(c._replace(joint=j) for c, j in zip(contexts, joints, strict=True)), alpha=alpha
    )


def choose_rows(joint: Any, size: int, seed: int) -> tuple[Any, Any]:
    """Rows at even steps of importance along an order that keeps like with like; their weights.

    A row matters by its mass and its distance from the average. One that would be chosen twice
    is chosen once, for certain.
    """
    rng, p_x, p_c = np.random.default_rng(seed), joint.sum(1) + TINY, joint.sum(0)
    xp = p_x.__array_namespace__()
    overlap = joint**0.5 @ p_c**0.5 * p_x**0.5
    distance = (p_x - overlap).clip(0)
    importance = distance + p_x * (0.1 * distance.sum() + 1e-6)
    chance = importance * (size / importance.sum())
    for _ in range(6):
        chance = (chance * (size / chance.clip(max=1).sum())).clip(max=1)
    likeness = joint @ rng.random(len(p_c)).astype(p_x.dtype) / p_x
    order = xp.argsort(joint.argmax(axis=1) + likeness)
    cumulative = chance[order].cumsum()
    marks = (np.arange(size) + rng.random()).astype(p_x.dtype) * (cumulative[-1] / size)
    rows = order[cumulative.searchsorted(marks).clip(max=len(p_x) - 1)]
    weights = 1 / (chance[rows] + TINY)
    return rows, (weights / (weights @ p_x[rows]))[:, None]
