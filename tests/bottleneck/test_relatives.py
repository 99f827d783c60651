"""The generalised and deterministic bottlenecks, Chechik-Tishby, and Blahut-Arimoto."""

import itertools

import jax
import jax.numpy as jnp
import numpy as np
import pytest

import ibjax
from tests import reference as ref


def generalised(joint, encoder, lam, alpha):
    given_x = joint.sum((1, 2)) @ [ref.entropy(row) for row in np.asarray(encoder, float)]
    return ref.objective(joint, encoder, lam) - (1 - lam) * (1 - alpha) * given_x


def test_the_deterministic_bottleneck_matches_brute_force():
    short = []
    lams, codes = np.linspace(0.6, 0.99, 8), itertools.product(*map(range, range(1, 7)))
    partitions = [np.eye(6)[list(code)] for code in codes]
    for seed in range(10):
        joint = ref.random_joint(seed)
        rate, relevance = np.transpose([ref.scores(joint, p) for p in partitions])
        best = np.max(np.outer(lams, relevance) - np.outer(1 - lams, rate), 1)
        solution = ibjax.sweep(joint, lams, alpha=0)
        assert set(np.unique(solution.encoder)) == {0, 1}
        short.extend(best - solution.objective)
    np.testing.assert_allclose(short, 0, atol=1e-5)


@pytest.mark.parametrize("start", [None, [[0.9, 0.1], [0.1, 0.9]]])
def test_the_generalised_bottleneck_matches_a_scan(start):
    joint, deltas = ref.bsc(0.1)[..., None], np.geomspace(1e-6, 0.5, 2000)
    best = max(generalised(joint, 2 * ref.bsc(delta), 0.7, 0.7) for delta in deltas)
    solution = ibjax.solve(joint, 0.7, alpha=0.7, start=start)
    assert solution.objective == pytest.approx(best, abs=1e-6)
    assert generalised(joint, solution.encoder, 0.7, 0.7) == pytest.approx(best, abs=1e-6)


def test_side_information_is_a_case_of_chechik_tishby():
    joint, lam = ref.random_joint(0), 0.85
    plus_is_yz = (joint[..., None] * np.eye(2)).reshape(6, 6, 2)
    solution = ibjax.chechik_tishby(plus_is_yz, lam, gamma=2 - 1 / lam)
    assert solution.converged
    assert solution.objective == pytest.approx(float(ibjax.solve(joint, lam).objective), abs=1e-5)


def test_chechik_tishby_drops_the_unwanted_bit():
    # X is two bits. Y⁺ tells of both, and more of the second; Y⁻ is the second.
    joint = np.kron(ref.bsc(0.1), ref.bsc(0.02))[..., None] * np.eye(2)[[0, 1, 0, 1], None]
    assert ibjax.chechik_tishby(joint, 0.9, 0, clusters=2).groups() == [[0, 2], [1, 3]]
    solution = jax.jit(ibjax.chechik_tishby, static_argnums=3)(joint, 0.9, 2.0, 2)
    assert solution.groups() == [[0, 1], [2, 3]]
    assert (solution.rate, solution.relevance) == pytest.approx(ref.bsc_optimum(0.1, 9), abs=1e-4)


@pytest.mark.parametrize(
    ("channel", "exact"),
    [
        (2 * ref.bsc(0.11), 1 - ref.h(0.11)),
        ([[0.7, 0.3, 0], [0, 0.3, 0.7]], 0.7),
        ([[1, 0], [0.3, 0.7]], np.log2(1 + 0.7 * 0.3 ** (0.3 / 0.7))),
        ([[1, 0], [0, 1], [0.5, 0.5]], 1),
        ([[0.2, 0.8]] * 2, 0),
    ],
)
def test_capacity(channel, exact, bits):
    found = ibjax.capacity(channel)
    assert found.converged
    np.testing.assert_allclose([found.bits, found.upper], exact, atol=bits / 10)


@pytest.mark.parametrize("size", [3, 37, 1000])
def test_the_bounds_on_a_capacity_enclose_it(size):
    for flip in (0, 0.1):
        channel = (1 - flip) * np.eye(size) + flip * np.roll(np.eye(size), 1, 1)
        found, exact = ibjax.capacity(channel), np.log2(size) - ref.h(flip)
        assert found.converged
        assert exact - 3e-5 < float(found.bits) <= exact <= float(found.upper) < exact + 3e-5


def test_derivatives_of_a_capacity(bits):
    def z_channel(p):
        found = ibjax.capacity(jnp.array([[1, 0], [p, 1 - p]]))
        return jnp.stack([found.bits, found.upper, found.source[1]])

    def exact(p):
        capacity = np.log2(1 + (1 - p) * p ** (p / (1 - p)))
        return np.array([capacity, capacity, 1 / (1 - p) / (1 + 2 ** (ref.h(p) / (1 - p)))])

    slopes = (exact(0.3 + 1e-6) - exact(0.3 - 1e-6)) / 2e-6
    for derivative in (jax.jacrev, jax.jacfwd):
        np.testing.assert_allclose(derivative(z_channel)(0.3), slopes, atol=10 * bits)
    with pytest.raises(NotImplementedError, match="second derivatives"):
        jax.hessian(z_channel)(0.3)


def test_derivatives_of_rate_and_distortion(bits):
    def point(arguments):
        p, slope = arguments
        found = ibjax.rate_distortion(jnp.stack([1 - p, p]), 1 - np.eye(2), slope)
        return jnp.stack([found.rate, found.distortion])

    # R = h(p) − h(D) with D = 1/(1 + 2^slope) while D < p. Past that, R = 0 and D = p.
    by_slope = -np.log(2) * 8 / 81
    inside, past = (jax.jacrev(point)(jnp.array([0.2, slope])) for slope in (3.0, 1.0))
    np.testing.assert_allclose(inside, [[2, -3 * by_slope], [0, by_slope]], atol=10 * bits)
    np.testing.assert_allclose(past, [[0, 0], [1, 0]], atol=100 * bits)


@pytest.mark.parametrize("p", [0.5, 0.2])
def test_a_bernoulli_source_with_hamming_distortion(p, bits):
    slopes = np.array([0.5, 1.5, 2.5, 4, 30, 200])
    distortion = np.minimum(1 / (1 + 2**slopes), p)
    rate = [ref.h(p) - ref.h(d) for d in distortion]
    found = ibjax.rate_distortion([1 - p, p], 1 - np.eye(2), slopes)
    assert found.converged.all()
    np.testing.assert_allclose([found.rate, found.lower], [rate, rate], atol=bits)
    np.testing.assert_allclose(found.distortion, distortion, atol=bits)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: ibjax.solve(ref.FAR, 0.7, alpha=2), r"alpha must be a number in \[0, 1\]"),
        (lambda: ibjax.chechik_tishby(ref.FAR, 0.7, -1), "gamma contains negative"),
        (lambda: ibjax.capacity([[1, 1]]), "each row of channel must sum to 1"),
        (lambda: ibjax.capacity([1]), r"channel must be p\(y\|x\)"),
        (lambda: ibjax.rate_distortion([1, 1], [[0, 1]], 1), "their shapes are"),
        (lambda: ibjax.rate_distortion([0], [[0]], 1), "no mass"),
        (lambda: ibjax.rate_distortion([1], [[0]], -1), "slope contains negative"),
    ],
)
def test_bad_input(call, message):
    with pytest.raises(ValueError, match=message):
        call()
