"""Measure how far the solver can be trusted, on random tables and against closed forms.

python -m experiments.accuracy [--seed N]
"""

import argparse
import itertools

import jax
import numpy as np
from scipy.optimize import brentq
from scipy.stats import bernoulli

import ibjax

SHAPES = [(4, 2, 2), (6, 3, 2), (8, 3, 1), (12, 4, 2)]


def small_cases(rng: np.random.Generator, count: int) -> list[tuple[np.ndarray, float]]:
    kinds = itertools.islice(zip(itertools.cycle(SHAPES), itertools.cycle([0.3, 0.5, 1])), count)
    return [(rng.gamma(mass, size=shape), rng.uniform(0.65, 0.99)) for shape, mass in kinds]


def h(p: np.ndarray) -> np.ndarray:
    return bernoulli.entropy(p) / np.log(2)


def channel_errors() -> tuple[float, float]:
    """The largest errors of `sweep` and of `relevance_at` on binary symmetric channels."""
    swept, traced = [], []
    for p in (0.02, 0.1, 0.25, 0.4):
        joint = np.array([[1 - p, p], [p, 1 - p]])

        def point(logit: float, p: float = p) -> np.ndarray:
            """Rate, relevance and β of the encoder that flips X with this logit."""
            delta = 1 / (1 + np.exp(logit))
            noise = delta * (1 - p) + (1 - delta) * p
            beta = logit / ((1 - 2 * p) * np.log((1 - noise) / noise))
            return np.array([1 - h(delta), 1 - h(noise), beta])

        betas = np.array([1.02, 1.05, 1.2, 1.5, 2, 3]) / (1 - 2 * p) ** 2
        exact = np.array([point(brentq(lambda t, b=b: point(t)[2] - b, 1e-3, 99)) for b in betas])
        found = ibjax.sweep(joint, betas / (1 + betas))
        swept.append(abs(np.c_[found.rate, found.relevance] - exact[:, :2]).max())
        traced.append(abs(ibjax.relevance_at(joint, exact[:, 0]).relevance - exact[:, 1]).max())
    return max(swept), max(traced)


def further_gains(rng: np.random.Generator) -> np.ndarray:
    """What the paper's iteration, in float64, still gains from converged float32 encoders."""
    gains = []
    for mass in (0.05, 0.3, 1) * 4:
        joint = rng.gamma(mass, size=(100, 8, 2))
        solution = jax.device_get(ibjax.sweep(joint, np.linspace(0.6, 0.99, 24), 12))
        with jax.enable_x64(True):
            for one in solution[solution.converged]:
                start = one.encoder / one.encoder.sum(1, keepdims=True, dtype=float)
                further = ibjax.solve(joint, one.lam, start=start, max_steps=1000)
                gains.append(further.objective - ibjax.objective(joint, start, one.lam))
    return np.array(gains)


def gradient_error(joint: np.ndarray, lam: float, rng: np.random.Generator) -> float:
    def scores(table: np.ndarray) -> jax.Array:
        solution = ibjax.solve(table, lam)
        return jax.numpy.stack([solution.objective, solution.rate, solution.relevance])

    change = joint * rng.normal(size=joint.shape)
    expected = (scores(joint + 1e-5 * change) - scores(joint - 1e-5 * change)) / 2e-5
    error = jax.jvp(scores, (joint,), (change,))[1] - expected
    return np.linalg.norm(error) / max(np.linalg.norm(expected), 1e-3)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seed", type=int, default=0)
    rng = np.random.default_rng(parser.parse_args().seed)
    for x64 in (False, True):
        with jax.enable_x64(x64):
            print(f"closed forms, {x64=}:", "sweep {:.0e}, L(R) {:.0e}".format(*channel_errors()))

    fresh, near, gaps = [], [], []
    for joint, lam in small_cases(rng, 200):
        best = ibjax.solve(joint, lam)
        start = best.encoder * rng.lognormal(0, 0.3, best.encoder.shape)
        start = start / start.sum(1, keepdims=True)
        near.append(ibjax.ascend(joint, lam, start=start).objective - best.objective)
        fresh.append(ibjax.ascend(joint, lam).objective - best.objective)
        gaps.append(ibjax.optimality_gap(joint, best.encoder, lam))
    bits, proven = np.transpose(gaps)
    print(f"ascent from nearby: within {np.abs(near).max():.0e} on {len(near)} tables")
    print(f"fresh ascent: matches {np.mean(np.abs(fresh) < 1e-5):.1%}, wins by {max(fresh):.0e}")
    print(f"gap: at most {bits.max():.0e}, proven for {proven.mean():.0%}")

    gains = further_gains(rng)
    print(f"further steps: gain at most {gains.max():.0e} at {len(gains)} converged λ")
    with jax.enable_x64(True):
        errors = [gradient_error(joint, lam, rng) for joint, lam in small_cases(rng, 40)]
    print(f"derivatives: relative error at most {max(errors):.0e} on {len(errors)} tables")


if __name__ == "__main__":
    main()
