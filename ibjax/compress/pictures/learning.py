"""Training a picture codec on a folder of pictures."""

import functools
import warnings
from collections.abc import Iterator
from pathlib import Path

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from ibjax.compress.pictures import crops
from ibjax.compress.pictures.adversary import contest, first_critic
from ibjax.compress.pictures.losses import rate_distortion
from ibjax.compress.pictures.network import first_weights
from ibjax.compress.pictures.reading import read_picture
from ibjax.compress.pictures.texture import CELL, NOISES, add_texture, first_texture
from ibjax.compress.pictures.weights import GivenWeights, PictureWeights, chosen
from ibjax.files import PathLike
from ibjax.inputs import as_count
from ibjax.layers import Weights
from ibjax.seeds import Seed, as_seed
from ibjax.training import Progress, muon, train

PROGRESSIVE_LAYERS = 3
# The range of quantiser steps that each kind of training sees, in levels of 255.
STEP_SIZES = {"plain": (7, 180), "progressive": (32, 220), "texture": (40, 240)}
# Learning rates. The two players of a contest must move slowly, or they chase each other.
FRESH_RATE, CONTINUING_RATE, CONTEST_RATE = 1e-2, 4e-3, 2e-3
# The share of its texture that a trained generator keeps. On held-out photographs more of it
# is further from real ones, since its own patterns show.
BLEND = 0.3


def pictures_in(folder: Path) -> Iterator[np.ndarray]:
    if not folder.is_dir():
        raise ValueError(f"{folder} is not a folder")
    used, left = 0, []
    for file in filter(Path.is_file, sorted(folder.rglob("[!.]*"))):
        try:
            pixels = read_picture(file).pixels
            if min(pixels.shape[:2]) < crops.SIDE:
                raise ValueError(f"a side is under {crops.SIDE} pixels")
        except ValueError as error:
            left.append(f"{file.name}: {error}")
        else:
            used += 1
            yield pixels
    example = f", such as {left[0]}" if left else ""
    if not used:
        raise ValueError(f"{folder} has no picture to train on. It has {len(left)} files{example}")
    if left:
        warnings.warn(f"left out {len(left)} files{example}", stacklevel=4)


def codec_loss(layers: int, weights: Weights, _: None, batch: crops.Batch) -> tuple[Array, None]:
    return rate_distortion(weights, batch, layers)[0], None


def texture_loss(
    codec: Weights, weights: Weights, key: Array, batch: crops.Batch
) -> tuple[Array, Array]:
    """The codec itself stays as it is, and so do the rates."""
    plain, (key, own) = rate_distortion(codec, batch, 1)[1], jax.random.split(key)
    cells = crops.SIDE // CELL
    noise = jax.random.uniform(own, (len(plain), cells, cells, NOISES), plain.dtype, -1, 1)
    textured = add_texture(weights, plain, noise)
    return contest(weights, jnp.asarray(batch.crops), jnp.asarray(textured)), key


def train_picture_codec(
    folder: PathLike,
    *,
    steps: int = 1000,
    batch: int = 4,
    progressive: bool = False,
    adversarial: bool = False,
    start: GivenWeights = None,
    from_scratch: bool = False,
    seed: Seed = 0,
    progress: Progress | None = None,
    checkpoint: PathLike | None = None,
) -> PictureWeights:
    """Train the transform codec on rate + 7·(squared error in steps), on whichever device JAX has.

    Args:
        folder: pictures of at least 128 pixels a side, in it or in folders below it.
        steps: of the optimiser.
        batch: the crops in each step. A GPU has room for 32 or more.
        progressive: train for several layers.
        adversarial: keep the codec as it is, and train its generator of texture against a critic.
        start: weights to go on from. By default the shipped ones.
        from_scratch: start from no weights.
        seed: for the crops, and for new weights.
        progress: called with the step, the steps and the loss.
        checkpoint: a file that the run is saved in twice a minute, and resumed from.

    Returns:
        `PictureWeights`, for `compress_picture`.

    Examples:
        >>> weights = ibjax.compress.train_picture_codec("photographs")  # doctest: +SKIP
    """
    if from_scratch and start is not None:
        raise ValueError("give weights to start from, or train from scratch, but not both")
    if from_scratch and adversarial:
        raise ValueError("adversarial training adds to a trained codec, so it needs a start")
    seed, batch = as_seed(seed), as_count(batch, "batch")
    origin = None if from_scratch else chosen(start, progressive and start is None)
    known = {k: v.astype(np.float32) for k, v in (origin.values if origin else {}).items()}
    codec = {name: known.get(name, array) for name, array in first_weights(seed).items()}
    step_sizes = STEP_SIZES["texture" if adversarial else "progressive" if progressive else "plain"]
    examples = crops.batches(crops.scaled(pictures_in(Path(folder))), step_sizes, batch, seed)
    run = functools.partial(
        train,
        batches=examples,
        steps=steps,
        progress=progress,
        checkpoint=checkpoint,
        optimiser=muon,
    )
    if not adversarial:
        loss = functools.partial(codec_loss, PROGRESSIVE_LAYERS if progressive else 1)
        rate = FRESH_RATE if from_scratch else CONTINUING_RATE
        return PictureWeights.rounded(run(codec, loss, None, learning_rate=rate), progressive)
    texture = {name: known.get(name, array) for name, array in first_texture(seed).items()}
    players, key = texture | first_critic(seed), jax.random.PRNGKey(seed % 2**31)
    trained = run(players, functools.partial(texture_loss, codec), key, learning_rate=CONTEST_RATE)
    trained["texture_out_matrix"] *= BLEND
    return PictureWeights.rounded(codec | {name: trained[name] for name in texture}, progressive)
