import itertools

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, strategies as st
from scipy.cluster import hierarchy

import ibjax
from tests import reference as ref


def hard(groups, rows):
    return np.array([[x in group for group in groups] for x in range(rows)], float)


def merged(groups, a, b):
    return sorted([sorted(a + b), *(group for group in groups if group not in (a, b))])


@given(ref.seeds, st.integers(1, 9), st.integers(1, 3), st.sampled_from([1, 0.8, 0.6]))
def test_every_level_is_that_of_brute_force(seed, rows, tasks, lam):
    joint = ref.random_joint(seed, (rows, 3, tasks))
    tree, groups = ibjax.agglomerate(joint, lam), [[x] for x in range(rows)]
    for level, clusters in enumerate(tree.clusters):
        assert tree.groups(clusters) == groups
        expected = ref.scores(joint, tree.encoder(clusters))
        np.testing.assert_allclose((tree.rate[level], tree.relevance[level]), expected, atol=1e-12)
        options = (merged(groups, *pair) for pair in itertools.combinations(groups, 2))
        groups = max(options, key=lambda own: ref.objective(joint, hard(own, rows), lam), default=0)


def test_scipy_reads_the_linkage_and_its_heights_are_the_relevance_lost():
    tree = ibjax.agglomerate(ref.random_joint(0, (70, 5, 2)))
    assert hierarchy.is_valid_linkage(tree.linkage)
    assert hierarchy.is_monotonic(tree.linkage)
    np.testing.assert_allclose(tree.linkage[:, 2], tree.relevance[0] - tree.relevance[1:])
    cut = hierarchy.fcluster(tree.linkage, 4, "maxclust")
    assert sorted(np.flatnonzero(cut == k).tolist() for k in range(1, 5)) == tree.groups(4)


def test_empty_and_equal_rows_merge_for_nothing():
    table = pd.DataFrame([[0, 0], [9, 1], [1, 9], [18, 2], [0, 0]], index=list("abcde"))
    tree = ibjax.agglomerate(table)
    assert tree.groups(2) == [["a", "b", "d", "e"], ["c"]]
    np.testing.assert_allclose(tree.linkage[:3, 2], 0, atol=1e-12)


def test_too_much_is_refused():
    with pytest.raises(ValueError, match="too many to merge in pairs"):
        ibjax.agglomerate(np.ones((300_000, 2)))
    with pytest.raises(ValueError, match="clusters must be an integer from 1 to 2"):
        ibjax.agglomerate(np.eye(2)).encoder(3)
