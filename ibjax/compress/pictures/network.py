"""The transform codec's networks. All values are in units of the quantiser's step.

So the networks never see the rate, and one set of weights serves every rate and every level.
"""

import functools
from typing import NamedTuple

import numpy as np

from ibjax.compress.pictures.transform import DETAILS, GROUP, GROUPS, first_transform, synthesise
from ibjax.layers import (
    AROUND,
    BESIDE,
    Places,
    Tensor,
    Weights,
    convolve,
    dense,
    from_blocks,
    from_neighbours,
    gated,
    library,
    log_magnitude,
    magnitude,
    neighbours,
    random_matrix,
    relu,
    softsign,
    to_blocks,
)

STATE, CONTEXT, FILTERS = 32, 64, 32
REFINEMENT = 2  # each layer of a progressive code divides the step by this


class Known(NamedTuple):
    """What the decoder has of one level, after some layers."""

    details: Tensor  # [B, h, w, DETAILS]
    state: Tensor  # [B, h, w, STATE]

    @classmethod
    def nothing(cls, means: Tensor) -> Known:
        blank = library(means).zeros
        return cls(*(blank((*means.shape[:3], size), "float32") for size in (DETAILS, STATE)))


def first_weights(seed: int) -> Weights:
    rng = np.random.default_rng(seed)
    random = functools.partial(random_matrix, rng)
    weights = first_transform() | {
        "threshold_in_matrix": random(DETAILS + STATE, STATE),
        "threshold_around_matrix": random(9 * STATE, STATE),
        "threshold_out_matrix": np.zeros((STATE, DETAILS)),
        "threshold_bias": np.full(DETAILS, -1.0),
        "cell_in_matrix": random(DETAILS + STATE, STATE),
        "cell_around_matrix": random(9 * STATE, 2 * STATE),
        "cell_bias": np.full(2 * STATE, 0.1),
        "cell_out_matrix": np.zeros((STATE, DETAILS)),
        "filter_hint_matrix": random(STATE, 64),
        "filter_in_matrix": random(9 * 16, FILTERS),
        "filter_hidden_matrix": random(2, 9 * FILTERS, FILTERS),
        "filter_bias": np.zeros((3, FILTERS)),
        "filter_out_matrix": np.zeros((9 * FILTERS, 12)),
        "context_in_matrix": random(9 * 6, CONTEXT, gain=0.5),
        "context_past_matrix": np.zeros((DETAILS + STATE, CONTEXT)),
        "group_beside_matrix": random(GROUPS, 4 * 2 * GROUP, CONTEXT, gain=0.3),
        "group_around_matrix": random(GROUPS, 9 * 2 * GROUP, CONTEXT, gain=0.3),
        "group_hidden_matrix": random(GROUPS, CONTEXT, CONTEXT),
        "group_out_matrix": random(GROUPS, CONTEXT, 3 * GROUP, gain=0.1),
        "group_bias": np.tile([[0.0], [0.1], [0.1], [0.0]], (GROUPS, 1, CONTEXT)),
        "group_direct": np.zeros((GROUPS, 2, 3 * GROUP)),
    }
    weights["group_direct"][:, 0, :GROUP] = [-1] * 3 + [-3] * 6
    return {name: array.astype(np.float32) for name, array in weights.items()}


def state_features(magnitudes: Tensor, known: Known) -> Tensor:
    return library(magnitudes).concatenate([log_magnitude(magnitudes), known.state], -1)


def apply_dead_zone(weights: Weights, residual: Tensor, known: Known) -> Tensor:
    """The magnitudes to round: lowered by up to a half, where rounding up is not worth its bits."""
    hidden = relu(dense(state_features(magnitude(residual), known), weights["threshold_in_matrix"]))
    hidden = hidden + relu(convolve(hidden, weights["threshold_around_matrix"]))
    drive = dense(hidden, weights["threshold_out_matrix"]) + weights["threshold_bias"]
    return magnitude(residual) - 0.24 * (1 + softsign(drive))


def update_state(weights: Weights, known: Known, signs: Tensor, magnitudes: Tensor) -> Known:
    """The recurrent cell: take in one layer's symbols."""
    hidden = relu(dense(state_features(magnitudes, known), weights["cell_in_matrix"]))
    drive = convolve(hidden, weights["cell_around_matrix"]) + weights["cell_bias"]
    gate, new = drive[..., :STATE], drive[..., STATE:] + hidden
    state = gated(known.state, gate, relu(new))
    shift = dense(state, weights["cell_out_matrix"])
    change = magnitudes + magnitudes.clip(max=1) * 0.25 * softsign(shift)
    return Known(known.details + signs * change, state)


def reconstruct(weights: Weights, means: Tensor, known: Known) -> Tensor:
    """The picture, after a filter that takes out what it can of the quantiser's error."""
    picture, xp = synthesise(weights, means, known.details), library(means)
    hints = from_blocks(dense(known.state, weights["filter_hint_matrix"]), 4)
    # Kernels that sum to zero over each colour are blind to the picture's level.
    kernel = weights["filter_in_matrix"].reshape(9, 16, FILTERS)
    pixels = kernel[:, :12].reshape(36, 3, FILTERS)
    pixels = (pixels - pixels.sum(0) / 36).reshape(9, 12, FILTERS)
    kernel = xp.concatenate([pixels, kernel[:, 12:]], 1).reshape(-1, FILTERS)
    inputs = xp.concatenate([to_blocks(picture, 2), hints], -1)
    bias = weights["filter_bias"]
    hidden = edges = softsign(convolve(inputs, kernel, "edge").astype(bias.dtype) + bias[0])
    for matrix, own in zip(weights["filter_hidden_matrix"], bias[1:], strict=True):
        hidden = relu(convolve(hidden, matrix) + own)
    return picture + 0.25 * from_blocks(convolve(hidden + edges, weights["filter_out_matrix"]), 2)


def signed_features(signs: Tensor, magnitudes: Tensor) -> Tensor:
    size = log_magnitude(magnitudes)
    return library(size).concatenate([size, signs * size], -1)


def first_context(weights: Weights, means: Tensor, known: Known) -> Tensor:
    """What the entropy model knows before any detail: the slopes of the means, and past layers."""
    xp = library(means)
    inside = neighbours(xp.ones_like(means))
    slopes = (neighbours(means) - xp.tile(means, 9)) * inside
    here = dense(signed_features(xp.sign(slopes), magnitude(slopes)), weights["context_in_matrix"])
    return here + dense(
        state_features(magnitude(known.details), known), weights["context_past_matrix"]
    )


def groups_of(weights: Weights) -> Weights:
    return {name[6:]: array for name, array in weights.items() if name.startswith("group_")}


def prediction(group: Weights, context: Tensor, past: Tensor) -> Tensor:
    """For each detail of a group: the logits of "not zero" and of "positive", and a log-scale."""
    xp, size = library(context), log_magnitude(magnitude(past))
    hidden = relu(context + group["bias"][1])
    hidden = hidden + relu(dense(hidden, group["hidden_matrix"]) + group["bias"][2])
    direct = xp.concatenate([size, xp.sign(past) * size.clip(max=1), size], -1)
    return dense(hidden, group["out_matrix"]) + group["direct"][0] + direct * group["direct"][1]


def second_context(
    group: Weights, context: Tensor, features: Tensor, places: Places = ...
) -> Tensor:
    """The context of a chessboard's second colour, once the four blocks beside it are coded."""
    return (
        context
        + from_neighbours(features, group["beside_matrix"], BESIDE, places)
        + group["bias"][0]
    )


def next_context(group: Weights, context: Tensor, features: Tensor) -> Tensor:
    """The context for the next group."""
    return context * (1 + group["bias"][3]) + from_neighbours(
        features, group["around_matrix"], AROUND
    )


def chessboard(context: Tensor) -> np.ndarray:
    return np.indices(context.shape[1:3]).sum(0)[None] % 2 == 1
