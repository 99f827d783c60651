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
