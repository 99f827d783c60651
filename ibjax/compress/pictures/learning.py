"""Training a picture codec on a folder of pictures."""

import warnings
from collections.abc import Iterator
from pathlib import Path

import numpy as np
from jax import Array

from ibjax.compress.pictures import crops
from ibjax.compress.pictures.adversary import contest, first_critic
from ibjax.compress.pictures.exact import Weights
from ibjax.compress.pictures.losses import rate_distortion
from ibjax.compress.pictures.network import first_weights
from ibjax.compress.pictures.reading import from_file
from ibjax.compress.pictures.weights import GivenWeights, PictureWeights, chosen
from ibjax.files import PathLike
from ibjax.training import Progress, muon, train

PROGRESSIVE_LAYERS = 3


def pictures_in(folder: Path) -> Iterator[np.ndarray]:
    if not folder.is_dir():
        raise ValueError(f"{folder} is not a folder")
    used, left = 0, []
    for file in filter(Path.is_file, sorted(folder.rglob("[!.]*"))):
        try:
            pixels = from_file(file).pixels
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


def train_picture_codec(
    folder: PathLike,
    *,
    steps: int = 1000,
    progressive: bool = False,
    adversarial: bool = False,
    start: GivenWeights = None,
    from_scratch: bool = False,
    seed: int = 0,
    progress: Progress | None = None,
    checkpoint: PathLike | None = None,
) -> PictureWeights:
    """Train on rate plus distortion, going on from `start` or else from the shipped weights.

    `adversarial` adds a critic's loss, and trains for low rates alone.
    """
    if from_scratch and start is not None:
        raise ValueError("give weights to start from, or train from scratch, but not both")
    first = (
        first_weights(seed) if from_scratch else chosen(start, progressive and start is None).values
    )
    network = {name: array.astype(np.float32) for name, array in first.items()}
    layers = PROGRESSIVE_LAYERS if progressive else 1

    def loss(weights: Weights, accuracy: Array, batch: tuple) -> tuple[Array, Array]:
        value, decoded = rate_distortion(weights, batch, layers)
        if not adversarial:
            return value, accuracy
        extra, accuracy = contest(weights, accuracy, batch[0], decoded)
        return value + extra, accuracy

    step_sizes = (70, 200) if adversarial else (32, 220) if progressive else (7, 140)
    trained = train(
        network | (first_critic(seed) if adversarial else {}),
        loss,
        np.float32(0.5),
        crops.batches(crops.scaled(pictures_in(Path(folder))), step_sizes, seed),
        steps,
        1e-2 if from_scratch else 4e-3,
        progress,
        checkpoint,
        muon,
    )
    return PictureWeights.rounded({name: trained[name] for name in network}, progressive)
