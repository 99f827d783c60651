"""Information measures estimated from counts, in bits. They run on the host, in float64."""

from __future__ import annotations

import collections
import math
import sys
import unicodedata
import warnings
from collections.abc import Hashable, Iterable, Mapping
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import ArrayLike

from ibjax.info.estimators import entropies, estimator, plugin
from ibjax.info.joint import Joint, Labels, unlabel
from ibjax.info.sparse import from_cells, is_sparse, margin, renumber, to_dense, to_sparse
from ibjax.info.units import LN2
from ibjax.inputs import check_finite, check_masses

if TYPE_CHECKING:
    from pandas import DataFrame, Series
    from scipy.sparse import coo_array, sparray

    from ibjax.info.values import FrameLike

type Counts = ArrayLike | Joint | Mapping[Hashable, float] | Series | DataFrame | sparray
type Table = np.ndarray | coo_array
NO_ESTIMATE = "nearly every value is seen only once, so there is no estimate"


def as_cells(counts: Counts, method: str | None = "plugin", name: str = "counts") -> Table:
    """A table of any rank, checked: an array of floats, or a sparse one's cells."""
    try:
        table = unlabel(list(counts.values()) if isinstance(counts, Mapping) else counts)[0]
        cells = to_sparse(table) if is_sparse(table) else None
        values = np.asarray(table if cells is None else cells.data)
        whole = values.dtype.kind in "biu"
        values = values.astype(float, casting="same_kind")
        if not values.ndim:
            raise TypeError("it is one number")
    except (TypeError, ValueError) as error:
        raise ValueError(
            f"{name} must be an array of numbers; `count` makes one from samples"
        ) from error
    check_finite(values, name)
    check_masses(values, name)
    if not values.any():
        raise ValueError(f"{name} is empty or all zero: there are no samples")
    if (
        estimator(method) is not plugin
        and not whole
        and (fractions := values[values != np.rint(values)]).size
    ):
        raise ValueError(
            f"{method or 'the estimate'} needs whole counts of samples, but {name} has "
            f'fractional ones, such as {fractions[0]:g}; for probabilities, pass method="plugin"'
        )
    return values if cells is None else from_cells(values, cells.coords, cells.shape)


def margin_counts(cells: Table, axes: Iterable[int]) -> np.ndarray:
    """Flat, and perhaps with zeros."""
    if is_sparse(cells):
        return margin(cells, *axes)[0]
    others = tuple(set(range(cells.ndim)) - set(axes))
    return (cells.sum(others) if others else cells).ravel()


def margin_entropy(cells: Table, axes: Iterable[int], method: str | None) -> float:
    """Symbols with equal counts have equal shares, and few counts are distinct."""
    counts, times = np.unique(margin_counts(cells, axes), return_counts=True)
    seen = counts > 0
    return float(entropies(counts[seen], np.zeros(seen.sum(), int), method, times[seen])[0])


def or_warn(bits: float) -> float:
    if math.isnan(bits):
        warnings.warn(f"{NO_ESTIMATE}: it needs more samples, or fewer values", stacklevel=3)
    return bits


def estimate_entropy(counts: Counts, method: str | None = None) -> float:
    """The entropy of the distribution behind these counts; of all axes together, if several.

    Args:
        counts: whole numbers, of any shape.
        method: "jvhw", "plugin", "miller-madow" or "chao-shen". By default, JVHW less 1/2n nats.

    Returns:
        Bits. By default NaN, with a warning, if nearly every value is seen once.

    Examples:
        >>> estimate_entropy([2, 1, 1], "plugin")
        1.5
        >>> round(estimate_entropy([2, 1, 1], "miller-madow"), 3)
        1.861
    """
    cells = as_cells(counts, method)
    return or_warn(margin_entropy(cells, range(cells.ndim), method))


def estimate_mutual_information(joint_counts: Counts, method: str | None = None) -> float:
    """I(X;Y) = H(X) + H(Y) − H(X,Y), or I(X;Y|Z), and at least 0.

    Args:
        joint_counts: whole numbers, [X, Y] or [X, Y, Z].
        method: an estimator of those entropies. By default the estimate is corrected for chance,
            and leaves out the samples whose X or Y is labelled as missing.

    Returns:
        Bits. By default NaN, with a warning, if nearly every value of X or Y is seen once.

    Examples:
        >>> estimate_mutual_information([[5, 0], [0, 5]], "plugin")
        1.0
    """
    cells = as_cells(joint_counts, method, "joint_counts")
    if cells.ndim not in (2, 3):
        raise ValueError(f"joint_counts must be [X, Y] or [X, Y, Z], but has shape {cells.shape}")
    if method is None:
        labels = joint_counts.labels if isinstance(joint_counts, Joint) else ()
        return or_warn(beyond_chance(cells, labels))
    z = (2,) if cells.ndim == 3 else ()
    x, y, both = (margin_entropy(cells, (*axes, *z), method) for axes in ((0,), (1,), (0, 1)))
    return max(x + y - both - (margin_entropy(cells, z, method) if z else 0), 0.0)


def beyond_chance(table: Table, labels: tuple[Labels, ...]) -> float:
    from ibjax.info import chance

    if is_sparse(table):
        table.sum_duplicates()
    (x, y, *z), counts = (table.coords, table.data) if is_sparse(table) else filled(table)
    kept = counts > 0
    for places, own in zip((x, y), labels, strict=False):
        kept &= np.array([canonical(label) is not None for label in own])[places]
    if not kept.any():
        raise ValueError("no sample has both an X and a Y")
    cells = chance.Cells(z[0] if z else np.zeros_like(x), x, y, counts)
    if not kept.all():
        cells = chance.Cells(*(field[kept] for field in cells))
    if z:
        strata, tables = renumber(cells.table.astype(np.int64), table.shape[2])
        rows, columns = (
            renumber(tables * np.int64(size) + places, len(strata) * size)[1]
            for places, size in zip(cells[1:3], table.shape, strict=False)
        )
        cells = chance.Cells(tables, rows, columns, cells.counts)
    each = chance.evidence_of(cells, cells.table.max() + 1)
    return float(chance.information(chance.Evidence(*map(np.sum, each))))


def filled(table: np.ndarray) -> tuple[tuple[np.ndarray, ...], np.ndarray]:
    coords = table.nonzero()
    return coords, table[coords]


def estimate_renyi_entropy(counts: Counts, order: float) -> float:
    """The plug-in estimate of Rényi's entropy, log₂(Σ pᵅ)/(1−α).

    Args:
        counts: of any shape, or by label.
        order: α, above 0. At 1 it is Shannon's entropy, and at ∞ the min-entropy.

    Returns:
        Bits.

    Examples:
        >>> estimate_renyi_entropy([2, 1, 1], float("inf"))
        1.0
    """
    if not order > 0:
        raise ValueError(f"order must be above 0, but is {order}")
    cells = as_cells(counts)
    filled = margin_counts(cells, range(cells.ndim))
    p = filled[filled > 0] / filled.sum()
    logs = np.log(p)
    if order in (1, np.inf):
        return float(abs(p @ logs if order == 1 else logs.max()) / LN2)
    # Written to keep its digits near order 1, and not to overflow far from it.
    exponents = (order - 1) * logs
    top = exponents.max()
    near = np.log1p(p @ np.expm1(exponents)) if abs(exponents).max() < 1 else None
    log_sum = top + np.log(p @ np.exp(exponents - top)) if near is None else near
    return float(abs(log_sum / (1 - order)) / LN2)


def canonical(label: Hashable) -> Hashable:
    """One form for equal labels. Each kind of missing value, such as NaN, becomes None."""
    pd = sys.modules.get("pandas")  # Nobody holds a pandas object without having imported it.
    if isinstance(label, tuple):
        return tuple(map(canonical, label))
    if isinstance(label, str):
        return unicodedata.normalize("NFC", label)
    return None if (pd and label is pd.NA) or label != label else label


def by_label(counts: Counts) -> Mapping[Hashable, float] | None:
    """Each cell's count under its labels, if it has any."""
    pd = sys.modules.get("pandas")
    pairs: Iterable[tuple[Hashable, float]] | None = None
    if isinstance(counts, Joint):
        cells = to_sparse(counts.counts)
        axes = (
            [labels[i] for i in at] for labels, at in zip(counts.labels, cells.coords, strict=True)
        )
        keys = (key if len(key) > 1 else key[0] for key in zip(*axes, strict=True))
        pairs = zip(keys, cells.data, strict=True)
    elif pd and isinstance(counts, pd.DataFrame):
        is_deep = counts.columns.nlevels > 1
        keys = ((x, *y) if is_deep else (x, y) for x in counts.index for y in counts.columns)
        pairs = zip(keys, counts.to_numpy().ravel(), strict=True)
    elif isinstance(counts, Mapping) or (pd and isinstance(counts, pd.Series)):
        pairs = counts.items()
    if pairs is None:
        return None
    as_cells(counts)
    found: dict[Hashable, float] = collections.defaultdict(float)
    for key, count in pairs:
        found[canonical(key)] += count
    return found


def estimate_cross_entropy(counts: Counts, reference: Counts, smoothing: float = 0.0) -> float:
    """−Σ p·log₂ q, with p from `counts` and q from `reference`.

    Args:
        counts: of any shape, or by label.
        reference: likewise. Counts with labels are matched by them.
        smoothing: added to each count of the reference. Without it, a symbol that the reference
            lacks makes the result infinite.

    Returns:
        Bits.

    Examples:
        >>> estimate_cross_entropy({"a": 1}, {"b": 3, "a": 1})
        2.0
    """
    if not 0 <= smoothing < np.inf:
        raise ValueError(f"smoothing must be 0 or more, but is {smoothing}")
    first, second = by_label(counts), by_label(reference)
    if first is not None and second is not None:
        keys = {**first, **second}
        counts, reference = ([one.get(key, 0) for key in keys] for one in (first, second))
    p, q = to_dense(as_cells(counts)), to_dense(as_cells(reference, name="reference")) + smoothing
    if p.shape != q.shape:
        raise ValueError(f"counts has shape {p.shape}, but reference has {q.shape}")
    q /= q.sum()
    with np.errstate(divide="ignore"):
        return float(abs(np.vdot(p, np.log2(np.where(p > 0, q, 1)))) / p.sum())


def estimate_kl_divergence(counts: Counts, reference: Counts, smoothing: float = 0.0) -> float:
    """D(p‖q) = Σ p·log₂ p/q, with p from `counts` and q from `reference`.

    Args:
        counts: of any shape, or by label.
        reference: likewise. Counts with labels are matched by them.
        smoothing: added to each count of the reference. Without it, a symbol that the reference
            lacks makes the result infinite.

    Returns:
        Bits.

    Examples:
        >>> estimate_kl_divergence([1, 0], [1, 1])
        1.0
    """
    cross = estimate_cross_entropy(counts, reference, smoothing)
    return max(cross - estimate_entropy(counts, "plugin"), 0.0)


def pairwise_information(
    frame: FrameLike, method: str | None = None, *, bins: int = 8
) -> DataFrame:
    """The mutual information of each two columns, over the rows that have both.

    Args:
        frame: a DataFrame of samples.
        method: as in `estimate_mutual_information`.
        bins: for each continuous column. A warning names those.

    Returns:
        A DataFrame [columns, columns] of bits, with the entropies on its diagonal.

    Examples:
        >>> pairwise_information({"a": [0, 1] * 9, "b": [1, 0] * 9}, "plugin").to_numpy().tolist()
        [[1.0, 1.0], [1.0, 1.0]]
    """
    import pandas as pd

    from ibjax.info.columns import learn_table
    from ibjax.info.pairs import pairs_of
    from ibjax.info.tally import Tally

    estimator(method)
    columns, codes = learn_table(frame, bins)
    names = pd.Index([column.name for column in columns], tupleize_cols=False)
    bits, _, samples = pairs_of(Tally(codes), method)
    if unknown := names[np.isnan(bits.diagonal()) & (samples.diagonal() > 0)].tolist():
        warnings.warn(f"in {unknown}, {NO_ESTIMATE}", stacklevel=2)
    return pd.DataFrame(bits, names, names)
