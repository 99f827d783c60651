"""Entropy coding of quantised values. Each function writes or reads, as its coder does.

A value is coded as: zero or not, then its sign, then the class of its magnitude, then its place in
that class. A reader passes zeros for the values, and gets the true ones back.
"""

import functools

import numpy as np

from ibjax.compress.coding import Coder, tabulated
from ibjax.compress.pictures import network
from ibjax.compress.pictures.network import Known
from ibjax.compress.pictures.transform import GROUP, GROUPS
from ibjax.layers import Weights

TICKS = 16  # logits and log-scales are rounded to this part of a nat
LOGIT_LIMIT, LOG_SCALES = 13, (-3, 12)
# Where each class of magnitudes starts: eight single ones, and then two for each octave.
CLASSES = np.array([*range(1, 8), *(m << e for e in range(2, 23) for m in (2, 3)), 1 << 24])


@functools.cache
def odds() -> np.ndarray:
    """Frequencies of no and yes, for each logit."""
    yes = tabulated("exp", 2 * LOGIT_LIMIT * TICKS + 1, str(1 / TICKS), str(-LOGIT_LIMIT), 2**24)
    return np.stack([np.full_like(yes, 2**24), yes], 1)


@functools.cache
def class_frequencies() -> np.ndarray:
    """For each log-scale, under the half-logistic law that the model is trained with."""
    low, high = LOG_SCALES
    scales = tabulated("exp", (high - low) * TICKS + 1, str(1 / TICKS), str(low), 2**24) / 2**24
    # e^x as (1 + x/4096)^4096, by squaring, which is the same on every machine.
    power = 1 + np.minimum((CLASSES - 1) / scales[:, None], 40) / 4096
    for _ in range(12):
        power = power * power
    reached = (2**30 / (1 + power)).astype(np.int64)
    return reached[:, :-1] - reached[:, 1:] + 2**10


def ticks(values: np.ndarray, low: int, high: int) -> np.ndarray:
    return ((values.clip(low, high) - low) * TICKS + 0.5).astype(np.intp)


def code_values(coder: Coder, logits: np.ndarray, values: np.ndarray) -> np.ndarray:
    """Values [n, k], under logits [n, 3k] as from `network.prediction`."""

    def code_flags(logits: np.ndarray, flags: np.ndarray) -> np.ndarray:
        return coder.code(odds().take(ticks(logits, -LOGIT_LIMIT, LOGIT_LIMIT), 0), flags)

    found, logits = np.zeros_like(values), logits.reshape(len(values), 3, -1)
    present = code_flags(logits[:, 0].ravel(), values.ravel() != 0)
    rows, columns = np.divmod(np.flatnonzero(present), values.shape[1])
    if not rows.size:
        return found
    _, positive, log_scale = logits[rows, :, columns].T
    values = values[rows, columns]
    signs = 2 * code_flags(positive, values > 0) - 1
    classes = CLASSES.searchsorted(abs(values), "right") - 1
    classes = coder.code(class_frequencies()[ticks(log_scale, *LOG_SCALES)], classes)
    magnitudes, sizes = CLASSES[classes], np.diff(CLASSES)[classes]
    wide = sizes > 1
    magnitudes[wide] += coder.code_uniform(sizes[wide], (abs(values) - magnitudes)[wide])
    found[rows, columns] = signs * magnitudes
    return found


def code_means(coder: Coder, values: np.ndarray) -> np.ndarray:
    """The smallest picture [1, h, w, 3], as differences along its rows and its first column."""
    changes = np.diff(values[0], axis=1, prepend=0)
    changes[:, 0] = np.diff(changes[:, 0], axis=0, prepend=0)
    flat, (low, high) = changes.reshape(-1, 3), LOG_SCALES
    for part in flat[:1], flat[1:]:
        if len(part):
            typical = ticks(np.log(abs(part).mean(0) + 1e-3), low, high) // 4
            logs = coder.code_uniform(np.full(3, (high - low) * 4 + 1), typical) / 4 + low
            logits = np.concatenate([2 * logs + 1, np.zeros(3), logs - 0.25])
            part[:] = code_values(coder, np.tile(logits, (len(part), 1)), part)
    changes[:, 0] = changes[:, 0].cumsum(0)
    return changes.cumsum(1)[None]


def code_details(
    coder: Coder, weights: Weights, means: np.ndarray, known: Known, values: np.ndarray
) -> np.ndarray:
    """Group by group, and in each one colour of a chessboard of blocks and then the other."""
    context, groups = network.first_context(weights, means, known), network.groups_of(weights)
    second, found = network.chessboard(context), np.zeros_like(values)
    for number in range(GROUPS):
        group = {name: array[number] for name, array in groups.items()}
        columns = np.s_[..., number * GROUP : (number + 1) * GROUP]
        features = np.zeros((*second.shape, 2 * GROUP), np.float32)
        for places in filter(np.any, (~second, second)):
            here = context[places]
            if places is second:
                here = network.second_context(group, here, features, places)
            logits = np.asarray(network.prediction(group, here, known.details[columns][places]))
            found[columns][places] = new = code_values(coder, logits, values[columns][places])
            features[places] = network.signed_features(np.sign(new), abs(new))
        context = network.next_context(group, context, features)
    return found
