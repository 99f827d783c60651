"""A network as text for other programs."""

import itertools
import re
from collections.abc import Iterable
from typing import Any

import numpy as np

from ibjax.info.columns import Column


def words(names: Iterable[Any], barred: str, fold: bool) -> list[str]:
    """The names without `barred` characters, and still distinct: in any letter case, if `fold`."""
    found: dict[str, str] = {}
    for name in names:
        word = re.sub(barred, "_", str(name)) or "_"
        while (key := word.lower() if fold else word) in found:
            word += "_"
        found[key] = word
    return list(found.values())


def to_bif(columns: list[Column], parents: list[tuple[int, ...]], tables: list[np.ndarray]) -> str:
    names = words((column.name for column in columns), r"[^\w.-]", fold=True)
    # A single slash is a common part of a value, and a double one would start a comment.
    states = [words(c.labels, r"[^\w.+<>=?/-]|/(?=/)", fold=False) for c in columns]
    lines = ["network ibjax {", "}"]
    for name, own in zip(names, states, strict=True):
        kind = f"  type discrete [ {len(own)} ] {{ {', '.join(own)} }};"
        lines += [f"variable {name} {{", kind, "}"]
    for name, own_parents, table in zip(names, parents, tables, strict=True):
        given = f" | {', '.join(names[i] for i in own_parents)}" if own_parents else ""
        lines.append(f"probability ( {name}{given} ) {{")
        cases = itertools.product(*(states[i] for i in own_parents))
        for case, row in zip(cases, table.reshape(-1, table.shape[-1]).tolist(), strict=True):
            head = f"({', '.join(case)})" if case else "table"
            lines.append(f"  {head} {', '.join(map(repr, row))};")
        lines.append("}")
    return "\n".join(lines) + "\n"


def to_dot(names: list[Any], parents: list[tuple[int, ...]]) -> str:
    quoted = ['"' + re.sub(r'(["\\])', r"\\\1", str(name)) + '"' for name in names]
    edges = [f"{quoted[p]} -> {quoted[child]}" for child, own in enumerate(parents) for p in own]
    return "digraph {\n" + "".join(f"  {line};\n" for line in quoted + edges) + "}\n"
