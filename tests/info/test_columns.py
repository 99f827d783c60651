"""Bins, missing cells and spellings, which every command and estimator shares."""

import numpy as np
import pandas as pd
import polars
import pytest
from hypothesis import given, strategies as st

import ibjax
from ibjax import graph, info
from ibjax.info.columns import codes_of, learn_column
from tests import reference as ref

pytestmark = pytest.mark.filterwarnings("ignore:these columns are continuous")


@pytest.mark.parametrize("heavy", [-1.0, 50.05, 100.0])
def test_a_heavy_value_has_a_bin_of_its_own(heavy):
    values = np.r_[np.linspace(0.5, 99.5, 100), np.full(900, heavy)]
    bits = info.pairwise_information({"v": values, "is": values == heavy}, "plugin")
    assert bits.loc["v", "is"] == pytest.approx(ref.h(0.1))


@given(ref.seeds, st.integers(2, 12), st.floats(0, 0.95))
def test_every_bin_is_used_and_holds_a_range(seed, bins, zeros):
    rng = np.random.default_rng(seed)
    values = pd.Series(rng.lognormal(size=2000) * (rng.random(2000) > zeros))
    column, codes = learn_column(values, bins)
    assert set(codes) == set(range(bins))
    assert (np.diff(codes[values.argsort()]) >= 0).all()
    np.testing.assert_array_equal(codes_of(column, values), codes)


def test_samples_keep_the_mean_of_a_long_tail():
    rng = np.random.default_rng(0)
    cost = (rng.lognormal(9, 2, 10_000) * (rng.random(10_000) < 0.05)).round()
    drawn = graph.independent({"cost": cost}).sample(10**6).cost
    assert drawn.mean() == pytest.approx(cost.mean(), rel=0.05)
    assert drawn.isin(cost).all()


@pytest.mark.parametrize("mark", ["#N/A", ".", ".a", "#DIV/0!", "NULL", "?"])
def test_a_mark_among_numbers_is_a_missing_cell(mark):
    x = np.random.default_rng(0).random(400).round(4)
    clean = pd.DataFrame({"x": x, "y": x > 0.5}).mask(np.eye(400, 2, dtype=bool) * [True, False])
    marked = clean.assign(x=clean.x.astype(str).mask(clean.x.isna(), mark))
    for table in marked, info.parse_table(marked):
        pd.testing.assert_frame_equal(*map(info.pairwise_information, (table, clean)))


def test_unicode_forms_are_one_value():
    words = ["caf\u00e9", "cafe\u0301"] * 5
    assert ibjax.count(words).shape == (1,)
    assert info.pairwise_information({"word": words}).loc["word", "word"] == 0
    model = graph.from_edges({"word": words, "n": [0, 1] * 5}, [("word", "n")])
    assert model.query("n", {"word": words[1]}).tolist() == [0.5, 0.5]


def test_polars_frames_keep_their_names():
    frame = polars.DataFrame({"sky": ["rain", "sun", None] * 20, "wet": [1, 0, 0] * 20})
    assert graph.chow_liu(frame).edges == [("sky", "wet")]
    assert info.pairwise_information(frame, "plugin").loc["sky", "wet"] == 1


@pytest.mark.parametrize("spelled", ["1,234.5", "1.234,5", "1 234,5", "1'234.5", "$1234.5"])
def test_numbers_as_people_write_them(spelled):
    values = [spelled.replace("1", str(thousands)) for thousands in range(1, 21)]
    assert info.parse_table({"v": values}).v.tolist() == [1000 * i + 234.5 for i in range(1, 21)]
