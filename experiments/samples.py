"""`learn.Bottleneck` against the Gaussian closed form, and beside gradient boosting.

python -m experiments.samples [--seed N]
"""

import argparse

import numpy as np
from scipy import stats
from scipy.special import entr
from sklearn import datasets
from sklearn.ensemble import HistGradientBoostingClassifier
from sklearn.model_selection import train_test_split

import ibjax
from ibjax.checks import timed
from ibjax.learn import Bottleneck

LAMS, SAMPLES = (0.7, 0.85, 0.95), 10_000


def true_objective(model: Bottleneck, covariance: np.ndarray, features: int) -> float:
    """f on the source itself: by quadrature over y and z, and Sobol points for x given them."""
    order = np.arange(len(covariance))[::-1]  # z, y, x
    factor, given = np.linalg.cholesky(covariance[np.ix_(order, order)]), len(order) - features
    nodes, weights = np.polynomial.hermite_e.hermegauss(24 if given == 1 else 14)
    weights = weights / weights.sum()
    grid = np.stack(np.meshgrid(*[nodes] * given, indexing="ij"), -1).reshape(-1, 1, given)
    rest = stats.norm.ppf(stats.qmc.Sobol(features, rng=0).random(2048 if given == 1 else 512))
    x = (grid @ factor[given:, :given].T + rest @ factor[given:, given:].T)[..., ::-1]
    encoder = model.transform(x.reshape(-1, features)).reshape(
        -1, len(nodes), len(rest), model.clusters
    )
    p_z, by_yz = weights if given == 2 else np.ones(1), encoder.mean(2)
    given_z = p_z @ entr(weights @ by_yz).sum(1)
    given_yz, given_x = (
        p_z @ h @ weights for h in (entr(by_yz).sum(2), entr(encoder).sum(3).mean(2))
    )
    return (model.lam_ * (given_z - given_yz) - (1 - model.lam_) * (given_z - given_x)) / np.log(2)


def gaussian_source(rng: np.random.Generator, features: int, has_task: bool) -> np.ndarray:
    """The covariance of X, Y and perhaps Z."""
    loadings = rng.normal(size=(features + 1 + has_task, features + 3))
    signal = rng.normal(size=features + has_task) @ np.delete(loadings, features, 0)
    noise = np.linalg.norm(signal) * rng.uniform(0.4, 0.9)
    loadings[features] = signal
    loadings = np.c_[loadings, noise * (np.arange(len(loadings)) == features)]
    return loadings @ loadings.T


def gaussian_row(rng: np.random.Generator, features: int, has_task: bool) -> str:
    covariance = gaussian_source(rng, features, has_task)
    drawn = rng.multivariate_normal(0 * covariance[0], covariance, SAMPLES)
    data = drawn[:, :features], drawn[:, features], drawn[:, -1] if has_task else None
    best = ibjax.gaussian_bottleneck(covariance, LAMS, features, 1).objective
    found = [true_objective(Bottleneck(lam).fit(*data), covariance, features) for lam in LAMS]
    seconds = min(timed(Bottleneck().fit, *data)[0] for _ in range(2))
    short = " | ".join(f"{bits:.4f}" for bits in best - np.array(found))
    return f"| {features} | {'yes' if has_task else 'no'} | {short} | {seconds:.1f} s |"


def labelled(rng: np.random.Generator) -> dict[str, tuple[np.ndarray, np.ndarray]]:
    moons, side = datasets.make_moons(3000, noise=0.25, random_state=rng.integers(2**31))
    wide, (pixels, digits) = rng.normal(size=(3000, 10)), datasets.load_digits(return_X_y=True)
    return {
        "digits": (pixels, digits),
        "digits, shuffled labels": (pixels, rng.permutation(digits)),
        "two moons, and 8 of noise": (np.hstack([moons, wide[:, 2:]]), side),
        "XOR, and 8 of noise": (wide, wide[:, 0] * wide[:, 1] > 0),
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seed", type=int, default=0)
    rng = np.random.default_rng(seed := parser.parse_args().seed)
    print("| data | accuracy | boosting's | most relevance | fit |\n" + "|---" * 5 + "|")
    for name, data in labelled(rng).items():
        x, new_x, y, new_y = train_test_split(*data, test_size=0.3, random_state=seed)
        seconds, model = timed(Bottleneck().fit, x, y)
        scores = (
            m.score(new_x, new_y) for m in (model, HistGradientBoostingClassifier().fit(x, y))
        )
        shown = " | ".join(f"{score:.1%}" for score in scores)
        print(f"| {name} | {shown} | {model.path_['relevance'].max():.2f} | {seconds:.1f} s |")
    print(f"\n| features | task | {' | '.join(f'λ = {lam}' for lam in LAMS)} | whole curve |")
    print("|---" * 6 + "|")
    for features, has_task in (1, False), (4, False), (10, False), (2, True), (8, True):
        print(gaussian_row(rng, features, has_task), flush=True)


if __name__ == "__main__":
    main()
