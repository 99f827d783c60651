"""The problem as the kernels want it, and the two quantities that it trades.

Rate and relevance are sums of entropies of U, each given some *context*:

    rate = H(U|Z) − H(U|X)        relevance = H(U|Z) − H(U|Y,Z)

Each value of each context but X is one column c. A `table` is p(u,c), [U, C]: all that an update
needs to know about an encoder. Inside the solver an encoder P(u|x) is laid out [U, X], which is
far faster on a CPU than [X, U].
"""

import functools
from typing import Any, NamedTuple

import jax.numpy as jnp
import numpy as np
from jax import Array, lax

from ibjax.info.measures import LN2, TINY

# A GPU would otherwise multiply float32 with ten bits of mantissa.
matmul = functools.partial(jnp.matmul, precision=lax.Precision.HIGHEST)

# A cluster with less mass than this is out of use.
DEAD = 1e-12


class Context(NamedTuple):
    """One term H(U|C), with its coefficients in the rate and in the relevance."""

    joint: Any  # p(x,c), [X, C]
    in_rate: Any
    in_relevance: Any


class Problem(NamedTuple):
    p_x: Array  # [X]
    p_c: Array  # [C]
    joint: Array  # p(x,c), [X, C]
    given_x: Array  # p(c|x), [C, X]
    in_rate: Array  # [C]
    in_relevance: Array  # [C]
    floor: Array  # what is added to q(u|c) under a logarithm, [C]


def from_contexts(*contexts: Context) -> Problem:
    """Lay the contexts side by side. Host arrays stay on the host, where nothing compiles."""
    xp = contexts[0].joint.__array_namespace__()
    joint, p_x = xp.concatenate([c.joint for c in contexts], 1), contexts[0].joint.sum(1)
    p_c = joint.sum(0)
    # A row without mass is treated as an average one, so that it gets a sensible code.
    empty = p_x[None] < TINY
    given_x = xp.where(empty, p_c[:, None], joint.T / xp.where(empty, 1, p_x[None]))
    ones = [xp.ones_like(c.joint[0]) for c in contexts]
    in_rate = xp.concatenate([c.in_rate * one for c, one in zip(contexts, ones, strict=True)])
    useful = xp.concatenate([c.in_relevance * one for c, one in zip(contexts, ones, strict=True)])
    # q(u|z) gets the higher floor, so that q(y|u,z) of an empty cluster is tiny: it stays empty.
    floor = xp.where(useful > 0, 1e10 * TINY, TINY).astype(joint.dtype)
    return Problem(p_x, p_c, joint, given_x, in_rate, useful, floor)


def make_problem(p_xyz: Any) -> Problem:
    """The bottleneck with side information."""
    return from_contexts(Context(p_xyz.reshape(len(p_xyz), -1), 0, -1), Context(p_xyz.sum(1), 1, 1))


def weights(problem: Problem, lam: Array) -> Array:
    """The coefficient of each column's entropy in the objective, [1, C]."""
    return (lam * problem.in_relevance - (1 - lam) * problem.in_rate)[None]


def masses(problem: Problem, table: Array) -> Array:
    """p(u), from the columns of the one context that the rate has."""
    return matmul(table, problem.in_rate)


def is_live(problem: Problem, table: Array) -> Array:
    return masses(problem, table) > DEAD


def widen(array: Array, clusters: int) -> Array:
    """Append empty clusters to a table or an encoder."""
    return jnp.pad(array, ((0, clusters - len(array)), (0, 0)))


def log_given_context(problem: Problem, table: Array) -> Array:
    """log q(u|c), kept finite."""
    return jnp.log(table * (1 / (problem.p_c + TINY))[None] + problem.floor[None])


def shares(problem: Problem, encoder: Array, table: Array) -> Array:
    """What each cluster adds to the rate and to the relevance, in bits, [U, 2]."""
    coefficients = jnp.stack([problem.in_rate, problem.in_relevance], 1)
    given_c = -matmul(table * log_given_context(problem, table), coefficients)
    given_x = -matmul(encoder * jnp.log(encoder + TINY), problem.p_x)
    return (given_c - given_x[:, None] * np.array([[1, 0]], table.dtype)) / LN2


def measure(problem: Problem, encoder: Array, table: Array) -> Array:
    """The encoder's point on the plane: [rate, relevance]."""
    return shares(problem, encoder, table).sum(0)


def value(points: Array, lam: Array) -> Array:
    """The objective (4) at points [..., 2] of rate and relevance."""
    return lam * points[..., 1] - (1 - lam) * points[..., 0]


def resolution(dtype: Any) -> float:
    """The least difference in f, or in a table, that this precision can be trusted to see."""
    return max(8 * float(jnp.finfo(dtype).eps), 1e-11)
