"""Check and convert what users pass. Below the public functions, everything is arrays.

Concrete input is checked here, on the host. Traced input cannot be: `is_valid` tells at run time.
"""

import contextlib
from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING, cast

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array, lax
from jax.typing import ArrayLike, DTypeLike

from ibjax.arrays import Numbers, is_traced, namespace
from ibjax.bottleneck.kernel.table import Joint3
from ibjax.bottleneck.runtime import memory
from ibjax.bottleneck.tables import Joint
from ibjax.info.joint import AxisLabels, unlabel
from ibjax.info.sparse import from_cells, is_sparse, to_dense, with_z
from ibjax.inputs import as_count, check_finite, check_masses
from ibjax.programs import device_of, outside_transforms

if TYPE_CHECKING:
    from pandas import DataFrame, Series
    from scipy.sparse import sparray, spmatrix

type NumbersLike = ArrayLike | Sequence[NumbersLike]
type JointLike = NumbersLike | Joint | DataFrame | Series | sparray | spmatrix

# An encoder's rows may miss a sum of 1 by this much, as a printed one's do.
ROW_SUM_ERROR = 1e-3


def arrays_in(*arguments: object) -> list[Array]:
    """The arguments that are JAX arrays, and so may lie on a device of the user's choice."""
    values = (value.counts if isinstance(value, Joint) else value for value in arguments)
    return [value for value in values if isinstance(value, Array)]


def as_numbers(value: JointLike, name: str) -> Numbers:
    """A traced array, or else a finite float64 one on the host."""
    if not isinstance(value, np.ndarray) and is_traced(value):
        return jnp.asarray(value)
    try:
        if np.iscomplexobj(np.asarray(value)):
            raise TypeError("it is complex")
        array = np.asarray(value, np.float64)
    except (TypeError, ValueError) as error:
        raise ValueError(f"{name} must be a rectangular array of real numbers: {error}") from error
    check_finite(array, name)
    return array


def as_masses(value: JointLike, name: str) -> Numbers:
    array = as_numbers(value, name)
    if isinstance(array, np.ndarray):
        check_masses(array, name)
    return array


def working_dtype(value: object) -> np.dtype:
    """float32, unless JAX's x64 is on and `value` is not float32."""
    single = getattr(value, "dtype", None) == np.float32
    return jax.dtypes.canonicalize_dtype(np.float32 if single else np.float64)


def as_joint(
    joint: JointLike, dtype: DTypeLike | None = None, keep_sparse: bool = False
) -> tuple[Joint3, AxisLabels]:
    """The probabilities p(x,y,z) in the working precision, and the labels of the axes."""
    values, labels = unlabel(joint)
    cells = values.tocoo() if is_sparse(values) else None
    array = as_masses(values if cells is None else cells.data, "joint")
    dtype, shape = dtype or working_dtype(values), (array if cells is None else cells).shape
    if len(shape) not in (2, 3):
        raise ValueError(
            f"joint must have 2 or 3 dimensions, [X, Y] or [X, Y, Z], but has shape {shape}"
        )
    if array.size == 0 or not (is_traced(array) or array.any()):
        raise ValueError("joint has no mass: it is empty or all zero")
    if cells is None:
        return (normalise_traced if is_traced(array) else normalise)(array, dtype), labels
    table = with_z(from_cells(np.ravel(normalise(array[:, None], dtype)), cells.coords, shape))
    return table if keep_sparse else to_dense(table), labels


def normalise(masses: Numbers, dtype: DTypeLike) -> Numbers:
    if is_traced(masses):
        masses = masses.astype(dtype)
    # The first division keeps the sum from overflowing. Signs survive, for `is_valid` to see.
    largest = namespace(masses).abs(masses).max()
    masses = masses / (lax.stop_gradient if is_traced(masses) else float)(largest)
    return (masses / abs(masses.sum())).astype(dtype).reshape(*masses.shape[:2], -1)


normalise_traced = jax.jit(normalise, static_argnames="dtype")


@contextlib.contextmanager
def in_float64(*arguments: object) -> Iterator[None]:
    """For functions that steer their work from the host, and so need concrete input."""
    require_concrete(*arguments)
    with outside_transforms(), jax.enable_x64(True):
        yield


def require_concrete(*arguments: object) -> None:
    if is_traced(arguments):
        raise ValueError("this function needs concrete input; under a JAX transform, use sweep")


def lam_or_beta(
    lam: NumbersLike | None, beta: NumbersLike | None, s: str = "", default: float | None = None
) -> NumbersLike:
    """λ = β/(1+β), from whichever was given. `s` ends the arguments' names."""
    if beta is None:
        if (lam := default if lam is None else lam) is None:
            raise TypeError(f"pass lam{s} or beta{s}")
        return lam
    if lam is not None:
        raise ValueError(f"pass lam{s} or beta{s}, and not both")
    if is_traced(beta):
        return 1 - 1 / (1 + jnp.asarray(beta))
    if np.asarray(beta).dtype.kind not in "iuf" or not np.all(np.asarray(beta) >= 0):
        raise ValueError(f"beta{s} must be at least 0, but is {beta!r:.60}")
    return 1 - 1 / (1 + np.asarray(beta, float))


def beta_of[Either: Numbers](lam: Either) -> Either:
    """β = λ/(1−λ)."""
    array = lam if is_traced(lam) else np.asarray(lam)
    with np.errstate(divide="ignore"):
        return cast(Either, array / (1 - array))


def as_lams(lams: NumbersLike, dtype: DTypeLike, name: str = "lam") -> Numbers:
    array = as_numbers(lams, name)
    if not is_traced(array) and (outside := array[(array < 0) | (array > 1)]).size:
        raise ValueError(
            f"{name} must lie in [0, 1], but is {outside[0]:g}; "
            "if that is β = λ/(1−λ), pass it as beta"
        )
    return array.astype(dtype)


def as_single_lam(lam: NumbersLike, dtype: DTypeLike, name: str = "lam") -> Numbers:
    array = as_lams(lam, dtype, name)
    if array.ndim:
        raise ValueError(f"{name} must be one number, not of shape {array.shape}; sweep takes many")
    return array


def as_encoder(
    encoder: NumbersLike, joint: Joint3, name: str = "encoder", batch: bool = False
) -> Numbers:
    """One encoder [X, U] for this joint, or with `batch` any number, [..., X, U]."""
    array = as_masses(encoder, name)
    rank = max(array.ndim, 2) if batch else 2
    if array.ndim != rank or array.shape[-2] != joint.shape[0] or array.size == 0:
        raise ValueError(
            f"{name} must be [X, U] with one row for each of the joint's {joint.shape[0]} rows, "
            f"but has shape {array.shape}"
        )
    if not is_traced(array) and (error := abs(array.sum(-1) - 1).max()) > ROW_SUM_ERROR:
        raise ValueError(f"each row of {name} must sum to 1, but one is off by {error:.3g}")
    return array.astype(joint.dtype)


def as_encoders_at(
    encoder: NumbersLike, lam: NumbersLike, joint: Joint3
) -> tuple[Numbers, Numbers]:
    """Encoders [..., X, U] and their λ [...], broadcast against each other."""
    encoder, lam = as_encoder(encoder, joint, batch=True), as_lams(lam, joint.dtype)
    try:
        batch = np.broadcast_shapes(encoder.shape[:-2], lam.shape)
    except ValueError:
        raise ValueError(
            f"lam has shape {lam.shape}, but encoder holds {encoder.shape[:-2]} encoders"
        ) from None
    xp = jnp if is_traced((encoder, lam)) else np
    return xp.broadcast_to(encoder, batch + encoder.shape[-2:]), xp.broadcast_to(lam, batch)


def as_alpha(alpha: float) -> float:
    if is_traced(alpha) or np.ndim(alpha) or not 0 <= as_numbers(alpha, "alpha") <= 1:
        raise ValueError(f"alpha must be a number in [0, 1] (static under jit), but is {alpha!r}")
    return float(alpha)


def as_clusters(clusters: int | None, joint: Joint3) -> int:
    return joint.shape[0] if clusters is None else as_count(clusters, "clusters")


def as_start(start: NumbersLike, clusters: int | None, joint: Joint3) -> Numbers:
    array = as_encoder(start, joint, "start")
    if clusters not in (None, array.shape[1]):
        raise ValueError(f"clusters is {clusters}, but start has {array.shape[1]} columns")
    return array


def check_memory(floats: int, joint: Joint3, clusters: int) -> None:
    """Refuse a job that holds `floats` numbers at once, if the device has no room for them."""
    memory.check_memory(floats * joint.dtype.itemsize, device_of(), joint.shape[0], clusters)


def is_valid(joint: Numbers, lam: Numbers) -> Numbers:
    """Whether a normalised joint and each λ would have passed the checks above."""
    return (joint >= 0).all() & (lam >= 0) & (lam <= 1)
