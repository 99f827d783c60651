import gzip
import json
import lzma
import subprocess
import sys
from pathlib import Path

import duckdb
import numpy as np
import pandas as pd
import pytest

import ibjax
from ibjax.cli.curve import affordable
from ibjax.cli.reading import Reading
from ibjax.cli.samples import Roles, joint_of
from ibjax.cli.table import read_columns
from tests import reference as ref

pytestmark = pytest.mark.filterwarnings("ignore:left out above the table")

ROWS = [["#1", "NA"], ["a, b", "None"], ["'q", ""], ["é", "x'"]]
CLEAN = "Kind,Other,Result\n#1,0,NA\n\"a, b\",0,None\n'q,0,\né,0,x'\n"


def read(tmp_path, text, names=("Kind", "Result"), name="t.csv", encoding="utf-8", **options):
    path = tmp_path / name
    path.write_bytes(text.encode(encoding))
    return read_columns(path, list(names), encoding, **options).to_numpy().tolist()


@pytest.mark.parametrize(
    "text",
    [
        CLEAN,
        CLEAN.replace(",", ";").replace("a;", "a,"),
        CLEAN.replace(",", "\t").replace("a\t", "a,"),
        CLEAN.replace("\n", "\r\n"),
        CLEAN.replace("\n", "\r\n", 2),
        CLEAN.rstrip(),
        CLEAN.replace("NA\n", "NA\n   \n"),
        "\ufeff" + CLEAN,
        "A survey of the kinds\n\n" + CLEAN,
        "Kind,,\n,,\n" + CLEAN,
        CLEAN.replace("NA\n", "NA\n\n, ,\n") + "\n\n",
        CLEAN.replace("Kind", " KIND ").replace("NA", "\u00a0NA "),
    ],
)
def test_a_table_as_people_save_it(tmp_path, text):
    assert read(tmp_path, text) == ROWS


@pytest.mark.parametrize("encoding", ["cp1252", "utf-16"])
def test_encodings_are_named_and_not_guessed(tmp_path, encoding):
    assert read(tmp_path, CLEAN, encoding=encoding) == ROWS
    with pytest.raises(ValueError, match="--encoding"):
        read_columns(tmp_path / "t.csv", ["Kind"])


def test_a_name_is_no_pattern(tmp_path):
    (tmp_path / "t1.csv").write_text("Kind,Result\nwrong,wrong\n")
    assert read(tmp_path, CLEAN, name="t[1].csv") == ROWS


def test_a_separator_can_be_named(tmp_path):
    assert read(tmp_path, "Kind;Result\n1,5;2,5\n3,5;4,5\n", separator=";")[0] == ["1,5", "2,5"]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "is empty"),
        ("Kind,Result\na,1\nTotal,1\n", "is a total"),
        ("Kind,Result\n", "no rows below its header"),
        ("Title,,\nKind,Size,Age\n1,2,3\n", "no column 'Result'.*'Kind', 'Size', 'Age'"),
        ("Kind,Result,Kind\n1,2,3\n", "more than one column named 'Kind'"),
        ("Kind,Result,c\n1,2,3\n4,5\n6,7,8,9\n1,2,3\n", "different numbers of fields"),
        ('Kind,Result\n"1,2\n3,4\n5,6\n', "quote is not closed"),
    ],
)
def test_a_bad_table_names_the_cause(tmp_path, text, message):
    with pytest.raises(ValueError, match=message):
        read(tmp_path, text)


def test_a_title_that_is_left_out_is_named(tmp_path):
    with pytest.warns(UserWarning, match="1 row.*A survey"):
        read(tmp_path, "A survey\n" + CLEAN)


def test_decimal_commas_are_no_separators(tmp_path):
    text = "height;weight\n" + "1,92;58,4\n1,70;60,0\n" * 30
    assert read(tmp_path, text, ["height", "weight"]) == [["1,92", "58,4"], ["1,70", "60,0"]] * 30


@pytest.mark.parametrize(("narrow", "wide"), [(1000, 40), (30, 40), (50_000, 1)])
def test_no_row_is_dropped_for_its_width(tmp_path, narrow, wide):
    (tmp_path / "t.csv").write_text("x,y\n" + "a,b\n" * narrow + "a,b,c\n" * wide)
    with pytest.raises(ValueError, match="different numbers of fields"):
        read_columns(tmp_path / "t.csv", None)


def test_every_kind_of_file_gives_the_same_result(run):
    frame = pd.DataFrame({"size": [1, 2.5, None, 1] * 9, "Kind": ["a", "NA", "é", "a"] * 9})
    frame.to_csv("t.csv", index=False)
    text = Path("t.csv").read_bytes()
    Path("t.csv.gz").write_bytes(gzip.compress(text))
    Path("t.csv.xz").write_bytes(lzma.compress(text))
    frame.to_excel("t.xlsx", index=False)
    duckdb.from_df(frame).write_parquet("t.parquet")
    clean = run("entropy", "t.csv", "--json")[1]
    assert len(json.loads(clean)["pairs"]) == 1
    for name in ("t.csv.gz", "t.csv.xz", "t.xlsx", "t.parquet"):
        assert run("entropy", name, "--json")[:2] == (0, clean)
        Path(name).write_bytes(Path(name).read_bytes()[:-20])
        code, _, error = run("entropy", name)
        assert (code, name in error) == (1, True)
    line = sys.executable, "-c", "from ibjax.cli import main; main()", "entropy", "-", "--json"
    assert subprocess.check_output(line, input=text).decode() == clean


def test_a_curve_of_a_file_without_a_header(run):
    Path("t.csv").write_text("a,u\nb,v\na,u\nb,v\n")
    line = "curve", "t.csv", "--x", "1", "--y", "2", "--no-noise", "--points", "4"
    assert "--no-header" in run(*line)[2]
    assert "4 samples of 2 × 2" in run(*line, "--no-header")[1]


def values_of_x(values, bins=None, **declared):
    text = pd.DataFrame({"v": values, "y": "y"}, dtype=str)
    how = Reading("utf-8", None, None, None, None, None)._replace(**declared)
    joint = joint_of(text, Roles(["v"], "y", None, None), how, bins)
    return list(zip(joint.labels[0], joint.counts[:, 0].tolist(), strict=True))


@pytest.mark.parametrize("point", [".", ","])
def test_bins_hold_equal_shares(point):
    values = [v.replace(".", point) for v in ("10", "2.5", "NA", "1", "9.5")]
    assert values_of_x(values, 2) == [("1 to 2.5", 2), ("9.5 to 10", 2), ("NA", 1)]


def test_few_numbers_and_words_stay_as_they_are_with_numbers_in_order():
    assert values_of_x(["10", "9", "10"], 2) == [("9", 1), ("10", 2)]
    assert len(values_of_x(["B-727", "A320", "737"], 2)) == 3


def test_a_column_that_cannot_be_meant(tmp_path):
    for units in "kg,a", "-,":
        with pytest.raises(ValueError, match="gives units"):
            read(tmp_path, f"Kind,Result\n{units}\n" + "1,b\n" * 30)
    with pytest.raises(ValueError, match="has no values"):
        values_of_x(["", ""])


def test_one_number_in_two_spellings_is_one_value_but_codes_are_not():
    values = ["8", "8.0", "08", "1" * 18, "1" * 17 + "2"]
    assert dict(values_of_x(values)) == {"8": 2} | dict.fromkeys(values[2:], 1)


@pytest.mark.parametrize("values", [["1,234", "2", "3"], ["5%", "$6", "7"], ["1,5", "2.5", "3"]])
def test_numbers_that_could_be_misread_are_refused(values):
    with pytest.raises(ValueError, match=f"column 'v' holds numbers, but '{values[0]}'"):
        values_of_x(values, 2)


def test_declared_codes_and_kinds():
    values = [*map(str, range(20)), "-999"]
    assert len(values_of_x(values)) == 21
    with pytest.warns(UserWarning, match="continuous"):
        binned = values_of_x(values, continuous=["V"], missing=["v=-999"])
    assert (len(binned), binned[0][0], binned[-1]) == (9, "0 to 2", ("NA", 1))
    assert len(values_of_x([f"{i}.5" for i in range(20)], categorical=["v"])) == 20


@pytest.mark.filterwarnings("default")
def test_a_curve_bins_continuous_columns_and_says_so(run):
    x = np.random.default_rng(0).random(4000)
    pd.DataFrame({"x": x, "y": (x > np.median(x)) ^ (np.arange(4000) % 10 == 0)}).to_csv("t.csv")
    _, out, error = run("curve", "t.csv", "--x", "x", "--y", "y", "--no-noise", "--json")
    assert "continuous" in error
    assert json.loads(out)[-1]["relevance"] == pytest.approx(1 - ref.h(0.1), abs=0.01)


def test_the_defaults_of_a_curve_shrink_as_the_table_grows():
    def defaults(rows, columns, clusters=None):
        counts = np.ones((rows, columns))
        return affordable(ibjax.Joint(counts, ()), clusters, noise=True)

    assert defaults(1000, 16) == (None, True)
    assert defaults(5000, 4) == (19, True)
    assert defaults(20_000, 100) == (8, False)
    assert defaults(20_000, 400, clusters=9) == (9, True)
    with pytest.raises(ValueError, match="would take minutes"):
        defaults(20_000, 400)


@pytest.mark.slow
def test_several_continuous_columns_go_by_a_model(run):
    a, b, noise = np.random.default_rng(0).normal(size=(3, 4000))
    pd.DataFrame({"a": a, "b": b, "y": a - b + 2**0.5 * noise}).to_csv("t.csv")
    line = "curve", "t.csv", "--x", "a", "--x", "b", "--y", "y", "--points", "8", "--json"
    assert json.loads(run(*line)[1])[-1]["relevance"] == pytest.approx(0.5, abs=0.05)
    [point] = json.loads(run(*line, "--rate", "1", "--plot", "c.png")[1])
    assert (point["rate"], point["relevance"]) == pytest.approx((1, 0.339), abs=0.04)
