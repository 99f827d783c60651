"""With no method named, chance does not look like information."""

import itertools

import numpy as np
import pandas as pd
import pytest
from scipy.special import digamma

import ibjax
from ibjax import graph, info
from ibjax.info import chance
from tests import reference as ref


def evidence(x, y):
    table = np.asarray(ibjax.count(x, y))
    rows, columns = table.nonzero()
    return chance.evidence_of(chance.Cells(0 * rows, rows, columns, table[rows, columns]), 1)


def test_the_mean_over_shuffles_is_that_of_all_permutations():
    def found(x, y):
        table = np.asarray(ibjax.count(x, y))
        parts = table.ravel(), table.sum(0), table.sum(1), table.sum()
        both, a, b, n = (np.sum(k * digamma(np.maximum(k, 1))) for k in parts)
        return both - a - b + n

    x, y = [0, 0, 0, 1, 1, 2], [0, 0, 1, 1, 1, 1]
    mean = np.mean([found(x, other) for other in itertools.permutations(y)])
    assert evidence(x, y).chance == pytest.approx(mean)


@pytest.mark.parametrize(("values", "samples"), [(3, 100), (30, 300), (1000, 2000)])
def test_independent_variables_share_nothing(values, samples):
    draws = (values ** np.random.default_rng(0).random((300, 2, samples))).astype(int)
    each = chance.Evidence(*np.array([evidence(*pair) for pair in draws])[:, :, 0].T)
    assert chance.information(each).mean() < 0.005
    assert 0.02 < (chance.p_value(each) < 0.05).mean() < 0.09


@pytest.mark.parametrize("tasks", [(), (3,)])
def test_well_sampled_tables_are_as_accurate_as_by_jvhw(tasks):
    rng = np.random.default_rng(0)
    p = rng.dirichlet(np.full(60 * max(tasks, default=1), 0.5)).reshape(10, 6, *tasks)
    true = info.estimate_mutual_information(p, "plugin")
    tables = rng.multinomial(3000, p.ravel(), 100).reshape(-1, *p.shape)
    ours, jvhw = (
        np.mean([(info.estimate_mutual_information(t, method) - true) ** 2 for t in tables]) ** 0.5
        for method in (None, "jvhw")
    )
    assert ours < 1.05 * jvhw


def test_a_constant_has_no_entropy_and_no_information():
    assert info.estimate_entropy([6]) == 0
    assert info.estimate_mutual_information([[3, 3]]) == 0


def test_values_seen_once_give_no_estimate():
    with pytest.warns(UserWarning, match="no estimate"):
        assert np.isnan(info.estimate_entropy(np.ones(500)))
    with pytest.warns(UserWarning, match="no estimate"):
        assert np.isnan(info.estimate_mutual_information(np.eye(500)))


@pytest.mark.parametrize("learn", [graph.chow_liu, graph.bic_forest, graph.hill_climb])
def test_shared_blanks_and_many_values_make_no_edge(learn):
    rng = np.random.default_rng(0)
    frame = pd.DataFrame(rng.integers([4, 4, 600, 5], size=(3000, 4))).astype(str)
    frame.loc[rng.random(3000) < 0.3, [0, 1]] = None
    assert learn(frame).edges == []
    assert info.pairwise_information(frame).loc[0, 1] < 0.01


def test_a_dependence_among_blanks_is_that_of_the_whole_rows():
    x, y = np.repeat([[0, 0, 1, 1, np.nan], [0, 1, 0, 1, np.nan]], [900, 100, 100, 900, 700], 1)
    found = info.pairwise_information({"x": x, "y": y}).loc["x", "y"]
    assert found == pytest.approx(1 - ref.h(0.1), abs=2e-3)
    assert info.estimate_mutual_information(ibjax.count(x, y)) == pytest.approx(found)


def test_a_divergence_matches_labels():
    table = pd.DataFrame([[9, 1], [2, 5], [1, 30]], [*"abc"], [*"uv"])
    assert info.estimate_kl_divergence(table, table.iloc[::-1, ::-1]) == pytest.approx(0)
