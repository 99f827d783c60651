"""What a cluster table says: its masses, and its rate and relevance in bits."""

import functools
from typing import cast

import jax.numpy as jnp
import numpy as np
from jax import Array, lax
from jax.typing import DTypeLike

from ibjax.arrays import Numbers, Scalar
from ibjax.bottleneck.kernel.problem import (
    Problem,
    kernel_program,
    make_problem,
    matmul,
    sum_over_rows,
)
from ibjax.bottleneck.kernel.table import Joint3, flatten
from ibjax.info.units import LN2, TINY

# A cluster with less mass than this is empty.
EMPTY = 1e-12
# q(u|z) gets a higher floor than q(u|y,z), so that q(y|u,z) is tiny in a task that u is not in.
TASK_FLOOR = 1e10 * TINY
# Up to this many columns, one pass adds them up without drift in float32.
SHORT_SUM = 256
# float32 holds every multiple of this up to 4.
GRAIN = 2.0**-22


def resolution(dtype: DTypeLike) -> float:
    """The least difference in f, or in a table, that this precision can be trusted to see."""
    return max(8 * float(np.finfo(dtype).eps), 1e-13)


def value[Either: Numbers](points: Either, lam: Scalar) -> Either:
    """The objective (4) at points [..., 2] of rate and relevance."""
    return cast(Either, lam * points[..., 1] - (1 - lam) * points[..., 0])


def masses(table: Numbers) -> Array:
    """p(u), [U]."""
    return matmul(table, np.ones(table.shape[-1], table.dtype))


def extent(table: Numbers) -> Array:
    """How many of the first clusters hold all that are not empty."""
    numbers = np.arange(1, table.shape[-2] + 1, dtype=np.int32)
    return jnp.max(jnp.where(masses(table) > EMPTY, numbers, 0), -1)


def task_masses(problem: Problem, table: Numbers) -> Array:
    """p(u,z) for the task z of each column, [U, C]."""
    parts = [jnp.asarray(table)]
    if table.shape[1] > SHORT_SUM:
        # A long product drifts. Whole grains add up exactly, and what they leave is small.
        grains = jnp.round(parts[0] / GRAIN) * GRAIN
        parts = [grains, parts[0] - grains]
    return functools.reduce(
        jnp.add, (functools.reduce(matmul, problem.same_task, p) for p in parts)
    )


def log_posteriors(problem: Problem, table: Numbers) -> tuple[Array, Array]:
    """log q(u|y,z) and log q(u|z), each [U, C] and kept finite."""
    return (
        jnp.log(table * problem.per_c + TINY),
        jnp.log(task_masses(problem, table) * problem.per_z + TASK_FLOOR),
    )


def weigh(problem: Problem, table: Numbers, logs: tuple[Array, Array], negentropy: Array) -> Array:
    """What each cluster adds to the rate and to the relevance, [U, 2], given its `log_posteriors`.

    `negentropy` is Σ_x p(x)·P(u|x)·log P(u|x), [U], which is zero for a hard encoder.
    """
    by_cell = table * problem.weights * logs[0]
    by_task = table * problem.counted * logs[1]
    if table.shape[1] <= SHORT_SUM:
        cells, tasks = masses(by_cell), masses(by_task)
    else:
        cells, tasks = by_cell.sum(1), by_task.sum(1)
    point = problem.alpha * negentropy - tasks, cells - problem.task_weight * tasks
    return jnp.stack(point, 1) / LN2


def shares(problem: Problem, table: Array, negentropy: Array) -> Array:
    return weigh(problem, table, log_posteriors(problem, table), negentropy)


def negentropy_of(encoder: Array, p_x: Numbers) -> Array:
    return matmul(encoder * jnp.log(encoder + TINY), p_x)


def point_of(problem: Problem, table: Array, negentropy: Array) -> Array:
    """The encoder's point on the plane: [rate, relevance]."""
    # By the table's own margins, so that the rounding of a long sum over X cancels.
    p_c = table.sum(0)
    per_c, per_z = (1 / (p + TINY) for p in (p_c, task_masses(problem, p_c[None])[0]))
    return shares(problem._replace(per_c=per_c, per_z=per_z), table, negentropy).sum(0)


def measure(problem: Problem, encoder: Array) -> tuple[Array, Array]:
    """The cluster table and the point of an encoder [X, U]."""
    table, negentropy = sum_over_rows(
        problem,
        lambda rows, part: (matmul(part.T, rows.joint), negentropy_of(part.T, rows.p_x)),
        encoder,
    )
    return table, point_of(problem, table, negentropy)


@kernel_program
def measure_each(problem: Problem, encoders: Array) -> Array:
    flat = encoders.reshape(-1, *encoders.shape[-2:])
    points = lax.map(lambda encoder: measure(problem, encoder)[1], flat)
    return points.reshape(*encoders.shape[:-2], 2)


def points_on_sparse(p_xyz: Joint3, encoders: Numbers, alpha: float) -> Array:
    """The rate and the relevance, [..., 2], of encoders [..., X, U]."""
    return measure_each(make_problem(flatten(p_xyz), p_xyz.dtype, alpha), encoders)
