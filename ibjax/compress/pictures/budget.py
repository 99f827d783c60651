"""Finding the finest step whose archive fits a budget, in a few trials."""

from collections.abc import Callable

import numpy as np

from ibjax.compress.pictures import learned
from ibjax.compress.pictures.container import MAX_STEP, STEP_UNIT
from ibjax.compress.pictures.forms import bands_of
from ibjax.compress.pictures.levels import Pyramid, sample_of
from ibjax.compress.pictures.network import REFINEMENT

TRIALS, SLACK = 12, 0.004
# From this many pixels a trial takes seconds. A pilot on a share of the rows then aims the first,
# and more of the budget may be left, so that one is usually enough.
LARGE, LARGE_SLACK, PILOT_SHARE, PILOT_BAND = 2**22, 0.04, 1 / 9, 32
COARSEST = 1000  # the step of a first layer that still holds something


def forecast(source: Pyramid, shrinkage: int) -> tuple[np.ndarray, np.ndarray]:
    """Steps, and about the bytes at each, which follow the number and sizes of what is not zero."""
    steps = np.geomspace(shrinkage / STEP_UNIT, MAX_STEP, 60)
    sizes = 30 + np.linspace(1, 0, len(steps))
    for details in source.details:
        sample = np.sort(sample_of(details)) * shrinkage / STEP_UNIT
        stride = details.size / sample.size
        for number, step in enumerate(steps):
            kept = sample[sample.searchsorted(np.float32(0.65 * step)) :]
            sizes[number] += stride * (4.5 + 0.7 * np.log2(kept / step)).sum() / 8
    return np.log(steps), np.log(sizes)


def useful_layers(source: Pyramid, budget: int) -> int:
    """Any more would be empty, and empty layers mislead the recurrent cell."""
    steps, sizes = forecast(source, 1)
    last = np.exp(np.interp(-np.log(budget + 1), -sizes, steps)) * STEP_UNIT
    return max(1 + int(np.log2(COARSEST / last)), 2)


def pilot(source: learned.Source, pixels: np.ndarray, layers: int, budget: int) -> float | None:
    """For a large picture: the log of its true size over the forecast, on some bands of it."""
    if len(pixels) * pixels.shape[1] < LARGE:
        return None
    shrinkage = REFINEMENT ** (layers - 1)
    steps, sizes = forecast(source.pyramid, shrinkage)
    bands = learned.source_of(source.weights, bands_of(pixels, PILOT_SHARE, PILOT_BAND))
    own, excess = forecast(bands.pyramid, shrinkage), 0.0
    for _ in range(2):
        step = round(np.exp(np.interp(excess - np.log(max(budget, 1)), -sizes, steps)))
        size = sum(map(len, learned.encode(bands, step, layers)))
        last, excess = excess, np.log(size + 30) - float(np.interp(np.log(step), *own))
        if abs(excess - last) < 0.1:
            break
    return excess


def fitted(
    encode: Callable[[int], bytes], source: Pyramid, layers: int, budget: int, excess: float | None
) -> bytes:
    """The largest archive found within the budget, or else the smallest of all.

    `excess` is the pilot's. The last layer's step is never under one level of 255.
    """
    shrinkage, slack = REFINEMENT ** (layers - 1), SLACK if excess is None else LARGE_SLACK
    steps, sizes = forecast(source, shrinkage)
    too_fine, fits, best = int(shrinkage / STEP_UNIT) - 1, MAX_STEP + 1, b""
    goal = np.log(max(budget * (1 - slack / 2), 1))
    aim = goal - (excess or 0)
    tried: list[tuple[float, float]] = []
    while len(tried) < TRIALS and fits - too_fine > 1:
        step = int(np.clip(np.rint(np.exp(np.interp(-aim, -sizes, steps))), 0, MAX_STEP))
        if not too_fine < step < fits:
            step = int(np.clip(np.sqrt(too_fine * fits), too_fine + 1, fits - 1))
        archive = encode(step)
        if len(archive) > budget:
            too_fine = step
        else:
            fits, best = step, max(archive, best, key=len)
            if len(best) >= min(budget * (1 - slack), budget - 4):
                break
        # The secant method, between the forecast and the true size.
        tried.append((np.interp(np.log(step), steps, sizes), np.log(len(archive))))
        run, rise = np.subtract(tried[-1], tried[-2]) if len(tried) > 1 else (1, 1)
        aim = (goal - tried[-1][1]) * (run / rise if run * rise > 0 else 10) + tried[-1][0]
    return best or encode(MAX_STEP)
