"""From a user's table to the counts, or the features, that `ibjax curve` solves."""

from typing import NamedTuple

import numpy as np
import pandas as pd

from ibjax.cli.output import note
from ibjax.cli.reading import Reading, parsed
from ibjax.info.columns import BINS, MOST_INTEGERS, Column, learn_column, spelling, warn_of_bins
from ibjax.info.counting import count
from ibjax.info.joint import Joint
from ibjax.info.parsing import to_numbers
from ibjax.info.values import MISSING


class Roles(NamedTuple):
    """The names of the columns."""

    x: list[str]
    y: str
    z: str | None
    weights: str | None

    @property
    def variables(self) -> list[str]:
        return [*self.x, self.y, *filter(None, [self.z])]

    @property
    def names(self) -> list[str]:
        return list(dict.fromkeys([*self.variables, *filter(None, [self.weights])]))


class Features(NamedTuple):
    x: pd.DataFrame
    y: pd.Series
    z: pd.Series | None
    weights: np.ndarray | None


def to_weights(column: pd.Series) -> np.ndarray:
    numbers = to_numbers(column)
    if (unread := column[~(numbers >= 0)]).size:
        raise ValueError(
            f"column {column.name!r} must hold weights of 0 or more, but has {unread.iloc[0]!r}"
        )
    return numbers.to_numpy()


def labelled(values: pd.Series, column: Column, codes: np.ndarray) -> pd.Series:
    """As ordered categories of text. A bin is named by its range, and missing is one more value."""
    if not len(column.labels):
        raise ValueError(f"column {column.name!r} has no values")
    names = [label if isinstance(label, str) else spelling(label) for label in column.labels]
    if column.bins:
        ranges = pd.to_numeric(values, errors="coerce").groupby(codes).agg(["min", "max"])
        for code, low, high in ranges.loc[0 : column.bins - 1].itertuples():
            names[code] = f"{low:.15g}" + (f" to {high:.15g}" if high > low else "")
    names.append("" if all(isinstance(label, str) for label in column.labels) else "NA")
    return pd.Series(pd.Categorical.from_codes(codes % len(names), names), name=column.name)


def joint_of(
    text: pd.DataFrame, roles: Roles, how: Reading, bins: int | None, series: bool = False
) -> Joint:
    """If `bins` is given, it is for every column of more numbers than that, whole or not."""
    weights = to_weights(text[roles.weights]) if roles.weights else np.ones(len(text), int)
    frame = parsed(text[list(dict.fromkeys(roles.variables))], how, bins or BINS)
    learned = {
        name: learn_column(values, bins or BINS, bins or MOST_INTEGERS)
        for name, values in frame.items()
    }
    if bins is None:
        warn_of_bins((column for column, _ in learned.values()), BINS)
    samples = pd.DataFrame({name: labelled(frame[name], *own) for name, own in learned.items()})

    # Were blanks a value in both, X would seem to say much about Y by being blank with it.
    no_x = np.any([learned[name][1] == MISSING for name in roles.x], 0)
    no_y = learned[roles.y][1] == MISSING
    if (no_x & no_y).any():
        kept = ~(no_x | no_y)
        if not kept.any():
            raise ValueError("no row has both X and Y")
        note(
            f"Note: X and Y are blank together, so {np.sum(~kept):,} rows with a blank are left out"
        )
        samples, weights = samples[kept], weights[kept]
    others = (samples[name] for name in roles.variables[len(roles.x) :])
    return count(
        samples[roles.x], *others, weights=weights if roles.weights else None, series=series
    )


def features_of(text: pd.DataFrame, roles: Roles, how: Reading) -> Features | None:
    """If several columns of X are continuous. Their bins together would make most rows unique."""
    if len(x := list(dict.fromkeys(roles.x))) < 2:
        return None
    frame = parsed(text[list(dict.fromkeys(roles.variables))], how, BINS)
    if sum(bool(learn_column(frame[name], BINS, MOST_INTEGERS)[0].bins) for name in x) < 2:
        return None
    kept = frame[roles.variables[len(roles.x) :]].notna().all(axis=1)
    if not kept.all():
        note(f"Note: {np.sum(~kept):,} rows with a blank in Y or Z are left out")

    def target(name: str) -> pd.Series:
        values = frame[name][kept]
        return (
            values.astype(float)
            if learn_column(values, BINS, MOST_INTEGERS)[0].bins and values.dtype.kind in "fi"
            else values
        )

    weights = to_weights(text[roles.weights])[kept] if roles.weights else None
    return Features(frame[x][kept], target(roles.y), target(roles.z) if roles.z else None, weights)
