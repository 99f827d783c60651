"""A codec's weights, as integers, and finding the ones that an archive names."""

import dataclasses
import functools
from pathlib import Path

import numpy as np

from ibjax.compress.pictures.network import first_weights
from ibjax.compress.pictures.texture import first_texture
from ibjax.files import PathLike
from ibjax.layers import UNIT, Weights
from ibjax.saving import fingerprint, load_model, save_model

KIND = "picture codec"
# These see pixels, whose range is too wide for exact sums in float32.
WIDE = "overlap", "basis", "filter_in_matrix"
# Archives depend on every file that was ever shipped here: add new ones, and never change one.
SHIPPED = Path(__file__).parent / "shipped"
DEFAULTS = {False: "plain-2.npz", True: "progressive-1.npz"}


@dataclasses.dataclass(frozen=True, eq=False, repr=False)
class PictureWeights:
    """A picture codec's weights, from `train_picture_codec`."""

    integers: dict[str, np.ndarray]
    progressive: bool

    def __post_init__(self) -> None:
        found = {name: (array.shape, array.dtype) for name, array in self.integers.items()}
        expected = first_weights(0) | (first_texture(0) if self.has_texture else {})
        if found != {name: (array.shape, "<i2") for name, array in expected.items()}:
            raise ValueError("these arrays are not the weights of a picture codec")

    @property
    def has_texture(self) -> bool:
        return "texture_bias" in self.integers

    @classmethod
    def rounded(cls, weights: Weights, progressive: bool) -> PictureWeights:
        units = {name: np.rint(np.asarray(array) / UNIT) for name, array in weights.items()}
        return cls({k: v.clip(-32767, 32767).astype("<i2") for k, v in units.items()}, progressive)

    @functools.cached_property
    def name(self) -> bytes:
        """What an archive knows them by."""
        return fingerprint(self.integers[name] for name in sorted(self.integers))[:4]

    @functools.cached_property
    def values(self) -> Weights:
        return {name: array * UNIT for name, array in self.integers.items()}

    @functools.cached_property
    def singles(self) -> Weights:
        """What coding uses. Format 2 used `values`, all in float64."""
        return {k: v if k in WIDE else v.astype(np.float32) for k, v in self.values.items()}

    def save(self, path: PathLike, overwrite: bool = False) -> None:
        """Write them to a file, for `weights=`."""
        save_model(path, KIND, dataclasses.asdict(self), overwrite)


GivenWeights = PictureWeights | PathLike | None


def loaded(weights: PictureWeights | PathLike) -> PictureWeights:
    if isinstance(weights, PictureWeights):
        return weights
    return load_model(weights, {KIND: PictureWeights})


shipped = functools.cache(lambda name: loaded(SHIPPED / name))


def chosen(weights: GivenWeights, progressive: bool) -> PictureWeights:
    found = shipped(DEFAULTS[progressive]) if weights is None else loaded(weights)
    if progressive and not found.progressive:
        raise ValueError("these weights were not trained for progressive coding")
    return found


def named(name: bytes, weights: GivenWeights) -> PictureWeights:
    if weights is not None and (given := loaded(weights)).name == name:
        return given
    for file in sorted(SHIPPED.glob("*.npz")):
        if shipped(file.name).name == name:
            return shipped(file.name)
    raise ValueError(
        f"the archive was made with the weights {name.hex()}, which were not given or shipped: "
        "pass the weights that it was compressed with, or upgrade ibjax"
    )
