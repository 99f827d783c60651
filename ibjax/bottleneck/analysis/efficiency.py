"""How far an encoder lies from the curve, and how like the nearest optimal one it is."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from ibjax.bottleneck import inputs
from ibjax.bottleneck.analysis.curve import points_of
from ibjax.bottleneck.analysis.frontier import RATE, RELEVANCE, locate, slope_of, trace
from ibjax.bottleneck.inputs import JointLike, NumbersLike
from ibjax.bottleneck.kernel.measure import value
from ibjax.bottleneck.kernel.table import Joint3, row_masses
from ibjax.bottleneck.paper import points_of_encoders
from ibjax.bottleneck.runtime.flow import fetch
from ibjax.bottleneck.runtime.sizes import resize
from ibjax.bottleneck.solution import Solution
from ibjax.display import brief
from ibjax.info.units import TINY
from ibjax.seeds import Seed

# A curve of this table has its own scores to within rounding, which is far below this.
MISMATCH_BITS = 1e-3
# Encoders that tell less than this about a copy of themselves are constant.
NO_BITS = 1e-9


@brief
class Efficiency(NamedTuple):
    """Where encoders lie beside the curve. Each field has their shape in front; scores are bits.

    Attributes:
        rate: the encoder's own.
        relevance: the encoder's own.
        shortfall: L(rate) − relevance, which is the least of (best f − its f)/λ over λ.
        excess_rate: rate − the least rate with this relevance.
        lam: the λ at which the encoder comes closest to optimal.
        nearest: the optimal encoder at that λ, [X, U].
        gnid: the gNID between the encoder and that one.
    """

    rate: np.ndarray
    relevance: np.ndarray
    shortfall: np.ndarray
    excess_rate: np.ndarray
    lam: np.ndarray
    nearest: np.ndarray
    gnid: np.ndarray

    @property
    def beta(self) -> np.ndarray:
        """β = λ/(1−λ)."""
        return inputs.beta_of(self.lam)


type Distances = tuple[float, float, float, np.ndarray]  # shortfall, excess rate, λ, nearest


def distance_between(p_x: np.ndarray, first: np.ndarray, second: np.ndarray) -> float:
    def information(a: np.ndarray, b: np.ndarray) -> float:
        p = (a.T * p_x) @ b
        return np.sum(p * np.log2(p * p.sum() / (np.outer(p.sum(1), p.sum(0)) + TINY) + TINY))

    u, v = (np.asarray(one[:, one.any(0)], float) for one in (first, second))
    most = max(information(u, u), information(v, v))
    return 1 - information(u, v) / most if most > NO_BITS else 0.0


def gnid(joint: JointLike, first: NumbersLike, second: NumbersLike) -> float:
    """The generalised normalised information distance of two encoders (Zaslavsky et al. 2018).

    gNID = 1 − I(U;V) / max(I(U;U′), I(V;V′)), where all four are drawn independently given X.

    Args:
        joint: probabilities or counts, [X, Y] or [X, Y, Z]. Only p(x) matters.
        first: P(u|x), [X, U].
        second: P(v|x), [X, V].

    Returns:
        0 for encoders that differ only in the order of their clusters, and 1 for independent ones.

    Examples:
        >>> ibjax.gnid([[9, 1], [1, 9]], [[1, 0], [0, 1]], [[1], [1]])
        1.0
    """
    inputs.require_concrete(joint, first, second)
    p_xyz, _ = inputs.as_joint(joint, np.float64, keep_sparse=True)
    u, v = inputs.as_encoder(first, p_xyz, "first"), inputs.as_encoder(second, p_xyz, "second")
    return float(distance_between(np.asarray(row_masses(p_xyz)), np.asarray(u), np.asarray(v)))


def stacked(encoders: Sequence[np.ndarray]) -> np.ndarray:
    """Along a new axis, each as wide as the widest."""
    width = max(encoder.shape[-1] for encoder in encoders)
    return np.stack([resize(encoder, width) for encoder in encoders])


def from_search(
    joint: JointLike, points: np.ndarray, clusters: int | None, alpha: float, seed: Seed
) -> list[Distances]:
    """By solving until the curve is known just above and just beside each point."""
    targets = [(axis, point[axis]) for point in points for axis in (RATE, RELEVANCE)]
    hull = trace(joint, clusters, targets, alpha, seed)

    def distances(rate: float, relevance: float) -> Distances:
        rates, relevances = np.transpose([corner.point for corner in hull])
        left, right, share = locate(hull, RATE, rate)
        return (
            np.interp(rate, rates, relevances) - relevance,
            rate - np.interp(relevance, relevances, rates),
            slope_of(left, right),
            (right if share > 0.5 else left).encoder,
        )

    return [distances(*point) for point in points]


def from_curve(p_xyz: Joint3, points: np.ndarray, curve: Solution, alpha: float) -> list[Distances]:
    """Over the λ of a curve that is already known."""
    if not isinstance(curve, Solution) or np.ndim(curve.lam) != 1:
        raise ValueError("curve must be what `curve` or `sweep` returned")
    if curve.alpha != alpha:
        raise ValueError(f"curve was solved with alpha={curve.alpha:g}, but alpha is {alpha:g}")
    best, encoders = points_of(curve), np.asarray(curve.encoder)
    last = best[:, RATE].argmax()
    if encoders.shape[1] != p_xyz.shape[0] or not np.allclose(
        points_of_encoders(p_xyz, encoders[last].astype(p_xyz.dtype), alpha),
        best[last],
        atol=MISMATCH_BITS,
    ):
        raise ValueError("curve was not solved for this joint")
    lams = np.asarray(curve.lam, float)

    def distances(point: np.ndarray) -> Distances:
        behind = value(best - point, lams)
        upward, sideways = (
            np.divide(behind, share, np.full(len(lams), np.inf), where=share > 0)
            for share in (lams, 1 - lams)
        )
        # The points of a straight part share one λ.
        tied = np.flatnonzero(lams == lams[upward.argmin()])
        nearest = tied[abs(best[tied, RATE] - point[RATE]).argmin()]
        return upward.min(), sideways.min(), lams[nearest], encoders[nearest]

    return list(map(distances, points))


def efficiency(
    joint: JointLike,
    encoder: NumbersLike,
    clusters: int | None = None,
    *,
    curve: Solution | None = None,
    alpha: float = 1.0,
    seed: Seed = 0,
) -> Efficiency:
    """How far encoders lie from the curve, and how like the nearest optimal ones they are.

    The shortfall is min over λ of (best f − the encoder's f)/λ: in studies of naming, ε.

    Args:
        joint: probabilities or counts, [X, Y] or [X, Y, Z]; dense, or SciPy sparse.
        encoder: P(u|x) as [X, U]; or many, as [N, X, U] or a list whose U may differ.
        clusters: the most that an optimal encoder may use. By default |X|.
        curve: a sweep of this joint. Nothing is then solved, and the least is over its λ alone.
        alpha: as in `solve`.
        seed: as in `solve`.

    Returns:
        An `Efficiency`.

    Examples:
        >>> found = ibjax.efficiency([[1, 0], [1, 0], [0, 2]], [[1, 0], [0, 1], [0, 1]])
        >>> round(float(found.shortfall), 3)
        0.5
    """
    inputs.require_concrete(joint, encoder, curve)
    p_xyz, alpha = inputs.as_joint(joint, keep_sparse=True)[0], inputs.as_alpha(alpha)
    if isinstance(encoder, list | tuple) and encoder and np.ndim(encoder[0]) == 2:
        encoder = stacked([np.asarray(inputs.as_encoder(one, p_xyz)) for one in encoder])
    encoders = np.asarray(inputs.as_encoder(encoder, p_xyz, batch=True))
    flat, shape = encoders.reshape(-1, *encoders.shape[-2:]), encoders.shape[:-2]
    points = np.array([fetch(points_of_encoders(p_xyz, one, alpha)) for one in flat], float).clip(0)
    if curve is None:
        found = from_search(joint, points, clusters, alpha, seed)
    else:
        found = from_curve(p_xyz, points, curve, alpha)
    *distances, nearest = zip(*found, strict=True)
    nearest = tuple(one[:, : np.flatnonzero(one.any(0))[-1] + 1] for one in nearest)
    p_x = np.asarray(row_masses(p_xyz), float)
    unlike = [distance_between(p_x, *pair) for pair in zip(flat, nearest, strict=True)]
    fields = map(np.asarray, (*points.T, *distances, stacked(nearest), unlike))
    return Efficiency(*(field.reshape(shape + field.shape[1:])[()] for field in fields))
