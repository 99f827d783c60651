import collections
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, strategies as st

from ibjax import sequence
from tests import reference as ref


def sentences(seed, count=300):
    """Two bits of news in a line of five tokens."""
    rng = np.random.default_rng(seed)
    kinds = ("cat", "purrs"), ("dog", "barks")
    picks = (kinds[i] for i in rng.integers(2, size=count))
    return "\n".join(f"the {noun} {rng.choice(['often', 'never'])} {verb}" for noun, verb in picks)


@pytest.fixture(scope="module")
def models():
    counted, trained = sequence.ngram(sentences(0), 3), sequence.recurrent(sentences(0), width=32)
    return {"ngram": counted, "recurrent": trained, "mixed": sequence.mix(counted, trained)}


def kneser_ney(lines, order, size):
    """Chen and Goodman's recursion, on dictionaries."""
    grams = collections.defaultdict(collections.Counter)
    for line in lines:
        words = ("\n", *line, "\n")
        for end in range(2, len(words) + 1):
            gram = words[max(end - order, 0) : end]
            grams[len(gram)][gram] += 1
    for n in range(order, 1, -1):
        grams[n - 1].update(gram[1:] for gram in grams[n])

    def discount(count, n):
        seen = collections.Counter(grams[n].values())
        rare = sum(seen[i] for i in range(1, 5)) / len(grams[n])
        if seen[1] > seen[2] > max(seen[3], seen[4]) and seen[3] and seen[4] and rare > 0.1:
            y = seen[1] / (seen[1] + 2 * seen[2])
            taken = [c - (c + 1) * y * seen[c + 1] / seen[c] for c in (1, 2, 3)]
            if min(taken) > 0:
                return [0, *taken][min(count, 3)]
        return min(count, 0.75)

    def chance(gram):
        if not gram:
            return 1 / size
        n = len(gram)
        siblings = [count for other, count in grams[n].items() if other[:-1] == gram[:-1]]
        if not siblings:
            return chance(gram[1:])
        own = grams[n].get(gram, 0)
        spare = sum(discount(count, n) for count in siblings)
        return (own - discount(own, n) + spare * chance(gram[1:])) / sum(siblings)

    return chance


@given(ref.seeds, st.integers(1, 4))
def test_kneser_ney_against_its_recursion(seed, order):
    rng = np.random.default_rng(seed)
    lines = [[f"w{i}" for i in rng.zipf(1.6, rng.integers(1, 8)) % 20] for _ in range(61)]
    model = sequence.ngram("\n".join(map(" ".join, lines[1:])), order)
    chance, words = kneser_ney(lines[1:], order, len(model.tokens)), ("\n", *lines[0], "\n")
    wanted = [chance(words[max(end - order, 0) : end]) for end in range(2, len(words) + 1)]
    np.testing.assert_allclose(np.exp(model.log_prob(" ".join(lines[0]))), wanted)


@pytest.mark.parametrize("kind", ["ngram", "recurrent", "mixed"])
def test_the_interface(models, kind, tmp_path):
    model = models[kind]
    assert model.perplexity(sentences(1)) == pytest.approx(4**0.2, rel=0.08)
    suggestions = dict(model.suggest("the dog never", 100))
    assert next(iter(suggestions)) == "barks"
    assert sum(suggestions.values()) == pytest.approx(1, abs=1e-5)
    unknown = model.log_prob("the dog never yodels")[3]
    assert unknown == pytest.approx(np.log(suggestions["<unk>"]), abs=1e-4)
    assert model.generate("the cat often", 3, temperature=0) == "purrs\nthe"
    lines = model.generate(length=200).splitlines()
    assert np.mean([line in sentences(0).splitlines() for line in lines]) > 0.8
    model.save(tmp_path / "m")
    assert sequence.load(tmp_path / "m").perplexity(sentences(1)) == model.perplexity(sentences(1))


def test_words_that_are_used_alike_are_neighbours(models):
    assert models["recurrent"].neighbours("often", 1)[0][0] == "never"
    with pytest.raises(ValueError, match="'yodels' is not a token"):
        models["recurrent"].neighbours("yodels")


def test_sampled_words_train_as_well(monkeypatch):
    monkeypatch.setattr("ibjax.sequence.networks.NEGATIVES", 8)
    model = sequence.recurrent(sentences(0), width=32)
    assert model.perplexity(sentences(1)) == pytest.approx(4**0.2, rel=0.1)


def test_bytes():
    model = sequence.ngram(b"\xff\x00ab\n" * 50, 3, unit="byte")
    assert model.generate(b"\xff", 6, temperature=0) == b"\x00ab\n\xff\x00"
    assert np.isfinite(model.log_prob("é")).tolist() == [True, True]


def test_files_of_format_1_still_load():
    model = sequence.load(Path(__file__).parent.parent / "stored/LanguageModel.npz")
    assert [part.suggest("a b", 1)[0][0] for part in model.models] == ["c", "c"]


def test_bad_input(models):
    with pytest.raises(ValueError, match="must have 1 to"):
        sequence.ngram(" \n")
    with pytest.raises(ValueError, match="text is empty"):
        models["ngram"].perplexity("")
    with pytest.raises(ValueError, match="one vocabulary"):
        sequence.mix(models["ngram"], sequence.ngram("other words"))


def zipf_text(seed, lines, words):
    ranks = (words ** np.random.default_rng(seed).random((lines, 10))).astype(int)
    return "".join(" ".join(f"w{rank}" for rank in line) + "\n" for line in ranks)


def test_unknown_words_share_their_probability(monkeypatch, tmp_path):
    monkeypatch.setattr("ibjax.sequence.tokens.MAX_WORDS", 100)
    text = zipf_text(0, 2000, 5000)
    sequence.ngram(text, 3).save(tmp_path / "m")
    model, gibberish = sequence.load(tmp_path / "m"), "qx zzv kkq jjw vvb"
    assert model.count_unknown(gibberish) == 5
    assert model.perplexity(gibberish) > 2 * model.perplexity(zipf_text(1, 50, 5000))
    firsts = model.log_prob_by_line("\n".join(set(text.split())))
    assert sum(np.exp(logs[0]) for logs in firsts) == pytest.approx(1, abs=0.01)


def test_stray_lines_barely_change_a_text_that_repeats():
    text, test = 4 * zipf_text(0, 500, 300), zipf_text(1, 200, 300)
    stray = zipf_text(2, 3, 300) + 2 * zipf_text(3, 1, 300) + 3 * zipf_text(4, 1, 300)
    plain, mixed = (sequence.ngram(own, 4).perplexity(test) for own in (text, text + stray))
    assert mixed == pytest.approx(plain, rel=0.03)


def test_lines_are_scored_by_themselves():
    model, lines = sequence.ngram(zipf_text(0, 100, 30), 3), ["w1 w2", "", "w3 new w1"]
    found = model.log_prob_by_line("\n".join(lines))
    assert [*map(len, found)] == [3, 0, 4]
    np.testing.assert_allclose(found[2], model.log_prob(lines[2]))


def test_a_file_of_format_2_shares_among_unknown_words():
    model = sequence.load(Path(__file__).parent.parent / "stored/LanguageModel-2.npz")
    assert model.log_prob("<unk>")[0] - model.log_prob("new")[0] == pytest.approx(np.log(4))
