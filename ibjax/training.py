"""The one loop that every network is trained in."""

from collections.abc import Callable, Iterable
from typing import Any

import equinox as eqx
import numpy as np
import optax

Progress = Callable[[int, int, float], None]


def train(
    network: Any,
    loss: Callable,
    memory: Any,
    batches: Iterable,
    steps: int,
    learning_rate: float,
    progress: Progress | None = None,
) -> Any:
    """Adam on `value, memory = loss(network, memory, batch)`, at a rate that rises and then falls.

    `memory` is carried from batch to batch. `progress` is told the step, the steps and the loss.
    """
    schedule = optax.warmup_cosine_decay_schedule(0.0, learning_rate, steps // 20 + 1, steps + 2)
    optimiser = optax.chain(
        optax.clip_by_global_norm(1), optax.adamw(schedule, b2=0.99, weight_decay=0.05)
    )

    @eqx.filter_jit(donate="all")
    def step(network: Any, state: Any, memory: Any, batch: Any) -> tuple:
        (value, memory), slopes = eqx.filter_value_and_grad(loss, has_aux=True)(
            network, memory, batch
        )
        updates, state = optimiser.update(slopes, state, network)
        return eqx.apply_updates(network, updates), state, memory, value

    state = optimiser.init(network)
    for number, batch in zip(range(1, steps + 1), batches, strict=False):
        network, state, memory, value = step(network, state, memory, batch)
        if not np.isfinite(value):
            raise ValueError(f"training diverged at step {number}")
        if progress:
            progress(number, steps, float(value))
    return network


def in_streams(sequence: np.ndarray, streams: int) -> np.ndarray:
    """Cut into as many parts, side by side as [time, streams]. The last value fills the end."""
    return np.pad(sequence, (0, -len(sequence) % streams), "edge").reshape(streams, -1).T
