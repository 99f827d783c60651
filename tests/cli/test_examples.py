"""The shell examples in the docs run as they are written."""

import re
import shlex
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from PIL import Image
from sklearn.datasets import load_sample_image

import ibjax
from ibjax.compress.pictures.weights import chosen

DOCS = Path(__file__).parents[2] / "docs"
BLOCKS = {
    page.stem: "".join(blocks)
    for page in sorted(DOCS.glob("*.md"))
    if (blocks := re.findall(r"```sh\n(.*?)```", page.read_text("utf-8"), re.S))
}


@pytest.mark.slow
@pytest.mark.parametrize("page", BLOCKS)
def test_shell_examples(page, run, monkeypatch):
    rng = np.random.default_rng(0)
    values = {"species": ["gull", "dove"], "damage": ["none", "some"], "size": ["large", "small"]}
    values["phase"] = ["climb", "landing"]
    table = pd.DataFrame({name: rng.choice(own, 300) for name, own in values.items()})
    table.to_csv("strikes.csv", index=False)
    for name in "train.txt", "test.txt":
        Path(name).write_text("the price of oil rose\nthe price of gold fell\n" * 20)
    Image.fromarray(load_sample_image("flower.jpg")[100:260, 200:360]).save("photo.png")
    # These take minutes, and have tests of their own.
    monkeypatch.setattr(ibjax.compress, "train_picture_codec", lambda *_, **__: chosen(None, False))
    code = ibjax.channel.load_feedback_code(10)
    monkeypatch.setattr(ibjax.channel, "train_feedback_code", lambda *_, **__: code)
    for line in BLOCKS[page].splitlines():
        program, *arguments = shlex.split(line, comments=True)
        assert program == "ibjax"
        if arguments != ["verify"]:
            status, _, errors = run(*arguments)
            assert status == 0, (line, errors)
