"""`ibjax entropy`: a table's entropies and dependencies."""

import itertools
import json
import math
from typing import Annotated

from typer import Option

from ibjax.cli import options, reading
from ibjax.cli.output import note, print_table, say


def entropy(
    file: options.TableFile,
    columns: options.Columns = None,
    method: options.Method = None,
    bins: options.Bins = 8,
    top: Annotated[int, Option(min=0, help="How many of the strongest pairs to print.")] = 20,
    as_json: Annotated[bool, Option("--json", help="Print every column and pair as JSON.")] = False,
    missing: options.Missing = None,
    categorical: options.Categorical = None,
    continuous: options.Continuous = None,
    header: options.Header = None,
    encoding: options.Encoding = "utf-8",
    separator: options.Separator = None,
) -> None:
    """Estimate each column's entropy, and the mutual information of each pair, in bits."""
    from ibjax.info.chance import beats_chance
    from ibjax.info.columns import is_identifier, learn_table
    from ibjax.info.estimators import estimator
    from ibjax.info.pairs import pairs_of
    from ibjax.info.tally import Tally

    estimator(method)
    how = reading.Reading(encoding, separator, header, missing, categorical, continuous)
    frame = reading.read_values(file, columns, how, bins)
    learned, codes = learn_table(frame, bins)
    names, tally = list(frame), Tally(codes)
    pairs = pairs_of(tally, method)
    bits = [[None if math.isnan(value) else value for value in row] for row in pairs.bits.tolist()]
    alone = [{"column": name, "entropy": bits[i][i]} for i, name in enumerate(names)]

    paired = [i for i, column in enumerate(learned) if not is_identifier(column, len(frame))]
    if identifiers := [name for i, name in enumerate(names) if i not in paired]:
        note(f"Note: most rows have a value of their own, so no pairs are shown for {identifiers}")
    passes = beats_chance(pairs.p_values).tolist()
    together = [
        {"first": names[i], "second": names[j], "information": bits[i][j]}
        | ({} if method else {"beats_chance": passes[i][j]})
        for i, j in sorted(
            itertools.combinations(paired, 2), key=lambda p: -(bits[p[0]][p[1]] or 0)
        )
    ]
    if as_json:
        print(json.dumps({"columns": alone, "pairs": together}, indent=2))
        return
    way = f"by the {method} estimator" if method else "and corrected for chance"
    say(f"{len(frame):,} rows of {len(names):,} columns, in bits {way}")
    for rows in filter(None, (alone, together[:top])):
        print_table(rows)
