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
from ibjax.bottleneck.encoding import cluster_tables, decoder_from, encode
from ibjax.bottleneck.inputs import beta_of
from ibjax.bottleneck.kernel.lanes import Solved
from ibjax.bottleneck.kernel.measure import value
from ibjax.bottleneck.kernel.table import Joint3, product, row_masses
from ibjax.bottleneck.runtime.flow import fetch
from ibjax.display import Column, Summary, concrete, shown_by, summarise_fields
from ibjax.files import PathLike
from ibjax.info.joint import AxisLabels, Labels
from ibjax.info.units import TINY
from ibjax.programs import device_of, standard_promotion
from ibjax.saving import load_model, save_model

if TYPE_CHECKING:
    from pandas import DataFrame

# A cluster is in use if some x goes to it with more than this probability. Two are duplicates if
# the Bhattacharyya coefficient of their columns is within this of 1.
NEGLIGIBLE = 1e-4
STATIC = {"static": True}


class Status(enum.IntEnum):
    """Why a solve stopped."""

    CONVERGED = 0
    OUT_OF_STEPS = 1  # it took `max_steps`
    BAD_INPUT = 2  # traced input that would have raised an error if it had been concrete


def summarise(solution: Solution) -> Summary:
    """A sweep's scores by λ; or one λ's scores, and its groups."""
    names = "lam", "rate", "relevance", "converged", "encoder"
    fields = {name: getattr(solution, name) for name in names}
    lam, encoder = concrete(solution.lam), concrete(solution.encoder)
    if lam is None or encoder is None or encoder.ndim != lam.ndim + 2:
        return summarise_fields("Solution", fields)
    fields = {"lam": lam, "beta": beta_of(lam)} | fields
    if lam.ndim:
        return summarise_fields("Solution", fields | {"clusters": solution.clusters_in_use()})
    groups = solution.groups() if np.isfinite(encoder).all() else []
    members = [", ".join(map(str, group[:25])) for group in groups]
    columns: list[Column] = [("size", list(map(len, groups))), ("group", members)]
    return Summary(summarise_fields("Solution", fields).title, columns)


@shown_by(summarise)
@jax.tree_util.register_dataclass
@dataclasses.dataclass(frozen=True, eq=False, repr=False)
class Solution:
    """An encoder and its scores in bits, as a pytree. A sweep's arrays have a leading λ axis.

    A sweep has a length, `solution[i]` picks one λ, and a cluster keeps its column from one λ to
    the next.

    Attributes:
        lam: λ.
        encoder: P(u|x), [X, U].
        rate: I(X;U|Z), or with α below 1, H(U|Z) − α·H(U|X).
        relevance: I(Y;U|Z).
        objective: λ·relevance − (1−λ)·rate.
        converged: whether the encoder is a fixed point, to the precision in use.
        steps: of the final solve.
        labels: of X, if the table had any; `y_labels` and `z_labels` likewise.
        table: p(u,y,z), [U, Y, Z]. None if over 2²⁷ numbers, or traced from a sparse table.
        alpha: α.
        p_u: p(u), [U].
    """

    lam: Array
    encoder: Array
    rate: Array
    relevance: Array
    objective: Array
    converged: Array
    steps: Array
    labels: Labels | None = dataclasses.field(default=None, metadata=STATIC)
    table: Array | None = None
    alpha: float = dataclasses.field(default=1.0, metadata=STATIC)
    p_u: Array | None = None
    y_labels: Labels | None = dataclasses.field(default=None, metadata=STATIC)
    z_labels: Labels | None = dataclasses.field(default=None, metadata=STATIC)

    @property
    def beta(self) -> Numbers:
        """β = λ/(1−λ)."""
        return beta_of(self.lam)

    @property
    @standard_promotion()
    def entropy(self) -> Numbers:
        """H(U), in bits."""
        p_u = fetch(self._needed("p_u"))
        return (-p_u * namespace(p_u).log2(p_u + TINY)).sum(-1).clip(0)

    @property
    @standard_promotion()
    def decoder(self) -> Numbers:
        """P(y|u,z), as [U, Z, Y]. Uniform where (u, z) never occurs."""
        return decoder_from(fetch(self._needed("table")))

    @property
    def status(self) -> Numbers:
        """Why it stopped, as the number of a `Status`, for each λ."""
        converged, objective = fetch((self.converged, self.objective))
        xp = namespace(converged, objective)
        unconverged = xp.where(
            xp.isnan(objective), Status.BAD_INPUT.value, Status.OUT_OF_STEPS.value
        )
        return xp.where(converged, Status.CONVERGED.value, unconverged)

    def __len__(self) -> int:
        if not np.ndim(self.lam):
            raise TypeError("this solution is for a single λ; only a sweep has points")
        return len(self.lam)

    def __bool__(self) -> bool:
        return True

    def __getitem__(self, index: int | slice | Numbers) -> Self:
        points = range(len(self))
        if isinstance(index, int | np.integer):
            index = points[index]  # JAX would clamp a bad index silently.
        return jax.tree.map(lambda array: pick(array, index), self)

    def __iter__(self) -> Iterator[Self]:
        return (self[i] for i in range(len(self)))

    @standard_promotion()
    def encode(self, profiles: ArrayLike) -> Array:
        """P(u|x) of new x: one softmax of how well each cluster's p(u,y,z) fits x's profile.

        Args:
            profiles: p(y|x) as [N, Y], or p(y,z|x) as [N, Y, Z]; or counts.

        Returns:
            The encoder [N, U], or for a sweep [L, N, U].
        """
        table = self._needed("table")
        given = profiles if isinstance(profiles, Array) else np.asarray(profiles, float)
        given = given[..., None] if given.ndim == 2 else given
        if given.shape[1:] != table.shape[-2:]:
            wanted = ", ".join(map(str, table.shape[-2:])).removesuffix(", 1")
            raise ValueError(f"profiles must be [N, {wanted}], but has shape {np.shape(profiles)}")
        table, lam, given = fetch((table, self.lam, given))
        totals = given.sum((1, 2), keepdims=True)
        if not is_traced(given) and not (
            (given >= 0).all() and (totals > 0).all() and (totals < np.inf).all()
        ):
            raise ValueError("each of profiles must be finite, not negative and not all zero")
        return jax.device_put(encode(table, lam, (given / totals).astype(table.dtype), self.alpha))

    def to_frame(self) -> DataFrame:
        """One λ's encoder with its labels; or the scores of a sweep or a batch, a row for each."""
        import pandas as pd

        if not (shape := np.shape(self.lam)):
            index = None if self.labels is None else pd.Index(self.labels)
            return pd.DataFrame(np.asarray(self.encoder), index).rename_axis(columns="cluster")
        names = ("lam", "rate", "relevance", "objective", "converged", "steps", "beta", "entropy")
        index = pd.MultiIndex.from_product(map(range, shape)) if len(shape) > 1 else None
        return pd.DataFrame({name: np.ravel(getattr(self, name)) for name in names}, index)

    def decoder_frame(self) -> DataFrame:
        """One λ's P(y|u,z) with its labels: a row for each (u, z) that occurs, a column each y."""
        import pandas as pd

        self._require_single("a decoder's frame is")
        table = np.asarray(self._needed("table"))
        (u, z), (_, labels, tasks) = np.nonzero(table.any(1)), table.shape
        index = pd.Index(u, name="cluster")
        if tasks > 1:
            named = pd.Index(self.z_labels or range(tasks), name="z", tupleize_cols=False)
            index = pd.MultiIndex.from_arrays([index, named[z]])
        return pd.DataFrame(self.decoder[u, z], index, pd.Index(self.y_labels or range(labels)))

    def clusters_in_use(self) -> np.ndarray:
        """How many clusters some x really goes to, with duplicates counted once."""
        encoders = np.asarray(self.encoder)
        counts = [distinct(one).shape[1] for one in encoders.reshape(-1, *encoders.shape[-2:])]
        return np.reshape(counts, encoders.shape[:-2])

    def groups(self) -> list[list[Hashable]]:
        """The values of X, gathered by the cluster that each most probably goes to."""
        self._require_single("groups are")
        return groups_of(distinct(self.encoder).argmax(1), self.labels)

    def save(self, path: PathLike, overwrite: bool = False) -> None:
        """Write it to a file, with its labels, for `ibjax.load`."""
        save_model(path, "Solution", vars(fetch(self)), overwrite)

    def _needed(self, name: str) -> Numbers:
        if (array := getattr(self, name)) is None:
            raise ValueError(f"this solution has no {name}; `paper.decoder` takes its encoder")
        return array

    def _require_single(self, subject: str) -> None:
        if np.ndim(self.lam):
            raise ValueError(f"{subject} for a single λ: pick one with solution[i]")


def load(path: PathLike) -> Solution:
    """Read what `Solution.save` wrote.

    Args:
        path: the file. Nothing in it is unpickled.

    Returns:
        The `Solution`. Arrays in float64 stay NumPy's while JAX's x64 is off, and so stay whole.

    Examples:
        >>> ibjax.solve([[9, 1], [1, 9]], 0.75).save("best.npz")
        >>> float(ibjax.load("best.npz").beta)
        3.0
    """
    found = load_model(path, {"Solution": Solution})
    is_exact = jax.dtypes.canonicalize_dtype(found.encoder.dtype) == found.encoder.dtype
    return jax.device_put(found) if is_exact else found


def groups_of(clusters: np.ndarray, labels: Labels | None) -> list[list[Hashable]]:
    groups: dict[int, list[Hashable]] = {}
    for row, cluster in enumerate(clusters):
        groups.setdefault(cluster, []).append(row if labels is None else labels[row])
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
    """With p(u) and p(u,y,z)."""
    encoder = fetch(solution.encoder)
    p_u = product(row_masses(p_xyz).astype(encoder.dtype), encoder)
    fields: dict = {"table": cluster_tables(p_xyz, encoder), "alpha": alpha, "p_u": p_u}
    return dataclasses.replace(solution, **fields)


def with_labels(solution: Solution, labels: AxisLabels) -> Solution:
    return dataclasses.replace(solution, labels=labels.x, y_labels=labels.y, z_labels=labels.z)


def distinct(encoder: Numbers) -> np.ndarray:
    """The encoder [X, U] without its unused clusters, and with duplicates added together."""
    used = np.asarray(encoder, float)
    used = used[:, used.max(0) > NEGLIGIBLE]
    roots = np.sqrt(used / used.sum(0))
    first_alike = (roots.T @ roots > 1 - NEGLIGIBLE).argmax(0) if used.size else np.zeros(0)
    return used @ (first_alike[:, None] == np.unique(first_alike))


def void_unless(valid: Numbers, solution: Solution) -> Solution:
    """Traced input cannot raise an error, so bad input gives NaN and `converged=False`."""
    voided: dict = {
        name: jnp.where(valid, getattr(solution, name), jnp.nan)
        for name in ("rate", "relevance", "objective")
    }
    return dataclasses.replace(solution, converged=solution.converged & valid, **voided)
