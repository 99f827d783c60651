import json

import pytest

from tests import reference as ref


def test_entropies_are_the_closed_form(run):
    code, out, _ = run("entropy", "t.csv", "--method", "plugin", "--json")
    found = json.loads(out)
    assert code == 0
    assert [row["entropy"] for row in found["columns"]] == [1, 1, 0]
    assert found["pairs"][0]["information"] == pytest.approx(1 - ref.h(0.1))
    assert "0.53" in run("entropy", "t.csv", "--method", "jvhw")[1]


@pytest.mark.filterwarnings("ignore:left out above the table")
@pytest.mark.parametrize(
    "text",
    [
        "Title\n\n a ;b\n1,5;x\nNA;y\n2,5;x\n1,50;\n",
        "Title,,\n,,\na,b,\n1.5,x,\n,y,\n2.5,x,\n1.5,,\n",
    ],
)
def test_a_table_saved_another_way(run, tmp_path, text):
    (tmp_path / "clean.csv").write_text("a,b\n1.5,x\n,y\n2.5,x\n1.5,\n")
    (tmp_path / "other.csv").write_text(text)
    assert run("entropy", "other.csv", "--json")[:2] == run("entropy", "clean.csv", "--json")[:2]


def test_a_table_without_a_header(run, tmp_path):
    (tmp_path / "bare.csv").write_text("0,0\n1,1\n")
    assert "pass --no-header" in run("entropy", "bare.csv")[2]
    out = run("entropy", "bare.csv", "--no-header", "--json", "--method", "plugin")[1]
    assert json.loads(out)["pairs"] == [{"first": "1", "second": "2", "information": 1}]


@pytest.mark.filterwarnings("default")
def test_learn_draw_and_sample(run, tmp_path):
    rows = (f"{i / 7},{'=1+1' if i < 50 else '-3'}" for i in range(100))
    (tmp_path / "d.csv").write_text("\n".join(["size,@kind", *rows]))
    code, out, err = run("graph", "learn", "d.csv", "m", "--kind", "tree", "--bins", "2")
    assert (code, "@kind ← size" in out, "continuous" in err) == (0, True, True)
    for name in ("g.svg", "g.dot", "g.bif"):
        assert run("graph", "draw", "m", name)[0] == 0
        assert "size" in (tmp_path / name).read_text()
    assert run("graph", "sample", "m", "s.csv", "--rows", "50")[0] == 0
    header, *lines = (tmp_path / "s.csv").read_text().splitlines()
    assert (header, len(lines)) == ("size,'@kind", 50)
    assert {line.split(",")[1] for line in lines} == {"'=1+1", "-3"}
    for again in ("learn", "d.csv", "m"), ("draw", "m", "g.dot"), ("sample", "m", "s.csv"):
        assert "pass --force" in run("graph", *again)[2]
    assert "not an ibjax model" in run("graph", "sample", "d.csv")[2]


def test_entropy_shows_which_pairs_beat_chance(run, tmp_path):
    rows = (f"{i % 2},{i % 2},{i // 2 % 2}" for i in range(100))
    (tmp_path / "d.csv").write_text("\n".join(["a,b,c", *rows]))
    pairs = json.loads(run("entropy", "d.csv", "--json")[1])["pairs"]
    assert [pair["beats_chance"] for pair in pairs] == [True, False, False]


def test_a_query_with_a_required_edge(run):
    assert "$in^$ ← out" in run("graph", "learn", "t.csv", "m", "--require", "OUT:$in^$")[1]
    found = json.loads(run("graph", "query", "m", "out", "--given", "$in^$=b", "--json")[1])
    assert [row["probability"] for row in found] == pytest.approx([11 / 102, 91 / 102])
    assert "its values are" in run("graph", "query", "m", "out", "--given", "$in^$=B")[2]
