"""Encoding new x, the Gaussian closed form, and the noise checks of dependent samples."""

import jax
import numpy as np
import pytest
from scipy import sparse

import ibjax
from tests import reference as ref

LAMS = np.array([0.3, 0.8, 0.95, 1])


@pytest.mark.parametrize("alpha", [1, 0.5, 0])
def test_encoding_the_rows_gives_the_encoder(alpha):
    joint = ref.random_joint(0, (20, 4, 2), 0.3)
    swept = ibjax.sweep(joint, LAMS, 6, alpha=alpha)
    np.testing.assert_allclose(swept.encode(joint), swept.encoder, atol=2e-3)
    jitted = jax.jit(ibjax.Solution.encode)(swept[2], joint[:3])
    np.testing.assert_allclose(jitted, swept.encoder[2, :3], atol=2e-3)


def test_encoding_inside_jit_and_from_a_sparse_table_or_a_curve():
    joint = ref.bsc(0.1)
    wanted = np.sort(ibjax.solve(joint, 0.75).encoder[0])
    inside = jax.jit(lambda table: ibjax.solve(table, 0.75).encode(np.array([[9, 1]])))(joint)
    for found in inside, ibjax.solve(sparse.csr_array(joint), 0.75).encode([[9, 1]]):
        np.testing.assert_allclose(np.sort(found[0]), wanted, atol=1e-4)
    whole = ibjax.curve(joint)
    np.testing.assert_allclose(whole.encode(joint), whole.encoder, atol=2e-3)
    for profiles, message in ([[1, 2, 3]], r"must be \[N, 2\]"), ([[0, 0]], "not all zero"):
        with pytest.raises(ValueError, match=message):
            whole.encode(profiles)


def test_the_gaussian_projection_has_the_scores_that_are_claimed(x64):
    loadings = np.random.default_rng(0).normal(size=(7, 9))
    covariance = loadings @ loadings.T
    found = jax.device_get(ibjax.gaussian_bottleneck(covariance, LAMS[:3], x=3, y=2))

    def bits(projection, given):
        x, known = np.ix_(range(3), given), np.ix_(given, given)
        rest = covariance[:3, :3] - covariance[x] @ np.linalg.solve(
            covariance[known], covariance[x].T
        )
        return np.log2(np.linalg.det(projection @ rest @ projection.T + np.eye(2))) / 2

    for lam, projection, rate, relevance, best in zip(*found, strict=True):
        assert rate == pytest.approx(bits(projection, [5, 6]))
        assert relevance == pytest.approx(rate - bits(projection, [3, 4, 5, 6]))
        for other in projection + 0.05 * np.random.default_rng(1).normal(size=(20, 2, 3)):
            assert (2 * lam - 1) * bits(other, [5, 6]) - lam * bits(other, [3, 4, 5, 6]) < best

    def objective(covariance, lam):
        return ibjax.gaussian_bottleneck(covariance, lam, 3, 2).objective

    by_covariance, by_lam = jax.jit(jax.grad(objective, (0, 1)))(covariance, 0.8)
    assert by_lam == pytest.approx(found.rate[1] + found.relevance[1])
    step = 1e-6 * np.outer(loadings[:, 0], loadings[:, 0])
    slope = objective(covariance + step, 0.8) - objective(covariance - step, 0.8)
    assert 2 * np.vdot(by_covariance, step) == pytest.approx(float(slope), rel=1e-4)


def test_a_bad_covariance_is_named():
    with pytest.raises(ValueError, match="positive definite"):
        ibjax.gaussian_bottleneck([[1, 2], [2, 1]], 0.9, 1, 1)


def test_independent_slow_series_show_nothing():
    first, second = (np.random.default_rng(0).random((2, 10_000, 4)) < 0.01).cumsum(1) % 2
    joint = ibjax.count(*ibjax.windows(first, target=second))
    assert ibjax.held_out_relevance(joint, LAMS).max() < 0.01
    assert ibjax.noise_floor(joint, 4.0) == pytest.approx(float(ibjax.limits(joint)[1]), rel=0.3)
    own = ibjax.count(*ibjax.windows(first))
    assert ibjax.held_out_relevance(own, LAMS).max() > 3 > 0.6 > ibjax.noise_floor(own, 4.0)


def test_an_interval_allows_for_the_bias():
    rng, p = np.random.default_rng(0), ref.random_joint(0, (30, 4, 1), 2.0)
    truth, rates = ibjax.relevance_at(p, [1.0, 4.0]).relevance, [1.0, 4.0]
    counts = rng.multinomial(600, p.ravel(), 8).reshape(-1, *p.shape)
    low, high = np.stack([ibjax.relevance_interval(own, rates) for own in counts], 1)
    assert ((low < truth) & (truth < high)).mean() > 0.9
    assert (high - low).max() < 0.45
