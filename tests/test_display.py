import jax
import numpy as np
import pandas as pd
import pytest

import ibjax

HOSTILE = "<script>$x$\x1b[2J"
TABLE = pd.DataFrame([[9, 1], [1, 9], [8, 2]], index=[HOSTILE, "b", "c"], columns=[HOSTILE, "y"])
LABELLED = {
    "solution": lambda: ibjax.solve(TABLE, 0.9),
    "joint": lambda: ibjax.count([HOSTILE, *map(str, range(999))], [HOSTILE, "y"] * 500),
}
OTHERS = {
    "sweep": lambda: ibjax.curve(TABLE),
    "sparse": lambda: ibjax.count(range(3000), range(3000), np.arange(3000) % 2),
    "margin": lambda: ibjax.count(range(50)),
    "efficiency": lambda: ibjax.efficiency(TABLE, [np.eye(3)] * 50),
    "frontier": lambda: ibjax.relevance_at(TABLE, np.linspace(0, 1, 40).reshape(4, 10)),
    "hierarchy": lambda: ibjax.agglomerate(np.eye(30) + 1),
    "capacity": lambda: ibjax.capacity(np.eye(30)),
    "posteriors": lambda: ibjax.paper.posteriors(TABLE, np.eye(3)),
    "no transition": lambda: ibjax.transitions(np.ones((2, 2))),
}


@pytest.mark.parametrize("name", LABELLED | OTHERS)
def test_results_are_short_and_labels_stay_text(name):
    result = (LABELLED | OTHERS)[name]()
    text, page = repr(result), result._repr_html_()
    assert text.startswith(type(result).__name__)
    assert len(text.splitlines()) <= 13
    assert len(text) < 1500
    assert "\x1b" not in text + page
    assert "<script" not in page
    assert "$x" not in page
    assert ("&lt;script&gt;" in page) == (name in LABELLED)


def test_a_result_prints_while_it_is_traced_or_mapped_over():
    seen = []
    jax.eval_shape(lambda s: seen.append(repr(s)), solution := ibjax.solve(TABLE, 0.9))
    assert "encoder=[3, 3]" in seen[0]
    assert "encoder=(3, 3)" in repr(jax.tree.map(np.shape, solution))
