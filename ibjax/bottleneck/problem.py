"""The problem as the kernels want it, and the two quantities that it trades.

Rate and relevance are sums of entropies of U, each given some *context*:

    rate = H(U|Z) − H(U|X)        relevance = H(U|Z) − H(U|Y,Z)

Each value of each context but X is one column c. A `table` is p(u,c), [U, C]: all that an update
needs to know about an encoder. Inside the solver an encoder P(u|x) is laid out [U, X], which is
far faster on a CPU than [X, U].
"""

import dataclasses
from collections.abc import Sequence
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array, lax

from ibjax.bottleneck.segments import Segments, times
from ibjax.info.units import LN2, TINY

# A cluster with less mass than this is out of use.
DEAD = 1e-12
# Up to this many clusters, a step over all of them is cheap, whether or not they are in use.
FEW = 64
# With more columns than this, a table is wide.
WIDE = 256


def matmul(a: Any, b: Any) -> Array:
    """a @ b, where b may be sparse."""
    if isinstance(b, Segments):
        return times(a, b)
    # A GPU would otherwise multiply float32 with ten bits of mantissa.
    return jnp.matmul(a, b, precision=lax.Precision.HIGHEST)


@jax.tree_util.register_static
@dataclasses.dataclass(frozen=True)
class Axes:
    names: tuple[str, ...] = ()


class Context(NamedTuple):
    """One term H(U|C), with its coefficients in the rate and in the relevance."""

    joint: Any  # p(x,c), [X, C]
    in_rate: Any
    in_relevance: Any


class Problem(NamedTuple):
    p_x: Array  # [X]
    p_c: Array  # [C]
    joint: Any  # p(x,c), [X, C], as an array or as Segments
    given_x: Any  # p(c|x), [C, X], likewise
    per_c: Array  # 1/p(c), [C]
    floor: Array  # what is added to q(u|c) under a logarithm, [C]
    coefficients: Array  # of each column's entropy, in the rate and in the relevance, [C, 2]
    alpha: Array  # the rate counts −α·H(U|X): 1 but for the generalised bottleneck
    row_axes: Axes = Axes()  # of a mesh, where the other devices hold the other rows


def from_contexts(*contexts: Context, alpha: Any = 1.0) -> Problem:
    """Lay the contexts side by side. Host arrays stay on the host, where nothing compiles."""
    xp = contexts[0].joint.__array_namespace__()
    joint, p_x = xp.concatenate([c.joint for c in contexts], 1), contexts[0].joint.sum(1)
    # NumPy sums accurately only along the axis that is last in memory.
    p_c = joint.T.copy().sum(1)
    # A row without mass is treated as an average one, so that it gets a sensible code.
    empty = p_x[None] < TINY
    given_x = xp.where(empty, p_c[:, None], joint.T / xp.where(empty, 1, p_x[None]))
    return Problem(p_x, p_c, joint, given_x, *column_terms(contexts, p_c, alpha))


def column_terms(contexts: Sequence[Context], p_c: Any, alpha: Any) -> tuple[Any, Any, Any, Any]:
    """The fields of a Problem from `per_c` to `alpha`."""
    xp = p_c.__array_namespace__()
    pairs = xp.asarray([c[1:] for c in contexts], p_c.dtype)
    coefficients = pairs[np.repeat(range(len(contexts)), [c.joint.shape[1] for c in contexts])]
    # q(u|z) gets the higher floor, so that q(y|u,z) of an empty cluster is tiny: it stays empty.
    floor = xp.where(coefficients[:, 1] > 0, 1e10 * TINY, TINY).astype(p_c.dtype)
    return 1 / (p_c + TINY), floor, coefficients, xp.asarray(alpha, p_c.dtype)


def dense_contexts(p_xyz: Any) -> list[Context]:
    """Those of the bottleneck with side information."""
    return [Context(p_xyz.reshape(len(p_xyz), -1), 0, -1), Context(p_xyz.sum(1), 1, 1)]


def make_problem(p_xyz: Any, alpha: Any = 1.0) -> Problem:
    return from_contexts(*dense_contexts(p_xyz), alpha=alpha)


def sum_over_x(problem: Problem, a: Array, b: Any) -> Array:
    """a @ b, where the inner axis is X, which other devices may share."""
    return lax.psum(matmul(a, b), problem.row_axes.names)


class Tradeoff(NamedTuple):
    """The objective at one λ: Σ_c weights·H(U|c) + H(U|X) / coldness."""

    weights: Array  # [1, C]
    coldness: Array
    slack: Array  # scores this close to the best count as tied with it


def tradeoff_at(problem: Problem, lam: Array) -> Tradeoff:
    temperature = jnp.maximum(problem.alpha * (1 - lam), TINY)
    # In a hard encoder, rounding would flip a row between two equally good clusters for ever.
    slack = (temperature < 1e-5) * 3 * resolution(temperature.dtype)
    return Tradeoff(
        value(problem.coefficients, lam)[None], 1 / temperature, slack.astype(temperature.dtype)
    )


def masses(problem: Problem, table: Array) -> Array:
    """p(u), from the columns of the one context that the rate has."""
    return matmul(table, problem.coefficients[:, 0])


def is_live(problem: Problem, table: Array) -> Array:
    return masses(problem, table) > DEAD


def widen(array: Array, clusters: int) -> Array:
    """Append empty clusters to a table or an encoder."""
    return jnp.pad(array, ((0, clusters - len(array)), (0, 0)))


def log_given_context(problem: Problem, table: Array) -> Array:
    """log q(u|c), kept finite."""
    return jnp.log(table * problem.per_c[None] + problem.floor[None])


def entropy_terms(problem: Problem, table_logs: Array, encoder_logs: Array) -> Array:
    """Weigh p(u,c)·log q(u|c), [U, C], and Σ_x p(u,x)·log P(u|x), [U], into bits, [U, 2]."""
    in_rate_only = np.array([[1, 0]], table_logs.dtype)
    given_x = problem.alpha * encoder_logs[:, None] * in_rate_only
    if len(problem.p_c) <= WIDE:
        return (given_x - matmul(table_logs, problem.coefficients)) / LN2
    # A matrix product adds up in one pass, and over so many columns float32 would drift.
    return (given_x - jnp.sum(table_logs[:, None] * problem.coefficients.T[None], 2)) / LN2


def shares(problem: Problem, encoder: Array, table: Array) -> Array:
    """What each cluster adds to the rate and to the relevance, [U, 2]."""
    encoder_logs = sum_over_x(problem, encoder * jnp.log(encoder + TINY), problem.p_x)
    return entropy_terms(problem, table * log_given_context(problem, table), encoder_logs)


def measure(problem: Problem, encoder: Array, table: Array) -> Array:
    """The encoder's point on the plane: [rate, relevance]."""
    # By the table's own p(c), so that the rounding of a long sum over X cancels.
    problem = problem._replace(per_c=1 / (table.sum(0) + TINY))
    return shares(problem, encoder, table).sum(0)


def value(points: Array, lam: Array) -> Array:
    """The objective (4) at points [..., 2] of rate and relevance."""
    return lam * points[..., 1] - (1 - lam) * points[..., 0]


def resolution(dtype: Any) -> float:
    """The least difference in f, or in a table, that this precision can be trusted to see."""
    return max(8 * float(jnp.finfo(dtype).eps), 1e-13)
