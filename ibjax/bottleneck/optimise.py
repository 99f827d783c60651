"""Run the search and then the polish: as one program, or on a CPU as a few, side by side."""

import functools
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array, lax

from ibjax.bottleneck.inputs import is_traced
from ibjax.bottleneck.polish import polish
from ibjax.bottleneck.problem import FEW, Problem
from ibjax.bottleneck.search import Dice, Finds, Plan, roll_dice, walk
from ibjax.bottleneck.solution import Solution


def optimise(problem: Problem, lams: Any, plan: Plan, max_steps: Any, seed: int) -> Solution:
    dice = [roll_dice(problem.p_x, plan, seed, number) for number in range(plan.walkers)]
    run = in_one_program if plan.lockstep or is_traced((problem, lams, max_steps)) else in_threads
    return run(problem, lams, dice, max_steps, plan)


@functools.partial(jax.jit, static_argnames="plan")
def in_one_program(
    problem: Problem, lams: Array, dice: list[Dice], max_steps: Array, plan: Plan
) -> Solution:
    grid = jnp.sort(lams.ravel())
    finds = lax.map(
        lambda own: walk(problem, grid, own[0], own[1], plan),
        (jax.tree.map(lambda *rolls: jnp.stack(rolls), *dice), jnp.arange(plan.walkers)),
        batch_size=plan.walkers if plan.lockstep else None,
    )
    return polish(problem, lams, [jax.tree.map(jnp.concatenate, finds)], max_steps, plan)


@functools.lru_cache(maxsize=256)
def compile_for_cpu(shapes: tuple, plan: Plan, x64: bool) -> tuple[Callable, Callable]:
    """`walk` and `polish`. One compiles while the other is traced, to shorten the first call."""
    problem, lams, grid, dice, max_steps = shapes
    tables = grid.update(shape=(grid.size, plan.clusters, problem.p_c.size))
    found = [Finds(tables, grid.update(shape=(grid.size, 2)))] * plan.walkers
    # LLVM's full optimisation takes up to twice as long over these small loops, for no gain.
    options: dict[str, Any] = {"xla_backend_optimization_level": 1}
    if plan.clusters > FEW and jax.__version_info__ < (0, 11):
        # The older emitters compile a third faster. Their loops are slower, but with this many
        # clusters most of the time goes into matrix products.
        options["xla_cpu_use_fusion_emitters"] = False
    with ThreadPoolExecutor() as threads:
        polishing = jax.jit(polish, static_argnums=4).lower(problem, lams, found, max_steps, plan)
        compiled = threads.submit(polishing.compile, options)
        walking = jax.jit(walk, static_argnums=4).lower(problem, grid, dice, 0, plan)
        return walking.compile(options), compiled.result()


def in_threads(
    problem: Problem, lams: Any, dice: list[Dice], max_steps: Any, plan: Plan
) -> Solution:
    """XLA keeps a loop of small steps on one core, so each walker gets a thread of its own."""
    x64, grid = jax.enable_x64.value, np.sort(lams.ravel())
    shapes = jax.tree.map(jax.typeof, (problem, lams, grid, dice[0], max_steps))
    walking, polishing = compile_for_cpu(shapes, plan, x64)

    def run(number: int) -> Finds:
        with jax.enable_x64(x64):  # The setting belongs to a thread.
            return jax.block_until_ready(walking(problem, grid, dice[number], number))

    with ThreadPoolExecutor() as threads:
        others = threads.map(run, range(1, plan.walkers))
        return polishing(problem, lams, [run(0), *others], max_steps)
