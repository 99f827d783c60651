"""The classical Blahut-Arimoto algorithms. Both problems are convex, and stop on proven bounds."""

import functools
from collections.abc import Callable
from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array, lax

from ibjax.bottleneck import inputs
from ibjax.bottleneck.inputs import NumbersLike
from ibjax.bottleneck.kernel.loop import Run, iterate
from ibjax.bottleneck.kernel.measure import resolution
from ibjax.bottleneck.kernel.problem import matmul
from ibjax.bottleneck.linear import accuracy_for, only_once, solve_symmetric
from ibjax.display import brief
from ibjax.info.measures import entropy
from ibjax.info.units import LN2, TINY
from ibjax.programs import Program

MAX_STEPS = 1_000_000
# No weight sinks more than this many bits below the largest.
LOG_RANGE = 60

Gains = Callable[..., tuple[Array, Array]]


@brief
class Capacity(NamedTuple):
    """A channel's capacity, between two bounds.

    Attributes:
        bits: the lower bound, which `source` achieves.
        upper: the upper bound.
        source: p(x), [X].
        converged: whether the bounds have met, to the precision in use.
        steps: of the iteration.
    """

    bits: Array
    upper: Array
    source: Array
    converged: Array
    steps: Array


@brief
class RateDistortion(NamedTuple):
    """A point of R(D), between two bounds.

    Attributes:
        rate: the upper bound in bits, which `encoder` achieves.
        lower: the lower bound.
        distortion: D.
        encoder: p(x̂|x), [X, X̂].
        converged: whether the bounds have met, to the precision in use.
        steps: of the iteration.
    """

    rate: Array
    lower: Array
    distortion: Array
    encoder: Array
    converged: Array
    steps: Array


def rounding(size: Array) -> Array:
    """The most by which a sum of logarithms of about this many bits can be off."""
    return jnp.maximum(resolution(size.dtype) / 2 * (1 + size), 1e-11)


def grow(gains_of: Gains, arguments: tuple[Array, ...], size: int) -> Run[Array]:
    """From a uniform p, repeat p ← p·2^gains until the bounds meet.

    `gains, excess = gains_of(p, *arguments)`, where `excess` is how much further apart the bounds
    are than rounding allows. Plain steps close it as 1/steps. So the gains build up a velocity,
    while they agree with it. The bounds hold for any p, however it was reached.
    """

    def step(state: tuple) -> tuple[tuple, Array]:
        _, logs, velocity, streak = state
        p = jnp.exp2(logs) / jnp.exp2(logs).sum()
        gains, excess = gains_of(p, *arguments)
        gains -= matmul(p, gains)
        streak = jnp.where(matmul(p, gains * velocity) >= 0, streak + 1, 0)
        momentum = streak / (streak + 3)
        velocity = momentum * velocity + gains
        logs += gains + momentum * velocity
        # A weight that has sunk must be able to come back.
        logs = (logs - logs.max()).clip(-LOG_RANGE)
        return (p, logs, jnp.where(logs > -LOG_RANGE, velocity, 0), streak), excess

    zeros = jnp.zeros(size, arguments[0].dtype)
    run = iterate(step, (zeros, zeros, zeros, zeros[0]), 0, MAX_STEPS)
    return Run(run.state[0], run.steps, run.error)


@functools.partial(jax.custom_jvp, nondiff_argnums=(0, 2))
def optimal_weights(gains_of: Gains, arguments: tuple[Array, ...], size: int) -> Run[Array]:
    """`grow`, with derivatives. At the optimum p·(gains − their mean) is zero, and stays so."""
    return grow(gains_of, arguments, size)


@optimal_weights.defjvp
def _(gains_of: Gains, size: int, primals: tuple, tangents: tuple) -> tuple[Run, Run]:
    arguments = only_once(primals[0])
    run = grow(gains_of, arguments, size)
    p, root = run.state, jnp.sqrt(run.state)
    gains, response = jax.linearize(lambda p: gains_of(p, *arguments)[0], p)
    push = jax.jvp(lambda *own: gains_of(p, *own)[0], arguments, tangents[0])[1]
    # In units of √p the system is symmetric. A weight whose gain is low stays at zero.
    deficit = (matmul(p, gains) - gains).clip(0) + accuracy_for(p)

    def on_simplex(change: Array) -> Array:
        return change - root * matmul(root, change)

    def hessian(change: Array) -> Array:
        within = on_simplex(change)
        return on_simplex(deficit * within - root * response(root * within)) + change - within

    d_p = root * on_simplex(solve_symmetric(hessian, on_simplex(root * push)))
    return run, Run._make((d_p, np.zeros((), jax.dtypes.float0), jnp.zeros_like(run.error)))


def capacity(channel: NumbersLike) -> Capacity:
    """C = max over p(x) of I(X;Y), by Blahut and Arimoto's iteration.

    Args:
        channel: p(y|x), [X, Y].

    Returns:
        A `Capacity`, in bits a use.

    Examples:
        >>> round(float(capacity([[1, 0], [0.5, 0.5]]).bits), 4)
        0.3219
    """
    matrix = inputs.as_masses(channel, "channel").astype(inputs.working_dtype(channel))
    if matrix.ndim != 2:
        raise ValueError(f"channel must be p(y|x), [X, Y], but has shape {matrix.shape}")
    return find_capacity(inputs.as_encoder(matrix, matrix, "channel"))


def divergences(source: Array, channel: Array) -> tuple[Array, Array]:
    """Each row's divergence from the output, in bits, and by how much rounding can move it."""
    output = matmul(source, channel)
    cross_entropy = -matmul(channel, jnp.log2(output / output.sum() + TINY))
    return cross_entropy - entropy(channel, 1), rounding(cross_entropy.max())


def capacity_gains(source: Array, channel: Array) -> tuple[Array, Array]:
    divergence, error = divergences(source, channel)
    return divergence, divergence.max() - jnp.sum(source * divergence) - 2 * error


@Program
def find_capacity(channel: Array) -> Capacity:
    channel = channel / channel.sum(1, keepdims=True)
    source, steps, excess = optimal_weights(capacity_gains, (channel,), len(channel))
    # The envelope theorem: the source's own change leaves the capacity as it is.
    fixed = lax.stop_gradient(source)
    divergence, error = divergences(fixed, channel)
    bits = jnp.sum(fixed * divergence)
    # The bounds enclose one function, so they have one derivative.
    lower, upper = (
        bits + lax.stop_gradient(b - bits)
        for b in ((bits - error).clip(0), divergence.max() + error)
    )
    return Capacity(lower, upper, source, excess <= 0, steps)


def rate_distortion(
    source: NumbersLike, distortion: NumbersLike, slope: NumbersLike
) -> RateDistortion:
    """The p(x̂|x) that minimises I(X;X̂) + slope·E d(X, X̂), by Blahut's iteration.

    Args:
        source: p(x) or counts, [X].
        distortion: d(x, x̂), [X, X̂].
        slope: the bits by which R(D) falls for each unit of distortion; or an array of them.

    Returns:
        A `RateDistortion`, with the shape of `slope` in front.

    Examples:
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


def output_gains(output: Array, p_x: Array, affinity: Array) -> tuple[Array, Array]:
    growth = matmul(p_x / (matmul(affinity, output) + TINY), affinity)
    # The growth's own slope, and not its logarithm's, makes the Hessian symmetric.
    fixed = lax.stop_gradient(growth)
    log_growth = jnp.log2(fixed + TINY) + (growth - fixed) / LN2
    # Blahut's upper bound less his lower one.
    gap = log_growth.max() - jnp.sum(output * growth * log_growth)
    return log_growth, gap - 2 * rounding(jnp.log2(jnp.sum(output > 0, dtype=gap.dtype)) / 4)


@Program
@functools.partial(jnp.vectorize, excluded={0, 1}, signature="()->(),(),(),(x,u),(),()")
def find_rate_distortion(p_x: Array, cost: Array, slope: Array) -> tuple[Array, ...]:
    affinity = jnp.exp2(-slope * (cost - cost.min(1, keepdims=True)))
    output, steps, excess = optimal_weights(output_gains, (p_x, affinity), cost.shape[1])
    odds = affinity * (output + TINY)
    encoder = odds / odds.sum(1, keepdims=True)
    whole = entropy(matmul(p_x, encoder))
    rate = (whole - jnp.sum(p_x * entropy(encoder, 1))).clip(0)
    distortion = jnp.sum(p_x * jnp.sum(encoder * cost, 1))
    gap = lax.stop_gradient(excess.clip(0) + 3 * rounding(whole + jnp.log2(1.0 * len(output)) / 4))
    return rate, rate - gap, distortion, encoder, excess <= 0, steps
