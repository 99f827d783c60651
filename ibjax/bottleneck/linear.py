"""What derivatives through an optimum share: one linear solve, and no second derivatives."""

from collections.abc import Callable
from typing import NamedTuple, NoReturn

import jax
import jax.numpy as jnp
from jax import Array, lax

from ibjax.bottleneck.kernel.measure import resolution
from ibjax.info.units import TINY

MAX_ITERATIONS = 5000
# A solution that misses by this many times the accuracy asked for has failed.
MOST_MISS = 1000


@jax.custom_jvp
def only_once[Primals](primals: Primals) -> Primals:
    """The identity, but it refuses a derivative: a second one would be silently wrong."""
    return primals


@only_once.defjvp
def _(primals: tuple, tangents: tuple) -> NoReturn:
    raise NotImplementedError(
        "second derivatives through an optimum are not supported; "
        "take finite differences of the gradient in float64"
    )


def accuracy_for(array: Array) -> float:
    return max(10 * resolution(array.dtype), 1e-9)


class Iterate(NamedTuple):
    solution: Array
    residual: Array
    image: Array  # of the residual under the operator
    direction: Array
    moved: Array  # the direction's image
    steps: Array


def solve_symmetric(operator: Callable[[Array], Array], target: Array) -> Array:
    """x with operator(x) = target, by conjugate residuals. NaN if there is none.

    Around a flat optimum the Hessian is singular, and rounding makes it slightly indefinite.
    Conjugate gradients then diverge. This method's residual never grows.
    """

    def dot(a: Array, b: Array) -> Array:
        return jnp.sum(a * b)

    def solve(operator: Callable[[Array], Array], target: Array) -> Array:
        scale, accuracy = jnp.sqrt(dot(target, target)) + TINY, accuracy_for(target)

        def step(last: Iterate) -> Iterate:
            length = dot(last.residual, last.moved) / (dot(last.moved, last.moved) + TINY)
            residual = last.residual - length * last.moved
            image = operator(residual)
            turn = -dot(image, last.moved) / (dot(last.moved, last.moved) + TINY)
            direction, moved = residual + turn * last.direction, image + turn * last.moved
            solution = last.solution + length * last.direction
            return Iterate(solution, residual, image, direction, moved, last.steps + 1)

        def goes_on(last: Iterate) -> Array:
            return (dot(last.residual, last.residual) > accuracy**2) & (last.steps < MAX_ITERATIONS)

        unit = target / scale
        image = operator(unit)
        start = Iterate(0 * unit, unit, image, unit, image, jnp.int32(0))
        solution = lax.while_loop(goes_on, step, start).solution
        miss = operator(solution) - unit
        return jnp.where(dot(miss, miss) <= (MOST_MISS * accuracy) ** 2, scale * solution, jnp.nan)

    return lax.custom_linear_solve(operator, target, solve, symmetric=True)
