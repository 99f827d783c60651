import numpy as np
import pytest

import ibjax
from tests import reference as ref


@pytest.mark.parametrize(
    ("joint", "lam"),
    [
        (ref.bsc(0.1), ref.lam_of(1 / 0.64)),
        (ref.bsc(0.45), ref.lam_of(100)),
        (np.pad(ref.bsc(0.1)[..., None], (0, 1)), ref.lam_of(1 / 0.64)),
        (ref.with_erased(ref.bsc(0.1), 0, 0.3), ref.lam_of(1 / 0.64)),
        (ref.with_erased(ref.bsc(0.1), 1, 0.3), ref.lam_of((1 / 0.64 - 0.7) / 0.3)),
        (ref.FAR, ref.lam_of(ref.FAR_BETA)),
        (ref.FUNCTION, 0.5),
        (np.outer([1, 2], [3, 4]), 1),
        (ref.with_erased(ref.bsc(0.1), 0, 0), 1),
    ],
)
def test_critical_lam(joint, lam):
    assert ibjax.critical_lam(joint) == pytest.approx(lam, abs=1e-6)


def test_the_solver_leaves_the_constant_encoder_just_there():
    for seed in range(10):
        joint = ref.random_joint(seed)
        lam = ibjax.critical_lam(joint)
        assert ibjax.solve(joint, lam - 1e-3).clusters_in_use() == 1
        assert ibjax.solve(joint, lam + 5e-3).clusters_in_use() > 1


def test_the_transitions_of_two_independent_channels():
    found = ibjax.transitions(np.kron(ref.bsc(0.1), ref.bsc(0.25)))
    assert found.clusters[[0, -1]].tolist() == [2, 4]
    assert (found.above - found.below).max() <= 1e-3
    np.testing.assert_allclose(found.above[[0, -1]], ref.lam_of(np.array([1 / 0.64, 4])), atol=5e-3)


def test_a_cluster_counts_only_if_f_needs_it():
    assert ibjax.transitions([[1, 0, 1], [0, 0, 1], [0, 1, 1]]).clusters.tolist() == [2, 3]


def test_close_splits_near_beta_one_are_told_apart():
    """A channel of two nearly noiseless bits splits at β = (1 − 2p)⁻² for each."""
    found = ibjax.transitions(np.kron(ref.bsc(0.002), ref.bsc(0.003)))
    assert found.clusters[[0, -1]].tolist() == [2, 4]
    betas = found.above / (1 - found.above)
    np.testing.assert_allclose(betas[[0, -1]], [0.996**-2, 0.994**-2], atol=1.5e-3)


def test_the_count_does_not_waver_on_a_smooth_source():
    places = np.random.default_rng(0).random((40, 2))
    found = ibjax.transitions(np.exp(-((places[:, None] - places) ** 2).sum(2) / 0.03))
    assert (np.diff(found.clusters) > 0).all()
    assert found.clusters[-1] == 40
