import json
import os
import subprocess
import sys

import numpy as np
import pytest

from tests import reference as ref
from tests.cli.conftest import HOSTILE

CURVE = ("curve", "t.csv", "--x", "$in^$", "--y", "out")


def test_json_is_the_closed_form(run):
    code, out, _ = run(*CURVE, "--x", "same", "--z", "same", "--json", "--groups", "0.75")
    rows = json.loads(out)
    assert code == 0
    assert (rows[0]["rate"], rows[-1]["relevance"]) == pytest.approx((0, 1 - ref.h(0.1)), abs=1e-5)
    [chosen] = [row for row in rows if "groups" in row]
    assert (chosen["rate"], chosen["relevance"]) == pytest.approx(ref.bsc_optimum(0.1, 3), abs=1e-4)
    assert chosen["groups"] == [[[HOSTILE, "k"]], [["b", "k"]]]


def test_points_at_a_rate_and_a_relevance_with_their_noise(run):
    rate, relevance = ref.bsc_optimum(0.1, 2)
    _, out, _ = run(*CURVE, "--rate", str(rate), "--relevance", str(relevance), "--json")
    rows = json.loads(out)
    assert len(rows) == 2
    for row in rows:
        assert (row["rate"], row["relevance"]) == pytest.approx((rate, relevance), abs=1e-3)
        assert row["floor"] < 0.05 < 0.3 < row["held_out"] < relevance


@pytest.mark.parametrize(("scale", "checked"), [(10, True), (0.5, False)])
def test_weights(run, tmp_path, scale, checked):
    rows = [f"{x},{y},{(9 if x == y else 1) * scale}" for x in "ab" for y in "ab"]
    (tmp_path / "t.csv").write_text("\n".join(["$in^$,out,n", *rows]))
    last = json.loads(run(*CURVE, "--weights", "n", "--json")[1])[-1]
    assert last["relevance"] == pytest.approx(1 - ref.h(0.1), abs=1e-5)
    assert ("held_out" in last) == checked


def test_labels_stay_text(run):
    code, out, _ = run(*CURVE, "--groups", "0.55")
    assert code == 0
    assert "0.5310" in out
    assert "1. [/red]\\x1b[2J$x^$; b" in out


def test_a_plot_is_never_overwritten_unasked(run, tmp_path):
    plot = tmp_path / "curve.png"
    plot.write_text("mine")
    code, _, err = run(*CURVE, "--plot", "curve.png")
    assert (code, plot.read_text()) == (1, "mine")
    assert "--force" in err
    assert run(*CURVE, "--plot", "curve.png", "--force")[0] == 0
    assert plot.read_bytes().startswith(b"\x89PNG")
    assert {path.name for path in tmp_path.iterdir()} == {"t.csv", "curve.png"}


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ((*CURVE, "--z", "task"), "Its columns are: '$in^$', 'out', 'same'"),
        ((*CURVE, "--groups", "3"), "--groups must lie in [0, 1]"),
        ((*CURVE, "--rate", "-1"), "negative"),
        ((*CURVE, "--relevance", "0.6"), "above the limit"),
        ((*CURVE, "--weights", "same"), "must hold weights"),
        ((*CURVE, "--plot", "curve.doc"), ".png, .pdf or .svg"),
        ((*CURVE, "--plot", "none/curve.png"), "no folder"),
        ((*CURVE, "--encoding", "runes"), "no encoding named"),
        (("curve", "none.csv", "--x", "a", "--y", "b"), "No such file"),
    ],
)
def test_errors_are_one_line(run, arguments, message):
    code, out, err = run(*arguments)
    assert (code, out) == (1, "")
    assert message in err.splitlines()[-1]


def test_the_demo_agrees_with_its_crosscheck_and_fills_the_cache(tmp_path):
    program = "from ibjax.cli import main; main()"
    environment = os.environ | {"XDG_CACHE_HOME": str(tmp_path)}
    done = subprocess.run(
        [sys.executable, "-c", program, "demo"], env=environment, capture_output=True, check=True
    )
    assert "agrees at 12 of 12" in done.stdout.decode()
    assert len(list(tmp_path.glob("ibjax/programs/*"))) >= 4


def test_the_gap_shows_the_price_of_too_few_clusters(run):
    arguments = "curve t.csv --x $in^$ --y out --clusters 1 --points 4 --no-noise"
    last = json.loads(run(*arguments.split(), "--json")[1])[-1]
    assert (last["lam"], last["beta"], last["proven"]) == (1, None, True)
    assert last["gap"] == pytest.approx(0.531, abs=1e-3)
    assert "≤0.531" in run(*arguments.split())[1]


@pytest.mark.slow
def test_a_mostly_empty_table_stays_sparse(run, tmp_path, monkeypatch):
    words = np.random.default_rng(0).integers(400, size=2700)
    rows = (f"x{i // 9},y{i // 9 % 2}-{word}" for i, word in enumerate(words))
    (tmp_path / "wide.csv").write_text("\n".join(["x,y", *rows]))
    monkeypatch.setattr("ibjax.info.joint.ALWAYS_DENSE", 0)
    monkeypatch.setattr("ibjax.info.sparse.MAX_DENSE_CELLS", 0)
    options = "--x x --y y --clusters 2 --points 4 --json --plot c.png"
    code, out, _ = run("curve", "wide.csv", *options.split())
    assert code == 0
    assert json.loads(out)[-1]["relevance"] == pytest.approx(1, abs=1e-4)


@pytest.mark.slow
def test_verify_passes_here_and_fails_with_a_wrong_objective(run, monkeypatch):
    code, out, _ = run("verify", "--no-speed")
    assert (code, out.count("yes"), out.count("NO")) == (0, 7, 0)
    monkeypatch.setattr("ibjax.checks.baseline.objective", lambda *_: 0.5)
    code, out, _ = run("verify", "--no-speed")
    assert (code, out.count("NO")) == (1, 2)
