"""The paper as written, one function for each equation.

Vera, Rey Vega and Piantanida, "A learning algorithm with compression-based regularization".
`joint` is P(x,y) or P(x,y,z) and `encoder` is P(u|x), [X, U]. These functions are for reading and
checking; `solve` reaches the same fixed points by faster means.
"""

import functools
from typing import NamedTuple

import jax
import jax.numpy as jnp
from jax import Array, lax
from jax.scipy.special import xlogy

from ibjax.arrays import Numbers, is_traced
from ibjax.bottleneck.inputs import (
    JointLike,
    NumbersLike,
    as_encoder,
    as_encoders_at,
    as_joint,
    as_single_lam,
)
from ibjax.bottleneck.kernel.measure import points_on_sparse, value
from ibjax.info.measures import conditional_entropy, entropy
from ibjax.info.sparse import is_sparse
from ibjax.info.units import LN2, TINY
from ibjax.programs import Program

einsum = functools.partial(jnp.einsum, precision=lax.Precision.HIGHEST)


class Posteriors(NamedTuple):
    """The two auxiliary distributions Q of (6)."""

    u_given_yz: Array  # [U, Y, Z]
    x_given_zu: Array  # [X, Z, U]


def assert_shapes(p_xyz: Array, encoder: Array | None = None, q: Posteriors | None = None) -> None:
    import chex  # Not at the top: it is slow to import, and a kept program is never traced.

    chex.assert_rank(p_xyz, 3)
    rows, labels, tasks = p_xyz.shape
    clusters = None if encoder is None else encoder.shape[-1]
    if encoder is not None:
        chex.assert_shape(encoder, (rows, clusters))
    if q is not None:
        chex.assert_shape(q.u_given_yz, (clusters, labels, tasks))
        chex.assert_shape(q.x_given_zu, (rows, tasks, len(q.u_given_yz)))


def normalise(p: Array, axis: int | tuple[int, ...]) -> Array:
    total = p.sum(axis, keepdims=True)
    return p / jnp.where(total > 0, total, 1)


@Program
def rate_and_relevance(p_xyz: Array, encoder: Array) -> tuple[Array, Array]:
    """I(X;U|Z) and I(Y;U|Z) of one encoder, from checked arrays."""
    assert_shapes(p_xyz, encoder)
    p_uyz = einsum("xu,xyz->uyz", encoder, p_xyz)
    u_given_z = conditional_entropy(p_uyz.sum(1), 0)
    u_given_x = einsum("x,x->", entropy(encoder, 1), p_xyz.sum((1, 2)))
    return u_given_z - u_given_x, u_given_z - conditional_entropy(p_uyz, 0)


@Program
@functools.partial(jnp.vectorize, excluded={0}, signature="(x,u),()->()")
def f(p_xyz: Array, encoder: Array, lam: Array) -> Array:
    """`objective`, from checked arrays."""
    rate, relevance = rate_and_relevance(p_xyz, encoder)
    return lam * relevance - (1 - lam) * rate


def objective(joint: JointLike, encoder: NumbersLike, lam: NumbersLike) -> Array:
    """(4): f(λ, P) = λ·I(Y;U|Z) − (1−λ)·I(X;U|Z), in bits. Also takes a sweep's encoders and λ.

    >>> round(float(objective([[1, 0], [0, 1]], [[1, 0], [0, 1]], 0.75)), 4)
    0.5
    """
    p_xyz, _ = as_joint(joint, keep_sparse=True)
    encoder, lam = as_encoders_at(encoder, lam, p_xyz)
    if is_sparse(p_xyz):
        return value(points_on_sparse(p_xyz, encoder), lam)
    return f(p_xyz, encoder, lam)


def decoder(joint: JointLike, encoder: NumbersLike) -> Array:
    """(1): the best decoder P(y|u,z), as [U, Z, Y]. Uniform where (u, z) never occurs."""
    p_xyz, _ = as_joint(joint)
    return decoder_of(p_xyz, as_encoder(encoder, p_xyz))


@Program
def decoder_of(p_xyz: Array, encoder: Array) -> Array:
    assert_shapes(p_xyz, encoder)
    p_uzy = einsum("xu,xyz->uzy", encoder, p_xyz)
    return normalise(jnp.where(p_uzy.any(2, keepdims=True), p_uzy, 1), 2)


def posteriors(joint: JointLike, encoder: NumbersLike) -> Posteriors:
    """(6): the Q that maximise the surrogate F for this encoder."""
    p_xyz, _ = as_joint(joint)
    return posteriors_of(p_xyz, as_encoder(encoder, p_xyz))


@Program
def posteriors_of(p_xyz: Array, encoder: Array) -> Posteriors:
    assert_shapes(p_xyz, encoder)
    return Posteriors(
        u_given_yz=normalise(einsum("xu,xyz->uyz", encoder, p_xyz), 0),
        x_given_zu=normalise(einsum("xu,xz->xzu", encoder, p_xyz.sum(1)), 0),
    )


def check_posteriors(q: Posteriors, p_xyz: Numbers, clusters: int) -> None:
    shapes = (clusters, *p_xyz.shape[1:]), (*p_xyz.shape[::2], clusters)
    if (q.u_given_yz.shape, q.x_given_zu.shape) != shapes:
        raise ValueError(f"q must hold posteriors of shapes {shapes} for this joint and encoder")


def best_response(joint: JointLike, q: Posteriors, lam: NumbersLike) -> Array:
    """(7) and (9): the encoder that maximises the surrogate F for these Q, for λ above ½."""
    p_xyz, _ = as_joint(joint)
    lam = as_single_lam(lam, p_xyz.dtype)
    if not is_traced(lam) and lam <= 0.5:
        raise ValueError(f"lam must be above 0.5 for the paper's iteration, but is {lam:g}")
    check_posteriors(q, p_xyz, len(q.u_given_yz))
    return response_to(p_xyz, q, lam)


@Program
def response_to(p_xyz: Array, q: Posteriors, lam: Array) -> Array:
    assert_shapes(p_xyz, q=q)
    p_yz_given_x = normalise(p_xyz, (1, 2))
    own = xlogy(p_yz_given_x.sum(1)[:, :, None], q.x_given_zu).sum(1)
    fit = einsum("xyz,uyz->xu", p_yz_given_x, jnp.log(q.u_given_yz + TINY))
    return jax.nn.softmax((2 * lam - 1) / lam * own + fit, 1)


def step(joint: JointLike, encoder: NumbersLike, lam: NumbersLike) -> Array:
    """One iteration, (6) and then (7). It never lowers f."""
    return best_response(joint, posteriors(joint, encoder), lam)


def surrogate(joint: JointLike, encoder: NumbersLike, q: Posteriors, lam: NumbersLike) -> Array:
    """(8): F(λ, P, Q), in bits. It is at most f, and equal to it where Q is `posteriors`."""
    p_xyz, _ = as_joint(joint)
    encoder, lam = as_encoder(encoder, p_xyz), as_single_lam(lam, p_xyz.dtype)
    check_posteriors(q, p_xyz, encoder.shape[1])
    return surrogate_of(p_xyz, encoder, q, lam)


@Program
def surrogate_of(p_xyz: Array, encoder: Array, q: Posteriors, lam: Array) -> Array:
    assert_shapes(p_xyz, encoder, q)
    p_xz = p_xyz.sum(1)
    log_ratio = jnp.log(q.x_given_zu + TINY) - jnp.log(normalise(p_xz, 0) + TINY)[:, :, None]
    first = einsum("xu,xz,xzu->", encoder, p_xz, log_ratio)
    second = einsum("xu,xz,xu->", encoder, p_xz, jnp.log(encoder + TINY))
    second -= einsum("xu,xyz,uyz->", encoder, p_xyz, jnp.log(q.u_given_yz + TINY))
    return ((2 * lam - 1) * first - lam * second) / LN2
