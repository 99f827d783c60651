"""Size classes, kept programs, and the settings of JAX that a user may have."""

import json
import os
import signal
import subprocess
import sys

import jax
import jax.numpy as jnp
import numpy as np
import pytest

import ibjax
from ibjax import cache, programs, progress
from ibjax.programs import Program
from tests import reference as ref

BSC_RATE = 0.948951
TRACES = []


@Program
def doubled(array):
    TRACES.append(array.shape)
    return 2 * array


@pytest.fixture
def folder(tmp_path, monkeypatch):
    """An empty cache, and a process that has loaded nothing."""
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    monkeypatch.setattr(programs, "LOADED", programs.Loaded())
    TRACES.clear()
    return tmp_path / "ibjax" / "programs"


def run_anew(array):
    programs.LOADED.clear()
    np.testing.assert_array_equal(doubled(array), 2 * array)
    return len(TRACES)


def test_a_kept_program_is_not_traced_again_and_holds_no_data(folder):
    secret = np.full(3, 1234.5678, np.float32)
    assert [run_anew(secret), run_anew(secret + 1), run_anew(secret[:2])] == [1, 1, 2]
    assert folder.stat().st_mode & 0o077 == 0
    assert not any(secret[0].tobytes() in path.read_bytes() for path in folder.iterdir())


@pytest.mark.parametrize(
    "damage", [lambda b: b[:-9], lambda b: b"", lambda b: b[:99] + b"?" + b[100:]]
)
def test_a_damaged_program_is_replaced(folder, damage):
    run_anew(np.ones(3, np.float32))
    (path,) = folder.iterdir()
    path.write_bytes(damage(path.read_bytes()))
    assert [run_anew(np.ones(3, np.float32)) for _ in range(2)] == [2, 2]


def test_other_code_or_hardware_gets_other_programs(folder, monkeypatch):
    run_anew(np.ones(3, np.float32))
    monkeypatch.setattr(programs, "environment", lambda device: "other")
    assert run_anew(np.ones(3, np.float32)) == 2


@pytest.mark.parametrize("why", ["turned off", "writable by others", "not a folder"])
def test_without_a_cache_all_still_works(folder, monkeypatch, why):
    folder.parent.mkdir()
    if why == "turned off":
        monkeypatch.setenv("IBJAX_CACHE", "0")
    elif why == "writable by others":
        folder.mkdir()
        folder.chmod(0o777)
    else:
        folder.touch()
    assert [run_anew(np.ones(3, np.float32)) for _ in range(2)] == [1, 2]
    assert not list(folder.glob("*"))


@pytest.mark.usefixtures("folder")
def test_the_cache_drops_what_was_used_longest_ago(monkeypatch):
    monkeypatch.setattr(cache, "MOST_BYTES", 2500)
    for key in "ab":
        cache.write(key, bytes(1000))
        os.utime(cache.folder() / cache.digest(key).hex(), (ord(key), ord(key)))
    cache.read("a")
    cache.write("c", bytes(1000))
    assert [key for key in "abc" if cache.read(key)] == ["a", "c"]


@pytest.mark.usefixtures("folder")
def test_programs_in_memory_are_bounded(monkeypatch):
    monkeypatch.setattr(programs, "MOST_IN_MEMORY", 3)
    for size in range(1, 6):
        doubled(np.ones(size, np.float32))
    assert len(programs.LOADED) == 3


def test_a_handful_of_programs_serve_all_small_tables(monkeypatch):
    monkeypatch.setattr(programs, "LOADED", programs.Loaded())
    rng = np.random.default_rng(0)
    for _ in range(30):
        shape = int(np.exp(rng.uniform(1, 6.9))), rng.integers(2, 17), rng.integers(1, 7)
        lams = np.linspace(0.6, 0.99, rng.integers(1, 40))
        clusters = int(rng.integers(2, 49))
        assert ibjax.sweep(rng.gamma(1, size=shape), lams, clusters).converged.all()
    assert len(programs.LOADED) <= 12


SCRIPT = """
import json, os, sys
if sys.argv[1] == "one core":
    os.sched_setaffinity(0, {min(os.sched_getaffinity(0))})
import numpy as np, ibjax
from ibjax import programs
joint = np.random.default_rng(0).gamma(0.3, size=(200, 8, 2))
found = ibjax.sweep(joint, np.linspace(0.6, 0.99, 12), 12)
traced, loaded = "chex" in sys.modules, len(programs.LOADED)
sys.modules["jax"].clear_caches()
print(json.dumps([np.asarray(found.objective).tolist(), traced, loaded, len(programs.LOADED)]))
"""


@pytest.mark.skipif(sys.platform != "linux", reason="sets the affinity")
def test_a_new_process_traces_nothing_and_answers_alike_on_any_cores():
    first, second = (
        json.loads(subprocess.check_output([sys.executable, "-c", SCRIPT, cores]))
        for cores in ("all cores", "one core")
    )
    assert second == [first[0], False, 3, 0]


@pytest.mark.slow
def test_results_follow_the_default_device_or_the_inputs():
    devices = jax.devices()
    with jax.default_device(devices[1]):
        assert ibjax.solve(ref.bsc(0.1), 0.75).encoder.devices() == {devices[1]}
    assert ibjax.solve(ref.bsc(0.1), 0.75).encoder.devices() == {devices[0]}
    assert ibjax.solve(jax.device_put(ref.bsc(0.1), devices[1]), 0.75).rate.devices() == {
        devices[1]
    }


@pytest.mark.slow
def test_without_jit():
    with jax.disable_jit():
        assert ibjax.solve(ref.bsc(0.1), 0.75).rate == pytest.approx(BSC_RATE, abs=1e-4)


def test_under_strict_dtype_promotion():
    def rate(p):
        return ibjax.solve(jnp.array([[1 - p, p], [p, 1 - p]]), 0.75).rate

    with jax.numpy_dtype_promotion("strict"):
        eager, (traced, slope) = rate(0.1), jax.jit(jax.value_and_grad(rate))(0.1)
    assert (eager, traced) == pytest.approx((BSC_RATE, BSC_RATE), abs=1e-4)
    assert slope == pytest.approx(-1.8, abs=0.05)


@pytest.mark.slow
def test_inside_a_users_mesh():
    mesh = jax.make_mesh((2,), ("rows",))
    with jax.set_mesh(mesh):
        found = ibjax.solve(ref.bsc(0.1), 0.75), ibjax.solve(ref.bsc(0.1), 0.75, mesh=mesh)
    assert [float(one.rate) for one in found] == pytest.approx([BSC_RATE] * 2, abs=1e-4)


def test_progress_is_shown_only_to_someone_watching(monkeypatch, capsys):
    shown = []
    monkeypatch.setattr(progress, "QUIET_SECONDS", 0)
    monkeypatch.setattr(
        "rich.progress.Progress.update", lambda *_, completed, **__: shown.append(completed)
    )
    for watched in (False, True):
        monkeypatch.setattr(progress, "is_watched", lambda watched=watched: watched)
        ibjax.solve(ref.bsc(0.1), 0.75)
        assert bool(shown) == watched
    assert 0 <= min(shown) <= max(shown) == 1
    assert not capsys.readouterr().out


INTERRUPTED = """
import time, numpy as np, ibjax
from ibjax.bottleneck.search import walk
run = walk.walk_on
def counted(*arguments):
    print("burst", flush=True)
    time.sleep(0.2)
    return run(*arguments)
walk.walk_on, walk.BURST = counted, 1
ibjax.sweep(np.random.default_rng(0).gamma(0.3, size=(1000, 16)), np.linspace(0.6, 0.99, 32), 4)
print("finished")
"""


@pytest.mark.skipif(sys.platform == "win32", reason="sends a signal")
def test_ctrl_c_stops_the_threads_at_work():
    with subprocess.Popen(
        [sys.executable, "-c", INTERRUPTED],
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        text=True,
    ) as process:
        process.stdout.readline()
        process.send_signal(signal.SIGINT)
        out, err = process.communicate(timeout=120)
    assert "KeyboardInterrupt" in err
    assert out.count("burst") <= 3  # A whole search takes over a hundred.


def test_a_loaded_program_gives_results_of_the_usual_type():
    for _ in range(2):
        programs.LOADED.clear()
        found = programs.Program(lambda value: -value)(np.float32(1))
        assert jax.typeof(found) == jax.typeof(np.zeros((), np.float32))
