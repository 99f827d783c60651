"""What `solve` and `sweep` promise, on tables without a closed form."""

import chex
import jax
import jax.extend
import jax.numpy as jnp
import numpy as np
import pytest
from hypothesis import given, settings, strategies as st

import ibjax
from ibjax.bottleneck.runtime import sizes
from tests import reference as ref

SHAPE, CLUSTERS = (40, 5, 2), 8
LAMS = np.linspace(0.55, 0.99, 12)


def shortfalls(solve_all, seeds):
    """How far each λ's objective is below the best of ten random starts."""
    for seed in seeds:
        joint = ref.random_joint(seed, SHAPE)
        starts = [ref.random_encoder(i, SHAPE[0], CLUSTERS) for i in range(10)]
        for lam, encoder in zip(LAMS, solve_all(joint).encoder, strict=True):
            rivals = [ref.objective(joint, ref.iterate(joint, s, lam, 150), lam) for s in starts]
            yield max(rivals) - ref.objective(joint, encoder, lam)


def test_the_search_is_no_worse_than_restarts():
    short = list(shortfalls(lambda joint: ibjax.sweep(joint, LAMS, CLUSTERS), range(3)))
    assert max(short) < 1e-4


@pytest.mark.slow
def test_an_accelerators_wider_search_is_no_worse_than_restarts(monkeypatch):
    joint = ref.random_joint(0, SHAPE)
    narrow = ibjax.sweep(joint, LAMS, CLUSTERS)
    monkeypatch.setattr(sizes, "is_accelerator", lambda device: True)
    short = list(shortfalls(lambda joint: ibjax.sweep(joint, LAMS, CLUSTERS), range(2)))
    assert max(short) < 1e-4
    wide = ibjax.sweep(joint, LAMS, CLUSTERS)
    assert (wide.steps != narrow.steps).any()
    assert np.max(narrow.objective - wide.objective) < 1e-4


@given(ref.seeds, st.sampled_from([0.05, 0.3, 2.0]))
@settings(max_examples=10)
def test_a_sweep_is_converged_consistent_and_truly_scored(seed, mass):
    joint = ref.random_joint(seed, SHAPE, mass) + 1e-12
    solution = ibjax.sweep(joint, LAMS, CLUSTERS)
    chex.assert_shape(solution.encoder, (len(LAMS), SHAPE[0], CLUSTERS))
    assert solution.converged.all()
    rate, relevance = np.transpose([ref.scores(joint, encoder) for encoder in solution.encoder])
    np.testing.assert_allclose([solution.rate, solution.relevance], [rate, relevance], atol=1e-5)
    values = np.outer(LAMS, relevance) - np.outer(1 - LAMS, rate)
    np.testing.assert_allclose(solution.objective, values.diagonal(), atol=1e-5)
    assert (values.max(1) - values.diagonal()).max() < 5e-6
    for lam, encoder, value in zip(LAMS, solution.encoder, values.diagonal(), strict=True):
        assert ref.objective(joint, ref.iterate(joint, encoder, lam, 300), lam) < value + 1e-4


@pytest.mark.slow
def test_many_clusters_are_solved_at_several_widths():
    joint = ref.random_joint(0, (210, 6, 1))
    solution = ibjax.sweep(joint, [0.7, 0.8, 0.9, 0.97, 0.995, 1.0])
    used = [len(found.groups()) for found in solution]
    assert used[0] < 20
    assert used[-1] == 210
    for found in solution[:-1]:
        annealed = ref.iterate(joint, np.eye(210), found.lam, 200)
        assert found.objective > ref.objective(joint, annealed, found.lam) - 1e-4


def test_rows_that_differ_only_by_rounding_share_a_cluster_at_lam_one():
    rng = np.random.default_rng(0)
    for _ in range(10):
        joint = np.tile(rng.integers(1, 9, (4, 5, 2)), (10, 1, 1)) * rng.integers(1, 99, (40, 1, 1))
        solution = ibjax.solve(joint, 1.0)
        assert solution.converged
        assert solution.rate == pytest.approx(
            ref.scores(joint, np.eye(4)[np.arange(40) % 4])[0], abs=1e-5
        )


def test_too_few_steps_are_reported():
    solution = ibjax.solve(ref.bsc(0.1), 0.62, start=[[0.9, 0.1], [0.2, 0.8]], max_steps=3)
    assert not solution.converged
    assert solution.steps == 3
    assert solution.status == ibjax.Status.OUT_OF_STEPS
    assert ibjax.solve(ref.bsc(0.1), 0.62).status == ibjax.Status.CONVERGED
    assert ibjax.solve(ref.bsc(0.1), 0.62, max_steps=1).status == ibjax.Status.OUT_OF_STEPS


@pytest.mark.parametrize("lam", [0.62, 0.8, 0.99, 1.0])
def test_the_plain_iteration_reaches_the_optimum(lam, bits):
    solution = ibjax.solve(ref.bsc(0.1), lam, start=[[0.6, 0.4], [0.3, 0.7]])
    exact = ref.bsc_optimum(0.1, min(lam / (1 - lam + 1e-9), 100))
    assert solution.converged
    np.testing.assert_allclose([solution.rate, solution.relevance], exact, atol=2 * bits)


def test_the_plain_iteration_waits_for_tiny_probabilities_and_keeps_zeros():
    joint = np.array([[9, 1], [9, 1], [1, 9]])
    wrong = np.array([[1, 1e-20], [1e-20, 1], [1e-20, 1]])
    freed = ibjax.solve(joint, 0.95, start=wrong)
    assert freed.converged
    assert freed.groups() == [[0, 1], [2]]
    np.testing.assert_array_equal(
        ibjax.solve(joint, 0.95, start=wrong.round()).encoder, wrong.round()
    )


def test_the_plain_iteration_sweeps_from_one_start():
    solution = ibjax.sweep(ref.bsc(0.1), [0.75, 0.0, 0.5], start=[[0.6, 0.4], [0.3, 0.7]])
    np.testing.assert_allclose(solution.rate, [ref.bsc_optimum(0.1, 3)[0], 0, 0], atol=1e-4)
    assert solution.converged.all()


class TestUnderJit(chex.TestCase):
    @chex.variants(with_jit=True, without_jit=True)
    def test_solve(self):
        solution = self.variant(ibjax.solve)(ref.bsc(0.1), 0.75)
        assert solution.rate == pytest.approx(0.948951, abs=1e-4)


def test_concrete_input_inside_jit():
    assert jax.jit(lambda: ibjax.solve(ref.bsc(0.1), 0.75).rate)() == pytest.approx(0.948951, 1e-4)


def test_vmap_over_tables_and_bad_traced_input():
    joints = np.stack(
        [ref.bsc(0.1), ref.bsc(0.2), -ref.bsc(0.1), ref.bsc(np.nan), np.zeros((2, 2))]
    )
    solution = jax.jit(jax.vmap(ibjax.sweep, (0, None)))(joints, jnp.array([0.75, 0.9, 1.5]))
    expected = [[ref.bsc_optimum(p, beta)[0] for beta in (3, 9)] for p in (0.1, 0.2)]
    np.testing.assert_allclose(solution.rate[:2, :2], expected, atol=1e-4)
    assert solution.converged.tolist() == [[True, True, False]] * 2 + [[False] * 3] * 3
    assert np.isnan(solution.objective[2:]).all()
    assert (solution.status == ibjax.Status.BAD_INPUT * ~np.asarray(solution.converged)).all()


def test_the_final_solve_is_a_loop_over_several_lams_at_once():
    def carried(jaxpr):
        """The shapes in the state of every while loop."""
        for equation in jaxpr.eqns:
            if equation.primitive.name == "while":
                yield [variable.aval.shape for variable in equation.outvars]
            for inner in jax.extend.core.jaxprs_in_params(equation.params):
                yield from carried(inner)

    traced = jax.make_jaxpr(lambda joint: ibjax.sweep(joint, LAMS, 3))(ref.random_joint(0))
    assert any((4, 3, 6) in shapes for shapes in carried(traced.jaxpr))  # λ, clusters, columns


def test_init_and_step_are_the_undamped_update():
    joint, start = ref.random_joint(0), ref.random_encoder(0)
    state = ibjax.fixed_point.init(joint, start, 0.9)
    first = ibjax.fixed_point.solution(state)
    np.testing.assert_allclose(first.encoder, ref.iterate(joint, start, 0.9, 1), atol=1e-5)
    assert not first.converged

    def converge(lam):
        state = ibjax.fixed_point.init(joint, start, lam)
        state = jax.lax.while_loop(lambda s: s.change > 3e-7, ibjax.fixed_point.step, state)
        return ibjax.fixed_point.solution(state)

    for found in jax.jit(jax.vmap(converge))(jnp.array([0.8, 0.9])):
        plain = ref.iterate(joint, start, found.lam, 2000)
        assert found.converged
        assert found.objective == pytest.approx(ref.objective(joint, plain, found.lam), abs=1e-5)
    with pytest.raises(AssertionError, match="assert_rank"):
        ibjax.fixed_point.step(state._replace(lam=jnp.ones(2)))


def test_results_repeat():
    joint = ref.random_joint(0, SHAPE)
    chex.assert_trees_all_equal(*(ibjax.sweep(joint, LAMS, CLUSTERS) for _ in range(2)))


def test_precision_follows_x64_and_the_input():
    assert ibjax.solve(ref.bsc(0.1), 0.75).encoder.dtype == np.float32
    with jax.enable_x64(True):
        assert ibjax.solve([[9, 1], [1, 9]], 0.75).encoder.dtype == np.float64
        assert ibjax.solve(ref.bsc(0.1).astype(np.float32), 0.75).rate.dtype == np.float32
