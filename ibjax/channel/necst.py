"""Joint source-channel coding, after Choi et al.'s NECST.

An encoder turns a binary picture into bits, a binary symmetric channel flips some, and a decoder
redraws the picture. Trained together, they share out the bits between detail and protection.
"""

import dataclasses
import itertools
from collections.abc import Iterator

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array, lax
from numpy.typing import ArrayLike

from ibjax.channel.channels import as_bits
from ibjax.channel.code import as_blocks
from ibjax.files import PathLike
from ibjax.inputs import as_count
from ibjax.layers import Tensor, random_matrix
from ibjax.saving import load_model, save_model
from ibjax.seeds import Seed, as_seed
from ibjax.training import Progress, train

KIND = "joint code"
WIDTH, BATCH, LEARNING_RATE = 384, 256, 3e-3
MAX_PIXELS, MAX_BITS = 2**18, 2**16
Layers = list[tuple[Tensor, Tensor]]


@jax.jit
def run(layers: Layers, x: Array) -> Array:
    for matrix, bias in layers[:-1]:
        x = jax.nn.relu(x @ matrix + bias[None])
    return x @ layers[-1][0] + layers[-1][1][None]


def flattened(pictures: ArrayLike) -> Tensor:
    array = as_bits(pictures, "pictures")
    if array.ndim < 2 or not array.size:
        raise ValueError(f"pictures must be [pictures, pixels ...], but has shape {array.shape}")
    return array.reshape(len(array), -1)


@jax.tree_util.register_dataclass
@dataclasses.dataclass(frozen=True, eq=False)
class JointCode:
    """An encoder and a decoder of binary pictures, for a binary symmetric channel. A pytree."""

    encoder: Layers = dataclasses.field(repr=False)
    decoder: Layers = dataclasses.field(repr=False)
    shape: tuple[int, ...] = dataclasses.field(metadata={"static": True})  # of one picture
    flip: float = dataclasses.field(metadata={"static": True})  # the chance it was trained for

    @property
    def bits(self) -> int:
        return len(self.decoder[0][0])

    def encode(self, pictures: ArrayLike) -> Array:
        """The bits of pictures of 0 and 1, [pictures, bits]."""
        pixels = as_blocks(flattened(pictures), len(self.encoder[0][0]), "pictures")
        return (run(self.encoder, pixels) > 0).astype(jnp.int32)

    def decode(self, received: ArrayLike) -> Array:
        """The chance that each pixel is 1, from bits [pictures, bits]."""
        bits = as_blocks(as_bits(received, "received"), self.bits, "received")
        logits = run(self.decoder, 2 * bits.reshape(-1, self.bits) - 1)
        return jax.nn.sigmoid(logits).reshape(*bits.shape[:-1], *self.shape)

    def save(self, path: PathLike, overwrite: bool = False) -> None:
        """Write it to a file, for `load_joint_code`."""
        save_model(path, KIND, dataclasses.asdict(jax.device_get(self)), overwrite)


def load_joint_code(path: PathLike) -> JointCode:
    """Read what `JointCode.save` wrote.

    Args:
        path: the file.

    Returns:
        The `JointCode`.

    Examples:
        >>> code = ibjax.channel.load_joint_code("digits.npz")  # doctest: +SKIP
    """
    return jax.device_put(load_model(path, {KIND: JointCode}))


def loss(code: JointCode, _: None, batch: tuple) -> tuple[Array, None]:
    """Nats a pixel. A bit has the gradient of its mean through the channel, were it not rounded."""
    pixels, flips = batch
    drive = run(code.encoder, pixels)
    # At a fixed scale, or the encoder would saturate and stop learning.
    mean = (1 - 2 * code.flip) * jnp.tanh(2 * drive * lax.rsqrt(jnp.mean(drive**2) + 1e-12))
    received = jnp.where((drive > 0) ^ flips, 1, -1)
    logits = run(code.decoder, mean + lax.stop_gradient(received - mean))
    return jnp.mean(jax.nn.softplus(logits) - pixels * logits), None


def train_joint_code(
    pictures: ArrayLike,
    bits: int,
    flip: float,
    *,
    steps: int = 3000,
    seed: Seed = 0,
    progress: Progress | None = None,
    checkpoint: PathLike | None = None,
) -> JointCode:
    """Train an encoder and a decoder of binary pictures, through a binary symmetric channel.

    Args:
        pictures: 0 and 1, [pictures, pixels ...].
        bits: sent for each.
        flip: the chance that a bit is flipped.
        steps: of the optimiser.
        seed: an integer or a JAX key.
        progress: called with the step, the steps and the loss.
        checkpoint: a file that the run is saved in twice a minute, and resumed from.

    Returns:
        A `JointCode`.

    Examples:
        >>> code = ibjax.channel.train_joint_code(np.eye(6), bits=9, flip=0.1, steps=5)
        >>> code.encode(np.eye(6)).shape
        (6, 9)
    """
    pixels, rng = flattened(pictures), np.random.default_rng(as_seed(seed))
    if as_count(bits, "bits") > MAX_BITS or pixels.shape[1] > MAX_PIXELS:
        raise ValueError(f"the limits are {MAX_BITS:,} bits and {MAX_PIXELS:,} pixels a picture")
    if not 0 <= flip < 0.5:
        raise ValueError(f"flip must be at least 0 and under 0.5, but is {flip!r}")

    def layers(*sizes: int) -> Layers:
        return [
            (random_matrix(rng, a, b).astype(np.float32), np.zeros(b, np.float32))
            for a, b in itertools.pairwise(sizes)
        ]

    def batches() -> Iterator[tuple]:
        while True:
            yield pixels[rng.integers(len(pixels), size=BATCH)], rng.random((BATCH, bits)) < flip

    encoder, decoder = (
        layers(pixels.shape[1], WIDTH, bits),
        layers(bits, WIDTH, WIDTH, pixels.shape[1]),
    )
    shares = (pixels.sum(0) + 0.5) / (len(pixels) + 1)
    decoder[-1] = decoder[-1][0], np.log(shares / (1 - shares)).astype(np.float32)
    code = JointCode(encoder, decoder, np.shape(pictures)[1:], float(flip))
    return train(code, loss, None, batches(), steps, LEARNING_RATE, progress, checkpoint)
