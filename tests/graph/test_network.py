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
    monkeypatch.setattr("ibjax.graph.network.WORKSPACE", 500)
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


def test_a_wide_network_is_still_exact_for_one_unknown_cell(monkeypatch):
    exact, rows = graph.hill_climb(FRAME), with_gaps(0.3)
    wanted = [exact.predict_proba(FRAME[:30], c) for c in FRAME], exact.impute(rows)
    monkeypatch.setattr("ibjax.graph.inference.MAX_WIDTH", 1)
    model = graph.hill_climb(FRAME)
    assert not model.is_exact
    assert graph.chow_liu(FRAME).is_exact
    for column, chances in zip(FRAME, wanted[0], strict=True):
        np.testing.assert_allclose(model.predict_proba(FRAME[:30], column), chances)
    assert (model.impute(rows) == wanted[1]).to_numpy().mean() > 0.95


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


def test_names_stay_text_in_dot_and_in_plots():
    name = 'a"\\$x^$'
    model = graph.from_edges(pd.DataFrame({name: [0, 1], "b": [0, 1]}), [(name, "b")])
    assert r'"a\"\\$x^$" -> "b";' in model.to_dot()
    assert model.table("b").loc[1, 1].item() == 2 / 3
    ax = plot.network(model)
    ax.figure.canvas.draw()
    assert [text.get_text() for text in ax.texts] == [name, "b", ""]
