"""What holds across all the parts."""

import inspect
import re
import subprocess
import sys
from pathlib import Path

import typer.main

import ibjax
from experiments.benchmarks.commands import COMMANDS
from ibjax import cli

ROOT = Path(__file__).parent.parent


def test_the_benchmark_has_every_command():
    top = typer.main.get_command(cli.app).commands
    names = [f"{a} {b}".strip() for a, one in top.items() for b in getattr(one, "commands", [""])]
    assert len(names) > 12
    assert set(names) <= set(COMMANDS)


def test_the_benchmark_has_every_public_function():
    jobs = (ROOT / "experiments/benchmarks/jobs.py").read_text("utf-8")
    packages = (
        ibjax,
        ibjax.info,
        ibjax.learn,
        ibjax.graph,
        ibjax.sequence,
        ibjax.compress,
        ibjax.channel,
    )
    names = {n for p in packages for n in p.__all__ if inspect.isfunction(getattr(p, n))}
    # The commands time all of these, but for one more way to load a file.
    in_commands = {
        "load",
        "load_joint_code",
        "coders_in",
        "train_picture_codec",
        "train_feedback_code",
    }
    assert {n for n in names if not re.search(rf"\.{n}\b", jobs)} == in_commands


def test_help_and_tables_do_not_wait_for_jax():
    program = (
        "import sys; import ibjax.cli; assert 'numpy' not in sys.modules; "
        "import ibjax.graph; ibjax.info.pairwise_information; ibjax.compress.compress_picture; "
        "ibjax.sequence.load; assert 'jax' not in sys.modules"
    )
    subprocess.run([sys.executable, "-c", program], check=True)


def test_a_table_is_a_jax_value_and_the_solver_may_first_load_under_jit():
    program = (
        "import ibjax; joint = ibjax.count('aab', 'xxy'); import jax; "
        "jax.jit(lambda table: ibjax.limits(table))(joint); "
        "assert ibjax.solve(joint, 0.9).converged"
    )
    subprocess.run([sys.executable, "-c", program], check=True)


def test_without_constriction_only_compression_fails(tmp_path):
    program = "import sys; sys.modules['constriction'] = None; from ibjax.cli import main; main()"
    (tmp_path / "t.csv").write_text("a,b\n" + "1,x\n2,y\n" * 50)

    def run(*arguments):
        command = [sys.executable, "-c", program, *arguments]
        return subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, check=False)

    assert run("entropy", "t.csv").returncode == 0
    assert "Error: compression needs the constriction package" in run("compress", "t.csv").stderr
