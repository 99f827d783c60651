"""Every command that reads a table gives one result, however the table was saved."""

from pathlib import Path

import pytest

ROWS = [("Sky", "Size", "Wet")] + [
    (["clear sky", "dull"][i % 2], str(i % 7 // 3), "yn"[i % 2 ^ (i % 5 == 0)]) for i in range(40)
]


def saved(separator=",", end="\n", cell="{}", top=""):
    return top + "".join(separator.join(map(cell.format, row)) + end for row in ROWS)


FORMS = {
    "semicolons": saved(";"),
    "tabs": saved("\t"),
    "quoted": saved(cell='"{}"'),
    "windows": saved(end="\r\n", top="\N{BYTE ORDER MARK}"),
    "old mac": saved(end="\r"),
    "spaces": saved(cell=" {} "),
    "empty rows": saved(end="\n\n,,\n"),
    "title": saved(top="Weather in May\n\n"),
    "padded title": saved(top="Weather in May,,\n"),
    "letter case": saved().replace("Sky,Size,Wet", "SKY,size,wEt"),
}
COMMANDS = [
    "curve t.csv --x Sky --y Wet --no-noise --points 4 --json",
    "entropy t.csv --json",
    "graph learn t.csv model.npz --force",
]


@pytest.mark.filterwarnings("ignore:left out above the table")
@pytest.mark.parametrize("command", COMMANDS)
def test_each_form_gives_the_clean_result(run, command):
    def result(text):
        Path("t.csv").write_bytes(text.encode())
        code, out, _ = run(*command.split())
        return code, out.lower()

    clean = result(saved())
    assert clean[0] == 0
    assert [name for name, text in FORMS.items() if result(text) != clean] == []
