"""Mutual information from samples, against closed forms and brute force."""

import numpy as np
import pytest
from hypothesis import given, settings
from scipy.special import digamma

import ibjax
from experiments.information import INDEPENDENT, KNOWN, pair
from ibjax.info import mutual_information
from ibjax.info.neighbours import NEIGHBOURS, Variable, by_neighbours
from tests import reference as ref


@given(ref.seeds)
@settings(max_examples=10)
def test_the_trees_count_as_all_the_distances_do(seed):
    rng = np.random.default_rng(seed)
    x, y, z = (
        Variable(rng.integers(d + 1, size=200), rng.normal(size=(200, d))) for d in (1, 0, 2)
    )
    far = [
        np.maximum(
            abs(v.points[:, None] - v.points).max(2, initial=0), 99 * (v.codes[:, None] != v.codes)
        )
        for v in (x, y, z)
    ]
    radii = np.sort(np.max(far, 0))[:, NEIGHBOURS, None]
    xz, yz, alone = (digamma((np.maximum(own, far[2]) < radii).sum(1)) for own in far)
    wanted = np.mean(digamma(NEIGHBOURS) - xz - yz + alone) / np.log(2)
    assert by_neighbours(x, y, z) == pytest.approx(wanted)


@pytest.mark.parametrize("name", [name for name in KNOWN if name != "slow series"])
def test_known_sources(name):
    (draw, truth), rng = KNOWN[name], np.random.default_rng(0)
    found = [mutual_information(*draw(rng, 4000)) for _ in range(5)]
    assert np.mean([one.bits for one in found]) == pytest.approx(truth, abs=0.04)
    assert sum(one.low < truth < one.high for one in found) >= 4
    assert found[0].high - found[0].low < 0.6


@pytest.mark.parametrize("name", INDEPENDENT)
def test_nothing_is_found_where_nothing_is(name):
    rng = np.random.default_rng(0)
    p_values = [mutual_information(*INDEPENDENT[name](rng, 600)).p_value for _ in range(40)]
    assert np.mean(np.less(p_values, 0.05)) <= 0.125


@pytest.mark.parametrize("name", ["conditional", "slow series"])
def test_a_dependence_is_found(name):
    assert (
        mutual_information(
            *KNOWN[name][0](np.random.default_rng(0), 8000 if "slow" in name else 500)
        ).p_value
        < 0.02
    )


def test_ties_and_scale_do_no_harm():
    x, y = pair(np.random.default_rng(0), 4000, 0.8)
    plain = mutual_information(x, y).bits
    assert mutual_information(1e9 * x, 1e-9 * y).bits == pytest.approx(plain, abs=1e-3)
    assert mutual_information(x.round(1), y.round(1)).bits == pytest.approx(plain, abs=0.04)


def test_a_constant_and_bad_samples():
    found = mutual_information(np.arange(50.0), np.ones(50))
    assert (found.bits, found.low, found.high, found.p_value) == (0, 0, 0, 1)
    for y, message in (np.full(50, np.nan), "y has missing"), (np.ones(49), "same length"):
        with pytest.raises(ValueError, match=message):
            mutual_information(np.arange(50.0), y)
    with pytest.raises(ValueError, match="too few"):
        mutual_information([1, 2], [1, 2])


def test_windows_of_channels_at_a_lag():
    series = np.arange(12).reshape(6, 2)
    past, future = ibjax.windows(series, 2, lag=3)
    assert (past.tolist(), future.tolist()) == ([[0, 1, 2, 3], [2, 3, 4, 5]], [[8, 9], [10, 11]])
