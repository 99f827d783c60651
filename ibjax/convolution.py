"""JAX's convolution with a gradient that is quick on a CPU."""

import jax
import jax.numpy as jnp
from jax import Array, lax


def slide(x: Array, kernel: Array, margin: int = 0) -> Array:
    return lax.conv_general_dilated(
        x, kernel, (1, 1), [(margin, margin)] * 2, dimension_numbers=("NHWC", "HWIO", "NHWC")
    )


@jax.custom_vjp
def convolution(x: Array, kernel: Array) -> Array:
    return slide(x, kernel)


def backward(saved: tuple[Array, Array], slope: Array) -> tuple[Array, Array]:
    """The kernel's gradient as nine matrix products, which XLA does faster than its own."""
    (x, kernel), (_, height, width, outputs) = saved, slope.shape
    taps = [x[:, i : i + height, j : j + width] for i in range(3) for j in range(3)]
    by_tap = [tap.reshape(-1, x.shape[-1]).T @ slope.reshape(-1, outputs) for tap in taps]
    flipped = kernel[::-1, ::-1].swapaxes(2, 3)
    return slide(slope, flipped, 2), jnp.stack(by_tap).reshape(kernel.shape)


convolution.defvjp(lambda x, kernel: (slide(x, kernel), (x, kernel)), backward)
