import itertools
import tracemalloc

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings

from ibjax import graph
from tests import reference as ref
from tests.graph.tables import random_table

LADDER = graph.independent, graph.chow_liu, graph.bic_forest, graph.hill_climb


def family_scores(frame, penalty):
    """Each column's log-likelihood under each set of parents, by pandas alone."""

    def score(child, parents):
        def log_sizes(names):
            return np.log(frame.groupby(names)[child].transform("size")).sum()

        given = log_sizes([*parents]) if parents else len(frame) * np.log(len(frame))
        parameters = (frame[child].nunique() - 1) * frame[[*parents]].nunique().prod()
        return log_sizes([*parents, child]) - given - penalty * parameters

    return score


def best_over_orders(frame, score, most):
    sets = [s for size in range(most + 1) for s in itertools.combinations(frame, size)]
    scores = {c: [(score(c, s), {*s}) for s in sets if c not in s] for c in frame}
    return max(
        sum(max(v for v, s in scores[c] if s <= {*order[:i]}) for i, c in enumerate(order))
        for order in itertools.permutations(frame)
    )


@given(ref.seeds)
@settings(max_examples=6)
def test_trees_and_forests_are_the_best_by_brute_force(seed):
    frame = random_table(seed, 150, 5)
    tree, forest = graph.chow_liu(frame, "plugin"), graph.bic_forest(frame)
    for model, penalty in (tree, 0), (forest, np.log(150) / 2):
        score, edges = family_scores(frame, penalty), model.edges
        found = sum(score(c, [p for p, child in edges if child == c]) for c in frame)
        assert found == pytest.approx(best_over_orders(frame, score, 1))


@pytest.mark.parametrize("seed", range(4))
def test_hill_climbing_reaches_the_best_network_of_five_columns(seed):
    frame = random_table(seed, 2000, 5)
    model = graph.hill_climb(frame, max_parents=2)
    best = best_over_orders(frame, family_scores(frame, np.log(2000) / 2), 2)
    assert model.bic(frame) == pytest.approx(best)
    assert max(map(len, model.parents)) <= 2


def test_an_order_from_a_sample_serves_all_the_rows(monkeypatch):
    frame = random_table(0, 20_000, 6)
    whole = graph.hill_climb(frame).bic(frame)
    monkeypatch.setattr("ibjax.graph.ordering.SAMPLE", 4000)
    assert graph.hill_climb(frame).bic(frame) == pytest.approx(whole, rel=1e-3)


def test_a_better_estimator_is_not_fooled_by_many_values():
    rng = np.random.default_rng(0)
    a = rng.integers(2, size=400)
    noise = rng.integers(150, size=400).astype(str)
    frame = pd.DataFrame({"a": a, "b": a ^ (rng.random(400) < 0.25), "noise": noise})
    assert ("a", "b") not in graph.chow_liu(frame, "plugin").edges
    assert graph.chow_liu(frame).edges == [("a", "b")]
    assert ("a", "b") in graph.chow_liu(frame, "jvhw").edges


@pytest.mark.parametrize("learn", LADDER)
def test_a_real_table(learn):
    rng = np.random.default_rng(0)
    height = rng.normal(size=300)
    frame = pd.DataFrame({"height": height, "tall": np.where(height > 0, "yes", "no")})
    frame = frame.assign(id=[f"r{i}" for i in range(300)], same=1, none=None)
    frame.loc[::7, "tall"] = None
    with pytest.warns(UserWarning, match="continuous.*8 bins: 'height'"):
        model = learn(frame)
    assert {name for edge in model.edges for name in edge} <= {"height", "tall"}
    assert list(model.sample(3)) == list(frame)
    new = pd.DataFrame([[99.0, "maybe", "r-1", 2, "x"], [None] * 5], columns=frame.columns)
    odd, blank = model.log_prob(new)
    assert -50 < odd < model.log_prob(frame).min()
    assert blank == pytest.approx(0)
    if learn is not graph.independent:
        assert (model.impute(frame).tall == np.where(height > 0, "yes", "no")).mean() > 0.98


def test_many_values_take_no_memory_of_their_square():
    many = np.arange(100_000) % 40_000
    frame = pd.DataFrame({"a": many, "b": many // 2, "c": many % 2, "id": range(100_000)})
    frame = frame.astype("category")
    tracemalloc.start()
    try:
        assert np.isfinite(graph.chow_liu(frame).log_prob(frame)).all()
        assert tracemalloc.get_traced_memory()[1] < 1e8
    finally:
        tracemalloc.stop()


def test_bad_tables_and_graphs():
    frame = random_table(0, 20, 3)
    for learn in LADDER:
        with pytest.raises(ValueError, match="table is empty"):
            learn(frame[:0])
    with pytest.raises(ValueError, match=r"cycle: c\d → c\d → c\d"):
        graph.from_edges(frame, [("c0", "c1"), ("c1", "c0")])
    with pytest.raises(ValueError, match="'c9', which is not a column"):
        graph.from_edges(frame, [("c0", "c9")])
    with pytest.raises(ValueError, match="more than one column named 'a'"):
        graph.chow_liu(frame.set_axis([*"aab"], axis=1))


def test_rows_that_lack_a_parent_still_count_for_the_child():
    damage = np.repeat(["none", "light", "heavy"], [9000, 700, 300])
    frame = pd.DataFrame({"damage": damage, "costs": damage != "none"})
    frame["costs"] &= np.random.default_rng(0).random(10_000) < np.where(
        damage == "light", 0.2, 0.9
    )
    model = graph.from_edges(frame.replace("none", None), [("damage", "costs")])
    assert model.query("costs")[True] == pytest.approx(frame.costs.mean(), rel=0.1)


def test_smoothing_keeps_rare_values_rare():
    rng = np.random.default_rng(0)
    frame = pd.DataFrame({"kind": rng.integers(500, size=5000), "rare": rng.random(5000) < 0.01})
    model = graph.from_edges(frame.astype("category"), [("kind", "rare")])
    assert model.query("rare")[True] == pytest.approx(frame.rare.mean(), rel=0.05)
