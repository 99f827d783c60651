"""What people expect from having used xz."""

import os
import subprocess
import sys
from pathlib import Path

MAIN = [sys.executable, "-c", "from ibjax.cli import main; main()"]


def test_names_modes_and_times(run):
    original, archive = Path("t.csv"), Path("t.csv.ibx")
    content = original.read_bytes()
    original.chmod(0o750)
    os.utime(original, (1e9, 1e9))
    assert run("compress", "t.csv")[0] == 0
    assert "pass --force" in run("decompress", "t.csv.ibx")[2]
    original.unlink()
    assert run("decompress", "t.csv.ibx")[0] == 0
    assert original.read_bytes() == content
    for file in original, archive:
        assert (file.stat().st_mode & 0o777, file.stat().st_mtime) == (0o750, 1e9)
    archive.rename("nameless")
    assert "name the file to write" in run("decompress", "nameless")[2]


def test_a_test_writes_nothing(run):
    run("compress", "t.csv")
    Path("cut.ibx").write_bytes(Path("t.csv.ibx").read_bytes()[:-1])
    assert [run("decompress", "-t", name)[0] for name in ("t.csv.ibx", "cut.ibx")] == [0, 1]
    assert sorted(os.listdir()) == ["cut.ibx", "t.csv", "t.csv.ibx"]


def test_a_pipe_there_and_back_without_jax(tmp_path):
    data = piped = b"".join(b"%d,%d\r\n" % (i, i * i % 97) for i in range(500))
    for command in "compress", "decompress":
        arguments = [MAIN[0], "-X", "importtime", *MAIN[1:], command, "-"]
        done = subprocess.run(arguments, input=piped, capture_output=True, check=True, cwd=tmp_path)
        piped = done.stdout
        assert b" jax\n" not in done.stderr
    assert piped == data
    assert not list(tmp_path.iterdir())
