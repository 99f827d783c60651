import io

import numpy as np
import pandas as pd
import pytest
from matplotlib.figure import Figure

import ibjax
from tests import reference as ref


@pytest.fixture
def ax():
    ax = Figure().subplots()
    yield ax
    ax.figure.savefig(io.BytesIO())


def test_the_curve_is_in_order_of_rate_between_its_limits(ax):
    solution = ibjax.sweep(ref.bsc(0.1), [0.75, 0.5])
    assert ibjax.plot.curve(solution, ref.bsc(0.1), ax, held_out=[0.4, 0]) is ax
    curve, held_out, top, *_ = ax.lines
    np.testing.assert_allclose(curve.get_xydata(), [(0, 0), ref.bsc_optimum(0.1, 3)], atol=1e-4)
    assert held_out.get_ydata().tolist() == [0, 0.4]
    assert top.get_ydata()[0] == pytest.approx(1 - ref.h(0.1), abs=1e-6)


def test_an_encoder_gathers_its_labels_and_keeps_them_text(ax):
    table = pd.DataFrame([[9, 1], [1, 9], [8, 1]], index=["$a^$", "b", "c"])
    ibjax.plot.encoder(ibjax.solve(table, 0.75), ax)  # Colder, and a and c would tie at 1.
    labels = [label.get_text() for label in ax.get_yticklabels()]
    assert labels in (["$a^$", "c", "b"], ["b", "$a^$", "c"])
    assert ax.images[0].get_array().shape == (3, 2)


def test_convergence_falls_to_the_optimum(ax):
    ibjax.plot.convergence(ref.bsc(0.1), 0.75, [[0.6, 0.4], [0.3, 0.7]], ax, steps=60)
    short = ax.lines[0].get_ydata()
    assert short[-1] < 1e-6 < 0.1 < short[0]


def test_transitions_are_stairs(ax):
    found = ibjax.Transitions(np.array([0.6]), np.array([0.62]), np.array([2]))
    values, edges, _ = ibjax.plot.transitions(found, ax).patches[0].get_data()
    assert (values.tolist(), edges.tolist()) == ([1, 2], [0.5, 0.61, 1])


def test_the_legend_hides_nothing(ax):
    ibjax.plot.curve(ibjax.curve(ref.bsc(0.1)), ref.bsc(0.1), ax)
    assert ax.get_legend().get_window_extent().y1 < ax.get_window_extent().y0


def test_splits_and_merges_keep_relatives_together(ax):
    rows = [[60, 20, 1, 1], [1, 1, 60, 20], [20, 60, 1, 1], [1, 1, 25, 55]]
    table = pd.DataFrame(rows, index=["$a^$", "b", "a2", "b2"])
    ibjax.plot.splits(ibjax.curve(table), ax)
    other = ibjax.plot.dendrogram(ibjax.agglomerate(table), ax.figure.add_subplot())
    for drawn in ax, other:
        labels = [label.get_text() for label in drawn.get_yticklabels()]
        assert sorted(map(sorted, (labels[:2], labels[2:]))) == [["$a^$", "a2"], ["b", "b2"]]


def test_an_upper_bound_is_not_joined_to_the_measurements(ax):
    common = {"code": "a", "feedback_snr_db": None, "low": 0, "high": 0.2}
    rows = [common | {"snr_db": snr, "rate": rate} for snr, rate in enumerate([0.1, 0.01, 0])]
    line, bounds, _ = ibjax.plot.error_rates(rows, ax).lines
    np.testing.assert_array_equal(line.get_ydata(), [0.1, 0.01, np.nan])
    assert (bounds.get_xydata().tolist(), bounds.get_linestyle()) == ([[2, 0.2]], "None")
