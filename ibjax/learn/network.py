"""The default model of p(y,z|x): a linear one, plus a small network for what that misses.

One is trained without each fold. They advance together, and all stop where the loss on the folds
left out is least. So nothing needs tuning, and a target that is noise is never learned.
"""

from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
import optax
from scipy.special import log_softmax, ndtri

from ibjax.arrays import Numbers
from ibjax.bottleneck.runtime import flow
from ibjax.bottleneck.runtime.sizes import resize, round_up
from ibjax.learn.features import Inputs
from ibjax.programs import Program

WIDTH, BATCH, STEPS_A_ROUND, LEARNING_RATE = 64, 128, 25, 0.01
# The weights that are kept are an average over about this many steps, which removes their jitter.
AVERAGED_STEPS = 50
# Training stops after this many rounds, and half as many again as it has had, without this gain
# in nats. A parity among noise shows no gain for a few hundred steps.
PATIENCE, LEAST_GAIN = 14, 2e-4
# It stops anyway after this many rounds, or passes over the samples if that is later.
MOST_ROUNDS, MOST_PASSES = 160, 10
# The variance of the prior of each weight that belongs to a category or a task. Those are many,
# and each is seen by few samples.
PRIOR = 0.3
# That of a category in one task, and the most such weights. It is wide, since the bottleneck
# pools them afterwards.
PAIRS_PRIOR, MOST_PAIRS = 3.0, 2**17
# The linear part has these first rounds to itself, so that it can win where it is enough.
LINEAR_ROUNDS = 10
# Bins are ordered, so their logits are sums of this many polynomials. That of degree k learns at
# k to this power times the speed of the first, and so only if the samples insist.
DEGREES, DECAY, FIRST_SPEED = 12, -4.0, 4.0
# Whitening takes the square of the features at every step.
MOST_WHITENED = 512
# It adds this many times features ÷ samples to each variance, or it would amplify noise.
RIDGE = 20
# The penalty on the length of each number's weights to the hidden units, over √samples. It drops
# the features that are noise.
SPARSITY = 0.7
# The loss is followed on this many samples of each fold.
WATCHED = 1000


class Weights(NamedTuple):
    """The first layer's outputs are the hidden units, and then the linear logits of y and of z."""

    numbers: Numbers  # [F, H + Y + Z]
    categories: Numbers  # [V, H + Y + Z]
    bias: Numbers  # [H + Y + Z]
    hidden: Numbers  # [H, H]
    hidden_bias: Numbers
    out: Numbers  # [H, Y + Z]
    task_gains: Numbers  # on the hidden units, [Z, H]
    task_bias: Numbers  # [Z, Y]
    pairs: Numbers  # the logits of y for a category in a task, [V, Z, Y]; or [1, Z, Y] if too many


class Samples(NamedTuple):
    inputs: Inputs
    y: np.ndarray
    z: np.ndarray
    weights: np.ndarray

    def part(self, chosen: np.ndarray) -> Samples:
        return Samples(self.inputs.part(chosen), *(field[chosen] for field in self[1:]))


def trunk(weights: Weights, inputs: Inputs) -> tuple[Numbers, Numbers, Numbers]:
    """The last hidden units, and the logits of y before the task acts, and those of z."""
    numbers = resize(inputs.numbers, len(weights.numbers))
    first = numbers @ weights.numbers + weights.bias
    first += (weights.categories[inputs.codes] * (inputs.codes > 0)[..., None]).sum(1)
    hidden = (first[:, :WIDTH].clip(0) @ weights.hidden + weights.hidden_bias).clip(0)
    logits, labels = first[:, WIDTH:] + hidden @ weights.out, weights.task_bias.shape[1]
    return hidden, logits[:, :labels], logits[:, labels:]


def logits_given(weights: Weights, inputs: Inputs, z: Numbers) -> tuple[Numbers, Numbers]:
    """Those of y in each sample's task, and those of z."""
    hidden, of_y, of_z = trunk(weights, inputs)
    own = (hidden * weights.task_gains[z]) @ weights.out[:, : of_y.shape[1]]
    codes = inputs.codes.clip(max=len(weights.pairs) - 1)
    own += (weights.pairs[codes, z[:, None]] * (codes > 0)[..., None]).sum(1)
    return of_y + own + weights.task_bias[z], of_z


def profiles(for_y: Weights, for_z: Weights, inputs: Inputs, labels: int, tasks: int) -> np.ndarray:
    """p(y,z|x), [N, Y, Z]."""
    hidden, of_y, _ = trunk(for_y, inputs)
    by_task = for_y.out[:, :labels, None] * for_y.task_gains[:tasks].T[:, None]
    logits = np.tensordot(hidden, by_task, 1) + for_y.task_bias[:tasks, :labels].T
    logits += of_y[:, :labels, None]
    for codes in inputs.codes.T[1:] if len(for_y.pairs) > 1 else ():
        logits += for_y.pairs[codes, :tasks, :labels].mT
    chances = np.exp(logits - logits.max(1, keepdims=True))
    p_z = np.exp(log_softmax(trunk(for_z, inputs)[2][:, None, :tasks], 2))
    return chances * (p_z / chances.sum(1, keepdims=True))


def first_weights(
    samples: Samples, shape: tuple[int, int, int], rng: np.random.Generator
) -> Weights:
    """They give the base rates. Sizes are rounded up, so that few programs are compiled."""
    features = round_up(samples.inputs.numbers.shape[1], 16, 1)
    categories, labels, tasks = (round_up(size, 16, 1) for size in shape)
    tasks = tasks if shape[2] > 1 else 1
    counts = [
        np.bincount(codes, samples.weights, size) + 0.5 * (np.arange(size) < used) + 1e-9
        for codes, size, used in ((samples.y, labels, shape[1]), (samples.z, tasks, shape[2]))
    ]
    spread, outputs = sum(map(np.shape, samples.inputs), ())[1::2], WIDTH + labels + tasks
    found = Weights(
        resize(rng.normal(0, sum(spread) ** -0.5, (features, WIDTH)), outputs),
        resize(rng.normal(0, 0.1, (categories, WIDTH)), outputs),
        np.r_[rng.normal(0, 0.3, WIDTH), *map(np.log, counts)],
        rng.normal(0, WIDTH**-0.5, (WIDTH, WIDTH)),
        np.zeros(WIDTH),
        np.zeros((WIDTH, labels + tasks)),
        np.zeros((tasks, WIDTH)),
        np.zeros((tasks, labels)),
        np.zeros(
            (categories if 1 < tasks <= MOST_PAIRS / categories / labels else 1, tasks, labels)
        ),
    )
    return Weights(*(array.astype(np.float32) for array in found))


class Bases(NamedTuple):
    """What the weights are trained in terms of."""

    x: (
        Numbers | None
    )  # whitens the linear part's numbers, or correlated ones would be learned slowly
    y: Numbers | None  # from polynomials to bins, if it is binned
    z: Numbers | None


def basis_for(bins: int, size: int) -> np.ndarray:
    """Polynomials in the bins' normal scores, [size, size]."""
    scores, degrees = ndtri((np.arange(bins) + 0.5) / bins), min(DEGREES, bins - 1)
    polynomials = np.linalg.qr(np.polynomial.hermite_e.hermevander(scores, degrees))[0].T[1:]
    speeds = FIRST_SPEED * bins**0.5 * np.arange(1, degrees + 1) ** DECAY
    return resize(speeds[:, None] * polynomials, size, size).astype(np.float32)


def whitening(numbers: np.ndarray, size: int) -> np.ndarray | None:
    """[size, size]."""
    if size > MOST_WHITENED:
        return None
    centred = numbers - numbers.mean(0)
    variances, axes = np.linalg.eigh(centred.T @ centred / len(numbers))
    speeds = (variances.clip(0) + RIDGE * numbers.shape[1] / len(numbers)) ** -0.5
    return resize(axes * speeds @ axes.T, size, size)


def expanded(weights: Weights, bases: Bases) -> Weights:
    """With the coefficients of polynomials turned into a weight for each bin."""
    labels = weights.task_bias.shape[1]

    def along(basis: Numbers | None, array: Numbers) -> Numbers:
        return array if basis is None else array @ basis

    def by_output(array: Numbers, first: int) -> jax.Array:
        rest, of_y, of_z = jnp.split(array, [first, first + labels], 1)
        return jnp.hstack([rest, along(bases.y, of_y), along(bases.z, of_z)])

    hidden, linear = weights.numbers[:, :WIDTH], weights.numbers[:, WIDTH:]
    return weights._replace(
        numbers=by_output(jnp.hstack([hidden, along(bases.x, linear.T).T]), WIDTH),
        categories=by_output(weights.categories, WIDTH),
        out=by_output(weights.out, 0),
        task_gains=along(bases.z, weights.task_gains.T).T,
        task_bias=along(bases.z, along(bases.y, weights.task_bias).T).T,
    )


class Run(NamedTuple):
    weights: Weights
    average: Weights
    moments: tuple[Weights, Weights]
    steps: Numbers


@Program
def train_round(
    run: Run, batches: Samples, bases: Bases, samples: float, sparsity: float
) -> tuple[Run, Weights]:
    """And its average, expanded. `batches` has a leading axis of steps, from `samples` in all."""

    def loss(weights: Weights, batch: Samples) -> jax.Array:
        pairs = zip(
            logits_given(expanded(weights, bases), batch.inputs, batch.z), batch[1:3], strict=True
        )
        nats = sum(optax.softmax_cross_entropy_with_integer_labels(*pair) for pair in pairs)
        rare = weights.categories, weights.task_gains, weights.task_bias
        lengths = jnp.sqrt((weights.numbers[:, :WIDTH] ** 2).sum(1) + 1e-6)
        penalty = optax.tree.norm(rare, squared=True) / (2 * PRIOR * samples)
        penalty += (weights.pairs**2).sum() / (2 * PAIRS_PRIOR * samples)
        return jnp.mean(nats) + penalty + sparsity * lengths.sum() / samples**0.5

    def step(run: Run, batch: Samples) -> tuple[Run, None]:
        state = optax.ScaleByAdamState(run.steps, *run.moments)
        change, state = optax.scale_by_adam().update(jax.grad(loss)(run.weights, batch), state)
        is_free = run.steps >= LINEAR_ROUNDS * STEPS_A_ROUND
        change = change._replace(out=change.out * is_free, pairs=change.pairs * is_free)
        weights = optax.tree.add_scale(run.weights, -LEARNING_RATE, change)
        share = 1 / jnp.minimum(state.count / 4 + 1, AVERAGED_STEPS).astype(np.float32)
        average = optax.incremental_update(weights, run.average, share)
        return Run(weights, average, (state.mu, state.nu), state.count), None

    run = jax.lax.scan(step, run, batches)[0]
    return run, expanded(run.average, bases)


def losses_of(weights: Weights, samples: Samples) -> np.ndarray:
    """The summed nats of y and of z."""
    pairs = zip(logits_given(weights, samples.inputs, samples.z), samples[1:3], strict=True)
    rows = np.arange(len(samples.y))
    return np.array([-log_softmax(own, 1)[rows, codes] @ samples.weights for own, codes in pairs])


def train_without_each(
    samples: Samples,
    folds: np.ndarray,
    shape: tuple[int, int, int],
    ordered: tuple[bool, bool],
    seed: int,
) -> list[tuple[Weights, Weights]]:
    """For each fold, the best weights for y and those for z. `shape` is (V, Y, Z)."""
    numbers = range(folds.max() + 1)
    rngs = [np.random.default_rng([seed, number]) for number in numbers]
    trained = [np.flatnonzero(folds != number) for number in numbers]
    shares = [samples.weights[own].cumsum() for own in trained]
    watched = [
        samples.part(rng.permutation(np.flatnonzero(folds == number))[:WATCHED])
        for number, rng in enumerate(rngs)
    ]
    best = [[first_weights(samples.part(trained[i]), shape, rngs[i])] * 2 for i in numbers]
    blank = Weights(*map(np.zeros_like, best[0][0]))
    runs = [Run(own, own, (blank, blank), np.zeros((), np.int32)) for own, _ in best]
    widths = len(blank.numbers), round_up(samples.inputs.codes.shape[1], 4, 1)

    sizes = zip(ordered, shape[1:], blank.task_bias.shape[::-1], strict=True)
    bases = Bases(
        whitening(samples.inputs.numbers, widths[0]),
        *(basis_for(bins, size) if is_binned else None for is_binned, bins, size in sizes),
    )

    def advance(i: int) -> tuple[Weights, np.ndarray]:
        # Drawing by weight is weighting.
        draws = shares[i].searchsorted(rngs[i].random((STEPS_A_ROUND, BATCH)) * shares[i][-1])
        inputs, y, z, _ = samples.part(trained[i][draws])
        inputs = Inputs(*map(resize, inputs, widths, strict=True))
        batches = Samples(inputs, y.astype(np.int32), z.astype(np.int32), np.zeros(len(y), bool))
        # Until the hidden units have found a use, it would only shrink them all.
        sparsity = SPARSITY * bool(runs[i].steps > 2 * LINEAR_ROUNDS * STEPS_A_ROUND)
        runs[i], found = flow.fetch(
            train_round(runs[i], batches, bases, float(len(trained[i])), sparsity)
        )
        return found, losses_of(found, watched[i])

    least = sum(losses_of(best[i][0], watched[i]) for i in numbers)
    margin, last_gain = LEAST_GAIN * sum(own.weights.sum() for own in watched), 0
    for done in range(1, max(MOST_ROUNDS, MOST_PASSES * len(folds) // (STEPS_A_ROUND * BATCH))):
        found, each = zip(*flow.in_threads(advance, numbers), strict=True)
        losses = np.sum(each, 0)
        last_gain = done if (losses < least - margin).any() else last_gain
        for head in np.flatnonzero(losses < least):
            for own, weights in zip(best, found, strict=True):
                own[head] = weights
        least = np.minimum(least, losses)
        if done > PATIENCE + 1.5 * max(last_gain, LINEAR_ROUNDS):
            break
    return [(for_y, for_z) for for_y, for_z in best]
