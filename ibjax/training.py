"""The one loop that every network is trained in, on whichever device JAX has."""

import itertools
import time
from collections.abc import Callable, Iterable
from pathlib import Path

import jax
import jax.numpy as jnp
import numpy as np
import optax

from ibjax.files import PathLike, check_writable
from ibjax.inputs import as_count
from ibjax.saving import fingerprint, load_model, save_model

Progress = Callable[[int, int, float], None]
SECONDS_BETWEEN_CHECKPOINTS = 30


def adam(schedule: optax.Schedule) -> optax.GradientTransformation:
    return optax.adamw(schedule, b2=0.99, weight_decay=0.05)


def muon(schedule: optax.Schedule) -> optax.GradientTransformation:
    """For a dict of arrays: Muon on those named "..._matrix", and Adam on the rest.

    It evens out the singular values of each update, and so needs far fewer steps than Adam.
    """

    def axes(network: dict) -> dict:
        matrix = optax.contrib.MuonDimensionNumbers(-2, -1)
        return {name: matrix if name.endswith("_matrix") else None for name in network}

    return optax.contrib.muon(
        schedule,
        beta=0.9,
        weight_decay=0.02,
        adam_b2=0.99,
        muon_weight_dimension_numbers=axes,
        consistent_rms=0.2,
    )


def resumed[State](checkpoint: Path, run: str, fresh: State) -> tuple[int, State]:
    if not checkpoint.exists():
        check_writable(checkpoint, False)
        return 0, fresh
    saved: dict = load_model(checkpoint, {"checkpoint": dict})
    if saved["run"] != run:
        raise ValueError(f"{checkpoint} is from a run with other data or settings: name a new file")
    return saved["step"], jax.tree.unflatten(jax.tree.structure(fresh), saved["arrays"])


def train[Network, Memory, Batch](
    network: Network,
    loss: Callable[[Network, Memory, Batch], tuple[jax.Array, Memory]],
    memory: Memory,
    batches: Iterable[Batch],
    steps: int,
    learning_rate: float,
    progress: Progress | None = None,
    checkpoint: PathLike | None = None,
    optimiser: Callable[[optax.Schedule], optax.GradientTransformation] = adam,
) -> Network:
    """Descend `value, memory = loss(network, memory, batch)`, at a rate that rises and then falls.

    `memory` is carried from batch to batch. `progress` is told the step, the steps and the loss.
    The run is saved in `checkpoint` twice a minute, and goes on from there if the file exists.
    """
    steps = as_count(steps, "steps")
    schedule = optax.warmup_cosine_decay_schedule(0.0, learning_rate, steps // 20 + 1, steps + 2)
    descent = optax.chain(optax.clip_by_global_norm(1), optimiser(schedule))

    def step(carried: tuple, batch: Batch) -> tuple:
        network, state, memory = carried
        with jax.numpy_rank_promotion("allow"):
            (value, memory), slopes = jax.value_and_grad(loss, has_aux=True)(network, memory, batch)
            updates, state = descent.update(slopes, state, network)
        return (optax.apply_updates(network, updates), state, memory), value

    batches, jitted = iter(batches), jax.jit(step, donate_argnums=0)
    first = next(batches)
    run = fingerprint(jax.tree.leaves([network, first, steps, learning_rate])).hex()
    done, carried = 0, (network, jax.jit(descent.init)(network), memory)
    if checkpoint is not None:
        done, carried = resumed(Path(checkpoint), run, carried)
    carried, saved_at = jax.tree.map(jnp.array, carried), time.monotonic()
    remaining = itertools.islice(itertools.chain([first], batches), done, steps)
    for number, batch in enumerate(remaining, done + 1):
        carried, value = jitted(carried, batch)
        if not np.isfinite(value):
            raise ValueError(f"training diverged at step {number}")
        due = number == steps or time.monotonic() > saved_at + SECONDS_BETWEEN_CHECKPOINTS
        if checkpoint is not None and due:
            arrays = [np.asarray(leaf) for leaf in jax.tree.leaves(carried)]
            state = {"run": run, "step": number, "arrays": arrays}
            save_model(checkpoint, "checkpoint", state, overwrite=True)
            saved_at = time.monotonic()
        if progress:
            progress(number, steps, float(value))
    return carried[0]
