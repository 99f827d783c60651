"""Tables with structure, against their planted answers and against greedy merging."""

import itertools

import jax
import numpy as np
import pytest
from hypothesis import given, settings
from scipy import sparse

import ibjax
from experiments import rivals, tables
from ibjax.bottleneck.kernel.problem import make_problem
from ibjax.bottleneck.kernel.table import flatten
from ibjax.bottleneck.search.greedy import merge_greedily
from ibjax.bottleneck.search.moves import move_rows
from ibjax.checks import documents
from tests import reference as ref

LAMS = np.array([0.6, 0.8, 0.97, 1.0])
FAMILIES = "ring", "nested_blocks", "keyed_by_task", "split_by_task", "hard_peaked"


@pytest.mark.parametrize("family", FAMILIES)
def test_no_rival_wins(family):
    rng = np.random.default_rng(0)
    case = tables.tidy(tables.STRUCTURED[family](rng), rng)
    swept = ibjax.sweep(case.joint, LAMS, case.clusters, alpha=case.alpha)
    assert swept.converged.all()
    for lam, encoder in zip(LAMS, np.asarray(swept.encoder), strict=True):
        assert rivals.objective(case, encoder, lam) > rivals.best_rival(case, lam) - 1e-3


@pytest.mark.parametrize(("rows", "lam"), [(44, 0.9), (41, 0.9), (36, 0.6)])
def test_a_line_is_cut_as_well_as_by_dynamic_programming(rows, lam):
    places = np.linspace(0, 1, rows)
    joint = np.exp(-(((places[:, None] - places) / 0.04) ** 2) / 2)
    joint /= joint.sum()
    best = [lam * ref.entropy(joint.sum(0))]
    for end in range(1, rows + 1):
        runs = (joint[start:end].sum(0) for start in range(end))
        shares = [(2 * lam - 1) * ref.entropy(r.sum()) - lam * ref.entropy(r) for r in runs]
        best.append(max(np.add(best, shares)))
    assert ibjax.solve(joint, lam, rows, alpha=0).objective == pytest.approx(best[-1], abs=1e-5)


def test_topics_that_share_no_word_are_all_found():
    rng, rows = np.random.default_rng(0), np.repeat(np.arange(6000), 10)
    words = rows % 8 * 400 + rng.integers(400, size=len(rows))
    found = ibjax.solve(sparse.coo_array((np.ones(len(rows)), (rows, words))), 1, 8)
    assert found.relevance == pytest.approx(3, abs=1e-5)


def test_no_cluster_is_empty_while_unlike_rows_share_one():
    groups = np.arange(135) % 45
    joint = (np.eye(45)[groups] + np.random.default_rng(0).gamma(0.1, 1e-3, (135, 45))) / (
        1 + groups[:, None] ** 2
    )
    for lam in (0.7, 1):
        found = ibjax.solve(joint, lam, 45)
        assert found.clusters_in_use() == 45
        assert found.objective > ref.objective(joint, np.eye(45)[groups], lam) - 1e-5


@given(ref.seeds)
@settings(max_examples=5)
def test_the_order_and_the_copies_of_rows_do_not_matter(seed):
    joint = (1000 * ref.random_joint(seed, (90, 6, 2), 0.2) * 90).round() + 1
    order = np.random.default_rng(seed).permutation(180)
    plain = ibjax.sweep(joint, LAMS, 12)
    shuffled = ibjax.sweep(np.concatenate([joint, joint])[order], LAMS, 12)
    np.testing.assert_allclose(
        shuffled.encoder, np.asarray(plain.encoder)[:, order % 90], atol=1e-6
    )


def test_a_single_solve_is_as_good_as_a_sweep():
    lams, gains = np.linspace(0.55, 0.99, 24), []
    for seed in range(4):
        joint = ref.random_joint(seed, (100, 8, 2), 0.3)
        swept = np.asarray(ibjax.sweep(joint, lams, 10).objective)
        gains += [ibjax.solve(joint, lams[i], 10).objective - swept[i] for i in range(11, 24, 3)]
    assert np.mean(gains) > -1e-4


@pytest.mark.slow
def test_jit_finds_the_same_optima_on_a_thin_table():
    joint = documents(np.random.default_rng(0), 300, 100, 10, 8).toarray()
    jitted = jax.jit(ibjax.solve, static_argnums=2)
    for lam in (0.7, 1.0):
        eager = ibjax.solve(joint, lam, 8).objective
        assert jitted(joint, lam, 8).objective == pytest.approx(float(eager), abs=1e-3)


@given(ref.seeds)
@settings(max_examples=5)
def test_merging_is_greedy_and_then_no_row_can_gain_by_moving(seed):
    case = tables.Case(ref.random_joint(seed, (12, 3, 2), 0.3), 5, alpha=0)
    problem = make_problem(flatten(case.joint), np.dtype("float32"), alpha=0, clusters=5)
    lam, flat = np.float32(0.85), case.joint.reshape(12, -1)
    labels = np.unique(rivals.merge_greedily(case, lam), return_inverse=True)[1]
    table = np.asarray(merge_greedily(problem, lam))
    np.testing.assert_allclose(
        *(np.sort(t, 0) for t in (table, np.eye(12)[labels].T @ flat)), atol=1e-6
    )

    moved = np.asarray(move_rows(problem, table, lam, np.int32(100)).tables, float)[:5]
    moved = moved.reshape(5, 3, 2) + 1e-30
    fit = lam * np.log(moved) - (2 * lam - 1) * np.log(moved.sum(1, keepdims=True))
    labels = np.tensordot(case.joint, fit, ((1, 2), (1, 2))).argmax(1)
    reached = rivals.objective(case, np.eye(5)[labels], lam)
    for row, cluster in itertools.product(range(12), range(5)):
        other = np.where(np.arange(12) == row, cluster, labels)
        assert rivals.objective(case, np.eye(5)[other], lam) < reached + 1e-6
