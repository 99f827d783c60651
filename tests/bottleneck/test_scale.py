"""Many rows, little memory, several devices and several processes."""

import json
import socket
import subprocess
import sys

import jax
import numpy as np
import pytest

import ibjax
from ibjax.bottleneck import layout, plan, update
from ibjax.bottleneck.problem import dense_contexts, make_problem, tradeoff_at
from ibjax.checks import documents
from tests import reference as ref


def test_blocks_of_rows_add_up_to_the_whole(monkeypatch):
    problem = make_problem(ref.random_joint(0, (101, 4, 2)).astype(np.float32))
    table = ref.random_encoder(0, 101, 5).T.astype(np.float32) @ problem.joint
    job = jax.device_put(problem), table, tradeoff_at(problem, 0.9), np.zeros((5, 101), np.float32)
    whole = jax.jit(lambda *job: update.update(*job))(*job)
    monkeypatch.setattr(update, "BLOCK", 70)
    for found, wanted in zip(jax.jit(lambda *job: update.update(*job))(*job), whole, strict=True):
        np.testing.assert_allclose(found, wanted, atol=1e-6)


def test_a_sample_stands_for_all_the_rows():
    joint = ref.random_joint(0, (20_000, 6, 1), 0.3) / np.arange(1, 20_001)[:, None, None]
    joint /= joint.sum()
    sample = layout.sample_of(dense_contexts(joint), 2000, np.float32, 1, seed=0)
    assert len(sample.p_x) == 2000
    np.testing.assert_allclose(sample.p_c[:6], joint.sum((0, 2)), atol=3e-3)
    np.testing.assert_allclose(
        ibjax.limits(sample.joint[:, :6])[1], ibjax.limits(joint)[1], atol=0.01
    )


def test_a_tall_table_is_searched_on_a_sample_and_solved_whole():
    rng = np.random.default_rng(0)
    kind = rng.choice(6, 9000, p=[0.5, 0.3, 0.1, 0.05, 0.03, 0.02])
    joint = rng.gamma(30 * np.eye(6)[kind] + 1)[:, :, None]
    joint /= joint.sum()
    solution = ibjax.solve(joint, 1, 6)
    assert solution.converged
    assert solution.objective == pytest.approx(ref.objective(joint, np.eye(6)[kind], 1), abs=1e-5)


def test_chunks_shrink_to_the_memory_there_is(monkeypatch):
    monkeypatch.setattr(jax, "default_backend", lambda: "gpu")
    size = plan.Size(10**6, 21, 21 * 10**6, False, False)
    whole = plan.plan_for(size, 64, 24)
    fitted = [plan.in_chunks_that_fit(whole, size, 24, room) for room in (2e10, 5e9, 1e9)]
    assert [one.chunk for one in fitted] == [24, 6, 1]
    assert plan.floats_needed(size, 24, fitted[1]) <= 5e9


@pytest.mark.parametrize(
    ("kind", "shape", "names"),
    [
        ("dense", (2, 2), ("rows", "lam")),
        ("start", (2, 2), ("lam", "rows")),
        ("sparse", (3,), ("rows",)),
    ],
)
def test_a_mesh_changes_nothing(kind, shape, names):
    # Neither the rows nor the λ divide evenly among the devices.
    joint, lams = ref.random_joint(1, (41, 5, 2)), [0.7, 1.0, 0.9]
    if kind == "sparse":
        joint = documents(np.random.default_rng(0), 401, 1500, 6, 5)
    start = ref.random_encoder(0, 41, 8) if kind == "start" else None
    alone = ibjax.sweep(joint, lams, 8, start=start)
    spread = ibjax.sweep(joint, lams, 8, start=start, mesh=jax.make_mesh(shape, names))
    assert len(spread.encoder.devices()) == np.prod(shape)
    np.testing.assert_allclose(spread.objective, alone.objective, atol=1e-5)
    np.testing.assert_allclose(
        ibjax.objective(joint, spread.encoder, lams), alone.objective, atol=1e-5
    )


@pytest.mark.parametrize("mesh", [2, "x"])
def test_a_mesh_needs_our_axes(mesh):
    with pytest.raises(ValueError, match="named 'lam' or 'rows'"):
        ibjax.solve([[1]], 0.9, mesh=jax.make_mesh((2,), ("x",)) if mesh == "x" else mesh)


PROCESS = """
import sys, jax, numpy as np, ibjax
address, number = sys.argv[1], int(sys.argv[2])
jax.config.update("jax_num_cpu_devices", 2)
jax.distributed.initialize(
    address, 2, number, coordinator_bind_address=address, cluster_detection_method="deactivate"
)
mesh = jax.make_mesh((2, 2), ("rows", "lam"))
found = ibjax.sweep(np.load(sys.argv[3]), [0.7, 1.0, 0.9], 8, mesh=mesh)
print(np.asarray(found.objective).tolist() + [float(np.asarray(found.encoder).sum())])
"""


def test_two_processes_agree_with_one(tmp_path):
    joint = ref.random_joint(1, (41, 5, 2))
    np.save(tmp_path / "joint.npy", joint)
    with socket.create_server(("127.0.0.1", 0)) as free:
        address = f"127.0.0.1:{free.getsockname()[1]}"
    commands = ([sys.executable, "-c", PROCESS, address, n, tmp_path / "joint.npy"] for n in "01")
    processes = [
        subprocess.Popen(command, stdout=subprocess.PIPE, text=True) for command in commands
    ]
    try:
        outputs = [process.communicate(timeout=120)[0] for process in processes]
    finally:
        for process in processes:
            process.kill()
    alone = ibjax.sweep(joint, [0.7, 1.0, 0.9], 8).objective
    for output in outputs:
        *objectives, total = json.loads(output.splitlines()[-1])
        np.testing.assert_allclose(objectives, alone, atol=1e-5)
        assert total == pytest.approx(3 * 41)
