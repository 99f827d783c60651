"""Entropy estimators, for many samples at once.

Each takes the counts of the symbols seen, and a function that sums over each one's sample. It
returns every symbol's share of its sample's entropy, in nats.
"""

import functools
import json
from collections.abc import Callable
from importlib import resources

import numpy as np

from ibjax.info.units import LN2

# Where over this share of the samples have a value of their own, nothing can be estimated.
MOST_SINGLES = 0.9

Total = Callable[[np.ndarray], np.ndarray]


def plugin(k: np.ndarray, total: Total) -> np.ndarray:
    p = k / total(k)
    return -p * np.log(p)


def miller_madow(k: np.ndarray, total: Total) -> np.ndarray:
    """Adds (symbols seen − 1)/2n."""
    n = total(k)
    return plugin(k, total) + (1 - k / n) / (2 * n)


def chao_shen(k: np.ndarray, total: Total) -> np.ndarray:
    """Leaves Good and Turing's mass to the unseen, and weighs by the chance of being seen."""
    n = total(k)
    p = (1 - np.minimum(total(k == 1), n - 1) / n) * k / n
    with np.errstate(divide="ignore"):
        return p * np.log(p) / np.expm1(n * np.log1p(-p))


@functools.cache
def polynomials() -> dict[str, list[float]]:
    """By degree: the best uniform approximation of −x·ln x on [0, 1], lowest coefficient first."""
    return json.loads(resources.files("ibjax.info").joinpath("polynomials.json").read_bytes())


def jvhw(k: np.ndarray, total: Total) -> np.ndarray:
    """Jiao, Venkat, Han and Weissman: for rare symbols, an unbiased estimate of a polynomial."""
    n, once = total(k), total(k == 1)
    shares = plugin(k, total) + 1 / (2 * n)
    degrees = np.minimum(4 + np.ceil(1.2 * np.log(n)), 22).astype(int)
    for degree in np.unique(degrees):
        chosen = (degrees == degree) & (once > 0) & (n >= degree)
        count, size, common = k[chosen], n[chosen], shares[chosen]
        v, log_size = np.log(size / once[chosen]), np.log(size)
        curved = np.polyval([-0.530556484842359, 1.09787328176926, 0.184831781602259], v)
        width = np.where((size < 200) | (v > 1.5), 0.3303 * v + 0.4679, curved)
        threshold = 4 * np.maximum(width, 1 / (1.9 * log_size)) * log_size / size
        rare, power = -count / size * np.log(threshold), threshold
        for j, coefficient in enumerate(polynomials()[str(degree)]):
            rare = rare + coefficient * power
            power = power * (count - j) / ((size - j).clip(1) * threshold)
        weight = np.clip(2 * count / size / threshold - 1, 0, 1)
        shares[chosen] = np.where(weight < 1, weight * common + (1 - weight) * rare, common).clip(0)
    return shares


def default(k: np.ndarray, total: Total) -> np.ndarray:
    """JVHW less the 1/2n that it gives even a constant. NaN if nearly every symbol is seen once."""
    n = total(k)
    shares = jvhw(k, total) - k / (2 * n**2)
    return np.where(k == n, 0, np.where(total(k == 1) > MOST_SINGLES * n, np.nan, shares))


Estimator = Callable[[np.ndarray, Total], np.ndarray]
METHODS: dict[str, Estimator] = {
    "plugin": plugin,
    "miller-madow": miller_madow,
    "jvhw": jvhw,
    "chao-shen": chao_shen,
}


def estimator(method: str | None) -> Estimator:
    if method is None:
        return default
    name = str(method).lower().replace("_", "-")
    if name not in METHODS:
        raise ValueError(f"method must be one of {', '.join(METHODS)}, but is {method!r}")
    return METHODS[name]


def entropies(
    counts: np.ndarray, sample: np.ndarray, method: str | None, times: np.ndarray | int = 1
) -> np.ndarray:
    """Each sample's entropy in bits, from positive counts that each stand for `times` symbols."""

    def total(values: np.ndarray) -> np.ndarray:
        return np.bincount(sample, values * times)[sample]

    return np.bincount(sample, estimator(method)(counts.astype(float), total) * times) / LN2
