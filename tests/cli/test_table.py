import pandas as pd
import pytest

from ibjax.cli.binning import categorise
from ibjax.cli.table import read_columns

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


@pytest.mark.parametrize("point", [".", ","])
def test_bins_hold_equal_shares_and_keep_words(point):
    values = pd.Series([v.replace(".", point) for v in ("10", "2.5", "NA", "1", "9.5")], name="v")
    assert categorise(values, 2).tolist() == [
        "9.5 to 10",
        "1 to 2.5",
        "NA",
        "1 to 2.5",
        "9.5 to 10",
    ]


def test_few_numbers_and_words_stay_as_they_are_with_numbers_in_order():
    assert categorise(pd.Series(["10", "9", "10"]), 2).cat.categories.tolist() == ["9", "10"]
    assert categorise(pd.Series(["B-727", "A320", "737"]), 2).nunique() == 3


@pytest.mark.parametrize(
    ("values", "message"), [(["kg", *["1"] * 30], "gives units"), (["", ""], "has no values")]
)
def test_a_column_that_cannot_be_meant(values, message):
    with pytest.raises(ValueError, match=message):
        categorise(pd.Series(values), None)


def test_one_number_in_two_spellings_is_one_value_but_codes_are_not():
    values = pd.Series(["8", "8.0", "08", "1" * 18, "1" * 17 + "2"])
    assert categorise(values, None).tolist() == ["8", "8", *values[2:]]


@pytest.mark.parametrize("values", [["1,234", "2", "3"], ["5%", "6%", "7%"], ["1,5", "2.5", "3"]])
def test_numbers_that_could_be_misread_are_refused(values):
    with pytest.raises(ValueError, match=f"cannot bin column 'v': '{values[0]}'"):
        categorise(pd.Series(values, name="v"), 2)
