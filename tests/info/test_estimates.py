import math
from collections import Counter

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, strategies as st
from scipy import stats

import ibjax
from ibjax import info
from ibjax.info.estimators import METHODS, polynomials
from tests import reference as ref

COUNTS = st.lists(st.integers(0, 6) | st.integers(0, 300), min_size=1, max_size=150).filter(any)


def jvhw_one_symbol_at_a_time(counts):
    n, once = sum(counts), counts.count(1)
    degree, bits = min(4 + math.ceil(1.2 * math.log(n)), 22), 0
    for k in filter(None, counts):
        p = k / n
        share = common = -p * math.log(p) + 1 / (2 * n)
        if once and n >= degree:
            v = math.log(n / once)
            c = -0.530556484842359 * v**2 + 1.09787328176926 * v + 0.184831781602259
            c = max(0.3303 * v + 0.4679 if n < 200 or v > 1.5 else c, 1 / (1.9 * math.log(n)))
            t = 4 * c * math.log(n) / n
            terms = enumerate(polynomials()[str(degree)])
            rare = sum(g * t ** (1 - j) * (math.perm(k, j) / math.perm(n, j)) for j, g in terms)
            w = min(max(2 * p / t - 1, 0), 1)
            share = max(w * common + (1 - w) * (rare - p * math.log(t)), 0)
        bits += share / math.log(2)
    return bits


@given(COUNTS)
def test_estimators_against_their_definitions(counts):
    seen, n = np.array([k for k in counts if k]), sum(counts)
    plugin = stats.entropy(seen, base=2)
    p = seen / n * (1 - min(counts.count(1), n - 1) / n)
    wanted = {
        "plugin": plugin,
        "miller-madow": plugin + (len(seen) - 1) / (2 * n * math.log(2)),
        "chao-shen": -np.sum(p * np.log2(p) / (1 - (1 - p) ** n)),
        "jvhw": jvhw_one_symbol_at_a_time(counts),
    }
    found = {method: info.estimate_entropy(counts, method) for method in METHODS}
    assert found == pytest.approx(wanted, abs=1e-7)


@pytest.mark.parametrize("degree", [2, 5, 12])
def test_the_polynomials_are_the_best(degree):
    """By Chebyshev's theorem: the error reaches its extreme, in turn, at degree + 2 points."""
    x = np.linspace(1e-9, 1, 200_001) ** 2
    error = np.polyval(polynomials()[str(degree)][::-1], x) + x * np.log(x)
    extremes = np.sign(error[abs(error) > 0.999 * abs(error).max()])
    assert np.count_nonzero(np.diff(extremes)) == degree + 1


def test_jvhw_mends_the_bias_of_a_small_sample():
    counts = np.random.default_rng(0).multinomial(2048, np.full(4096, 1 / 4096))
    assert (
        abs(info.estimate_entropy(counts) - 12)
        < 0.2
        < 1.3
        < 12 - info.estimate_entropy(counts, "plugin")
    )


def test_information_from_probabilities_and_from_samples():
    joint = ref.random_joint(0)
    found = info.estimate_mutual_information(joint, "plugin")
    assert found == pytest.approx(ref.objective(joint, np.eye(len(joint)), 1))
    x, y = [0, 0, 1, 1], [0, 1, 0, 1]
    assert info.estimate_mutual_information(ibjax.count(x, y), "plugin") == 0
    assert info.estimate_mutual_information(ibjax.count(x, y, [0, 1, 1, 0]), "plugin") == 1
    for counts in (ibjax.count("aabc"), Counter("aabc"), pd.Series([*"aabc"]).value_counts()):
        assert info.estimate_entropy(counts, "plugin") == 1.5


@given(COUNTS, st.sampled_from([0.01, 0.5, 0.99, 2, 30]))
def test_renyi(counts, order):
    p = np.array(counts) / sum(counts)
    wanted = np.log2(np.sum(p**order)) / (1 - order)
    assert info.estimate_renyi_entropy(counts, order) == pytest.approx(wanted, abs=1e-9)
    for near, limit in (1 + 1e-12, stats.entropy(p, base=2)), (1e9, -np.log2(p.max())):
        assert info.estimate_renyi_entropy(counts, near) == pytest.approx(limit, abs=1e-6)


def test_divergence_matches_labels():
    p, q = ibjax.count("aab"), pd.Series({"c": 4, "b": 3, "a": 1})
    assert info.estimate_kl_divergence(p, q) == pytest.approx(
        stats.entropy([2, 1, 0], [1, 3, 4], 2)
    )
    assert info.estimate_kl_divergence(q, p) == np.inf
    assert info.estimate_cross_entropy([0, 1], [2, 0], smoothing=1) == 2


@pytest.mark.parametrize("method", METHODS)
def test_all_pairs_are_the_pairs_one_by_one(method, monkeypatch):
    monkeypatch.setattr("ibjax.info.tally.CHUNK", 300)
    rng = np.random.default_rng(0)
    wide = rng.integers(400, size=700)
    gaps = np.where(rng.random(700) < 0.2, None, wide % 5)
    frame = pd.DataFrame(
        {"wide": wide.astype(str), "half": (wide // 2).astype(str), "gaps": gaps, 7: 1}
    )
    found = info.pairwise_information(frame, method)
    for a in frame:
        for b in frame:
            both = frame[frame[a].notna() & frame[b].notna()]
            wanted = info.estimate_mutual_information(ibjax.count(both[a], both[b]), method)
            assert found.loc[a, b] == pytest.approx(wanted, abs=1e-9)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (([1, -1],), "negative"),
        (([1, 0.5],), "fractional"),
        (([],), "empty"),
        (([0, 0],), "all zero"),
        (([1, np.nan],), "NaN"),
        ((["a", "b"],), "array of numbers"),
        (([1], "guess"), "method must be one of"),
    ],
)
def test_bad_counts(arguments, message):
    with pytest.raises(ValueError, match=message):
        info.estimate_entropy(*arguments)
