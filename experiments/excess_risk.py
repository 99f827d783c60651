"""The paper's Figure 2: excess risk against rate, for several sizes of training sample.

python -m experiments.excess_risk [--plot excess-risk.png]
"""

import argparse
from pathlib import Path

import jax
import numpy as np
from matplotlib.figure import Figure

import ibjax

SIZES = 1000, 2000, 4000, 8000, 16_000
BETAS = 1 + np.geomspace(1, 1000, 22)
LAMS = np.r_[0.5, BETAS / (1 + BETAS), 1]
# Added to each count before the decoder (1), which would otherwise have infinite risk.
SMOOTHING = 0.02


def source(rng: np.random.Generator) -> np.ndarray:
    """128 × 4 × 2. Each x is near one of eight kinds, whose labels differ from task to task."""
    kinds = rng.dirichlet(np.ones(4), (8, 2))[rng.integers(8, size=128)]
    labels = rng.gamma(40 * kinds + 0.1)
    labels /= labels.sum(2, keepdims=True)
    return rng.dirichlet(np.full(256, 5)).reshape(128, 1, 2) * labels.mT


def curves(truth: np.ndarray, samples: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The rate on each sample [N, X, Y, Z], and the excess risk on the truth, at each λ."""

    def one(counts: jax.Array) -> tuple[jax.Array, jax.Array]:
        def excess(encoder: jax.Array) -> jax.Array:
            decoder = ibjax.paper.decoder(counts + SMOOTHING, encoder)
            return ibjax.learn.excess_risk(truth, encoder, decoder)

        found = ibjax.sweep(counts, LAMS)
        return found.rate, jax.vmap(excess)(found.encoder)

    return jax.device_get(jax.jit(jax.vmap(one))(samples.astype(np.float32)))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--plot", type=Path)
    parser.add_argument("--draws", type=int, default=10)
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()
    rng = np.random.default_rng(options.seed)
    truth = source(rng)
    samples = rng.multinomial(np.repeat(SIZES, options.draws), truth.ravel())
    found = curves(truth, samples.reshape(-1, *truth.shape))
    rates, risks = (a.reshape(len(SIZES), options.draws, -1).mean(1) for a in found)

    figure = Figure(layout="constrained", dpi=120)
    ax = figure.subplots()
    print(
        "| samples | best rate | its excess risk | at rate 0 | at full rate |\n" + "|---" * 5 + "|"
    )
    for size, rate, risk in zip(SIZES, rates, risks, strict=True):
        best = risk.argmin()
        [line] = ax.semilogy(rate, risk, ".-", label=f"{size:,} samples")
        ax.vlines(rate[best], risks.min() / 2, risk[best], line.get_color(), "--", linewidth=1)
        print(
            f"| {size:,} | {rate[best]:.2f} | {risk[best]:.3f} | {risk[0]:.3f} | {risk[-1]:.3f} |"
        )
    ax.axvline(float(ibjax.limits(truth).rate), color="black", linestyle="--", label="H(X|Z)")
    ax.set(xlabel="rate I(X;U|Z), bits", ylabel="excess risk, bits", ylim=(risks.min() / 2, None))
    figure.legend(loc="outside right upper", fontsize="small")
    if options.plot:
        figure.savefig(options.plot)


if __name__ == "__main__":
    main()
