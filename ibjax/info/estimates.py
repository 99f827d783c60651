"""Information measures estimated from counts, in bits. They run on the host, in float64."""

import sys
from collections.abc import Mapping
from typing import Any

import numpy as np

from ibjax.info.estimators import entropies, estimator, plugin
from ibjax.info.joint import Joint, unlabel
from ibjax.info.sparse import from_cells, is_sparse, margin, to_dense, to_sparse
from ibjax.info.units import LN2


def as_cells(counts: Any, method: str = "plugin", name: str = "counts") -> Any:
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
    if not np.isfinite(values).all():
        raise ValueError(f"{name} contains NaN or infinite values")
    if (values < 0).any():
        raise ValueError(f"{name} contains negative values, such as {values.min():g}")
    if not values.any():
        raise ValueError(f"{name} is empty or all zero: there are no samples")
    if (
        estimator(method) is not plugin
        and not whole
        and (fractions := values[values != np.rint(values)]).size
    ):
        raise ValueError(
            f"{method} needs whole counts of samples, but {name} has fractional ones, such as "
            f'{fractions[0]:g}; for probabilities, pass method="plugin"'
        )
    return values if cells is None else from_cells(values, cells.coords, cells.shape)


def margin_counts(cells: Any, axes: Any) -> np.ndarray:
    """Flat, and perhaps with zeros."""
    if is_sparse(cells):
        return margin(cells, *axes)[0]
    others = tuple(set(range(cells.ndim)) - set(axes))
    return (cells.sum(others) if others else cells).ravel()


def margin_entropy(cells: Any, axes: Any, method: str) -> float:
    """Symbols with equal counts have equal shares, and few counts are distinct."""
    counts, times = np.unique(margin_counts(cells, axes), return_counts=True)
    seen = counts > 0
    return float(entropies(counts[seen], np.zeros(seen.sum(), int), method, times[seen])[0])


def estimate_entropy(counts: Any, method: str = "jvhw") -> float:
    """The entropy of the distribution behind these counts; of all axes together, if several.

    `method` is "jvhw", "plugin", "miller-madow" or "chao-shen".

    >>> estimate_entropy([2, 1, 1], "plugin"), round(estimate_entropy([2, 1, 1], "miller-madow"), 3)
    (1.5, 1.861)
    """
    cells = as_cells(counts, method)
    return margin_entropy(cells, range(cells.ndim), method)


def estimate_mutual_information(joint_counts: Any, method: str = "jvhw") -> float:
    """I(X;Y) from counts [X, Y], or I(X;Y|Z) from [X, Y, Z]: entropies added up, and at least 0.

    >>> estimate_mutual_information([[5, 0], [0, 5]], "plugin")
    1.0
    """
    cells = as_cells(joint_counts, method, "joint_counts")
    if cells.ndim not in (2, 3):
        raise ValueError(f"joint_counts must be [X, Y] or [X, Y, Z], but has shape {cells.shape}")
    z = (2,) if cells.ndim == 3 else ()
    x, y, both = (margin_entropy(cells, (*axes, *z), method) for axes in ((0,), (1,), (0, 1)))
    return max(x + y - both - (margin_entropy(cells, z, method) if z else 0), 0.0)


def estimate_renyi_entropy(counts: Any, order: float) -> float:
    """The plug-in estimate of log₂(Σ pᵅ)/(1−α), for any order α > 0: Shannon's at 1, min at ∞.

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


def by_label(counts: Any) -> Mapping | None:
    pd = sys.modules.get("pandas")  # Nobody holds a pandas object without having imported it.
    if isinstance(counts, Joint):
        cells = to_sparse(counts.counts)
        axes = (
            [labels[i] for i in at] for labels, at in zip(counts.labels, cells.coords, strict=True)
        )
        keys = (key if len(key) > 1 else key[0] for key in zip(*axes, strict=True))
        counts = dict(zip(keys, cells.data, strict=True))
    if isinstance(counts, Mapping) or (pd and isinstance(counts, pd.Series)):
        return {key if key == key else None: n for key, n in counts.items()}  # NaN is not itself.
    return None


def estimate_cross_entropy(counts: Any, reference: Any, smoothing: float = 0.0) -> float:
    """−Σ p·log₂ q, with p from `counts` and q from `reference`.

    Counts with labels are matched by them. `smoothing` is added to each count of the reference;
    without it, a symbol that the reference lacks makes the result infinite.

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


def estimate_kl_divergence(counts: Any, reference: Any, smoothing: float = 0.0) -> float:
    """D(p‖q): the cross-entropy less the plug-in entropy of p."""
    cross = estimate_cross_entropy(counts, reference, smoothing)
    return max(cross - estimate_entropy(counts, "plugin"), 0.0)


def pairwise_information(frame: Any, method: str = "jvhw", *, bins: int = 8) -> Any:
    """A DataFrame of the mutual information of each two columns, with entropies on its diagonal.

    Missing is one more value. Continuous columns are put into `bins` bins, with a warning.
    """
    import pandas as pd

    from ibjax.info.columns import learn_table
    from ibjax.info.tally import Tally

    columns, codes = learn_table(frame, bins)
    names = pd.Index([column.name for column in columns], tupleize_cols=False)
    return pd.DataFrame(Tally(codes).pairwise(method), names, names)
