import jax
import numpy as np
import pytest
from scipy.optimize import brentq

import ibjax
from tests import reference as ref

CASES = [(ref.random_joint(seed), 0.7 + 0.014 * seed) for seed in range(20)]


def test_ascent_finds_the_closed_form():
    solution = ibjax.ascend(ref.bsc(0.1), 0.75)
    assert solution.converged
    assert (solution.rate, solution.relevance) == pytest.approx(ref.bsc_optimum(0.1, 3), abs=1e-4)


def test_ascent_returns_to_the_fixed_point_from_nearby():
    for joint, lam in CASES:
        solution = ibjax.solve(joint, lam)
        # Relative noise: adding even a little to every entry would swamp a light cluster.
        start = solution.encoder * np.random.default_rng(0).lognormal(0, 0.3, (6, 6))
        start /= start.sum(1, keepdims=True)
        assert ibjax.ascend(joint, lam, start=start).objective == pytest.approx(
            float(solution.objective), abs=1e-5
        )


def test_ascent_from_fresh_starts_matches_and_never_wins():
    gains = np.array([ibjax.ascend(*c).objective - ibjax.solve(*c).objective for c in CASES])
    assert gains.max() < 1e-4
    assert np.mean(abs(gains) < 1e-5) >= 0.8


def test_crosscheck_agrees_with_a_sweep():
    joint = CASES[0][0]
    solution = ibjax.sweep(joint, [0.0, 0.5, 0.7, 0.8, 0.9, 1.0])
    check = ibjax.crosscheck(joint, solution.encoder, solution.lam)
    assert check.agrees.tolist() == [True] * 6


@pytest.mark.parametrize("constant", [[[0.5, 0.5]] * 2, [[1, 0]] * 2])
@pytest.mark.parametrize("joint", [ref.bsc(0.1), ref.FAR])
def test_a_constant_encoder_is_stationary_but_fails_when_just_short(joint, constant):
    lam = brentq(lambda lam: ibjax.solve(joint, lam).objective - 1.02e-4, 0.55, 0.9, xtol=1e-6)
    check = ibjax.crosscheck(joint, constant, lam)
    assert check.stationary
    assert not check.agrees
    assert ref.objective(joint, check.encoder, lam) == pytest.approx(float(check.gain), abs=1e-6)
    assert ibjax.crosscheck(joint, constant, 0.55).agrees


def test_more_clusters_can_be_offered():
    assert ibjax.crosscheck(ref.bsc(0.1), [[1], [1]], 0.75).agrees
    assert not ibjax.crosscheck(ref.bsc(0.1), [[1], [1]], 0.75, clusters=2).agrees


def test_a_random_encoder_is_not_stationary():
    check = jax.jit(ibjax.crosscheck)(CASES[0][0], ref.random_encoder(0), 0.9)
    assert not check.stationary
    assert not check.agrees


def test_rows_without_mass_and_bad_traced_input():
    joints = np.stack([np.pad(ref.bsc(p), ((0, 1), (0, 0))) for p in (0.1, -0.1)])
    solution = jax.vmap(ibjax.ascend, (0, None))(joints, 0.75)
    assert solution.converged.tolist() == [True, False]
    assert solution.rate[0] == pytest.approx(0.948951, abs=1e-4)


@pytest.mark.parametrize("spare", ["empty", "duplicate"])
def test_unlike_rows_may_not_share_a_cluster_beside_a_spare_one(spare):
    groups = np.arange(120) % 40
    joint, encoder = np.eye(40)[groups] + 1e-4, np.eye(40)[np.minimum(groups, 38)]
    if spare == "duplicate":
        encoder[:, 0] = encoder[:, 39] = encoder[:, 0] / 2
    check = ibjax.crosscheck(joint, encoder, 0.9)
    short = ref.objective(joint, np.eye(40)[groups], 0.9) - ref.objective(joint, encoder, 0.9)
    assert not check.agrees
    assert check.gain == pytest.approx(short, abs=1e-4)
