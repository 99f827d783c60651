"""What every solver returns."""

from __future__ import annotations

import dataclasses
import enum
from collections.abc import Hashable, Iterator
from typing import TYPE_CHECKING, Self

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array
from numpy.typing import ArrayLike

from ibjax.arrays import Numbers, is_traced, namespace
from ibjax.bottleneck.encoding import cluster_tables, encode
from ibjax.bottleneck.kernel.lanes import Solved
from ibjax.bottleneck.kernel.measure import value
from ibjax.bottleneck.kernel.table import Joint3
from ibjax.bottleneck.runtime.flow import fetch
from ibjax.info.joint import Labels
from ibjax.programs import device_of, standard_promotion

if TYPE_CHECKING:
    from pandas import DataFrame

# A cluster is in use if some x goes to it with more than this probability. Two are duplicates if
# the Bhattacharyya coefficient of their columns is within this of 1.
NEGLIGIBLE = 1e-4


class Status(enum.IntEnum):
    """Why a solve stopped."""

    CONVERGED = 0
    OUT_OF_STEPS = 1  # it took `max_steps`
    BAD_INPUT = 2  # traced input that would have raised an error if it had been concrete


@jax.tree_util.register_dataclass
@dataclasses.dataclass(frozen=True, eq=False)
class Solution:
    """An encoder and its scores in bits. A sweep's arrays have a leading λ axis.

    `solution[i]` picks one λ of a sweep, and a sweep can be iterated over.
    """

    lam: Array
    encoder: Array  # P(u|x), [X, U]
    rate: Array  # I(X;U|Z)
    relevance: Array  # I(Y;U|Z)
    objective: Array  # λ·relevance − (1−λ)·rate
    converged: Array
    steps: Array
    labels: Labels | None = dataclasses.field(default=None, metadata={"static": True})
    table: Array | None = None  # p(u,y,z), [U, Y, Z]
    alpha: float = dataclasses.field(default=1.0, metadata={"static": True})

    @property
    def status(self) -> Numbers:
        """Why it stopped, as the number of a `Status`, for each λ."""
        converged, objective = fetch((self.converged, self.objective))
        xp = namespace(converged, objective)
        unconverged = xp.where(
            xp.isnan(objective), Status.BAD_INPUT.value, Status.OUT_OF_STEPS.value
        )
        return xp.where(converged, Status.CONVERGED.value, unconverged)

    def __getitem__(self, index: int | slice | Numbers) -> Self:
        if not np.ndim(self.lam):
            raise TypeError("this solution is for a single λ; only a sweep can be indexed")
        if isinstance(index, int | np.integer):
            index = range(len(self.lam))[index]  # JAX would clamp a bad index silently.
        return jax.tree.map(lambda array: pick(array, index), self)

    def __iter__(self) -> Iterator[Self]:
        return (self[i] for i in range(len(self.lam)))

    @standard_promotion()
    def encode(self, profiles: ArrayLike) -> Array:
        """P(u|x) of new x: one softmax of how well each cluster's p(u,y,z) fits x's profile.

        Args:
            profiles: p(y|x) as [N, Y], or p(y,z|x) as [N, Y, Z]; or counts.

        Returns:
            The encoder [N, U], or for a sweep [L, N, U].
        """
        if self.table is None:
            raise ValueError("this solution has no table p(u,y,z) to encode with")
        given = profiles if isinstance(profiles, Array) else np.asarray(profiles, float)
        given = given[..., None] if given.ndim == 2 else given
        if given.shape[1:] != self.table.shape[-2:]:
            wanted = ", ".join(map(str, self.table.shape[-2:])).removesuffix(", 1")
            raise ValueError(f"profiles must be [N, {wanted}], but has shape {np.shape(profiles)}")
        table, lam, given = fetch((self.table, self.lam, given))
        totals = given.sum((1, 2), keepdims=True)
        if not is_traced(given) and not (
            (given >= 0).all() and (totals > 0).all() and (totals < np.inf).all()
        ):
            raise ValueError("each of profiles must be finite, not negative and not all zero")
        return jax.device_put(encode(table, lam, (given / totals).astype(table.dtype), self.alpha))

    def to_frame(self) -> DataFrame:
        """As a DataFrame: one λ's encoder with its labels, or a sweep's scores by λ."""
        import pandas as pd

        if np.ndim(self.lam):
            names = ("lam", "rate", "relevance", "objective", "converged", "steps")
            return pd.DataFrame({name: np.asarray(getattr(self, name)) for name in names})
        index = None if self.labels is None else pd.Index(self.labels)
        return pd.DataFrame(np.asarray(self.encoder), index=index).rename_axis(columns="cluster")

    def clusters_in_use(self) -> np.ndarray:
        """How many clusters some x really goes to, with duplicates counted once."""
        encoders = np.asarray(self.encoder)
        counts = [distinct(one).shape[1] for one in encoders.reshape(-1, *encoders.shape[-2:])]
        return np.reshape(counts, encoders.shape[:-2])

    def groups(self) -> list[list[Hashable]]:
        """The values of X, gathered by the cluster that each most probably goes to."""
        if np.ndim(self.lam):
            raise ValueError("groups are for a single λ: pick one with solution[i]")
        groups: dict[int, list[Hashable]] = {}
        for row, cluster in enumerate(distinct(self.encoder).argmax(1)):
            groups.setdefault(cluster, []).append(row if self.labels is None else self.labels[row])
        return list(groups.values())


def pick(array: Numbers, index: int | slice | Numbers) -> Numbers:
    """`array[index]`. On a CPU it goes by NumPy, since JAX would compile it for each new shape."""
    if is_traced(array, index) or not isinstance(array, Array):
        return array[index]
    if array.sharding.num_devices > 1 or device_of(array).platform != "cpu":
        return array[index]
    return jax.device_put(np.asarray(array)[index], array.device if array.committed else None)


def solution_of(solved: Solved, lams: Numbers) -> Solution:
    """In the shape of `lams`: one λ, or a vector."""
    encoders, points, converged, steps = (a.reshape(lams.shape + a.shape[1:]) for a in solved)
    points = points.clip(0)  # Only rounding can take either below zero.
    rate, relevance = points[..., 0], points[..., 1]
    fields: tuple = lams, encoders, rate, relevance, value(points, lams), converged, steps
    return Solution(*fields)


@standard_promotion()
def with_table(solution: Solution, p_xyz: Joint3, alpha: float = 1.0) -> Solution:
    """With what `encode` needs."""
    fields: dict = {"table": cluster_tables(p_xyz, solution.encoder), "alpha": alpha}
    return dataclasses.replace(solution, **fields)


def distinct(encoder: Numbers) -> np.ndarray:
    """The encoder [X, U] without its unused clusters, and with duplicates added together."""
    used = np.asarray(encoder, float)
    used = used[:, used.max(0) > NEGLIGIBLE]
    roots = np.sqrt(used / used.sum(0))
    first_alike = (roots.T @ roots > 1 - NEGLIGIBLE).argmax(0)
    return used @ (first_alike[:, None] == np.unique(first_alike))


def void_unless(valid: Numbers, solution: Solution) -> Solution:
    """Traced input cannot raise an error, so bad input gives NaN and `converged=False`."""
    voided: dict = {
        name: jnp.where(valid, getattr(solution, name), jnp.nan)
        for name in ("rate", "relevance", "objective")
    }
    return dataclasses.replace(solution, converged=solution.converged & valid, **voided)
