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

from ibjax.arrays import Numbers, is_traced, namespace
from ibjax.bottleneck.encoding import decoder_from
from ibjax.bottleneck.inputs import (
    JointLike,
    NumbersLike,
    as_alpha,
    as_encoder,
    as_encoders_at,
    as_joint,
    as_single_lam,
    lam_or_beta,
)
from ibjax.bottleneck.kernel.measure import points_on_sparse, value
from ibjax.bottleneck.kernel.table import Joint3
from ibjax.display import brief
from ibjax.info.measures import conditional_entropy, entropy
from ibjax.info.sparse import is_sparse
from ibjax.info.units import LN2, TINY
from ibjax.programs import Program

__all__ = ["Posteriors", "best_response", "decoder", "objective", "posteriors", "step", "surrogate"]

einsum = functools.partial(jnp.einsum, precision=lax.Precision.HIGHEST)


@brief
class Posteriors(NamedTuple):
    """The two auxiliary distributions Q of (6).

    Attributes:
        u_given_yz: [U, Y, Z].
        x_given_zu: [X, Z, U].
    """

    u_given_yz: Array
    x_given_zu: Array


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
@functools.partial(jnp.vectorize, excluded={0, 2}, signature="(x,u)->(),()")
def rate_and_relevance(p_xyz: Array, encoder: Array, alpha: float = 1.0) -> tuple[Array, Array]:
    """H(U|Z) − α·H(U|X), which is I(X;U|Z) at α = 1, and I(Y;U|Z); from checked arrays."""
    assert_shapes(p_xyz, encoder)
    p_uyz = einsum("xu,xyz->uyz", encoder, p_xyz)
    u_given_z = conditional_entropy(p_uyz.sum(1), 0)
    u_given_x = einsum("x,x->", entropy(encoder, 1), p_xyz.sum((1, 2)))
    return u_given_z - alpha * u_given_x, u_given_z - conditional_entropy(p_uyz, 0)


def points_of_encoders(p_xyz: Joint3, encoders: Numbers, alpha: float) -> Numbers:
    """The rate and the relevance, [..., 2], on a dense or a sparse table."""
    if is_sparse(p_xyz):
        return points_on_sparse(p_xyz, encoders, alpha)
    scores = rate_and_relevance(p_xyz, encoders, alpha)
    return namespace(scores).stack(scores, -1)


@Program
def f(p_xyz: Array, encoder: Array, lam: Array, alpha: float = 1.0) -> Array:
    """`objective`, from checked arrays."""
    rate, relevance = rate_and_relevance(p_xyz, encoder, alpha)
    return lam * relevance - (1 - lam) * rate


def objective(
    joint: JointLike,
    encoder: NumbersLike,
    lam: NumbersLike | None = None,
    *,
    beta: NumbersLike | None = None,
    alpha: float = 1.0,
) -> Array:
    """(4): f(λ, P) = λ·I(Y;U|Z) − (1−λ)·I(X;U|Z).

    Args:
        joint: probabilities or counts, [X, Y] or [X, Y, Z]; dense, or SciPy sparse.
        encoder: P(u|x), [X, U], or a sweep's, [L, X, U].
        lam: λ, or a sweep's, [L].
        beta: β, in place of `lam`.
        alpha: below 1, the rate is H(U|Z) − α·H(U|X).

    Returns:
        f in bits, for each encoder.

    Examples:
        >>> round(float(ibjax.objective([[1, 0], [0, 1]], [[1, 0], [0, 1]], 0.75)), 4)
        0.5
    """
    p_xyz, alpha = as_joint(joint, keep_sparse=True)[0], as_alpha(alpha)
    encoder, lam = as_encoders_at(encoder, lam_or_beta(lam, beta), p_xyz)
    if is_sparse(p_xyz):
        return value(points_on_sparse(p_xyz, encoder, alpha), lam)
    return f(p_xyz, encoder, lam, alpha)


def decoder(joint: JointLike, encoder: NumbersLike) -> Array:
    """(1): the best decoder, P(y|u,z) ∝ Σₓ P(u|x)·p(x,y,z).

    Args:
        joint: probabilities or counts, [X, Y] or [X, Y, Z].
        encoder: P(u|x), [X, U].

    Returns:
        P(y|u,z), as [U, Z, Y]. Uniform where (u, z) never occurs.

    Examples:
        >>> ibjax.paper.decoder([[3, 1], [1, 3]], [[1, 0], [0, 1]]).tolist()
        [[[0.75, 0.25]], [[0.25, 0.75]]]
    """
    p_xyz, _ = as_joint(joint)
    return decoder_of(p_xyz, as_encoder(encoder, p_xyz))


@Program
def decoder_of(p_xyz: Array, encoder: Array) -> Array:
    assert_shapes(p_xyz, encoder)
    return jnp.asarray(decoder_from(einsum("xu,xyz->uyz", encoder, p_xyz)))


def posteriors(joint: JointLike, encoder: NumbersLike) -> Posteriors:
    """(6): the Q that maximise the surrogate F for this encoder, p(u|y,z) and p(x|z,u).

    Args:
        joint: probabilities or counts, [X, Y] or [X, Y, Z].
        encoder: P(u|x), [X, U].

    Returns:
        The `Posteriors`.

    Examples:
        >>> joint, start = [[9, 1], [1, 9]], [[0.6, 0.4], [0.3, 0.7]]
        >>> ibjax.paper.posteriors(joint, start).u_given_yz.shape
        (2, 2, 1)
    """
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


def best_response(
    joint: JointLike,
    q: Posteriors,
    lam: NumbersLike | None = None,
    *,
    beta: NumbersLike | None = None,
) -> Array:
    """(7) and (9): the encoder that maximises the surrogate F for these Q.

    P(u|x) ∝ exp E[(2λ−1)/λ·log Q(x|Z,u) + log Q(u|Y,Z) | x]

    Args:
        joint: probabilities or counts, [X, Y] or [X, Y, Z].
        q: the two distributions, as from `posteriors`.
        lam: λ, above ½.
        beta: β, in place of `lam`.

    Returns:
        The encoder, [X, U].

    Examples:
        >>> joint, start = [[9, 1], [1, 9]], [[0.6, 0.4], [0.3, 0.7]]
        >>> q = ibjax.paper.posteriors(joint, start)
        >>> round(float(ibjax.paper.best_response(joint, q, 0.75)[0, 0]), 2)
        0.64
    """
    p_xyz, _ = as_joint(joint)
    lam = as_single_lam(lam_or_beta(lam, beta), p_xyz.dtype)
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


def step(
    joint: JointLike,
    encoder: NumbersLike,
    lam: NumbersLike | None = None,
    *,
    beta: NumbersLike | None = None,
) -> Array:
    """One iteration, (6) and then (7). It never lowers f.

    Args:
        joint: probabilities or counts, [X, Y] or [X, Y, Z].
        encoder: P(u|x), [X, U].
        lam: λ, above ½.
        beta: β, in place of `lam`.

    Returns:
        The next encoder, [X, U].

    Examples:
        >>> joint, start = [[9, 1], [1, 9]], [[0.6, 0.4], [0.3, 0.7]]
        >>> round(float(ibjax.paper.step(joint, start, 0.75)[0, 0]), 2)
        0.64
    """
    return best_response(joint, posteriors(joint, encoder), lam, beta=beta)


def surrogate(
    joint: JointLike,
    encoder: NumbersLike,
    q: Posteriors,
    lam: NumbersLike | None = None,
    *,
    beta: NumbersLike | None = None,
) -> Array:
    """(8): F(λ, P, Q). It is at most f, and equal to it where Q is `posteriors`.

    F = (2λ−1)·E log Q(X|Z,U)/p(X|Z) − λ·E log P(U|X)/Q(U|Y,Z)

    Args:
        joint: probabilities or counts, [X, Y] or [X, Y, Z].
        encoder: P(u|x), [X, U].
        q: the two distributions, as from `posteriors`.
        lam: λ.
        beta: β, in place of `lam`.

    Returns:
        F in bits.

    Examples:
        >>> joint, start = [[9, 1], [1, 9]], [[0.6, 0.4], [0.3, 0.7]]
        >>> q = ibjax.paper.posteriors(joint, start)
        >>> round(float(ibjax.paper.surrogate(joint, start, q, 0.75)), 3)
        0.015
    """
    p_xyz, _ = as_joint(joint)
    encoder, lam = as_encoder(encoder, p_xyz), as_single_lam(lam_or_beta(lam, beta), p_xyz.dtype)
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
