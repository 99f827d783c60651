import numpy as np
import pytest
from hypothesis import given, strategies as st

import ibjax
from ibjax.bottleneck.analysis.proof import prove_ceiling
from tests import reference as ref


@given(ref.seeds, st.floats(0, 1), st.sampled_from([1, 2, 6]), st.sampled_from([0, 5, 200]))
def test_the_gap_is_never_below_what_the_solver_gains(seed, lam, clusters, steps):
    joint = ref.random_joint(seed)
    encoder = ref.iterate(joint, ref.random_encoder(seed, 6, clusters), min(lam, 0.99), steps)
    gain = ref.objective(joint, ibjax.solve(joint, lam).encoder, lam) - ref.objective(
        joint, encoder, lam
    )
    assert ibjax.optimality_gap(joint, encoder, lam).bits >= gain - 1e-9


@pytest.mark.parametrize(
    ("shape", "proven"), [((6, 3, 1), True), ((3, 4, 2), True), ((8, 4, 2), False)]
)
def test_the_solver_is_globally_optimal_on_small_tables(shape, proven):
    for seed in range(3):
        joint = ref.random_joint(seed, shape)
        solution = ibjax.sweep(joint, [0.5, 0.7, 0.8, 0.9, 0.99, 1.0])
        gap = ibjax.optimality_gap(joint, solution.encoder, solution.lam)
        assert gap.bits.max() < 1e-4
        assert gap.proven.all() == proven


def test_the_gap_sees_the_cluster_that_linear_stability_misses():
    lam = ref.lam_of(2.8)
    gap = ibjax.optimality_gap(ref.FAR, [[1], [1]], lam)
    assert gap.bits == pytest.approx(float(ibjax.solve(ref.FAR, lam).objective), abs=3e-5)
    assert gap.proven


@pytest.mark.parametrize("shape", [(5, 3, 1), (3, 2, 2)])
def test_a_proof_holds_just_above_the_brute_force_maximum_and_fails_below(shape):
    joint, beta = ref.random_joint(1, shape), 6.0
    p_x, p_yz = joint.sum((1, 2)), joint.sum(0)
    mixtures = np.random.default_rng(0).dirichlet(np.full(len(joint), 0.2), 200_000)
    r = np.tensordot(mixtures, joint / p_x[:, None, None], 1)
    fit = beta * np.log(r / p_yz) - (beta - 1) * np.log(r.sum(1) / p_yz.sum(0))[:, None]
    log_d = np.log(np.exp(np.einsum("nyz,xyz->nx", fit, joint) / p_x) @ p_x).max()
    assert log_d <= prove_ceiling(joint, np.log(p_x), beta, log_d + 1e-3) <= log_d + 1e-3
    assert prove_ceiling(joint, np.log(p_x), beta, log_d - 1e-3) is None


def test_hard_inputs():
    joint = np.pad(ref.FUNCTION[..., None], (0, 1))
    solution = ibjax.sweep(joint, [0.5001, 0.8])
    assert ibjax.optimality_gap(joint, solution.encoder, solution.lam).bits.max() < 1e-4
