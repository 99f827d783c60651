import sys

import pytest

from ibjax import cli

HOSTILE = "[/red]\x1b[2J$x^$"


@pytest.fixture
def run(monkeypatch, capsys, tmp_path):
    """Run the command in this process, beside a file of samples of a BSC(0.1)."""
    rows = [f"{HOSTILE},0,k"] * 90 + [f"{HOSTILE},1,k"] * 10 + ["b,0,k"] * 10 + ["b,1,k"] * 90
    (tmp_path / "t.csv").write_text("\n".join(["$in^$,out,same", *rows]))
    monkeypatch.chdir(tmp_path)

    def run(*arguments):
        monkeypatch.setattr(sys, "argv", ["ibjax", *arguments])
        with pytest.raises(SystemExit) as stop:
            cli.main()
        return stop.value.code, *capsys.readouterr()

    return run
