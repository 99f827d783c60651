"""Each entropy estimator's error against the size of the sample.

python -m experiments.estimators [--plot estimators.png]
"""

import argparse
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure
from scipy.stats import entropy

from ibjax.info import estimate_entropy
from ibjax.info.estimators import METHODS

SYMBOLS, DRAWS = 10_000, 30
SIZES = np.geomspace(300, 300_000, 10).astype(int)
SOURCES = {"uniform": np.ones(SYMBOLS), "Zipf": 1 / np.arange(1, SYMBOLS + 1)}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--plot", type=Path)
    rng, figure = np.random.default_rng(0), Figure((9, 4), layout="constrained", dpi=110)
    for ax, (name, odds) in zip(figure.subplots(1, 2, sharey=True), SOURCES.items(), strict=True):
        samples = [rng.multinomial(size, odds / odds.sum(), DRAWS) for size in SIZES]
        for method in METHODS:
            found = np.array([[estimate_entropy(one, method) for one in row] for row in samples])
            error = np.sqrt(np.mean((found - entropy(odds, base=2)) ** 2, 1))
            ax.loglog(SIZES, error, "o-", markersize=4, label=method)
            print(name, method, error.round(3))
        ax.set(title=f"{name}, {SYMBOLS:,} symbols", xlabel="samples")
    figure.axes[0].set_ylabel("root mean square error, bits")
    figure.axes[0].legend()
    if plot := parser.parse_args().plot:
        figure.savefig(plot)


if __name__ == "__main__":
    main()
