import jax
import pandas as pd
import pytest

import ibjax

TABLE = pd.DataFrame([[9, 1], [1, 9], [18, 2]], index=["cat", "eel", "dog"])


def test_labels_reach_the_user():
    solution = ibjax.solve(TABLE, 0.9)
    assert solution.groups() == [["cat", "dog"], ["eel"]]
    assert solution.to_frame().index.tolist() == ["cat", "eel", "dog"]
    assert ibjax.ascend(TABLE, 0.9).labels == solution.labels
    assert jax.jit(lambda s: s)(solution).labels == solution.labels


def test_a_sweep_indexes_iterates_and_tabulates():
    solution = ibjax.sweep(TABLE, [0.5, 0.9])
    assert [len(one.groups()) for one in solution] == [1, 2]
    assert solution[-1].rate == solution.to_frame().rate[1]
    with pytest.raises(IndexError):
        solution[2]
    with pytest.raises(TypeError, match="single λ"):
        solution[0][0]
    with pytest.raises(ValueError, match="single λ"):
        solution.groups()
