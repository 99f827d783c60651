import datetime
import pickle

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, strategies as st

from ibjax import saving

LEAVES = st.none() | st.booleans() | st.integers() | st.floats(allow_nan=False) | st.text()
VALUES = st.recursive(
    LEAVES | st.dates(),
    lambda inner: st.lists(inner) | st.tuples(inner, inner) | st.dictionaries(LEAVES, inner),
    max_leaves=8,
)


def round_trip(value, folder):
    saving.save_model(folder / "m", "thing", {"value": value}, overwrite=True)
    return saving.load_model(folder / "m", {"thing": lambda value: value})


@given(VALUES)
def test_values_come_back(tmp_path_factory, value):
    assert round_trip(value, tmp_path_factory.getbasetemp()) == value


def test_arrays_come_back(tmp_path):
    labels = ["a", (1, 2), pd.Interval(0, 1.5), pd.Timestamp("2020-01-01"), datetime.date.min]
    for array in (np.eye(2, dtype=np.float32), np.array(["é", "b"]), np.fromiter(labels, object)):
        back = round_trip(array, tmp_path)
        assert (back.dtype, back.tolist()) == (array.dtype, array.tolist())


def test_what_cannot_be_saved_leaves_the_old_file(tmp_path):
    round_trip(1, tmp_path)
    with pytest.raises(ValueError, match=r"cannot save .* complex"):
        round_trip(1j, tmp_path)
    assert saving.load_model(tmp_path / "m", {"thing": dict}) == {"value": 1}


def test_other_files_are_refused(tmp_path, monkeypatch):
    round_trip(np.arange(100), tmp_path)
    whole, path = (tmp_path / "m").read_bytes(), tmp_path / "bad"
    flipped = whole[:120] + bytes([whole[120] ^ 1]) + whole[121:]
    for content in (b"", b"a,b\n1,2\n", pickle.dumps([1]), whole[:-30], flipped):
        path.write_bytes(content)
        with pytest.raises(ValueError, match="not an ibjax model, or is damaged"):
            saving.load_model(path, {"thing": dict})
    with pytest.raises(ValueError, match="holds a thing, and not a tree"):
        saving.load_model(tmp_path / "m", {"tree": dict})
    monkeypatch.setattr(saving, "VERSION", 0)
    with pytest.raises(ValueError, match="from a newer ibjax"):
        saving.load_model(tmp_path / "m", {"thing": dict})


def test_any_flipped_byte_is_harmless_or_named(tmp_path):
    round_trip(np.arange(3), tmp_path)
    whole, path, errors = (tmp_path / "m").read_bytes(), tmp_path / "bad", set()
    for i, byte in enumerate(whole):
        path.write_bytes(whole[:i] + bytes([byte ^ 1]) + whole[i + 1 :])
        try:
            assert saving.load_model(path, {"thing": dict})["value"].tolist() == [0, 1, 2]
        except ValueError as error:
            errors.add(str(error))
    assert errors == {f"{path} is not an ibjax model, or is damaged"}
