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
from ibjax.bottleneck.problem import Problem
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


def compiled_quickly(function: Callable) -> Callable:
    """LLVM's full optimisation takes up to twice as long over these small loops, for no gain."""
    options = {"xla_backend_optimization_level": 1}
    return jax.jit(function, static_argnames="plan", compiler_options=options)


walk_on_cpu = compiled_quickly(walk)
polish_on_cpu = compiled_quickly(polish)


def in_threads(
    problem: Problem, lams: Any, dice: list[Dice], max_steps: Any, plan: Plan
) -> Solution:
    """XLA keeps a loop of small steps on one core, so each walker gets a thread of its own."""
    x64, grid = jax.enable_x64.value, np.sort(lams.ravel())

    def run(number: int) -> Finds:
        with jax.enable_x64(x64):  # The setting belongs to a thread.
            finds = walk_on_cpu(problem, grid, dice[number], number, plan)
            return jax.block_until_ready(finds)

    # The input is concrete, so compute now even inside a user's jit: it allows no compiler options.
    with jax.core.eval_context(), ThreadPoolExecutor() as threads:
        others = threads.map(run, range(1, plan.walkers))
        return polish_on_cpu(problem, lams, [run(0), *others], max_steps, plan)
