"""The classical Blahut-Arimoto algorithms. Both problems are convex, and stop on proven bounds."""

import functools
from collections.abc import Callable
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
from jax import Array

from ibjax.bottleneck import inputs
from ibjax.bottleneck.loop import Run, iterate
from ibjax.bottleneck.problem import matmul, resolution
from ibjax.info.measures import entropy
from ibjax.info.units import TINY

MAX_STEPS = 1_000_000
LOG_RANGE = 60


class Capacity(NamedTuple):
    """The capacity lies between `bits`, which `source` achieves, and `upper`."""

    bits: Array
    upper: Array
    source: Array  # p(x)
    converged: Array
    steps: Array


class RateDistortion(NamedTuple):
    """R(D) at D = `distortion` lies between `lower` and `rate`, which `encoder` achieves."""

    rate: Array
    lower: Array
    distortion: Array
    encoder: Array  # p(x̂|x), [X, X̂]
    converged: Array
    steps: Array


def tolerance_for(dtype: Any) -> float:
    return max(2 * resolution(dtype), 1e-10)


def grow(judge: Callable[[Array], tuple[Array, Array]], like: Array) -> Run[Array]:
    """From a uniform p, repeat p ← p·2^gains until the bounds meet, where `gains, gap = judge(p)`.

    Plain steps close the gap as 1/steps. So the gains build up a velocity, while they agree
    with it. The bounds hold for any p, however it was reached.
    """

    def step(state: tuple) -> tuple[tuple, Array]:
        _, logs, velocity, streak = state
        p = jnp.exp2(logs) / jnp.exp2(logs).sum()
        gains, gap = judge(p)
        gains -= matmul(p, gains)
        streak = jnp.where(matmul(p, gains * velocity) >= 0, streak + 1, 0)
        momentum = streak / (streak + 3)
        velocity = momentum * velocity + gains
        logs += gains + momentum * velocity
        # A weight that has sunk must be able to come back.
        logs = (logs - logs.max()).clip(-LOG_RANGE)
        return (p, logs, jnp.where(logs > -LOG_RANGE, velocity, 0), streak), gap

    zeros = jnp.zeros_like(like)
    run = iterate(step, (zeros, zeros, zeros, zeros[0]), tolerance_for(like.dtype), MAX_STEPS)
    return Run(run.state[0], run.steps, run.error)


def capacity(channel: Any) -> Capacity:
    """The capacity, in bits a use, of the channel p(y|x), [X, Y].

    >>> round(float(capacity([[1, 0], [0.5, 0.5]]).bits), 4)
    0.3219
    """
    matrix = inputs.as_masses(channel, "channel").astype(inputs.working_dtype(channel))
    if matrix.ndim != 2:
        raise ValueError(f"channel must be p(y|x), [X, Y], but has shape {matrix.shape}")
    return find_capacity(inputs.as_encoder(matrix, matrix, "channel"))


@jax.jit
def find_capacity(channel: Array) -> Capacity:
    channel = channel / channel.sum(1, keepdims=True)
    noise, tolerance = entropy(channel, 1), tolerance_for(channel.dtype)

    def divergences(source: Array) -> Array:
        return -matmul(channel, jnp.log2(matmul(source, channel) + TINY)) - noise

    def judge(source: Array) -> tuple[Array, Array]:
        divergence = divergences(source)
        return divergence, divergence.max() - matmul(source, divergence)

    run = grow(judge, noise)
    divergence = divergences(run.state)
    bounds = matmul(run.state, divergence), divergence.max()
    return Capacity(*bounds, run.state, run.error <= tolerance, run.steps)


def rate_distortion(source: Any, distortion: Any, slope: Any) -> RateDistortion:
    """The point of R(D) where it falls by `slope` bits for each unit of distortion.

    `source` is p(x) or counts, and `distortion` is d(x, x̂), [X, X̂]. Given an array of slopes, every
    field has their shape in front.

    >>> point = rate_distortion([0.5, 0.5], [[0, 1], [1, 0]], slope=3)
    >>> round(float(point.distortion), 4), round(float(point.rate), 4)
    (0.1111, 0.4967)
    """
    dtype = inputs.working_dtype(source)
    p_x, cost = inputs.as_masses(source, "source"), inputs.as_numbers(distortion, "distortion")
    if p_x.ndim != 1 or cost.ndim != 2 or len(cost) != len(p_x) or not cost.size:
        raise ValueError(
            f"source must be [X] and distortion [X, X̂], but their shapes are {p_x.shape} and "
            f"{cost.shape}"
        )
    if not inputs.is_traced(p_x) and not p_x.any():
        raise ValueError("source has no mass: it is all zero")
    arrays = p_x / p_x.sum(), cost, inputs.as_masses(slope, "slope")
    return RateDistortion(*find_rate_distortion(*(array.astype(dtype) for array in arrays)))


@jax.jit
@functools.partial(jnp.vectorize, excluded={0, 1}, signature="()->(),(),(),(x,u),(),()")
def find_rate_distortion(p_x: Array, cost: Array, slope: Array) -> tuple[Array, ...]:
    affinity = jnp.exp2(-slope * (cost - cost.min(1, keepdims=True)))
    tolerance = tolerance_for(p_x.dtype)

    def judge(output: Array) -> tuple[Array, Array]:
        growth = matmul(p_x / (matmul(affinity, output) + TINY), affinity)
        log_growth, grown = jnp.log2(growth + TINY), output * growth
        # Blahut's upper bound less his lower one.
        return log_growth, log_growth.max() - matmul(grown, log_growth)

    run = grow(judge, cost[0])
    odds = affinity * (run.state[None] + TINY)
    encoder = odds / odds.sum(1, keepdims=True)
    rate = (entropy(matmul(p_x, encoder)) - matmul(p_x, entropy(encoder, 1))).clip(0)
    distortion = matmul(p_x, jnp.sum(encoder * cost, 1))
    return rate, rate - judge(run.state)[1], distortion, encoder, run.error <= tolerance, run.steps
