"""Spreading the work over a mesh of devices: λ along one axis, the rows of X along the other."""

from collections.abc import Callable
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax import lax
from jax.sharding import Mesh, NamedSharding, PartitionSpec

from ibjax.bottleneck.plan import Plan
from ibjax.bottleneck.problem import Axes, Problem
from ibjax.bottleneck.segments import Segments

LAM, ROWS = "lam", "rows"
WHOLE, BY_LAM, BY_ROW = PartitionSpec(), PartitionSpec(LAM), PartitionSpec(ROWS)


def as_mesh(mesh: Any) -> Mesh | None:
    """With both axes, and left to the compiler outside `shard_map`, whatever the user's was."""
    if mesh is None:
        return None
    names = mesh.axis_names if isinstance(mesh, Mesh) else ()
    if not names or not set(names) <= {LAM, ROWS}:
        raise ValueError(
            f"mesh must be a JAX mesh whose axes are named 'lam' or 'rows', as from "
            f"jax.make_mesh((2, 4), ('lam', 'rows')), but is {mesh!r}"
        )
    devices = mesh.devices.T if names[0] == ROWS else mesh.devices
    return Mesh(devices.reshape(mesh.shape.get(LAM, 1), -1), (LAM, ROWS))


def specs_of(problem: Problem) -> Problem:
    given_x = BY_ROW if isinstance(problem.given_x, Segments) else PartitionSpec(None, ROWS)
    specs = jax.tree.map(lambda _: WHOLE, problem)
    return specs._replace(p_x=BY_ROW, joint=BY_ROW, given_x=given_x)


def place(mesh: Mesh, specs: Any, arrays: Any) -> Any:
    """Give each device its part of host arrays that every process holds whole."""

    def one(spec: PartitionSpec, array: Any) -> jax.Array:
        whole = np.asarray(array)
        return jax.make_array_from_callback(
            whole.shape, NamedSharding(mesh, spec), whole.__getitem__
        )

    return jax.tree.map(lambda s, part: jax.tree.map(lambda a: one(s, a), part), specs, arrays)


def spread(function: Callable, mesh: Mesh | None, in_specs: tuple, out_specs: Any) -> Callable:
    """`function(problem, ...)`, run by each device on its own rows."""
    if mesh is None:
        return function

    def local(problem: Problem, *arguments: Any) -> Any:
        return function(problem._replace(row_axes=Axes((ROWS,))), *arguments)

    def run(problem: Problem, *arguments: Any) -> Any:
        specs = (specs_of(problem), *in_specs)
        options: dict = {"in_specs": specs, "out_specs": out_specs, "check_vma": False}
        return jax.shard_map(local, mesh=mesh, **options)(problem, *arguments)

    return run


def at_each_lam(function: Callable, plan: Plan, problem: Problem, start: Any, lanes: Any) -> Any:
    """`encoder, rest = function(problem, start, lane)` for each lane, in chunks.

    `start` and the encoders have X as their first axis.
    """

    def local(problem: Problem, start: Any, lanes: Any) -> Any:
        # A vmapped loop runs as long as its slowest lane, which a CPU has no spare width to hide.
        chunk = plan.chunk if plan.chunk > 1 else None
        return lax.map(lambda lane: function(problem, start, lane), lanes, batch_size=chunk)

    if plan.mesh is None:
        return local(problem, start, lanes)
    size = len(jax.tree.leaves(lanes)[0])
    filled = np.arange(size + -size % plan.mesh.shape[LAM]) % size
    run = spread(local, plan.mesh, (BY_ROW, BY_LAM), (PartitionSpec(LAM, ROWS), BY_LAM))
    results = run(problem, start, jax.tree.map(lambda a: jnp.asarray(a)[filled], lanes))
    return jax.tree.map(lambda a: a[:size], results)


def gathered(mesh: Mesh | None, results: Any) -> Any:
    """Whole on every device, so that each process can read them."""
    if mesh is None:
        return results
    return lax.with_sharding_constraint(results, NamedSharding(mesh, WHOLE))
