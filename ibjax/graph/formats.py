"""A network as text: BIF to and from other programs, and DOT for Graphviz."""

import graphlib
import gzip
import itertools
import math
import re
import unicodedata
import zlib
from collections.abc import Hashable, Iterable
from pathlib import Path

import numpy as np

from ibjax.graph.constraints import Parents
from ibjax.info.columns import Column

# Signs that tell values apart, such as <=50K and >50K, but that BIF's readers do not take.
SIGNS = {"<=": "le_", ">=": "ge_", "<": "lt_", ">": "gt_", "+": "_plus", "?": "unknown"}
KEYWORDS = {
    "network",
    "variable",
    "probability",
    "property",
    "type",
    "discrete",
    "default",
    "table",
}
# Published networks round their probabilities.
ROUNDING = 0.02


def words(names: Iterable[Hashable], are_values: bool) -> list[str]:
    """As words that pyAgrum and pgmpy both read, and still distinct."""
    found: dict[str, str] = {}
    for name in names:
        word = re.sub(r"[<>]=?|[+?]", lambda sign: SIGNS[sign[0]], str(name))
        word = re.sub(r"[^\w.-]", "_", unicodedata.normalize("NFKD", word), flags=re.ASCII)
        is_number = are_values and word.isdecimal()
        if not is_number and (not re.match("[a-zA-Z_]", word) or word in KEYWORDS):
            word = f"_{word}"
        while (key := word if are_values else word.lower()) in found:
            word = f"_{word}"
        found[key] = word
    return list(found.values())


def to_bif(columns: list[Column], parents: Parents, tables: list[np.ndarray]) -> str:
    names = words((column.name for column in columns), are_values=False)
    # A variable needs two values, so a constant gets a second that never occurs.
    labels = [[*c.labels, "other"] if len(c.labels) == 1 else c.labels for c in columns]
    states = [words(own, are_values=True) for own in labels]
    tables = [
        np.pad(t, [(0, int(size == 1)) for size in t.shape[:-1]] + [(0, 0)], "edge") for t in tables
    ]
    tables = [np.concatenate([t, 0 * t], -1) if t.shape[-1] == 1 else t for t in tables]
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


def items_of(text: str) -> list[str]:
    """Split at commas or, in the older style, at spaces."""
    parts = text.split(",") if "," in text else re.findall(r'"[^"]*"|\S+', text)
    return [part.strip().strip('"') for part in parts if part.strip()]


def table_of(body: str, family: list[str], states: dict[str, list[str]]) -> np.ndarray:
    """[*parents, child], from the entries of one `probability` block."""
    child, *parents = family
    shape = [len(states[name]) for name in (*parents, child)]
    if math.prod(shape) > 10**7:
        raise ValueError(f"the table of {child!r} has over ten million cells")
    table = np.full(shape, np.nan)
    for kind, case, text in re.findall(r"(?:(table|default)\b|\(([^;]*)\))([^;]*);", body):
        numbers = np.array(text.replace(",", " ").split(), float)
        if kind == "table":  # The child's value changes slowest.
            table[...] = np.moveaxis(numbers.reshape(shape[-1], *shape[:-1]), 0, -1)
        elif kind:
            table[np.isnan(table[..., 0])] = numbers.reshape(shape[-1])
        else:
            own = zip(
                parents, items_of(case) if len(parents) > 1 else [case.strip(' "')], strict=True
            )
            table[tuple(states[name].index(v) for name, v in own)] = numbers.reshape(shape[-1])
    if not ((table >= 0).all() and (abs(table.sum(-1) - 1) < ROUNDING).all()):
        raise ValueError(f"the probabilities of {child!r} are incomplete, or do not sum to 1")
    return table / table.sum(-1, keepdims=True)


def from_bif(text: str) -> tuple[list[Column], Parents, list[np.ndarray]]:
    text = re.sub(r"(?s)/\*.*?\*/|//[^\n]*|(?<=[{;])\s*property\b[^;]*(?=;)", "", text)
    declared = re.findall(r"\bvariable\s+([^{]+?)\s*\{[\s;]*type[^{]*\{([^}]*)\}", text)
    states = {name.strip('"'): items_of(values) for name, values in declared}
    families, tables = {}, {}
    for head, body in re.findall(r"\bprobability\s*\(([^)]*)\)\s*\{([^}]*)\}", text):
        family = [name.strip('"') for name in re.findall(r'"[^"]*"|[^\s,|]+', head)] or [""]
        if unknown := [name for name in family if name not in states]:
            raise ValueError(f"variable {unknown[0]!r} is not declared")
        families[family[0]], tables[family[0]] = family[1:], table_of(body, family, states)
    if not states or len(states) < len(declared) or len(tables) < len(states):
        raise ValueError("each variable must be declared once, and have its probabilities")
    graphlib.TopologicalSorter(families).prepare()
    names = list(states)
    columns = [Column(name, np.array(states[name], object)) for name in names]
    parents = [tuple(map(names.index, families[name])) for name in names]
    return columns, parents, [tables[name] for name in names]


def read_bif(path: Path) -> tuple[list[Column], Parents, list[np.ndarray]]:
    data = path.read_bytes()
    try:
        return from_bif((gzip.decompress(data) if path.suffix.lower() == ".gz" else data).decode())
    except (ValueError, EOFError, gzip.BadGzipFile, zlib.error) as error:
        raise ValueError(f"cannot read {path} as BIF: {error}") from error


def to_dot(names: list[Hashable], parents: Parents) -> str:
    quoted = ['"' + re.sub(r'(["\\])', r"\\\1", str(name)) + '"' for name in names]
    edges = [f"{quoted[p]} -> {quoted[child]}" for child, own in enumerate(parents) for p in own]
    return "digraph {\n" + "".join(f"  {line};\n" for line in quoted + edges) + "}\n"
