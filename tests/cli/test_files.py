"""What a command may write over, and what it leaves behind."""

import os
import signal
import stat
import subprocess
import sys
import threading
import time
from pathlib import Path

import pytest

import ibjax

MAIN = sys.executable, "-c", "from ibjax.cli import main; main()"
posix = pytest.mark.skipif(os.name != "posix", reason="needs modes, pipes and signals")


def mode_of(name):
    return stat.S_IMODE(Path(name).stat().st_mode)


@posix
def test_force_writes_through_a_link_and_keeps_the_mode(run):
    Path("real").touch(0o600)
    Path("link").symlink_to("real")
    assert run("graph", "learn", "t.csv", "link", "--force")[0] == 0
    assert (Path("link").is_symlink(), mode_of("real")) == (True, 0o600)
    assert len(ibjax.graph.load("real").names) == 3


@posix
def test_force_writes_into_a_pipe(run):
    run("graph", "learn", "t.csv", "m")
    os.mkfifo("pipe")
    lines = []
    reader = threading.Thread(target=lambda: lines.extend(Path("pipe").read_bytes().splitlines()))
    reader.start()
    assert run("graph", "sample", "m", "pipe", "--force")[0] == 0
    reader.join()
    assert (Path("pipe").is_fifo(), len(lines)) == (True, 11)


@posix
def test_what_comes_of_a_private_file_is_private(run):
    Path("t.csv").chmod(0o600)
    run("compress", "t.csv", "t.ibx", "--coder", "xz")
    run("decompress", "t.ibx", "back")
    run("graph", "learn", "t.csv", "m")
    assert [*map(mode_of, ("t.ibx", "back", "m"))] == [0o600] * 3


@pytest.mark.parametrize("command", ["compress", "graph learn", "text train"])
@pytest.mark.parametrize("out", ["t.csv", "twin"])
def test_no_command_writes_over_its_input(run, command, out):
    before = Path("t.csv").read_bytes()
    os.link("t.csv", "twin")
    assert "is also an input" in run(*command.split(), "t.csv", out, "--force")[2]
    assert Path(out).read_bytes() == before


def test_compress_replaces_only_an_archive(run):
    Path("b.txt").write_text("my only copy")
    assert "not an ibjax archive" in run("compress", "--force", "t.csv", "b.txt")[2]
    assert Path("b.txt").read_text() == "my only copy"
    assert [run("compress", "--force", "b.txt", "b.ibx")[0] for _ in range(2)] == [0, 0]


def test_stdout_in_a_code_page(run):
    Path("t.csv").write_text("λ,中\na,b\na,c\n", "utf-8")
    line = *MAIN, "entropy", "t.csv", "--header"
    out = subprocess.check_output(line, env=os.environ | {"PYTHONIOENCODING": "cp1252"})
    assert "中" in out.decode()


@posix
def test_sigterm_leaves_nothing_behind(tmp_path):
    os.mkfifo(tmp_path / "never written")
    process = subprocess.Popen([*MAIN, "compress", "never written", "out"], cwd=tmp_path)
    while process.poll() is None and not list(tmp_path.glob(".ibjax-*")):
        time.sleep(0.05)
    time.sleep(0.2)
    process.terminate()
    assert process.wait() == 128 + signal.SIGTERM
    assert [path.name for path in tmp_path.iterdir()] == ["never written"]


def test_a_healthy_archive_is_not_called_damaged(monkeypatch):
    def fail(*_):
        raise ValueError("a fault of ours")

    archive = ibjax.compress.compress(b"abc" * 100, coder="xz")
    monkeypatch.setattr(type(ibjax.compress.archive.blocks_in(archive)[0]), "restore", fail)
    with pytest.raises(ValueError, match=r"as it was written.*a fault of ours"):
        ibjax.compress.decompress(archive)
