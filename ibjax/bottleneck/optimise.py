"""Run the searches and then the polish: on a CPU, compiled ahead and side by side."""

import functools
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from typing import Any

import jax
import jax.numpy as jnp
from jax import Array, lax
from jax.experimental.multihost_utils import broadcast_one_to_all

from ibjax.bottleneck import layout, mesh
from ibjax.bottleneck.anneal import anneal, random_start
from ibjax.bottleneck.inputs import is_traced
from ibjax.bottleneck.plan import Plan
from ibjax.bottleneck.polish import iterate_from, polish
from ibjax.bottleneck.problem import FEW, Context, Problem
from ibjax.bottleneck.search import Dice, Finds, roll_dice, walk
from ibjax.bottleneck.solution import Solution


def optimise(
    contexts: list[Context],
    alpha: Any,
    lams: Any,
    start: Any,
    plan: Plan,
    max_steps: int,
    seed: int,
) -> Solution:
    shards = 1 if plan.mesh is None else plan.mesh.shape[mesh.ROWS]
    problem = whole = layout.lay_out(contexts, lams.dtype, alpha, shards)
    traced = is_traced((problem, lams, start))

    def placed(specs: Any, arrays: Any) -> Any:
        return arrays if plan.mesh is None or traced else mesh.place(plan.mesh, specs, arrays)

    problem = placed(mesh.specs_of(problem), problem) if plan.mesh else problem
    if start is not None:
        start = placed(mesh.BY_ROW, layout.pad_rows(start, shards, "edge"))
        return iterate_from(problem, lams, start, max_steps, plan)

    grid = lams.__array_namespace__().sort(lams.ravel())
    shape = jax.typeof(grid)
    tables = shape.update(shape=(grid.size, plan.clusters, problem.p_c.size))
    found = [Finds(tables, shape.update(shape=(grid.size, 2)))] * (plan.walkers + plan.anneals)
    # The polish compiles while the searches are traced and run, to shorten the first call.
    polishing = prepare(polish, plan, problem, lams, found, max_steps)
    found = []
    if plan.walkers:
        if plan.sample < plan.rows or shards > 1 or layout.size_of(contexts).sparse:
            whole = layout.sample_of(contexts, plan.sample, lams.dtype, alpha, seed)
        found = run_walkers(whole, grid, plan._replace(mesh=None), seed)
        if plan.mesh and not traced and plan.mesh.is_multi_process:
            # Unlike machines round differently, and must still start the polish alike.
            found = broadcast_one_to_all(found)
        found = placed(mesh.WHOLE, found)
    if plan.anneals:
        start = placed(mesh.BY_ROW, random_start(len(problem.p_x), plan, seed, lams.dtype))
        found.append(annealing(problem, grid, start, plan))
    return polishing(problem, lams, found, max_steps)


@functools.partial(jax.jit, static_argnames="plan")
def annealing(problem: Problem, grid: Array, start: Array, plan: Plan) -> Finds:
    local = functools.partial(anneal, plan=plan)
    return mesh.spread(local, plan.mesh, (mesh.WHOLE, mesh.BY_ROW), mesh.WHOLE)(
        problem, grid, start
    )


def run_walkers(problem: Problem, grid: Any, plan: Plan, seed: int) -> list[Finds]:
    """XLA keeps a CPU's loop of small steps on one core, so there each walker gets a thread."""
    dice = [roll_dice(problem.p_x, plan, seed, number) for number in range(plan.walkers)]
    if plan.lockstep or is_traced((problem, grid)):
        return walk_in_batches(problem, grid, dice, plan)
    walking, x64 = prepare(walk, plan, problem, grid, dice[0], 0), jax.enable_x64.value

    def run(number: int) -> Finds:
        with jax.enable_x64(x64):  # The setting belongs to a thread.
            return jax.block_until_ready(walking(problem, grid, dice[number], number))

    with ThreadPoolExecutor() as threads:
        others = threads.map(run, range(1, plan.walkers))
        return [run(0), *others]


@functools.partial(jax.jit, static_argnames="plan")
def walk_in_batches(problem: Problem, grid: Array, dice: list[Dice], plan: Plan) -> list[Finds]:
    finds = lax.map(
        lambda own: walk(problem, grid, own[0], own[1], plan),
        (jax.tree.map(lambda *rolls: jnp.stack(rolls), *dice), jnp.arange(plan.walkers)),
        batch_size=plan.chunk if plan.chunk > 1 else None,
    )
    return [Finds(*own) for own in zip(*finds, strict=True)]


def prepare(function: Callable, plan: Plan, *arguments: Any) -> Callable:
    """`function` for arguments like these. On a CPU it starts to compile now, in the background."""
    if plan.lockstep or plan.mesh or is_traced(arguments):
        return functools.partial(jax.jit(function, static_argnames="plan"), plan=plan)
    leaves, structure = jax.tree.flatten(arguments)
    shapes = tuple(a if isinstance(a, jax.core.ShapedArray) else jax.typeof(a) for a in leaves)
    compiled = compile_for_cpu(function, plan, structure, shapes, jax.enable_x64.value)
    return lambda *arguments: compiled.result()(*arguments)


@functools.lru_cache(maxsize=512)
def compile_for_cpu(
    function: Callable, plan: Plan, structure: Any, shapes: tuple, x64: bool
) -> Future:
    # LLVM's full optimisation takes up to twice as long over these small loops, for no gain.
    options: dict[str, Any] = {"xla_backend_optimization_level": 1}
    if plan.clusters > FEW and jax.__version_info__ < (0, 11) and plan.rows <= 4 * plan.clusters:
        # The older emitters compile a third faster. Their loops are slower, but with this many
        # clusters for so few rows most of the time goes into matrix products.
        options["xla_cpu_use_fusion_emitters"] = False
    arguments = jax.tree.unflatten(structure, shapes)
    lowered = jax.jit(function, static_argnames="plan").lower(*arguments, plan=plan)
    return ThreadPoolExecutor(1).submit(lowered.compile, options)
