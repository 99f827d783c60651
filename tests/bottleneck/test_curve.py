import numpy as np
import pytest

import ibjax
from tests import reference as ref


@pytest.mark.parametrize("p", [0.01, 0.2, 0.45])
def test_the_default_grid_covers_the_curve_without_wide_gaps(p):
    solution = ibjax.curve(ref.bsc(p))
    assert solution.rate[0] == pytest.approx(0, abs=1e-6)
    assert solution.relevance[-1] == pytest.approx(1 - ref.h(p), abs=1e-6)
    assert np.diff(solution.rate).max() < 0.25


def test_limits_are_the_scores_of_keeping_x_whole():
    joint = ref.random_joint(0)
    assert ibjax.limits(joint) == pytest.approx(ref.scores(joint, np.eye(6)), abs=1e-6)


def test_a_curve_starts_at_rate_zero_where_rounding_favours_a_split():
    joint = ibjax.count(np.arange(4096), np.random.default_rng(0).integers(2, size=4096))
    solution = ibjax.curve(joint, 8)
    assert solution.rate[0] == 0
    assert np.diff(solution.rate).max() < 0.1


@pytest.mark.parametrize("joint", [ref.FUNCTION, np.eye(4), np.kron(np.eye(2), ref.bsc(0.2))])
def test_straight_parts_are_filled_with_optimal_encoders(joint):
    solution = ibjax.curve(joint)
    assert len(solution.lam) == 24
    assert np.diff(solution.lam).min() >= 0
    assert -1e-6 < np.diff(solution.rate).min() <= np.diff(solution.rate).max() < 0.25
    achieved = np.transpose([ref.scores(joint, encoder) for encoder in solution.encoder])
    np.testing.assert_allclose(achieved, [solution.rate, solution.relevance], atol=1e-5)
    best = ibjax.sweep(joint, solution.lam).objective
    np.testing.assert_allclose(solution.objective, best, atol=1e-5)


def test_time_sharing_keeps_to_a_limit_on_clusters():
    assert ibjax.curve(np.eye(4), 4).encoder.shape == (24, 4, 4)
