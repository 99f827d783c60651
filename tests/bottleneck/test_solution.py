import itertools

import jax
import numpy as np
import pandas as pd
import pytest
from hypothesis import given, strategies as st
from scipy.optimize import linear_sum_assignment

import ibjax
from ibjax.bottleneck.tracking import aligned
from tests import reference as ref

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


def test_a_solution_describes_its_clusters():
    joint = ref.random_joint(0)
    for found in ibjax.sweep(joint, [0.7, 0.9]):
        p_uzy = np.einsum("xu,xyz->uzy", found.encoder, joint)
        np.testing.assert_allclose(found.p_u, p_uzy.sum((1, 2)), atol=1e-6)
        np.testing.assert_allclose(found.decoder * p_uzy.sum(2, keepdims=True), p_uzy, atol=1e-6)
        assert found.entropy == pytest.approx(ref.entropy(p_uzy.sum((1, 2))), abs=1e-5)
    labelled = ibjax.solve(ibjax.count("aabb", "yynn", "stst"), 0.9).decoder_frame()
    assert labelled.columns.tolist() == ["n", "y"]
    assert labelled.index.tolist() == [(0, "s"), (0, "t"), (1, "s"), (1, "t")]
    assert sorted(labelled.y.round(3)) == [0, 0, 1, 1]


def test_a_saved_solution_comes_back_whole(tmp_path, bits):
    x = ["a", (1, "b"), pd.Timestamp("2020-01-01"), pd.Period("2020-02"), pd.Timedelta(1), b"\xff"]
    joint = ibjax.Joint(ref.random_joint(0), (tuple(x), (1.5, None, pd.NA), (True, False)))
    for solution in ibjax.solve(joint, 0.9, alpha=0.5), ibjax.sweep(joint, [0.6, 1]):
        solution.save(tmp_path / "s", overwrite=True)
        with jax.enable_x64(False):
            back = ibjax.load(tmp_path / "s")
        assert (back.labels, back.y_labels, back.z_labels) == joint.labels
        assert back.alpha == solution.alpha
        for mine, theirs in zip(*map(jax.tree.leaves, (back, solution), strict=True), strict=True):
            np.testing.assert_array_equal(mine, theirs, strict=True)
    with pytest.raises(FileExistsError):
        solution.save(tmp_path / "s")


@pytest.mark.parametrize("seed", range(3))
def test_a_cluster_keeps_its_column_as_well_as_any_order_could(seed):
    joint, lams = ref.random_joint(seed, (30, 8, 1), 0.2), np.linspace(0.55, 0.99, 24)
    order = np.random.default_rng(seed).permutation(24)
    shuffled = np.asarray(ibjax.sweep(joint, lams[order]).encoder)
    for encoders in shuffled[order.argsort()], np.asarray(ibjax.curve(joint).encoder):
        masses = encoders * joint.sum((1, 2))[:, None]
        for before, after in itertools.pairwise(masses):
            stays = np.minimum(before[:, :, None], after[:, None]).sum(0)
            assert stays.trace() > stays[linear_sum_assignment(-stays)].sum() - 0.05


@given(ref.seeds, st.integers(2, 9))
def test_shuffled_columns_are_put_back(seed, count):
    rng, encoder = np.random.default_rng(seed), np.pad(ref.random_encoder(seed), ((0, 0), (0, 2)))
    shuffled = np.array([encoder, *(rng.permutation(encoder, 1) for _ in range(count - 1))])
    found = aligned(np.full(6, 1 / 6), shuffled, np.linspace(0.6, 0.9, count))
    np.testing.assert_array_equal(found, [encoder] * count)
