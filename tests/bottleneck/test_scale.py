"""Many rows, little memory, several devices and several processes."""

import json
import socket
import subprocess
import sys

import jax
import numpy as np
import pytest

import ibjax
from ibjax.bottleneck import optimise
from ibjax.bottleneck.kernel.table import flatten
from ibjax.bottleneck.runtime import memory, sizes
from ibjax.bottleneck.search.rows import distinct_rows, sample_rows
from ibjax.bottleneck.solver import request_for
from ibjax.checks import documents
from tests import reference as ref


@pytest.mark.parametrize("rows", [127, 128, 129, 1000])
def test_tiles_of_rows_add_up_to_the_whole(rows):
    joint = ref.random_joint(0, (rows, 4, 2))
    found = ibjax.solve(joint, 0.9, 5)
    assert (found.rate, found.relevance) == pytest.approx(
        ref.scores(joint, found.encoder), abs=1e-5
    )
    np.testing.assert_allclose(ref.iterate(joint, found.encoder, 0.9, 1), found.encoder, atol=1e-3)


def test_a_sample_stands_for_all_the_rows():
    joint = ref.random_joint(0, (20_000, 6, 1), 0.3) / np.arange(1, 20_001)[:, None, None]
    joint /= joint.sum()
    rng = np.random.default_rng(0)
    sample, count = sample_rows(
        distinct_rows(flatten(joint), joint.dtype, rng).table, 2000, 2000, rng
    )
    assert count == pytest.approx(2000, abs=2)
    np.testing.assert_allclose(sample.joint.sum(0), joint.sum((0, 2)), atol=3e-3)
    np.testing.assert_allclose(ibjax.limits(sample.joint)[1], ibjax.limits(joint)[1], atol=0.01)


def test_a_tall_table_is_searched_on_a_sample_and_solved_whole():
    rng = np.random.default_rng(0)
    kind = rng.choice(6, 9000, p=[0.5, 0.3, 0.1, 0.05, 0.03, 0.02])
    joint = rng.gamma(30 * np.eye(6)[kind] + 1)[:, :, None]
    joint /= joint.sum()
    solution = ibjax.solve(joint, 1, 6)
    assert solution.converged
    assert solution.objective == pytest.approx(ref.objective(joint, np.eye(6)[kind], 1), abs=1e-5)


def test_chunks_shrink_to_the_memory_there_is(monkeypatch):
    monkeypatch.setattr(sizes, "is_accelerator", lambda device: True)
    joint, lams = np.broadcast_to(np.float32(1), (10**6, 20, 1)), np.ones(24, np.float32)
    table, request = flatten(joint), request_for(joint, 64)

    def lanes(room):
        monkeypatch.setattr(memory, "room", lambda device: room)
        size = optimise.class_of(table, 10**6, lams, request, shards=1)
        assert 4 * optimise.floats_needed(table, size, 10**6, 24, request) <= room
        return size.lanes

    assert 24 <= lanes(2e11) > lanes(5e10) > lanes(3.5e10) >= 1
    with pytest.raises(ValueError, match="too large"):
        lanes(1e9)


def test_the_limits_of_containers_and_of_slurm_count(tmp_path, monkeypatch):
    limits = {
        "job/memory.max": "3000",
        "job/step/memory.max": "max",
        "memory/old/memory.limit_in_bytes": "2000",
        "other/memory.max": "1",
    }
    for name, limit in limits.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(f"{limit}\n")
    assert list(memory.cgroup_limits("0::/job/step\n", tmp_path)) == [3000]
    assert list(memory.cgroup_limits("5:cpu:/other\n4:memory:/old\n", tmp_path)) == [2000]

    monkeypatch.setenv("SLURM_MEM_PER_NODE", "100")
    monkeypatch.setattr(memory, "host_memory", memory.host_memory.__wrapped__)
    with pytest.raises(ValueError, match=r"over the limit of 0\.1 GB"):
        ibjax.solve(np.ones((5000, 2)), 0.9)


@pytest.mark.parametrize(
    ("kind", "shape", "names"),
    [
        ("dense", (2, 2), ("rows", "lam")),
        ("start", (2, 2), ("lam", "rows")),
        ("sparse", (3,), ("rows",)),
    ],
)
@pytest.mark.slow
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


def test_a_mesh_of_one_device():
    joint = ref.random_joint(1, (41, 5, 2))
    found = ibjax.solve(joint, 0.9, 8, mesh=jax.make_mesh((1,), ("rows",)))
    assert found.objective == pytest.approx(float(ibjax.solve(joint, 0.9, 8).objective), abs=1e-5)


@pytest.mark.parametrize("mesh", [2, "x"])
def test_a_mesh_needs_our_axes(mesh):
    with pytest.raises(ValueError, match="named 'lam' or 'rows'"):
        ibjax.solve([[1]], 0.9, mesh=jax.make_mesh((1,), ("x",)) if mesh == "x" else mesh)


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


@pytest.mark.slow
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
