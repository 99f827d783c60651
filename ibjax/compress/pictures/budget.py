"""Finding the finest step whose archive fits a budget, in a few trials."""

from collections.abc import Callable

import numpy as np

from ibjax.compress.pictures.container import MAX_STEP, STEP_UNIT
from ibjax.compress.pictures.levels import Pyramid

TRIALS, SLACK = 12, 0.004
COARSEST = 1000  # the step of a first layer that still holds something


def forecast(source: Pyramid, shrinkage: int) -> tuple[np.ndarray, np.ndarray]:
    """Steps, and about the bytes at each, which follow the number and sizes of what is not zero."""
    steps = np.geomspace(shrinkage / STEP_UNIT, MAX_STEP, 60)
    sizes = 30 + np.linspace(1, 0, len(steps))
    for details in source.details:
        stride = details.size // 200_000 * 2 + 1
        sample = abs(details.reshape(-1, details.shape[-1])[::stride]).ravel()
        sample = np.sort(sample) * shrinkage / STEP_UNIT
        for number, step in enumerate(steps):
            kept = sample[sample.searchsorted(np.float32(0.65 * step)) :]
            sizes[number] += stride * (4.5 + 0.7 * np.log2(kept / step)).sum() / 8
    return np.log(steps), np.log(sizes)


def useful_layers(source: Pyramid, budget: int) -> int:
    """Any more would be empty, and empty layers mislead the recurrent cell."""
    steps, sizes = forecast(source, 1)
    last = np.exp(np.interp(-np.log(budget + 1), -sizes, steps)) * STEP_UNIT
    return max(1 + int(np.log2(COARSEST / last)), 2)


def fitted(encode: Callable[[int], bytes], source: Pyramid, shrinkage: int, budget: int) -> bytes:
    """The largest archive found within the budget, or else the smallest of all.

    The last layer's step is the first's over `shrinkage`, and is never under one level of 255.
    """
    steps, sizes = forecast(source, shrinkage)
    too_fine, fits, best = int(shrinkage / STEP_UNIT) - 1, MAX_STEP + 1, b""
    goal = aim = np.log(max(budget * (1 - SLACK / 2), 1))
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
            if len(best) >= min(budget * (1 - SLACK), budget - 4):
                break
        # The secant method, between the forecast and the true size.
        tried.append((np.interp(np.log(step), steps, sizes), np.log(len(archive))))
        run, rise = np.subtract(tried[-1], tried[-2]) if len(tried) > 1 else (1, 1)
        aim = (goal - tried[-1][1]) * (run / rise if run * rise > 0 else 10) + tried[-1][0]
    return best or encode(MAX_STEP)
