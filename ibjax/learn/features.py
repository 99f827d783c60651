"""Any table of samples, as numbers on one scale and as numbered categories."""

from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy.special import ndtr, ndtri

from ibjax.info.columns import Column, codes_of, learn_column
from ibjax.info.counting import count
from ibjax.info.estimates import estimate_mutual_information
from ibjax.info.parsing import is_text, parse_text

# A number is standardised, and clipped at the first many deviations. If its tail goes past the
# second, it is replaced by the normal score of its rank, between these quantiles.
CLIPPED, LONG_TAIL = 8, 4
QUANTILES = ndtr(np.linspace(-3, 3, 25))
# Whole numbers may be names. They are taken for categories too if, among so many neighbouring
# values, which one it is still says this many bits about the target.
NEIGHBOURS, LEAST_BITS = 4, 0.01
MOST_CATEGORIES = 10_000
# Text that reads as more different numbers than this is a quantity.
FEW_NUMBERS = 16


class Feature(NamedTuple):
    """How one column is read. It may be both a number and a category."""

    knots: np.ndarray  # empty unless it is a number
    scores: np.ndarray
    labels: np.ndarray  # the categories, if any
    has_gaps: bool


class Inputs(NamedTuple):
    numbers: np.ndarray  # [N, F]
    codes: np.ndarray  # [N, K], numbered across the columns; 0 is a value never seen

    def part(self, chosen: np.ndarray | slice) -> Inputs:
        return Inputs(self.numbers[chosen], self.codes[chosen])


def numbers_in(values: pd.Series) -> np.ndarray:
    """With NaN for whatever is no number."""
    if values.dtype.kind in "mM":
        origin = pd.Timestamp(0, tz=values.dt.tz) if values.dtype.kind == "M" else pd.Timedelta(0)
        values = (values - origin).dt.total_seconds()
    elif is_text(values):
        values = parse_text(values, few=len(values))
    return pd.to_numeric(values, errors="coerce").to_numpy(float, na_value=np.nan)


def is_named_by(numbers: np.ndarray, target: np.ndarray) -> bool:
    values, ranks = np.unique(numbers, return_inverse=True)
    if not 2 < len(values) <= len(numbers) / 3 or (values % 1).any():
        return False
    joint = count(ranks % NEIGHBOURS, target, ranks // NEIGHBOURS)
    return estimate_mutual_information(joint) > LEAST_BITS


def learn_feature(values: pd.Series, target: np.ndarray) -> Feature:
    numbers = np.zeros(0) if values.dtype == "category" else numbers_in(values)
    known = np.isfinite(numbers)
    is_number = known.any() and (
        values.dtype.kind in "biufmM" or len(np.unique(numbers[known])) > FEW_NUMBERS
    )
    knots = scores = labels = np.zeros(0)
    if is_number:
        ordered = np.sort(numbers[known])
        knots = np.unique(np.quantile(ordered, QUANTILES, method="nearest"))
        ranks = ordered.searchsorted(knots) + ordered.searchsorted(knots, "right")
        scores, mean, deviation = ndtri(ranks / (2 * len(ordered))), ordered.mean(), ordered.std()
        if abs(knots - mean).max() < LONG_TAIL * deviation < LONG_TAIL * np.ptp(knots):
            scores = np.array([-CLIPPED, CLIPPED], float)
            knots = mean + deviation * scores
    if not is_number or is_named_by(numbers[known], target[known]):
        column, codes = learn_column(values, len(values))
        seen = np.bincount(codes + 1, minlength=len(column.labels) + 1)[1:]
        # A value that is seen once could only be learned by heart.
        common = np.argsort(-seen, kind="stable")[: min(np.sum(seen > 1), MOST_CATEGORIES)]
        labels = column.labels[np.sort(common)]
    return Feature(knots, scores, labels, bool(~known.all() if is_number else values.hasnans))


def categories_in(features: list[Feature]) -> int:
    return 1 + sum(len(feature.labels) + feature.has_gaps for feature in features)


def inputs_of(features: list[Feature], frame: pd.DataFrame) -> Inputs:
    numbers, codes, first = [np.zeros(len(frame))], [np.zeros(len(frame), int)], 1
    for (knots, scores, labels, has_gaps), (name, values) in zip(
        features, frame.items(), strict=True
    ):
        gaps = values.isna().to_numpy()
        if len(knots):
            found = numbers_in(values)
            gaps = np.isnan(found)
            numbers.append(np.nan_to_num(np.interp(found, knots, scores)) * ~gaps)
        if len(labels) or has_gaps:
            own = (
                codes_of(Column(name, labels), values) if len(labels) else np.zeros(len(gaps), int)
            )
            own = np.where(own < len(labels), first + own, 0)
            codes.append(np.where(gaps, has_gaps * (first + len(labels)), own))
        first += len(labels) + has_gaps
    return Inputs(np.stack(numbers, 1, dtype=np.float32), np.stack(codes, 1, dtype=np.int32))
