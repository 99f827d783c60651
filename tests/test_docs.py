"""Every example in the docs and the docstrings runs, and prints what it shows."""

import doctest
import importlib
import inspect
import pkgutil
import re
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

import ibjax

ROOT = Path(__file__).parent.parent
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]


@pytest.mark.parametrize(
    "page", [p for p in PAGES if "```py" in p.read_text("utf-8")], ids=lambda p: p.stem
)
def test_page(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    text = page.read_text("utf-8").replace("```\n", "\n")
    test = doctest.DocTestParser().get_doctest(text, {}, page.name, str(page), 0)
    results = doctest.DocTestRunner(optionflags=doctest.NORMALIZE_WHITESPACE).run(test)
    assert results.attempted
    assert not results.failed
    assert "```python" not in text, "write examples as pycon, so that they run"


@pytest.mark.parametrize(
    "notebook", sorted(ROOT.glob("docs/notebooks/*.ipynb")), ids=lambda p: p.stem
)
def test_notebook(notebook):
    program = "from nbclient.cli import main; main()"
    done = subprocess.run(
        [sys.executable, "-c", program, notebook], capture_output=True, check=False
    )
    assert done.returncode == 0, done.stderr.decode()


def test_the_reference_has_every_public_name():
    reference = (ROOT / "docs/reference.md").read_text("utf-8")
    names = [*ibjax.__all__, *ibjax.info.__all__, *ibjax.learn.__all__, *ibjax.graph.__all__]
    names += [*ibjax.sequence.__all__, *ibjax.compress.__all__, *ibjax.channel.__all__]
    names += ibjax.plot.__all__
    assert [name for name in names if not re.search(rf"`(\w+\.)?{name}\b", reference)] == []


@pytest.mark.filterwarnings("ignore:More than 20 figures")
def test_docstrings(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    names = [module.name for module in pkgutil.walk_packages(ibjax.__path__, "ibjax.")]
    known = {"ibjax": ibjax, "np": np}
    results = [doctest.testmod(importlib.import_module(name), extraglobs=known) for name in names]
    assert sum(result.attempted for result in results)
    assert not sum(result.failed for result in results)


def test_every_public_signature_can_be_read():
    """`jit` and `help` read it, and would fail on a type that is imported only for checking."""
    packages = ibjax, ibjax.info, ibjax.graph, ibjax.sequence, ibjax.learn, ibjax.channel
    found = [getattr(package, name) for package in packages for name in package.__all__]
    found += [method for one in found if inspect.isclass(one) for method in vars(one).values()]
    assert all(inspect.signature(one) for one in found if inspect.isfunction(one))
