import jax
import jax.numpy as jnp
import numpy as np
import pytest

import ibjax
from ibjax.bottleneck.gradients import changes_of
from tests import reference as ref

LAM, STEP = 0.85, 1e-5


def outputs(solution):
    """The scores, and a view of the encoder that no order or duplication of clusters changes."""
    encoder = solution.encoder
    used = encoder.sum(0, keepdims=True)
    together = (encoder / jnp.where(used > 1e-9, used, 1)) @ encoder.T
    scores = jnp.stack([solution.objective, solution.rate, solution.relevance])
    return jnp.concatenate([scores, together.ravel()])


def assert_close(found, expected):
    np.testing.assert_allclose(found[:3], expected[:3], rtol=1e-4, atol=1e-9)
    assert np.linalg.norm(found[3:] - expected[3:]) <= 1e-4 * np.linalg.norm(expected[3:]) + 1e-9


@pytest.mark.usefixtures("x64")
@pytest.mark.parametrize(("clusters", "alpha"), [(2, 1), (9, 1), (9, 0.8)])
def test_both_modes_match_central_differences(clusters, alpha):
    def run(joint, lam):
        return outputs(ibjax.solve(joint, lam, clusters, alpha=alpha))

    for seed in range(4):
        joint = 3 * ref.random_joint(seed)
        change = joint * np.random.default_rng(seed).normal(size=joint.shape)
        by_table, by_lam = jax.jacrev(run, (0, 1))(joint, LAM)
        for d_joint, d_lam in ((change, 0.0), (0 * change, 1.0)):
            up, down = (run(joint + s * d_joint, LAM + s * d_lam) for s in (STEP, -STEP))
            expected = (up - down) / (2 * STEP)
            assert_close(jax.jvp(run, (joint, LAM), (d_joint, d_lam))[1], expected)
            assert_close(np.tensordot(by_table, d_joint, 3) + by_lam * d_lam, expected)


@pytest.mark.usefixtures("x64")
def test_duplicate_clusters_change_nothing():
    joint = ref.random_joint(0)
    solution = ibjax.solve(joint, LAM)
    split = np.hstack([0.3 * solution.encoder, 0.7 * solution.encoder])
    doubled = ibjax.solve(joint, LAM, start=split)
    assert (doubled.encoder.max(0) > 0.01).sum() == 2 * solution.clusters_in_use()
    plain, twice = (changes_of(joint, 1.0, s, 0 * joint, 1.0) for s in (solution, doubled))
    np.testing.assert_allclose(twice[0][:, :6] + twice[0][:, 6:], plain[0], atol=1e-6)
    gradient = jax.grad(lambda j, start: ibjax.solve(j, LAM, start=start).rate)
    np.testing.assert_allclose(gradient(joint, split), gradient(joint, None), atol=1e-6)


def test_a_sweep_in_float32_under_jit_against_the_closed_form():
    def rates(p):
        return ibjax.sweep(jnp.array([[1 - p, p], [p, 1 - p]]), [0.3, 0.55, 0.65, 0.75, 1.0]).rate

    slopes = [
        (ref.bsc_optimum(0.1 + STEP, beta)[0] - ref.bsc_optimum(0.1 - STEP, beta)[0]) / (2 * STEP)
        for beta in (0.65 / 0.35, 3)
    ]
    np.testing.assert_allclose(jax.jit(jax.jacrev(rates))(0.1), [0, 0, *slopes, 0], 1e-3, 1e-5)


@pytest.mark.parametrize("extra", [0, 1e-30])
def test_cells_without_mass_leave_the_other_gradients_alone(extra):
    gradient = jax.grad(lambda joint: ibjax.solve(joint, 0.75).rate)
    padded = np.asarray(gradient(np.pad(ref.bsc(0.1), (0, 1)) + extra))
    assert np.isfinite(padded).all()
    np.testing.assert_allclose(padded[:2, :2], gradient(ref.bsc(0.1)), atol=1e-3)


@pytest.mark.parametrize("solver", [ibjax.solve, ibjax.ascend])
def test_the_objectives_slope_in_lam_is_rate_plus_relevance(solver):
    slope = jax.grad(lambda lam: solver(ref.bsc(0.1), lam).objective)(0.75)
    assert slope == pytest.approx(sum(ref.bsc_optimum(0.1, 3)), abs=1e-3)


def test_ascent_has_the_solvers_derivatives():
    slopes = [
        jax.grad(lambda lam, solver=solver: solver(ref.bsc(0.1), lam).rate)(0.75)
        for solver in (ibjax.solve, ibjax.ascend)
    ]
    np.testing.assert_allclose(*slopes, rtol=1e-2)


@pytest.mark.parametrize("twice", [jax.hessian, lambda f: jax.jit(jax.grad(jax.grad(f)))])
def test_second_derivatives_are_refused(twice):
    with pytest.raises(NotImplementedError, match="second derivatives"):
        twice(lambda lam: ibjax.solve(ref.bsc(0.1), lam).objective)(0.75)


@pytest.mark.parametrize("size", [16, 11])
def test_float32_follows_float64_where_the_optimum_is_flat(size):
    grid = np.linspace(-4, 4, size)
    gaussian = np.exp(-(grid[:, None] ** 2 - 1.8 * np.outer(grid, grid) + grid**2) / 0.38)
    for lam in (0.6, 0.7, 0.8):
        slope = jax.grad(lambda lam: ibjax.solve(gaussian, lam).rate)(lam)
        with jax.enable_x64(True):
            up, down = np.asarray(ibjax.sweep(gaussian, [lam + STEP, lam - STEP]).rate)
        assert float(slope) == pytest.approx((up - down) / (2 * STEP), rel=0.01)
