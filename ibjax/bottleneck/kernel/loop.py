"""The one loop that every iterative method runs in."""

from collections.abc import Callable
from typing import NamedTuple

import jax.numpy as jnp
from jax import Array, lax
from jax.typing import ArrayLike


class Run[State](NamedTuple):
    state: State
    steps: Array
    error: Array


def iterate[State](
    step: Callable[[State], tuple[State, Array]],
    state: State,
    tolerance: ArrayLike,
    max_steps: ArrayLike,
) -> Run[State]:
    """Repeat `state, error = step(state)` until the error is within tolerance, or NaN."""

    def advance(run: Run[State]) -> Run[State]:
        state, error = step(run.state)
        return Run(state, run.steps + 1, error)

    def goes_on(run: Run[State]) -> Array:
        return (run.error > tolerance) & (run.steps < max_steps)

    return lax.while_loop(goes_on, advance, Run(state, jnp.int32(0), jnp.asarray(jnp.inf)))
