"""`ibjax entropy`: a table's entropies and dependencies."""

import itertools
import json
from typing import Annotated

from typer import Option

import ibjax
from ibjax.cli.options import (
    Bins,
    Columns,
    Encoding,
    Header,
    Method,
    Separator,
    TableFile,
    read_values,
)
from ibjax.cli.output import note, print_table, say


def entropy(
    file: TableFile,
    columns: Columns = None,
    method: Method = "jvhw",
    bins: Bins = 8,
    top: Annotated[int, Option(min=0, help="How many of the strongest pairs to print.")] = 20,
    as_json: Annotated[bool, Option("--json", help="Print every column and pair as JSON.")] = False,
    header: Header = True,
    encoding: Encoding = "utf-8",
    separator: Separator = None,
) -> None:
    """Estimate each column's entropy, and the mutual information of each pair, in bits."""
    from ibjax.info.columns import is_identifier, learn_column
    from ibjax.info.estimators import estimator

    estimator(method)
    frame = read_values(file, columns, encoding, separator, header)
    information = ibjax.info.pairwise_information(frame, method, bins=bins)
    names, bits = list(frame), information.to_numpy().tolist()
    alone = [{"column": name, "entropy": bits[i][i]} for i, name in enumerate(names)]
    text = frame.select_dtypes(exclude="number")
    identifiers = [
        name for name in text if is_identifier(learn_column(text[name], bins)[0], len(text))
    ]
    if identifiers:
        note(f"Note: most rows have a value of their own, so no pairs are shown for {identifiers}")
    pairs = itertools.combinations(
        [i for i, name in enumerate(names) if name not in identifiers], 2
    )
    together = [
        {"first": names[i], "second": names[j], "information": bits[i][j]}
        for i, j in sorted(pairs, key=lambda pair: -bits[pair[0]][pair[1]])
    ]
    if as_json:
        print(json.dumps({"columns": alone, "pairs": together}, indent=2))
        return
    say(f"{len(frame):,} rows of {len(names):,} columns, in bits by the {method} estimator")
    for rows in filter(None, (alone, together[:top])):
        print_table(rows)
