"""The paper's damped iteration, (6) and (7), from a given encoder and without any search."""

import math

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array, lax
from jax.typing import ArrayLike

from ibjax.bottleneck.kernel.lanes import Solved
from ibjax.bottleneck.kernel.loop import iterate
from ibjax.bottleneck.kernel.measure import measure, resolution
from ibjax.bottleneck.kernel.problem import Problem, kernel_program, matmul, sum_over_rows
from ibjax.bottleneck.kernel.sharded import vmap_over_lanes
from ibjax.bottleneck.kernel.update import log_fit, scores, temperature
from ibjax.info.units import TINY


def damped(
    problem: Problem, start: Array, lam: Array, max_steps: ArrayLike
) -> tuple[tuple[Array, Array, Array], Array]:
    """Repeat the paper's step from `start`, [X, U], until no probability of the encoder grows.

    Growth is judged in logarithms, so that a tiny probability on its way up is not missed. The
    problem must have a single tile. Returns (point, converged, steps) and the encoder.
    """
    # The paper iterates only above ½: up to there, the constant encoder is optimal.
    start = jnp.where(lam > 0.5, start.T, np.arange(start.shape[1])[:, None] == 0)
    lam, tolerance = jnp.where(lam > 0.5, lam, 1), resolution(start.dtype)
    # The convex terms' total weight, 2λ−1 in the paper: with this much inertia f never falls.
    by_cell = matmul((-lam * problem.weights).clip(0), problem.p_c)
    inertia = by_cell + (lam * problem.task_weight + lam - 1).clip(0)

    def step(log_encoder: Array) -> tuple[Array, Array]:
        table = sum_over_rows(problem, lambda rows: matmul(jnp.exp(log_encoder), rows.joint))
        score = scores(problem, problem.rows, log_fit(problem, table, lam))
        # Below TINY a logarithm would only lose precision. A true zero stays one, as in the paper.
        old = jnp.maximum(log_encoder, math.log(TINY))
        logits = (inertia * old + score) / (inertia + temperature(problem, lam))
        new = jax.nn.log_softmax(jnp.where(start > 0, logits, -jnp.inf), 0)
        growth = (new - old).max(0).clip(math.log(TINY))
        return new, sum_over_rows(problem, lambda rows: matmul(growth, rows.p_x))

    run = iterate(step, jnp.log(start), tolerance, max_steps)
    encoder = jnp.exp(run.state).T
    return (measure(problem, encoder)[1], run.error <= tolerance, run.steps), encoder


@kernel_program
def iterate_from(problem: Problem, start: Array, lams: Array, max_steps: int) -> Solved:
    """`damped` at each λ of each chunk, [chunks, lanes]."""

    def chunk(lams: Array) -> tuple[tuple[Array, Array, Array], Array]:
        def lane(problem: Problem, lam: Array) -> tuple[tuple[Array, Array, Array], Array]:
            rows = len(problem.rows.p_x)  # On a mesh, this device's.
            first = rows * sum(map(lax.axis_index, problem.sharding.row_axes))
            return damped(problem, lax.dynamic_slice_in_dim(start, first, rows), lam, max_steps)

        return vmap_over_lanes(lane, problem, lams, by_row=True)

    scores, encoders = jax.tree.map(lambda a: a.reshape(-1, *a.shape[2:]), lax.map(chunk, lams))
    return Solved(encoders, *scores)
