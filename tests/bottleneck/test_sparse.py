"""Sparse tables give what dense arithmetic does, and hard clustering finds good optima."""

import jax
import numpy as np
import pytest
from hypothesis import given, settings, strategies as st
from scipy import sparse
from scipy.special import entr

import ibjax
from ibjax.bottleneck.analysis.noise import as_counts, log_likelihoods, shuffle_y_within_z
from ibjax.bottleneck.kernel import segments
from ibjax.bottleneck.kernel.table import flatten
from ibjax.bottleneck.search import anneal
from ibjax.checks import documents
from tests import reference as ref

ROWS, WORDS, TOPICS = 300, 1000, 5
LAMS = np.array([0.3, 0.8, 1.0])


@pytest.fixture(scope="module")
def cells():
    """[X, Y, Z], with a row that has no mass and a repeated cell."""
    rng = np.random.default_rng(0)
    x, y = documents(rng, ROWS, WORDS, 30, TOPICS).coords
    x = np.where(x == 7, 12, x)
    coords = x, y, rng.integers(2, size=ROWS)[x]
    return sparse.coo_array((np.ones(len(x)), coords), shape=(ROWS, WORDS, 3))


@pytest.fixture(scope="module")
def swept(cells):
    return ibjax.sweep(cells, LAMS, TOPICS)


@given(ref.seeds, st.sampled_from([(1, 1), (7, 3), (3000, 4)]), st.sampled_from([0, 0.1, 1]))
@settings(max_examples=6)
def test_the_sparse_product_is_the_dense_one(seed, shape, density):
    rng = np.random.default_rng(seed)
    matrix = sparse.random_array(shape, density=density, rng=rng, dtype=np.float32)
    dense = rng.random((5, shape[0]), np.float32)
    product = jax.jit(segments.times)(dense, segments.from_sparse([matrix]))
    np.testing.assert_allclose(product, dense.astype(float) @ matrix.toarray(), rtol=3e-6)


def test_a_sparse_sweep_is_truly_scored_and_a_fixed_point(cells, swept):
    joint = cells.toarray() / cells.sum()
    assert sparse.issparse(flatten(cells).joint)
    assert swept.converged.all()
    assert swept.clusters_in_use()[0] == 1
    true = [ref.objective(joint, one.encoder, one.lam) for one in jax.device_get(swept)]
    np.testing.assert_allclose(swept.objective, true, atol=1e-5)
    np.testing.assert_allclose(ibjax.objective(cells, swept.encoder, LAMS), true, atol=1e-5)
    np.testing.assert_allclose(swept.encoder.sum(2), 1, atol=1e-5)
    further = ibjax.paper.step(joint, swept.encoder[1], 0.8)
    assert ref.objective(joint, further, 0.8) < true[1] + 1e-5


def test_the_form_of_the_table_does_not_matter(cells, swept, monkeypatch):
    # Left to itself, the solver would make this array sparse again.
    monkeypatch.setattr("ibjax.bottleneck.kernel.table.is_mostly_empty", lambda *_: False)
    assert not sparse.issparse(flatten(cells.toarray()).joint)
    dense = ibjax.sweep(cells.toarray(), LAMS, TOPICS)
    np.testing.assert_allclose(dense.objective, swept.objective, atol=1e-5)
    np.testing.assert_allclose(ibjax.limits(cells), ibjax.limits(cells.toarray()), atol=1e-4)
    for form in (sparse.csr_matrix, sparse.csc_array, sparse.dok_array):
        assert ibjax.solve(form([[9, 1], [1, 9]]), 0.75).relevance == pytest.approx(
            0.516595, abs=1e-4
        )


def test_no_single_row_can_move_to_gain(cells, swept):
    """The sequential bottleneck's test of an optimum, which plain updates are far from meeting."""
    joint, labels = cells.toarray() / cells.sum(), np.asarray(swept.encoder[2]).argmax(1)
    table = np.tensordot(np.eye(TOPICS)[labels], joint, (0, 0))

    def cost(table):
        return (entr(table).sum((1, 2)) - entr(table.sum(1)).sum(1)) / np.log(2)

    gains = []
    for row, label in zip(joint, labels, strict=True):
        without = (table - (np.arange(TOPICS) == label)[:, None, None] * row).clip(0)
        costs = cost(without + row) - cost(without)
        gains.append(costs[label] - costs.min())
    assert sum(gains) < 2e-4
    planted = np.eye(TOPICS)[np.arange(ROWS) % TOPICS]
    assert swept.relevance[2] > ref.objective(joint, planted, 1) - 1e-5


def test_a_heavy_row_takes_one_cluster_and_no_more(cells):
    weights = np.where(cells.coords[0] == 0, 100, 1)
    heavy = sparse.coo_array((cells.data * weights, cells.coords), shape=cells.shape)
    for seed in range(4):
        solution = ibjax.sweep(heavy, LAMS, TOPICS, seed=seed)[2]
        assert len(solution.groups()) == TOPICS


def test_the_quick_logarithm_is_as_close_as_it_says():
    x = np.geomspace(1e-30, 10, 10_001, dtype=np.float32)
    np.testing.assert_allclose(anneal.quick_log2(x), np.log2(x), atol=0.01)


def test_lam_can_be_traced_and_differentiated(cells, swept):
    # With a start, so that no search is compiled.
    slope = jax.grad(lambda lam: ibjax.solve(cells, lam, start=swept.encoder[1]).objective)(0.8)
    assert slope == pytest.approx(float(swept.rate[1] + swept.relevance[1]), abs=2e-3)


def test_count_keeps_a_huge_empty_table_sparse():
    x = np.arange(100_000)
    joint = ibjax.count(x, x // 2, x % 1000)
    assert joint.shape == (100_000, 50_000, 1000)
    assert joint.counts.nnz == joint.counts.sum() == 100_000
    np.testing.assert_allclose(ibjax.limits(joint), np.log2([100, 100]), atol=1e-4)
    halves = np.eye(2)[x // 50_000]
    assert ibjax.objective(joint, halves, 0.75) == pytest.approx(0.5, abs=1e-5)
    with pytest.raises(ValueError, match="needs the table dense"):
        ibjax.critical_lam(joint)
    with pytest.raises(ValueError, match=r"100,000 clusters need about .* GB.*`clusters`"):
        ibjax.solve(joint, 0.9)


def test_noise_checks_work_on_the_filled_cells(cells):
    counts, rng = as_counts(cells), np.random.default_rng(0)
    shuffled = shuffle_y_within_z(counts, rng).toarray()
    assert (shuffled != cells.toarray()).any()
    for axis in (0, 1):
        np.testing.assert_array_equal(shuffled.sum(axis), cells.toarray().sum(axis))

    test, encoder = rng.binomial(counts.data, 0.3), ref.random_encoder(0, ROWS, 3)
    known, unseen = (
        sparse.coo_array((n, counts.coords), shape=counts.shape).toarray()
        for n in (counts.data - test, test)
    )
    prior = known.sum(0) + 0.5
    decoder = np.tensordot(encoder, known, (0, 0)) + WORDS * prior / prior.sum(0)
    logs = np.log2(decoder / decoder.sum(1, keepdims=True))
    found = log_likelihoods(counts, counts.data - test, test, [encoder])
    assert found[0] == pytest.approx(np.sum(np.tensordot(encoder, unseen, (0, 0)) * logs))


@pytest.mark.parametrize(
    ("values", "message"), [([1, -1], "negative"), ([1, np.nan], "NaN"), ([0, 0], "no mass")]
)
def test_bad_sparse_tables(values, message):
    with pytest.raises(ValueError, match=message):
        ibjax.solve(sparse.diags_array(np.array(values, float)), 0.9)
