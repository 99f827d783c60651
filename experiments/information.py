"""`mutual_information` against known answers and beside its peers; its intervals and its test.

python -m experiments.information [--seed N] [--runs N] [accuracy] [speed] [coverage] [level]
"""

import argparse
from collections.abc import Callable

import numpy as np
from scipy import integrate, signal, stats

import ibjax
from ibjax.checks import timed
from ibjax.info import mutual_information

Rng = np.random.Generator
SAMPLES = 4000


def gaussian_bits(rho: float) -> float:
    return -np.log2(1 - rho**2) / 2


def pair(rng: Rng, shape: int | tuple[int, int], rho: float) -> tuple[np.ndarray, np.ndarray]:
    x = rng.normal(size=shape)
    return x, rho * x + (1 - rho**2) ** 0.5 * rng.normal(size=shape)


def warped(rng: Rng, n: int) -> tuple:
    x, y = pair(rng, n, 0.8)
    return np.exp(2 * x), 1e-3 * y**3


def mixed(rng: Rng, n: int) -> tuple:
    side = rng.choice([-1, 1], n)
    return side + rng.normal(size=n), side


def mixed_bits() -> float:
    density = np.vectorize(lambda x: stats.norm.pdf([x - 1, x + 1]).mean())
    nats = integrate.quad(lambda x: -density(x) * np.log(density(x)), -12, 12)[0]
    return (nats - stats.norm.entropy()) / np.log(2)


def zero_inflated(rng: Rng, n: int) -> tuple:
    present = rng.random(n) < 0.5
    return tuple(np.exp(own) * present for own in pair(rng, n, 0.8))


def vectors(rng: Rng, n: int) -> tuple:
    return tuple(own @ rng.normal(size=(3, 3)) for own in pair(rng, (n, 3), 0.7))


def conditional(rng: Rng, n: int, rho: float = 0.6) -> tuple:
    (x, y), z = pair(rng, n, rho), rng.normal(size=n)
    return x + 2 * z, y - z, z


def slow(rng: Rng, n: int, rho: float = 0) -> tuple:
    """Two series that forget in about fifty steps."""
    return *(signal.lfilter([1], [1, -0.98], own) for own in pair(rng, n, rho)), None, True


def slow_bits(rng: Rng, n: int) -> tuple:
    return *((rng.random((n, 4)) < 0.01).cumsum(0) % 2 for _ in "xy"), None, True


KNOWN: dict[str, tuple[Callable[[Rng, int], tuple], float]] = {
    "Gaussian, ρ = 0.3": (lambda rng, n: pair(rng, n, 0.3), gaussian_bits(0.3)),
    "Gaussian, ρ = 0.95": (lambda rng, n: pair(rng, n, 0.95), gaussian_bits(0.95)),
    "warped": (warped, gaussian_bits(0.8)),
    "a label and a number": (mixed, mixed_bits()),
    "half zeros": (zero_inflated, 1 + gaussian_bits(0.8) / 2),
    "3 and 3 dimensions": (vectors, 3 * gaussian_bits(0.7)),
    "conditional": (conditional, gaussian_bits(0.6)),
    "slow series": (lambda rng, n: slow(rng, n, 0.8), gaussian_bits(0.8)),
}
INDEPENDENT: dict[str, Callable[[Rng, int], tuple]] = {
    "Gaussian": lambda rng, n: pair(rng, n, 0),
    "labels": lambda rng, n: tuple(rng.integers(12, size=(2, n))),
    "conditional": lambda rng, n: conditional(rng, n, 0),
    "slow series": slow,
    "slow bits": slow_bits,
}


def peers() -> dict[str, Callable]:
    """For two columns of numbers, in bits. infomeasure needs numba, and so an older NumPy."""
    import ennemi
    import infomeasure
    from sklearn.feature_selection import mutual_info_regression

    return {
        "ibjax": lambda x, y: mutual_information(x, y).bits,
        "scikit-learn": lambda x, y: mutual_info_regression(x[:, None], y)[0] / np.log(2),
        "infomeasure": lambda x, y: infomeasure.mutual_information(x, y, approach="ksg", base=2),
        "ennemi": lambda x, y: ennemi.estimate_mi(y, x).item() / np.log(2),
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", default=["accuracy", "speed", "coverage", "level"])
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--runs", type=int, default=100)
    options = parser.parse_args()
    rng, runs = np.random.default_rng(options.seed), range(options.runs)
    for name, (draw, truth) in KNOWN.items() if "accuracy" in options.parts else ():
        draws = [draw(rng, SAMPLES) for _ in runs]
        is_plain = len(draws[0]) == 2 and draws[0][0].ndim == 1 and draws[0][1].dtype == float
        ways = peers() if is_plain else {"ibjax": lambda *own: mutual_information(*own).bits}
        errors = {who: [way(*own) - truth for own in draws] for who, way in ways.items()}
        print(name, {who: f"{np.mean(np.square(e)) ** 0.5:.3f}" for who, e in errors.items()})
    for who, way in peers().items() if "speed" in options.parts else ():
        print(f"{who}: {min(timed(way, *pair(rng, 100_000, 0.6))[0] for _ in range(3)):.2f} s")
    for name, (draw, truth) in KNOWN.items() if "coverage" in options.parts else ():
        found = [mutual_information(*draw(rng, SAMPLES)) for _ in runs]
        covers, width = np.mean([(f.low <= truth <= f.high, f.high - f.low) for f in found], 0)
        print(f"{name}: the interval covers in {covers:.0%}, and is {width:.2f} wide", flush=True)
    if "coverage" in options.parts:
        p = rng.dirichlet(np.full(160, 0.5)).reshape(40, 4)
        rates = [0.5, 2.0, 5.0]
        truth = np.asarray(ibjax.relevance_at(p, rates).relevance)
        counts = rng.multinomial(1000, p.ravel(), options.runs).reshape(-1, *p.shape)
        low, high = np.stack([ibjax.relevance_interval(own, rates) for own in counts], 1)
        print("curve:", ((low <= truth) & (truth <= high)).mean(0), (high - low).mean(0).round(2))
    for name, draw in INDEPENDENT.items() if "level" in options.parts else ():
        p_values = np.array([mutual_information(*draw(rng, 2000)).p_value for _ in runs])
        print(f"{name}: p < 0.05 in {np.mean(p_values < 0.05):.0%}", flush=True)


if __name__ == "__main__":
    main()
