"""Hard input gets the right answer, and bad input an error that names the cause."""

import subprocess
import sys

import jax.numpy as jnp
import numpy as np
import pandas as pd
import pytest

import ibjax
from tests import reference as ref

BSC = ref.bsc(0.1)
LAMS = [0.9, 0.0, 1.0, 0.5, 0.75, 0.5 + 1e-6, 0.75]
BSC_RELEVANCE = [ref.bsc_optimum(0.1, beta)[1] for beta in (9, 0, 200, 1, 3, 1, 3)]


def read_only(array):
    array = array.copy()
    array.flags.writeable = False
    return array


@pytest.mark.parametrize(
    "joint",
    [
        pytest.param(np.pad(BSC[..., None], ((0, 1), (1, 0), (0, 1))), id="no mass"),
        pytest.param(np.pad(BSC[..., None], ((0, 1), (1, 0), (0, 1))) + 1e-30, id="tiny masses"),
        pytest.param(np.concatenate([BSC, 3 * BSC]), id="duplicate rows"),
        pytest.param((BSC * 2e12).astype(np.int64), id="large counts"),
        pytest.param(BSC * 1e308, id="huge"),
        pytest.param(BSC * 1e-300, id="minute"),
        pytest.param(read_only(BSC), id="read-only"),
        pytest.param(BSC.tolist(), id="list"),
        pytest.param(jnp.asarray(BSC), id="jax"),
        pytest.param(pd.DataFrame(BSC), id="pandas"),
    ],
)
def test_the_same_channel_in_disguise(joint):
    solution = ibjax.sweep(joint, LAMS)
    assert solution.converged.all()
    np.testing.assert_allclose(solution.lam, LAMS, atol=1e-7)
    np.testing.assert_allclose(solution.relevance, BSC_RELEVANCE, atol=1e-4)
    np.testing.assert_allclose(solution.encoder.sum(2), 1, atol=1e-6)
    np.testing.assert_array_equal(solution.encoder[4], solution.encoder[6])


@pytest.mark.parametrize(
    ("joint", "clusters"),
    [([[1, 2]], None), ([[1], [2]], None), ([[1]], None), ([[1, 3], [2, 6]], None), (BSC, 1)],
)
def test_nothing_to_learn(joint, clusters):
    solution = ibjax.sweep(joint, LAMS, clusters)
    assert solution.converged.all()
    np.testing.assert_allclose([solution.rate, solution.relevance], 0, atol=1e-6)


def test_more_clusters_than_rows():
    solution = ibjax.sweep(BSC, LAMS, clusters=5)
    assert solution.encoder.shape == (7, 2, 5)
    np.testing.assert_allclose(solution.relevance, BSC_RELEVANCE, atol=1e-4)


def test_a_function_of_x_around_one_half():
    solution = ibjax.sweep(ref.FUNCTION, [0.5, 0.5001, 0.501])
    full = ref.entropy(ref.FUNCTION.sum(0))
    np.testing.assert_allclose(solution.rate, [0, full, full], atol=1e-4)


@pytest.mark.parametrize("solver", [ibjax.solve, ibjax.ascend])
@pytest.mark.parametrize(
    ("joint", "lam", "clusters", "message"),
    [
        ([[1, np.nan]], 0.7, None, "joint contains NaN"),
        ([[1, np.inf]], 0.7, None, "joint contains infinite"),
        ([[1, -1]], 0.7, None, "joint contains negative"),
        ([[0, 0]], 0.7, None, "joint has no mass"),
        (np.ones((0, 2)), 0.7, None, "joint has no mass"),
        ([1, 2], 0.7, None, "2 or 3 dimensions"),
        (np.ones((2, 2, 2, 2)), 0.7, None, "2 or 3 dimensions"),
        ([[1, 2], [3]], 0.7, None, "joint must be a rectangular array"),
        ([["a", "b"]], 0.7, None, "joint must be a rectangular array"),
        ([[1j, 1]], 0.7, None, "complex"),
        (BSC, 3, None, "β = λ/"),
        (BSC, -0.1, None, r"lam must lie in \[0, 1\]"),
        (BSC, np.nan, None, "lam contains NaN"),
        (BSC, [0.6, 0.7], None, "sweep takes many"),
        (BSC, 0.7, 0, "clusters must be a positive integer"),
        (BSC, 0.7, 2.5, "clusters must be a positive integer"),
        (np.ones((500_000, 2)), 0.7, None, r"500,000 rows.*GB.*`clusters`"),
    ],
)
def test_bad_input(solver, joint, lam, clusters, message):
    with pytest.raises(ValueError, match=message):
        solver(joint, lam, clusters)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: ibjax.sweep(BSC, []), "lams must be a list of at least one"),
        (lambda: ibjax.sweep(BSC, 0.7), "lams must be a list of at least one"),
        (lambda: ibjax.objective(BSC, np.eye(3), 0.7), "one row for each"),
        (lambda: ibjax.objective(BSC, np.ones((2, 2)), 0.7), "must sum to 1"),
        (lambda: ibjax.crosscheck(BSC, [np.eye(2)] * 3, [0.7, 0.8]), "lam has shape"),
        (lambda: ibjax.solve(BSC, 0.7, 3, start=np.eye(2)), "start has 2 columns"),
        (lambda: ibjax.paper.step(BSC, np.eye(2), 0.5), "above 0.5"),
        (lambda: ibjax.curve(BSC, points=2), "at least 4"),
    ],
)
def test_other_bad_arguments(call, message):
    with pytest.raises(ValueError, match=message):
        call()


def test_import_is_light_and_changes_no_setting():
    program = (
        "import sys, jax; before = dict(jax.config.values); import ibjax; "
        "assert all(jax.config.values[k] == v for k, v in before.items()); "
        "assert not {'pandas', 'sklearn', 'matplotlib', 'optax'} & set(sys.modules)"
    )
    assert subprocess.run([sys.executable, "-c", program], check=False).returncode == 0
