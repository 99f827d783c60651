"""Seeds: an integer or a JAX key. `jax.random.key(n)` gives the same draws as the integer n."""

from __future__ import annotations

import functools
import sys
from typing import TYPE_CHECKING, cast

import numpy as np

from ibjax.inputs import as_count

if TYPE_CHECKING:
    from jax import Array

type Seed = int | np.integer | Array
type Call = tuple[str, tuple[object, ...], dict[str, object]]


def words_of(seed: Seed) -> Array | None:
    """The whole numbers that a JAX key or array holds; None for a seed that is not JAX's."""
    jax = sys.modules.get("jax")  # Nobody holds a key without having imported it.
    if jax is None or not isinstance(seed, jax.Array):
        return None
    is_key = jax.dtypes.issubdtype(seed.dtype, jax.dtypes.prng_key)
    words = jax.random.key_data(seed) if is_key else seed
    if words.dtype.kind not in "iu" or words.ndim > (words.dtype == np.uint32):
        raise ValueError(f"seed must be an integer or one JAX key, but is {jax.typeof(seed)}")
    return words.ravel()


def number_of(words: Array | np.ndarray) -> int:
    return functools.reduce(lambda high, low: high << 32 | low, np.asarray(words).tolist())


def is_traced(words: Array | None) -> bool:
    return words is not None and isinstance(words, sys.modules["jax"].core.Tracer)


def as_seed(seed: Seed) -> int:
    """A concrete seed as an integer."""
    if is_traced(words := words_of(seed)):
        raise ValueError("this function needs a concrete seed, and not a traced one")
    return as_count(seed if words is None else number_of(words), "seed", least=0)


def as_seed_or_tracer(seed: Seed) -> int | Array:
    """For functions that run under `jit` and `vmap`."""
    return cast("Array", words) if is_traced(words := words_of(seed)) else as_seed(seed)


def generator(seed: Seed, *stream: int) -> np.random.Generator:
    """NumPy's generator for one of a seed's streams. From a traced seed, its draws are traced."""
    if isinstance(checked := as_seed_or_tracer(seed), int):
        return np.random.default_rng([checked, *stream])
    return cast(np.random.Generator, TracedGenerator(checked, stream))


class TracedGenerator:
    """Draws on the host when the program runs, so that a key gives one answer, traced or not."""

    def __init__(self, words: Array, stream: tuple[int, ...]) -> None:
        self.words, self.stream, self.calls = words, stream, list[Call]()

    def __getattr__(self, method: str) -> functools.partial[Array]:
        return functools.partial(self.draw, method)

    def draw(self, method: str, *args: object, **options: object) -> Array:
        import jax

        self.calls.append((method, args, options))
        calls, stream, x64 = tuple(self.calls), self.stream, jax.enable_x64.value

        def replay(words: np.ndarray) -> np.ndarray:
            """A callback has no state, so it repeats the draws that came before its own."""
            rng = np.random.default_rng([number_of(words) % 2**128, *stream])
            drawn = np.asarray([getattr(rng, name)(*a, **k) for name, a, k in calls][-1])
            return drawn if x64 else drawn.astype(f"{drawn.dtype.kind}4")

        like = replay(np.zeros(1, int))
        shape = jax.ShapeDtypeStruct(like.shape, like.dtype)
        return jax.pure_callback(replay, shape, self.words, vmap_method="sequential")
