from collections import Counter

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, strategies as st

import ibjax
from ibjax.info.joint import unlabel

label = st.one_of(st.integers(-3, 3), st.sampled_from(["a", "NA", "", ("t", 1), ("t", "u"), b"b"]))


@given(st.lists(st.tuples(label, label, label), min_size=1))
def test_count_agrees_with_a_counter(samples):
    joint = ibjax.count(*zip(*samples, strict=True))
    found = {
        tuple(labels[i] for labels, i in zip(joint.labels, cell, strict=True)): joint.counts[cell]
        for cell in zip(*np.nonzero(joint), strict=True)
    }
    assert found == Counter(samples)


def test_missing_values_are_one_category():
    joint = ibjax.count(["b", None, np.nan, "a"], np.array([0.5, np.nan, np.nan, 0.5]))
    assert joint.counts.tolist() == [[1, 0], [1, 0], [0, 2]]
    assert joint.labels[0][:2] == ("a", "b")


def test_a_frame_is_one_compound_variable_and_samples_pair_by_position():
    frame = pd.DataFrame({"size": ["big", "small", "big"], "legs": [4, 2, 4]}, index=[2, 1, 0])
    joint = ibjax.count(frame, pd.Series(["y", "n", "n"]))
    assert joint.labels == ((("big", 4), ("small", 2)), ("n", "y"))
    assert joint.counts.tolist() == [[1, 1], [1, 0]]


def test_pandas_tables_are_read_as_count_reads_their_samples():
    rng = np.random.default_rng(0)
    frame = pd.DataFrame({name: rng.choice(list("pqr"), 20) for name in "xyz"})
    joint = ibjax.count(frame.x, frame.y, frame.z)
    for table in (pd.crosstab(frame.x, [frame.y, frame.z]), frame.value_counts()):
        values, labels = unlabel(table)
        np.testing.assert_array_equal(values, joint.counts)
        assert labels == joint.labels


@pytest.mark.parametrize(
    ("samples", "message"),
    [
        (([1, 2], [1]), "x has 2, y has 1"),
        (([], []), "no samples"),
        (([1], [[1]]), "y must be a sequence of hashable"),
        ((1, [1]), "x must be a sequence"),
    ],
)
def test_bad_samples(samples, message):
    with pytest.raises(ValueError, match=message):
        ibjax.count(*samples)


def test_weights():
    joint = ibjax.count("aab", "xxy", weights=[0.5, 2, 3])
    assert joint.counts.tolist() == [[2.5, 0], [0, 3]]
    for weights in ([1, 2], [1, -1, 1], [1, np.nan, 1]):
        with pytest.raises(
            ValueError, match=r"weights (must have shape|contains negative|contains NaN)"
        ):
            ibjax.count("aab", "xxy", weights=weights)


@given(st.lists(st.integers(0, 2), min_size=6), st.integers(1, 3), st.integers(1, 3))
def test_windows_pair_each_past_with_the_future_after_it(series, past, future):
    target = [-value for value in series]
    before, after = ibjax.windows(series, past, future, target=np.array(target))
    moments = range(past, len(series) - future + 1)
    assert before.tolist() == [series[t - past : t] for t in moments]
    assert after.tolist() == [target[t : t + future] for t in moments]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"past": 3}, "longer than the series"),
        ({"future": 0}, "positive"),
        ({"target": "a"}, "has 1"),
    ],
)
def test_bad_windows(options, message):
    with pytest.raises(ValueError, match=message):
        ibjax.windows("abc", **options)
