"""Every use of a model, against sums over all its possible rows."""

import itertools
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from ibjax import graph, plot
from tests.graph.tables import random_table

FRAME = random_table(1, 3000, 6)
EVERY = pd.DataFrame(
    itertools.product(*(sorted(set(FRAME[c])) for c in FRAME)), columns=FRAME.columns
)
each_model = pytest.mark.parametrize(
    "learn", [graph.independent, graph.chow_liu, graph.hill_climb], ids=lambda f: f.__name__
)


def with_gaps(share):
    part = FRAME[:30]
    return part.mask(np.random.default_rng(0).random(part.shape) < share)


def weights_given(model, row):
    return np.exp(model.log_prob(EVERY)) * ((row == EVERY) | row.isna()).all(axis=1)


@each_model
def test_inference_is_exact(learn, monkeypatch):
    monkeypatch.setattr("ibjax.graph.inference.WORKSPACE", 500)
    model, rows = learn(FRAME), with_gaps(0.5)
    assert model.is_exact
    assert np.exp(model.log_prob(EVERY)).sum() == pytest.approx(1)
    logs, filled = model.log_prob(rows), model.impute(rows)
    chances = model.predict_proba(rows.drop(columns="c3"), "c3")
    for i, row in rows.iterrows():
        weights = weights_given(model, row)
        assert logs[i] == pytest.approx(np.log(weights.sum()))
        assert filled.loc[i].tolist() == [weights.groupby(EVERY[c]).sum().idxmax() for c in EVERY]
        wanted = weights_given(model, row.mask(row.index == "c3")).groupby(EVERY.c3).sum()
        np.testing.assert_allclose(chances.loc[i], wanted / wanted.sum())
    assert model.predict(rows, "c3").tolist() == chances.idxmax(axis=1).tolist()


def test_a_network_too_wide_is_sampled_to_the_stated_error(monkeypatch):
    exact, rows = graph.hill_climb(FRAME), with_gaps(0.6)
    wanted = exact.predict_proba(rows, "c1"), exact.log_prob(rows)
    for limit in "EXACT_CELLS", "MOST_CELLS", "PROPOSAL_WIDTH":
        monkeypatch.setattr(f"ibjax.graph.inference.{limit}", 1)
    model = graph.hill_climb(FRAME)
    assert not model.is_exact
    with pytest.warns(UserWarning, match="standard error is at most 0.01"):
        found = model.predict_proba(rows, "c1"), model.log_prob(rows)
    for sampled, true in zip(found, wanted, strict=True):
        assert 0 < np.sqrt(np.mean(np.asarray(sampled - true) ** 2)) < 0.01


def test_a_query_ignores_the_wide_part_that_it_does_not_need():
    frame = pd.DataFrame(np.random.default_rng(0).random((300, 900)) < 0.3)
    edges = [(i - step, i) for i in range(900) for step in (1, 30) if i >= step]
    model = graph.from_edges(frame, edges)
    assert not model.is_exact
    first, second = model.table(0).to_numpy(), model.table(1).to_numpy()
    np.testing.assert_allclose(model.query(1), (first @ second)[0])
    np.testing.assert_allclose(
        model.query(0, {1: True}), first[0] * second[:, 1] / (first @ second)[0, 1]
    )


def test_queries_are_sums_over_all_rows():
    model, row = graph.hill_climb(FRAME), pd.Series({"c5": "z", "c0": "x"}).reindex(FRAME.columns)
    wanted = weights_given(model, row).groupby(EVERY.c2).sum()
    found = model.query("c2", {"c5": "z", "c0": "x"})
    assert found.to_dict() == pytest.approx((wanted / wanted.sum()).to_dict())


def test_evidence_that_the_model_does_not_know_is_refused():
    model = graph.chow_liu(FRAME)
    with pytest.raises(ValueError, match="no 'X' in column 'c0'; its values are 'x', 'y'"):
        model.query("c1", {"c0": "X"})
    with pytest.raises(ValueError, match="in column 'c0'; its values are"):
        model.predict(FRAME.assign(c0=FRAME.c0.str.upper()), "c1")


@pytest.mark.parametrize("learn", [graph.chow_liu, graph.bic_forest, graph.hill_climb])
def test_required_and_forbidden_edges(learn):
    free = learn(FRAME).edges
    forbidden = [free[0], free[0][::-1]]
    required = next(e for e in itertools.permutations(FRAME, 2) if not {e, e[::-1]} & {*free})
    edges = learn(FRAME, required=[required], forbidden=forbidden).edges
    assert (required in edges, {*edges} & {*forbidden}) == (True, set())
    with pytest.raises(ValueError, match="cycle"):
        learn(FRAME, required=forbidden)


def test_denoising_takes_the_most_probable_cells():
    model, rows = graph.hill_climb(FRAME), EVERY[::11]
    channel = pd.DataFrame([[0.6, 0.4], [0.1, 0.9]], ["y", "x"], ["y", "x"])
    clean = model.denoise(rows, {"c0": channel, "c1": 0.4})
    for i, row in rows.iterrows():
        weights = weights_given(model, row.mask(row.index.isin(["c0", "c1"])))
        weights *= EVERY.c0.map(channel[row.c0]) * np.where(EVERY.c1 == row.c1, 0.6, 0.2)
        assert clean.loc[i].tolist() == [weights.groupby(EVERY[c]).sum().idxmax() for c in EVERY]
    assert (clean != rows).to_numpy().any()
    pd.testing.assert_frame_equal(model.denoise(rows, 0), rows)
    with pytest.raises(ValueError, match="noise of column 'c1' needs a row and a column"):
        model.denoise(rows, {"c1": channel})


def test_samples_follow_the_model():
    model = graph.hill_climb(FRAME)
    seen = model.sample(200_000).value_counts(normalize=True)
    seen = seen.reindex(pd.MultiIndex.from_frame(EVERY), fill_value=0)
    np.testing.assert_allclose(seen, np.exp(model.log_prob(EVERY)), atol=2e-3)


def test_saving_and_files_of_format_1(tmp_path):
    model, rows = graph.hill_climb(FRAME), with_gaps(0.2)
    model.save(tmp_path / "model")
    loaded = graph.load(tmp_path / "model")
    assert loaded.edges == model.edges
    np.testing.assert_array_equal(loaded.log_prob(rows), model.log_prob(rows))
    old = graph.load(Path(__file__).parent.parent / "stored/Network.npz")
    assert old.predict(pd.DataFrame({"size": [-5.0, 5.0]}), "kind").tolist() == ["small", "big"]


def test_a_file_of_format_2_samples_within_its_bins():
    drawn = graph.load(Path(__file__).parent.parent / "stored/Network-2.npz").sample(5000)
    assert set(drawn["size"]) == set(np.arange(100) / 4)


@pytest.mark.filterwarnings("ignore")
def test_pgmpy_reads_the_bif_back():
    from pgmpy.readwrite import BIFReader

    names = ["a b", "a_b", "A_B", "variable", 'say "{x}"', "table"]
    frame = FRAME.set_axis(names, axis=1).replace({"x": "a, b", "y": "a//b", "z": ""})
    model = graph.hill_climb(frame)
    read = BIFReader(string=model.to_bif()).get_model()
    assert read.check_model()
    for node, parents, table in zip(read.nodes, model.parents, model.tables, strict=True):
        assert read.get_cpds(node).variables[1:] == [list(read.nodes)[p] for p in parents]
        np.testing.assert_allclose(np.moveaxis(read.get_cpds(node).values, 0, -1), table)


AWKWARD = pd.DataFrame(
    {
        "income": FRAME.c0.map({"x": "<=50K", "y": ">50K"}),
        "2 jobs?": FRAME.c1.map({"x": "?", "y": "1st", "z": "-1.5"}),
        "constant": "é",
        "count": FRAME.c3.map({"x": -1, "y": 0, "z": 10}),
    }
)


@pytest.mark.filterwarnings("ignore")
def test_pyagrum_and_ibjax_read_the_bif_back(tmp_path):
    import pyagrum

    edges = [("income", "2 jobs?"), ("constant", "count"), ("2 jobs?", "count")]
    model, path = graph.from_edges(AWKWARD, edges), tmp_path / "m.bif"
    path.write_text(model.to_bif())
    wanted, theirs = model.query("count", {"income": ">50K"}), pyagrum.loadBN(str(path))
    found = pyagrum.getPosterior(theirs, target="count", evs={"income": "gt_50K"}).toarray()
    np.testing.assert_allclose(found, wanted, atol=1e-6)
    np.testing.assert_allclose(graph.load(path).query("count", {"income": "gt_50K"}), wanted)
    pyagrum.saveBN(theirs, str(path), allowModificationWhenSaving=True)
    found = graph.load(path).query("count", {"income": "gt_50K"})
    np.testing.assert_allclose(found, wanted, atol=1e-5)


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [("| c0", "| c9", "'c9' is not declared"), ("table 0.", "table 1.", "do not sum to 1")],
)
def test_a_bad_bif_names_the_cause(tmp_path, old, new, message):
    (tmp_path / "m.bif").write_text(graph.chow_liu(FRAME).to_bif().replace(old, new))
    with pytest.raises(ValueError, match=message):
        graph.load(tmp_path / "m.bif")


def test_names_stay_text_in_dot_and_in_plots():
    name = 'a"\\$x^$'
    model = graph.from_edges(pd.DataFrame({name: [0, 1], "b": [0, 1]}), [(name, "b")])
    assert r'"a\"\\$x^$" -> "b";' in model.to_dot()
    assert model.table("b").loc[1, 1].item() == 2 / 3
    ax = plot.network(model)
    ax.figure.canvas.draw()
    assert [text.get_text() for text in ax.texts] == [name, "b", ""]
