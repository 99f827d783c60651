"""Encoding a new x. The best encoder sees x only through its profile p(y,z|x)."""

import numpy as np

from ibjax.arrays import Numbers, Scalar, is_traced, namespace
from ibjax.bottleneck.kernel.table import Joint3, product
from ibjax.bottleneck.runtime.memory import aligned_zeros
from ibjax.info.sparse import is_sparse
from ibjax.info.units import TINY

# A solution keeps its tables unless they are over this many numbers.
MOST_CELLS = 2**27
# At this temperature α(1−λ), an encoder is as hard as at 0.
COLDEST = 1e-9


def cluster_tables(p_xyz: Joint3, encoders: Numbers) -> Numbers | None:
    """p(u,y,z) = Σₓ P(u|x)·p(x,y,z), [..., U, Y, Z]."""
    (*lams, rows, clusters), (_, labels, tasks) = encoders.shape, p_xyz.shape
    shape, flat = (*lams, clusters, labels, tasks), p_xyz.reshape(rows, labels * tasks)
    if np.prod(shape) > MOST_CELLS:
        return None
    if is_traced(p_xyz, encoders):
        return None if is_sparse(flat) else product(encoders.mT, flat).reshape(shape)
    tables = aligned_zeros((np.prod(lams, dtype=int), clusters, labels * tasks), encoders.dtype)
    for table, encoder in zip(tables, np.reshape(encoders, (-1, rows, clusters)), strict=True):
        # Most clusters are empty, and memory that is never written costs nothing.
        live = np.flatnonzero(encoder.any(0))
        table[live] = encoder[:, live].T @ flat
    return tables.reshape(shape)


def decoder_from(table: Numbers) -> Numbers:
    """P(y|u,z) as [..., U, Z, Y], from p(u,y,z). Uniform where (u, z) never occurs."""
    masses = namespace(table).where(table.any(-2, keepdims=True), table, 1).mT
    return masses / masses.sum(-1, keepdims=True)


def encode(table: Numbers, lam: Scalar, profiles: Numbers, alpha: float = 1.0) -> Numbers:
    """P(u|x) ∝ exp(Σ p(y,z|x)·[λ·log p(u,y,z) − (2λ−1)·log p(u,z)] / α(1−λ)).

    `table` is [..., U, Y, Z], `lam` [...], and `profiles` [N, Y, Z]. The result is [..., N, U].
    """
    xp = namespace(table, lam, profiles)
    lam = xp.asarray(lam, table.dtype)[..., None, None, None]
    by_task = table.sum(-2, keepdims=True)
    fit = lam * xp.log(table + TINY) + (1 - 2 * lam) * xp.log(by_task + TINY)
    flat = profiles.reshape(len(profiles), -1)
    scores = product(flat, fit.reshape(*fit.shape[:-2], -1).mT) / flat.sum(1, keepdims=True)
    scores = xp.where(by_task.sum(-1).mT > 0, scores, -1 / TINY)
    temperature = (alpha * (1 - lam[..., 0])).clip(COLDEST)
    weights = xp.exp((scores - scores.max(-1, keepdims=True)).clip(-1e9) / temperature)
    return weights / weights.sum(-1, keepdims=True)
