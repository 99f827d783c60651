"""The solver against closed forms and brute force."""

import itertools

import numpy as np
import pytest

import ibjax
from tests import reference as ref

# Multiples of the β of the first transition, down to 2% on either side of it.
AROUND = np.array([0.8, 0.98, 1.02, 1.05, 1.2, 1.5, 3, 10])


def assert_matches(joint, betas, expected, bits):
    lams, (rate, relevance) = ref.lam_of(betas), np.transpose(expected)
    swept = ibjax.sweep(joint, lams)
    for i, lam in enumerate(lams):
        for solution in (swept[i], ibjax.solve(joint, lam)):
            assert solution.converged
            found = solution.rate, solution.relevance, solution.objective
            exact = rate[i], relevance[i], lam * relevance[i] - (1 - lam) * rate[i]
            np.testing.assert_allclose(found, exact, atol=bits, rtol=0)
            np.testing.assert_allclose(ref.scores(joint, solution.encoder), exact[:2], atol=bits)


def test_the_closed_form_gives_the_published_points():
    assert ref.bsc_optimum(0.1, 2) == pytest.approx((0.696433, 0.407234), abs=1e-6)
    assert ref.bsc_optimum(0.1, 3) == pytest.approx((0.948951, 0.516595), abs=1e-6)


@pytest.mark.parametrize("p", [0.02, 0.1, 0.25, 0.4])
def test_binary_symmetric_channel(p, bits):
    betas = AROUND / (1 - 2 * p) ** 2
    assert_matches(ref.bsc(p), betas, [ref.bsc_optimum(p, beta) for beta in betas], bits)


@pytest.mark.parametrize("erasure", [0.1, 0.6])
def test_side_information_is_x_erased(erasure, bits):
    betas = AROUND / 0.64
    expected = [erasure * np.array(ref.bsc_optimum(0.1, beta)) for beta in betas]
    assert_matches(ref.with_erased(ref.bsc(0.1), 0, erasure), betas, expected, bits)


@pytest.mark.parametrize("erasure", [0.2, 0.6])
def test_side_information_is_y_erased(erasure, bits):
    betas = AROUND * (1 / 0.64 - 1 + erasure) / erasure
    plain = [ref.bsc_optimum(0.1, erasure * beta + 1 - erasure) for beta in betas]
    expected = [(rate - (1 - erasure) * useful, erasure * useful) for rate, useful in plain]
    assert_matches(ref.with_erased(ref.bsc(0.1), 1, erasure), betas, expected, bits)


def test_independent_side_information_changes_nothing(bits):
    joint, betas = ref.bsc(0.1)[..., None] * [0.2, 0.3, 0.5], AROUND / 0.64
    assert_matches(joint, betas, [ref.bsc_optimum(0.1, beta) for beta in betas], bits)


def test_y_a_function_of_x_jumps_to_its_entropy(bits):
    full = ref.entropy(ref.FUNCTION.sum(0))
    assert_matches(ref.FUNCTION, AROUND, [(full * (beta > 1),) * 2 for beta in AROUND], bits)


def test_the_cluster_that_linear_stability_misses(bits):
    from scipy.optimize import minimize_scalar

    def best(lam):
        """Below β = 3 the new cluster holds part of the first row, and nothing else."""
        found = minimize_scalar(
            lambda a: -ref.objective(ref.FAR, [[a, 1 - a], [0, 1]], lam),
            bounds=(0, 1),
            options={"xatol": 1e-12},
        )
        return -found.fun

    solution = ibjax.sweep(ref.FAR, ref.lam_of(AROUND * ref.FAR_BETA))
    np.testing.assert_allclose(solution.rate[:2], 0, atol=bits)
    for found in solution[2:5]:
        assert found.objective > 1e-5
        assert found.objective == pytest.approx(best(float(found.lam)), abs=bits / 100)


def test_lam_of_one_keeps_all_relevance(bits):
    for seed in range(5):
        joint = ref.random_joint(seed)
        full = ref.scores(joint, np.eye(6))[1]
        assert ibjax.solve(joint, 1.0).relevance == pytest.approx(full, abs=bits)


def test_hard_clustering_matches_brute_force():
    partitions = [np.eye(3)[[0, *rest]] for rest in itertools.product(range(3), repeat=5)]
    for seed in range(10):
        joint = ref.random_joint(seed)
        best = max(ref.scores(joint, partition)[1] for partition in partitions)
        assert ibjax.solve(joint, 1.0, clusters=3).relevance == pytest.approx(best, abs=1e-5)
