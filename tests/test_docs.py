"""Every example in the docs and the docstrings runs, and prints what it shows."""

import doctest
import importlib
import inspect
import pkgutil
import re
import subprocess
import sys
from pathlib import Path

import jax
import numpy as np
import pytest

import ibjax

ROOT = Path(__file__).parent.parent
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
PACKAGES = "", ".paper", ".fixed_point", ".info", ".learn", ".graph", ".sequence", ".compress"
PUBLIC = {
    f"ibjax{path}.{name}": getattr(package, name)
    for path in (*PACKAGES, ".channel", ".plot")
    for package in [getattr(ibjax, path[1:], ibjax)]
    for name in package.__all__
    if not inspect.ismodule(getattr(package, name))
}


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
@pytest.mark.slow
def test_notebook(notebook):
    program = "from nbclient.cli import main; main()"
    done = subprocess.run(
        [sys.executable, "-c", program, notebook], capture_output=True, check=False
    )
    assert done.returncode == 0, done.stderr.decode()


def test_the_reference_has_every_public_name():
    shown = re.findall(r"^::: (\S+)", (ROOT / "docs/reference.md").read_text("utf-8"), re.M)
    objects = [PUBLIC[name] for name in shown]
    assert [name for name, one in PUBLIC.items() if one not in objects] == []


@pytest.mark.filterwarnings("ignore:More than 20 figures")
def test_docstrings(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    names = [module.name for module in pkgutil.walk_packages(ibjax.__path__, "ibjax.")]
    known = {"ibjax": ibjax, "jax": jax, "np": np}
    results = [doctest.testmod(importlib.import_module(name), extraglobs=known) for name in names]
    assert sum(result.attempted for result in results)
    assert not sum(result.failed for result in results)


def test_every_public_method_has_a_signature_that_can_be_read():
    """`jit` and `help` read it, and would fail on a type that is imported only for checking."""
    methods = [own for one in PUBLIC.values() if inspect.isclass(one) for own in vars(one).values()]
    assert len([inspect.signature(one) for one in methods if inspect.isfunction(one)]) > 50


@pytest.mark.parametrize("name", PUBLIC)
def test_a_public_function_has_real_types_and_a_whole_docstring(name):
    if inspect.isfunction(function := PUBLIC[name]):
        text = inspect.getdoc(function)
        arguments = inspect.signature(function).parameters
        assert [own for own in arguments if f"\n    {own}: " not in text] == []
        assert "\nReturns:\n" in text
        assert "\nExamples:\n" in text
        assert "Any" not in str(inspect.signature(function))
    else:
        assert function.__doc__
