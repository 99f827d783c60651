"""Samples of any kind, put into the form in which neighbours estimate best.

Each change is one to one, so it leaves the information as it is.
"""

import numpy as np
from scipy.special import ndtri

from ibjax.info.neighbours import Variable, together
from ibjax.info.values import FrameLike, factorize, to_pandas

# Numbers are categories if they have at most this many values, each seen this often on average.
MOST_VALUES, LEAST_REPEATS = 32, 10
# A column that correlates this well with its normal scores is only standardised. Ranks would add
# noise, which hides a dependence along a thin direction of a vector.
NORMAL, LARGEST = 0.998, 1e100
# A direction with under this share of the largest one's variance is a copy of the others.
FLAT = 1e-9


def as_variable(samples: FrameLike, name: str, rng: np.random.Generator) -> Variable:
    """Numbers become the normal scores of their ranks, with ties in a random order."""
    try:
        frame = to_pandas(list(samples) if isinstance(samples, str) else samples).infer_objects()
    except (TypeError, ValueError) as error:
        raise ValueError(f"{name} must be samples, [N] or [N, columns]: {error}") from error
    count = len(frame)
    parts = [Variable(np.zeros(count, int), np.zeros((count, 0)))]
    for _, values in frame.items():
        if values.hasnans:
            raise ValueError(f"{name} has missing values: leave those samples out, or fill them")
        numbers = values.to_numpy() if values.dtype.kind in "fiumM" else np.zeros(count)
        order = numbers.argsort()
        distinct = 1 + np.count_nonzero(numbers[order[1:]] != numbers[order[:-1]])
        if distinct <= max(min(MOST_VALUES, count / LEAST_REPEATS), 2):
            parts.append(parts[0]._replace(codes=factorize(values)[0]))
            continue
        if distinct < count:
            order = np.lexsort((rng.random(count), numbers))
        scores = np.empty((count, 1))
        scores[order, 0] = ndtri((np.arange(count) + 0.5) / count)
        if distinct == count and numbers.dtype.kind == "f" and float(abs(numbers).max()) < LARGEST:
            centred = numbers - numbers.mean(dtype=float)
            standard = centred / centred.std()
            scores = standard[:, None] if standard @ scores[:, 0] > NORMAL * count else scores
        parts.append(parts[0]._replace(points=scores))
    return together(*parts)


def whitened(points: np.ndarray) -> np.ndarray:
    """With uncorrelated columns of variance 1, each as near its own as can be."""
    variances, axes = np.linalg.eigh(points.T @ points / len(points))
    kept = variances > FLAT * max(variances.max(initial=0), 1)
    scaled = points @ (axes[:, kept] / np.sqrt(variances[kept]))
    return scaled @ axes.T if kept.all() else scaled


def straightened(x: Variable, y: Variable, z: Variable) -> tuple[Variable, Variable, Variable]:
    """Without what Z explains linearly, and whitened. Neighbourhoods are then nearly uniform."""
    given = whitened(z.points)

    def rest(variable: Variable) -> Variable:
        explained = given @ (given.T @ variable.points / len(given))
        return variable._replace(points=whitened(variable.points - explained))

    return rest(x), rest(y), z._replace(points=given)


def gaussian_twin(
    x: Variable, y: Variable, z: Variable, rng: np.random.Generator
) -> tuple[tuple[Variable, Variable, Variable], float]:
    """Gaussian samples with the correlations of straightened ones, and their bits."""
    (count, width), blank = x.points.shape, 0 * x.codes
    both = np.hstack([x.points, y.points])
    variances, axes = np.linalg.eigh(both.T @ both / count)
    noise = whitened(rng.standard_normal((count, len(axes) + z.points.shape[1])))
    drawn = noise[:, : len(axes)] @ (axes * np.sqrt(variances.clip(FLAT))).T
    parts = drawn[:, :width], drawn[:, width:], noise[:, len(axes) :]
    first, second, third = (Variable(blank, points) for points in parts)
    # A sample's own correlations add this much by chance.
    chance = width * y.points.shape[1] / count / np.log(2)
    return (first, second, third), float(-np.log2(variances.clip(FLAT)).sum() - chance) / 2
