import numpy as np
import pytest

import ibjax
from ibjax.bottleneck.analysis.noise import shuffle_y_within_z
from ibjax.info.sparse import to_dense, to_sparse
from tests import reference as ref


def test_independent_data_has_no_relevance_above_its_floor_and_none_held_out():
    rng = np.random.default_rng(0)
    joint = ibjax.count(*(rng.integers(size, size=1000) for size in (128, 4, 2)))
    solution = ibjax.curve(joint, clusters=16)
    assert solution.relevance[-1] > 0.3
    floor = ibjax.noise_floor(joint, solution.rate, clusters=16)
    np.testing.assert_allclose(floor, solution.relevance, atol=0.05)
    held_out = ibjax.held_out_relevance(joint, solution.lam, clusters=16)
    assert held_out[0] == pytest.approx(0, abs=1e-9)
    assert held_out.max() < 0.01
    assert held_out[-1] < -0.1


def test_real_dependence_holds_out_and_clears_its_floor():
    truth = ref.with_erased(ref.bsc(0.1), 0, 0.5)
    counts = np.random.default_rng(0).multinomial(100_000, truth.ravel()).reshape(truth.shape)
    exact = [0.5 * ref.bsc_optimum(0.1, beta)[1] for beta in (1, 3, 9)]
    np.testing.assert_allclose(ibjax.held_out_relevance(counts, [0.5, 0.75, 0.9]), exact, atol=0.01)
    assert ibjax.noise_floor(counts, 0.4) < 1e-3


def test_a_shuffle_keeps_both_margins_of_each_task():
    counts = np.pad((500 * ref.random_joint(0)).astype(int), (0, 1))
    shuffled = to_dense(shuffle_y_within_z(to_sparse(counts), np.random.default_rng(0)))
    assert (shuffled != counts).any()
    for axis in (0, 1):
        np.testing.assert_array_equal(shuffled.sum(axis), counts.sum(axis))


@pytest.mark.parametrize("check", [ibjax.held_out_relevance, ibjax.noise_floor])
def test_probabilities_are_not_samples(check):
    with pytest.raises(ValueError, match="whole counts"):
        check(ref.bsc(0.1), [0.7])
