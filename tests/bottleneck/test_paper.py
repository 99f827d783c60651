"""The paper's equations and its Theorem 1."""

import chex
import jax
import numpy as np
import pytest
from hypothesis import given, strategies as st

import ibjax
from ibjax import paper
from tests import reference as ref

lams = st.floats(0.51, 1.0)
in_float64 = pytest.mark.usefixtures("x64")


def random_posteriors(seed):
    rng = np.random.default_rng([seed, 2])
    return paper.Posteriors(
        np.moveaxis(rng.dirichlet(np.ones(4), (3, 2)), -1, 0),
        np.moveaxis(rng.dirichlet(np.ones(6), (2, 4)), -1, 0),
    )


class TestUnderJit(chex.TestCase):
    joint, encoder = ref.random_joint(0), ref.random_encoder(0)

    @chex.variants(with_jit=True, without_jit=True)
    def test_objective(self):
        value = self.variant(ibjax.objective)(self.joint, self.encoder, 0.8)
        chex.assert_shape(value, ())
        assert value == pytest.approx(ref.objective(self.joint, self.encoder, 0.8), abs=1e-6)

    @chex.variants(with_jit=True, without_jit=True)
    def test_decoder_attains_the_conditional_entropy(self):
        decoder = np.asarray(self.variant(paper.decoder)(self.joint, self.encoder))
        chex.assert_shape(decoder, (4, 2, 3))
        p_uzy = np.einsum("xu,xyz->uzy", self.encoder, self.joint)
        risk = -np.sum(p_uzy * np.log2(decoder))
        assert risk == pytest.approx(ref.entropy(p_uzy) - ref.entropy(p_uzy.sum(2)), abs=1e-6)

    @chex.variants(with_jit=True, without_jit=True)
    def test_step_is_the_first_of_the_solvers_plain_iteration(self):
        step = self.variant(paper.step)(self.joint, self.encoder, 0.8)
        solved = ibjax.solve(self.joint, 0.8, start=self.encoder, max_steps=1)
        chex.assert_trees_all_close(step, solved.encoder, atol=1e-6)


@in_float64
@given(ref.seeds, lams)
def test_claim_1_surrogate_is_below_f_and_meets_it_only_at_the_posteriors(seed, lam):
    joint, encoder = ref.random_joint(seed), ref.random_encoder(seed)
    value = ref.objective(joint, encoder, lam)
    exact, other = paper.posteriors(joint, encoder), random_posteriors(seed)
    assert paper.surrogate(joint, encoder, exact, lam) == pytest.approx(value, abs=1e-12)
    for wrong in ({"u_given_yz": other.u_given_yz}, {"x_given_zu": other.x_given_zu}):
        assert paper.surrogate(joint, encoder, exact._replace(**wrong), lam) < value - 1e-6


@in_float64
def test_claim_2_the_double_maximum_of_the_surrogate_is_the_optimum():
    joint, lam = ref.bsc(0.1), 0.75
    rate, relevance = ref.bsc_optimum(0.1, 3)
    encoder, values = ref.random_encoder(0, 2, 2), []
    for _ in range(200):
        q = paper.posteriors(joint, encoder)
        encoder = paper.best_response(joint, q, lam)
        values.append(paper.surrogate(joint, encoder, q, lam))
    assert max(values) == pytest.approx(lam * relevance - (1 - lam) * rate, abs=1e-9)


@in_float64
@given(ref.seeds, lams, st.floats(0.01, 0.99))
def test_claim_3_surrogate_is_concave_and_peaks_at_the_best_response(seed, lam, t):
    joint, q = ref.random_joint(seed), random_posteriors(seed)
    a, b = ref.random_encoder(seed), ref.random_encoder(seed + 1)
    best = paper.best_response(joint, q, lam)

    def value(encoder):
        return paper.surrogate(joint, encoder, q, lam)

    assert value(t * a + (1 - t) * b) > t * value(a) + (1 - t) * value(b)
    assert value(best) > value(t * a + (1 - t) * best)
    gradient = np.asarray(jax.grad(value)(best))
    assert np.ptp(gradient, axis=1).max() < 1e-10


@in_float64
@given(ref.seeds, lams)
def test_the_iteration_never_lowers_f(seed, lam):
    joint, encoder, values = ref.random_joint(seed), ref.random_encoder(seed), []
    for _ in range(8):
        values.append(ref.objective(joint, encoder, lam))
        encoder = paper.step(joint, encoder, lam)
    assert np.diff(values).min() > -1e-13
    assert values[-1] > values[0]


@in_float64
@given(ref.seeds, st.floats(0, 1))
def test_autodiff_gives_the_analytic_gradient(seed, lam):
    joint, encoder = ref.random_joint(seed), ref.random_encoder(seed)
    p_uyz = np.einsum("xu,xyz->uyz", encoder, joint)
    u_given_yz, u_given_z = p_uyz / joint.sum(0), p_uyz.sum(1) / joint.sum((0, 1))
    analytic = (
        lam * np.einsum("xyz,uyz->xu", joint, np.log2(u_given_yz))
        - (2 * lam - 1) * joint.sum(1) @ np.log2(u_given_z).T
        - (1 - lam) * joint.sum((1, 2))[:, None] * np.log2(encoder)
    )
    difference = np.asarray(jax.grad(ibjax.objective, 1)(joint, encoder, lam)) - analytic
    # Off the simplex f is not defined, so a gradient is fixed only up to a constant for each x.
    assert np.ptp(difference, axis=1).max() < 1e-10


def test_zeros_give_finite_gradients_and_a_proper_decoder():
    encoder = np.eye(5, 6)
    gradients = jax.grad(ibjax.objective, (0, 1, 2))(ref.FUNCTION, encoder, 0.7)
    chex.assert_tree_all_finite(gradients)
    np.testing.assert_allclose(paper.decoder(ref.FUNCTION, encoder).sum(2), 1, atol=1e-6)
    np.testing.assert_allclose(paper.step(ref.FUNCTION, encoder, 0.7), encoder, atol=1e-6)


def test_objective_takes_a_sweeps_encoders():
    joint, encoders = ref.random_joint(0), [ref.random_encoder(seed) for seed in (0, 1)]
    expected = [ref.objective(joint, e, lam) for e, lam in zip(encoders, (0.6, 0.9), strict=True)]
    np.testing.assert_allclose(ibjax.objective(joint, encoders, [0.6, 0.9]), expected, atol=1e-6)
