"""Mutual information from samples, with an interval and a test of independence."""

import functools

import numpy as np
from scipy.special import stdtrit

from ibjax.info import chance
from ibjax.info.counting import Windows
from ibjax.info.estimates import or_warn
from ibjax.info.neighbours import Variable, by_neighbours, together, tree_of
from ibjax.info.values import FrameLike
from ibjax.info.variables import as_variable, gaussian_twin, straightened
from ibjax.seeds import Seed, as_seed

LEAST_SAMPLES = 20
# The interval comes from estimates on this many parts of the samples, dealt out this many times.
PARTS, DEALS = 10, 3
# Under a strong dependence the parts vary less than new samples would, by up to this factor.
WIDENING = 1.2
# The bias that is left is taken to be up to this share of how much more a part has. That holds if
# it falls at least as fast as the fifth root of the samples.
BIAS_SHARE = 1.7
# The test draws up to this many surrogates, and stops once this many have as much information
# (Besag and Clifford).
SURROGATES, ENOUGH = 199, 10
# Given a continuous Z, Y is shuffled among this many samples of nearly the same z.
ALIKE = 8
# A series is thinned to where the product of X's and Y's autocorrelations falls under this.
FORGOTTEN = 0.05
# Up to this many of the thinned series, from different starts, are averaged.
STARTS = 4

type Triple = tuple[Variable, Variable, Variable]


def counted(x: Variable, y: Variable, z: Variable) -> chance.Evidence:
    cells, counts = np.unique(together(x, y, z).codes, return_index=True, return_counts=True)[1:]
    strata, rows, columns = (together(z, own).codes[cells] for own in (z, x, y))
    each = chance.evidence_of(chance.Cells(strata, rows, columns, counts), strata.max() + 1)
    return chance.Evidence(*map(np.sum, each))


def is_discrete(*variables: Variable) -> bool:
    return not any(variable.points.size for variable in variables)


def raw_bits(x: Variable, y: Variable, z: Variable) -> float:
    """Neither clipped at zero nor corrected by a twin."""
    if not is_discrete(x, y, z):
        return by_neighbours(x, y, z)
    evidence = counted(x, y, z)
    return float((evidence.found - evidence.chance) / evidence.samples / np.log(2))


def estimate(x: Variable, y: Variable, z: Variable, rng: np.random.Generator) -> float:
    if is_discrete(x, y, z):
        return float(chance.information(counted(x, y, z)))
    bits, widths = by_neighbours(x, y, z), [own.points.shape[1] for own in (x, y, z)]
    if widths[0] and widths[1] and 2 < sum(widths) < len(x.codes) / LEAST_SAMPLES:
        # In several dimensions neighbours fall short, by about as much as on a Gaussian source
        # with the same correlations, whose information is known.
        twin, known = gaussian_twin(*straightened(x, y, z), rng)
        bits += max(known - by_neighbours(*twin), 0)
    return bits


def memory_of(variable: Variable) -> np.ndarray:
    """At each lag, the largest autocorrelation of its columns and of its commonest categories."""
    common = np.argsort(-np.bincount(variable.codes))[:8]
    columns = np.hstack([variable.points, variable.codes[:, None] == common])
    spectra = abs(np.fft.rfft(columns - columns.mean(0), 2 * len(columns), 0)) ** 2
    covariances = np.fft.irfft(spectra, axis=0)[: len(columns)]
    return abs(covariances / (covariances[0] + 1e-9)).max(1)


class Information:
    """An estimate in bits, its 95% interval, and the p-value of X and Y's independence given Z.

    The interval and the p-value take longer than the estimate, and are computed on first use.
    """

    def __init__(self, samples: Triple, series: bool, seed: int) -> None:
        self._series, self._seed, count = series, seed, len(samples[0].codes)
        stride = 1
        if series:
            is_forgotten = memory_of(samples[0]) * memory_of(samples[1]) < FORGOTTEN
            stride = int(np.clip(is_forgotten.argmax(), 1, count // LEAST_SAMPLES))
        starts = np.unique(np.arange(STARTS) * stride // STARTS)
        self._thinned = [part_of(samples, slice(start, None, stride)) for start in starts]
        self._is_constant = any(is_discrete(own) and not own.codes.any() for own in samples[:2])
        rng = np.random.default_rng([seed, 1])
        self._bits = float(np.mean([estimate(*own, rng) for own in self._thinned]))
        self.bits = 0.0 if self._is_constant else or_warn(max(self._bits, 0.0))

    def __repr__(self) -> str:
        return f"Information(bits={self.bits:.4f})"

    def __float__(self) -> float:
        return self.bits

    @property
    def low(self) -> float:
        return self._interval[0]

    @property
    def high(self) -> float:
        return self._interval[1]

    @functools.cached_property
    def _interval(self) -> tuple[float, float]:
        """Estimates on parts show the variance (Holmes and Nemenman), and how the bias falls."""
        if self._is_constant:
            return 0.0, 0.0
        samples, rng = self._thinned[0], np.random.default_rng([self._seed, 2])
        count = len(samples[0].codes)
        parts = int(np.clip(count // LEAST_SAMPLES, 2, PARTS))
        deals = (
            [np.arange(count)] if self._series else [rng.permutation(count) for _ in range(DEALS)]
        )
        split = (np.array_split(order, parts) for order in deals)
        bits = np.array([[raw_bits(*part_of(samples, own)) for own in deal] for deal in split])
        error = np.sqrt(bits.var(1, ddof=1).mean() / parts)
        margin = WIDENING * error * stdtrit((parts - 1) * (1 + len(deals)) / 2, 0.975)
        whole = raw_bits(*samples)
        # A drift within the noise is no sign of bias, and any that was corrected is gone.
        drift = whole - bits.mean()
        bias = np.sign(drift) * max(BIAS_SHARE * (abs(drift) - error) - abs(self._bits - whole), 0)
        low = min(self._bits, whole) - margin + min(bias, 0)
        high = max(self.bits, whole) + margin + max(bias, 0)
        return float(max(low, 0)), float(high)

    @functools.cached_property
    def p_value(self) -> float:
        """How often Y shuffled among samples of like z, or shifted in a series, says as much."""
        (x, y, z), rng = self._thinned[0], np.random.default_rng([self._seed, 3])
        if self._is_constant:
            return 1.0
        if is_discrete(x, y, z) and not self._series:
            return float(chance.p_value(counted(x, y, z)))
        count, observed, matched = len(x.codes), raw_bits(x, y, z), 0
        order, groups = alike(z, self._series)
        sizes = np.bincount(groups)[groups]
        firsts, source = groups.searchsorted(groups), np.empty(count, int)
        for drawn in range(1, SURROGATES + 1):
            if self._series:
                shift = (rng.uniform(0.05, 0.95) * sizes).astype(int)
                source[order] = order[firsts + (np.arange(count) - firsts + shift) % sizes]
            else:
                source[order] = order[np.argsort(groups + rng.random(count))]
            matched += not raw_bits(x, y.part(source), z) < observed
            if matched == ENOUGH:
                return matched / drawn
        return (matched + 1) / (SURROGATES + 1)


def part_of(samples: Triple, chosen: np.ndarray | slice) -> Triple:
    x, y, z = (variable.part(chosen) for variable in samples)
    return x, y, z


def alike(z: Variable, in_time: bool) -> tuple[np.ndarray, np.ndarray]:
    """An order of the samples, and along it the number of each one's group of like z."""
    if in_time or is_discrete(z):
        order = z.codes.argsort(kind="stable")
        return order, z.codes[order]
    order = tree_of(z, ALIKE // 2).indices
    starts = np.r_[False, np.diff(z.codes[order]) != 0] | (np.arange(len(order)) % ALIKE == 0)
    return order, starts.cumsum()


def mutual_information(
    x: FrameLike, y: FrameLike, z: FrameLike | None = None, series: bool = False, *, seed: Seed = 0
) -> Information:
    """I(X;Y), or I(X;Y|Z), from paired samples: discrete, continuous, vectors or a mixture.

    Categories alone are counted, and corrected for chance. Otherwise it is by nearest neighbours
    among the ranks, so the scale of a column does not matter, and ties do no harm.

    Args:
        x: samples, [N] or [N, columns]. Up to 32 numbers that repeat are categories.
        y: likewise.
        z: likewise, or None.
        series: whether the samples are in the order of time, and may depend on those before. That
            is so for what `windows` makes.
        seed: for breaking ties, and for the surrogates.

    Returns:
        An `Information`, with `bits`, `low`, `high` and `p_value`.

    Examples:
        >>> x, noise = np.random.default_rng(0).normal(size=(2, 2000))
        >>> found = mutual_information(x, x + noise)
        >>> found.low < 0.5 < found.high
        True
    """
    seed = as_seed(seed)
    rng, given = np.random.default_rng(seed), {"x": x, "y": y} | ({} if z is None else {"z": z})
    variables = [as_variable(samples, name, rng) for name, samples in given.items()]
    lengths = [len(variable.codes) for variable in variables]
    if len(set(lengths)) > 1:
        raise ValueError(f"{', '.join(given)} must have the same length, but have {lengths}")
    if lengths[0] < LEAST_SAMPLES:
        raise ValueError(f"{lengths[0]} samples are too few: it needs at least {LEAST_SAMPLES}")
    if z is None:
        variables.append(Variable(np.zeros(lengths[0], int), np.zeros((lengths[0], 0))))
    series = series or any(isinstance(samples, Windows) for samples in given.values())
    return Information(straightened(*variables), series, seed)
