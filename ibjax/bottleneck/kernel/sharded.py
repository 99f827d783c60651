"""A problem on its devices, and `vmap` over λ that also spreads over a mesh."""

import dataclasses
from collections.abc import Callable

import jax
from jax import lax
from jax.sharding import Mesh, NamedSharding, PartitionSpec

from ibjax.bottleneck.kernel.problem import Problem, Rows
from ibjax.bottleneck.kernel.segments import Segments
from ibjax.bottleneck.runtime.mesh import BY_LAM, BY_ROW, LAM, ROWS, WHOLE, Sharding, place


def specs_of(problem: Problem) -> Problem:
    by_column = BY_ROW if isinstance(problem.rows.given_x, Segments) else PartitionSpec(None, ROWS)
    specs = jax.tree.map(lambda _: WHOLE, problem)
    return specs._replace(rows=Rows(BY_ROW, BY_ROW, by_column, by_column))  # type: ignore[arg-type]


def placed(problem: Problem, where: jax.Device | Mesh, traced: bool) -> Problem:
    """Copied to a device, or shared out over a mesh, once for all the programs that will run."""
    if isinstance(where, Mesh):
        problem = problem._replace(sharding=Sharding(where))
        return problem if traced else place(where, specs_of(problem), problem)
    # A small problem is copied by each call in less time than `device_put` takes.
    is_small = problem.size.standard and where.platform == "cpu"
    return problem if traced or is_small else jax.device_put(problem, where)


def vmap_over_lanes[Result](
    function: Callable[..., Result], problem: Problem, *lanes: object, by_row: bool = False
) -> Result:
    """`function(problem, *lane)` for each lane. Every device ends with the whole result.

    With `by_row`, the result is a pair whose second part has X as its first axis.
    """
    mapped = jax.vmap(function, (None, *[0] * len(lanes)))
    if (mesh := problem.sharding.mesh) is None:
        return mapped(problem, *lanes)

    def local(problem: Problem, *lanes: object) -> Result:
        inside = dataclasses.replace(problem.sharding, row_axes=(ROWS,))
        return mapped(problem._replace(sharding=inside), *lanes)

    results = jax.shard_map(
        local,
        mesh=mesh,
        in_specs=(specs_of(problem), *[BY_LAM] * len(lanes)),
        out_specs=(BY_LAM, PartitionSpec(LAM, ROWS)) if by_row else BY_LAM,
        check_vma=False,
    )(problem, *lanes)
    return lax.with_sharding_constraint(results, NamedSharding(mesh, WHOLE))
