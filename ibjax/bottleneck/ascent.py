"""The independent solver: gradient ascent on f by autodiff, and the cross-check built on it.

It climbs the paper's objective, and knows nothing of the fixed-point update.
"""

from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array, lax

from ibjax.arrays import Numbers
from ibjax.bottleneck import inputs
from ibjax.bottleneck.gradients import with_derivatives
from ibjax.bottleneck.inputs import JointLike, NumbersLike
from ibjax.bottleneck.paper import decoder_of, einsum, f, normalise, rate_and_relevance
from ibjax.bottleneck.solution import Solution, void_unless, with_labels, with_table
from ibjax.display import brief
from ibjax.info.units import TINY
from ibjax.inputs import as_count
from ibjax.programs import Program, standard_promotion
from ibjax.seeds import Seed, generator

STARTS = 16
STEPS = 1500
LEARNING_RATE = 0.3
# A logit this far below its row's best adds nothing to f; any further and it could not return.
LOGIT_RANGE = 20.0
FLAT_BITS = 5e-3
# An encoder 1e-4 bit short must fail even if ascent itself stops 1e-5 short.
GAIN_BITS = 9e-5


@brief
class Crosscheck(NamedTuple):
    """The verdict on an encoder. For a sweep's encoders, each field has a leading λ axis.

    Attributes:
        agrees: it is stationary, and ascent finds nothing better.
        stationary: its slope is at most 0.005 bit.
        slope: the spread of ∂f/∂P(u|x) over the clusters that x uses, in bits.
        gain: the best f that ascent found, less the encoder's, in bits.
        encoder: the best encoder that ascent found.
    """

    agrees: Array
    stationary: Array
    slope: Array
    gain: Array
    encoder: Array


def slope(p_xyz: Array, encoder: Array, lam: Array, alpha: float) -> Array:
    """The length of f's natural gradient on the simplex: zero just at a stationary encoder."""
    p_x = p_xyz.sum((1, 2))[:, None]
    gradient = jax.grad(f, 1)(p_xyz, encoder, lam, alpha) / jnp.where(p_x > 0, p_x, 1)
    mean = jnp.sum(encoder * gradient, 1, keepdims=True) / encoder.sum(1, keepdims=True)
    return jnp.sqrt(jnp.sum(p_x * encoder * (gradient - mean) ** 2))


def climb(p_xyz: Array, logits: Array, lam: Array, alpha: float) -> Array:
    """Adam on the logits of one encoder, which evens out rows of very different mass."""
    import optax  # Not at the top: it is slow to import, and a kept program is never traced.

    schedule = optax.warmup_cosine_decay_schedule(0.0, LEARNING_RATE, STEPS // 20, STEPS)
    optimiser = optax.adam(schedule, b2=0.99, eps=1e-14)
    gradient = jax.grad(lambda logits: -f(p_xyz, jax.nn.softmax(logits), lam, alpha))

    def step(_: Array, carry: tuple[Array, optax.OptState]) -> tuple[Array, optax.OptState]:
        logits, state = carry
        updates, state = optimiser.update(gradient(logits), state)
        logits = optax.apply_updates(logits, updates)
        return jnp.maximum(logits - logits.max(1, keepdims=True), -LOGIT_RANGE), state

    return jax.nn.softmax(lax.fori_loop(0, STEPS, step, (logits, optimiser.init(logits)))[0])


@Program
def best_climb(p_xyz: Array, starts: Array, lam: Array, alpha: float) -> Solution:
    encoders = jax.vmap(climb, (None, 0, None, None))(p_xyz, starts, lam, alpha)
    encoder = encoders[f(p_xyz, encoders, lam, alpha).argmax()]
    rate, relevance = rate_and_relevance(p_xyz, encoder, alpha)
    flat, steps = slope(p_xyz, encoder, lam, alpha) <= FLAT_BITS, jnp.int32(STEPS)
    solution = Solution(
        lam, encoder, rate, relevance, lam * relevance - (1 - lam) * rate, flat, steps
    )
    return void_unless(inputs.is_valid(p_xyz, lam), solution)


@standard_promotion()
def fresh_logits(p_xyz: Numbers, clusters: int, seed: Seed) -> Numbers:
    """Random starts, from nearly uniform to nearly hard."""
    inputs.check_memory(10 * STARTS * len(p_xyz) * clusters, p_xyz, clusters)
    noise = generator(seed).standard_normal((STARTS, len(p_xyz), clusters))
    return (noise * np.geomspace(0.1, 5, STARTS)[:, None, None]).astype(p_xyz.dtype)


def logits_near(encoder: Numbers) -> Array:
    """A start beside this encoder, from which even its zeros can grow."""
    return jnp.log(encoder + 1e-6)[None]


def splits(p_xyz: Array, encoder: Array) -> list[Array]:
    """Encoders in which a spare cluster takes the row that fits worst, and the rows like it.

    An empty cluster has no slope, so ascent would never try this. The spare one is the lightest,
    or else the one that is most nearly a duplicate.
    """
    p_x, given_x = p_xyz.sum((1, 2)), normalise(p_xyz, (1, 2))
    own_decoders = jnp.log(normalise(p_xyz, 1) + TINY)
    fit = einsum("xu,xyz,uzy->x", encoder, given_x, jnp.log(decoder_of(p_xyz, encoder) + TINY))
    worst = jnp.argmax(p_x * (einsum("xyz,xyz->x", given_x, own_decoders) - fit))
    leaves = einsum("xyz,yz->x", given_x, own_decoders[worst]) > fit

    roots, index = jnp.sqrt(normalise(p_x[:, None] * encoder, 0)), jnp.arange(encoder.shape[1])
    likeness = jnp.where(index[:, None] == index, -1, einsum("xu,xv->uv", roots, roots))

    def split_into(spare: Array) -> Array:
        freed = encoder.at[:, likeness[spare].argmax()].add(encoder[:, spare]).at[:, spare].set(0)
        return jnp.where(leaves[:, None], index == spare, freed)

    return [
        split_into(einsum("x,xu->u", p_x, encoder).argmin()),
        split_into(likeness.max(1).argmax()),
    ]


def ascend(
    joint: JointLike,
    lam: NumbersLike | None = None,
    clusters: int | None = None,
    *,
    beta: NumbersLike | None = None,
    alpha: float = 1.0,
    start: NumbersLike | None = None,
    seed: Seed = 0,
) -> Solution:
    """Maximise f = λ·relevance − (1−λ)·rate by optax's Adam.

    It is far slower than `solve` and shares no update with it, which makes it a check.

    Args:
        joint: probabilities or counts, [X, Y] or [X, Y, Z].
        lam: λ in [0, 1].
        clusters: as in `solve`.
        beta: β, in place of `lam`.
        alpha: as in `solve`.
        start: an encoder [X, U]. By default, the best of 16 random starts is taken.
        seed: for those starts: an integer or a JAX key.

    Returns:
        A `Solution`. It has `converged` if it is stationary, in the sense of `crosscheck`.

    Examples:
        >>> round(float(ibjax.ascend([[9, 1], [1, 9]], 0.75).objective), 4)
        0.1502
    """
    (p_xyz, labels), alpha = inputs.as_joint(joint), inputs.as_alpha(alpha)
    lam = inputs.as_single_lam(inputs.lam_or_beta(lam, beta), p_xyz.dtype)
    if start is None:
        starts = fresh_logits(p_xyz, inputs.as_clusters(clusters, p_xyz), seed)
    else:
        starts = logits_near(inputs.as_start(start, clusters, p_xyz))
    solver = with_derivatives(lambda p, lam, starts: best_climb(p, starts, lam, alpha), alpha)
    return with_labels(with_table(solver(p_xyz, lam, starts), p_xyz, alpha), labels)


@Program
def judge(p_xyz: Array, fresh: Array, encoders: Array, lams: Array, alpha: float) -> Crosscheck:
    def one(pair: tuple[Array, Array]) -> Crosscheck:
        encoder, lam = pair
        widened = jnp.pad(encoder, ((0, 0), (0, fresh.shape[2] - encoder.shape[1])))
        best = best_climb(
            p_xyz,
            jnp.concatenate([*map(logits_near, [widened, *splits(p_xyz, widened)]), fresh]),
            lam,
            alpha,
        )
        steepness, gain = (
            slope(p_xyz, encoder, lam, alpha),
            best.objective - f(p_xyz, encoder, lam, alpha),
        )
        stationary = steepness <= FLAT_BITS
        return Crosscheck(
            stationary & (gain <= GAIN_BITS), stationary, steepness, gain, best.encoder
        )

    verdicts = lax.map(one, (encoders.reshape(-1, *encoders.shape[-2:]), lams.ravel()))
    return jax.tree.map(lambda field: field.reshape(lams.shape + field.shape[1:]), verdicts)


def crosscheck(
    joint: JointLike,
    encoder: NumbersLike,
    lam: NumbersLike | None = None,
    clusters: int | None = None,
    *,
    beta: NumbersLike | None = None,
    alpha: float = 1.0,
    seed: Seed = 0,
) -> Crosscheck:
    """Is this encoder stationary? Does ascent find a higher f from it, its splits, or afresh?

    Args:
        joint: probabilities or counts, [X, Y] or [X, Y, Z].
        encoder: P(u|x), [X, U], or a sweep's, [L, X, U].
        lam: λ, or a sweep's, [L].
        clusters: for ascent, if it is to have more than the encoder has columns.
        beta: β, in place of `lam`.
        alpha: as in `solve`.
        seed: for the fresh starts: an integer or a JAX key.

    Returns:
        A `Crosscheck`.

    Examples:
        >>> bool(ibjax.crosscheck([[9, 1], [1, 9]], [[0.5, 0.5], [0.5, 0.5]], 0.75).agrees)
        False
    """
    p_xyz, _ = inputs.as_joint(joint)
    encoder, lam = inputs.as_encoders_at(encoder, inputs.lam_or_beta(lam, beta), p_xyz)
    clusters = max(encoder.shape[-1], 1 if clusters is None else as_count(clusters, "clusters"))
    return judge(p_xyz, fresh_logits(p_xyz, clusters, seed), encoder, lam, inputs.as_alpha(alpha))
