"""A learned distribution over a table's columns, and its uses."""

import dataclasses
import functools
import graphlib
import math
from collections.abc import Hashable, Mapping, Sequence
from pathlib import Path

import numpy as np
import pandas as pd

from ibjax.files import PathLike
from ibjax.graph import formats, inference
from ibjax.graph.inference import Channels, Question
from ibjax.graph.noise import Noise, likelihoods
from ibjax.info.columns import Column, codes_of, is_identifier, values_of
from ibjax.info.values import MISSING, FrameLike, as_frame
from ibjax.inputs import as_count
from ibjax.saving import load_model, save_model
from ibjax.seeds import Seed, as_seed

# An error lists this many of a column's values.
SHOWN_VALUES = 20


def family_counts(codes: np.ndarray, sizes: list[int], family: Sequence[int]) -> np.ndarray:
    """Over the rows that have all these columns."""
    part, shape = codes[list(family)], [sizes[i] for i in family]
    if part.min() == MISSING:
        part = part[:, (part != MISSING).all(0)]
    return np.bincount(np.ravel_multi_index(part, shape), minlength=math.prod(shape)).reshape(shape)


@dataclasses.dataclass(frozen=True, eq=False, repr=False)
class Network:
    """P(row) = Π P(column | its parents). Frames are matched to it by their columns' names.

    A missing cell is summed over. A category that training never saw is too, and in `log_prob`
    it also costs as much as one seen half a time.
    """

    columns: list[Column]
    parents: list[tuple[int, ...]]
    tables: list[np.ndarray]  # [*parents, column]
    rows: int  # that it was learned from; 0 if unknown

    def __repr__(self) -> str:
        return f"Network({len(self.columns)} columns, {len(self.edges)} edges)"

    @property
    def names(self) -> list[Hashable]:
        return [column.name for column in self.columns]

    @property
    def edges(self) -> list[tuple[Hashable, Hashable]]:
        """As (parent, child) names."""
        names = self.names
        return [(names[p], names[child]) for child, own in enumerate(self.parents) for p in own]

    @functools.cached_property
    def is_exact(self) -> bool:
        """Whether inference is, however many cells of a row are unknown. It always is on a tree."""
        return inference.is_always_exact(self.parents, self._sizes, self._linked)

    def table(self, column: Hashable) -> pd.DataFrame:
        """P(column | parents), with a row for each combination of the parents."""
        i = self._place(column)
        own = [self.columns[parent] for parent in self.parents[i]]
        index = (
            pd.MultiIndex.from_product([p.labels for p in own], names=[p.name for p in own])
            if own
            else None
        )
        return pd.DataFrame(
            self.tables[i].reshape(-1, self._sizes[i]), index, self.columns[i].labels
        )

    def log_prob(self, frame: FrameLike) -> np.ndarray:
        """The natural logarithm of each row's probability. A binned number counts as its bin."""
        codes, unseen = self._encode(as_frame(frame))
        logs = unseen.sum(0) * math.log(0.5 / (self.rows + 1))
        return logs + inference.log_prob(self.parents, self.tables, codes)

    def bic(self, frame: FrameLike) -> float:
        """The graph's BIC in nats: its best log-likelihood, less ½·log N for each parameter."""
        codes, score = self._encode(as_frame(frame))[0], 0.0
        for i, own in enumerate(self.parents):
            counts = family_counts(codes, self._sizes, (*own, i))
            score += np.sum(counts * np.log(counts.clip(1) / counts.sum(-1, keepdims=True).clip(1)))
            score -= math.log(codes.shape[1]) / 2 * (counts.size - counts[..., 0].size)
        return float(score)

    def sample(self, rows: int = 1, seed: Seed | Sequence[int] = 0) -> pd.DataFrame:
        """New rows. A binned column gives numbers from within its bins."""
        rows = as_count(rows, "rows", 0)
        rng = np.random.default_rng(seed if isinstance(seed, Sequence) else as_seed(seed))
        codes = np.zeros((len(self.columns), rows), np.int32)
        for i in graphlib.TopologicalSorter(dict(enumerate(self.parents))).static_order():
            table, given = self.tables[i], codes[list(self.parents[i])]
            row = np.ravel_multi_index(given, table.shape[:-1]) if len(given) else 0
            # Each row of the table sums to one, so row r's running total goes from r to r + 1.
            place = table.cumsum().searchsorted(row + rng.random(rows), "right")
            codes[i] = (place - row * table.shape[-1]).clip(0, table.shape[-1] - 1)
        return pd.DataFrame(
            {c.name: values_of(c, own, rng) for c, own in zip(self.columns, codes, strict=True)}
        )

    def predict_proba(self, frame: FrameLike, column: Hashable) -> pd.DataFrame:
        """The distribution of one column, given the rest of each row. It need not be in `frame`."""
        frame, i = as_frame(frame), self._place(column)
        chances = self._posterior(self._encode(frame, i)[0], i)
        return pd.DataFrame(chances, frame.index, self.columns[i].labels)

    def query(self, column: Hashable, evidence: Mapping | None = None) -> pd.Series:
        """P(column | evidence), by the column's values; by its bins' medians if it is binned.

        `evidence` maps the names of any other columns to their values.
        """
        i, codes = self._place(column), np.full((len(self.columns), 1), MISSING, np.int32)
        for name, value in (evidence or {}).items():
            j, given = self._place(name), pd.Series([value], name=name)
            if j == i:
                raise ValueError(f"column {name!r} is both asked for and given as evidence")
            codes[j] = codes_of(self.columns[j], given)
            if codes[j, 0] == self._sizes[j]:
                raise self._unknown(j, given)
        may_be_impossible = not all(table.all() for table in self.tables)
        if may_be_impossible and inference.log_prob(self.parents, self.tables, codes) == -np.inf:
            raise ValueError(f"the evidence {evidence} has probability zero")
        return pd.Series(self._posterior(codes, i)[0], self.columns[i].labels, name=column)

    def predict(self, frame: FrameLike, column: Hashable) -> pd.Series:
        """The most probable value of one column, given the rest of each row."""
        frame, i = as_frame(frame), self._place(column)
        best = self._most_probable(self._encode(frame, i)[0], {i})
        return pd.Series(self.columns[i].labels[best[i]], frame.index, name=column)

    def impute(self, frame: FrameLike) -> pd.DataFrame:
        """A copy, with each missing cell given its most probable value."""
        frame = as_frame(frame)
        codes, unseen = self._encode(frame)
        gaps = (codes == MISSING) & ~unseen
        best = self._most_probable(codes, set(np.flatnonzero(gaps.any(1)).tolist()))
        return self._replace(frame, best, gaps)

    def denoise(self, frame: FrameLike, noise: Noise | Mapping[Hashable, Noise]) -> pd.DataFrame:
        """A copy, with each noisy cell given its most probable true value.

        `noise` is the chance that a cell was swapped for another of its column's values. Or it is a
        dict, from a column's name to such a chance or to a DataFrame of P(seen | true) with the
        true values as its index.
        """
        frame = as_frame(frame)
        if not isinstance(noise, Mapping):
            noise = {c.name: noise for c in self.columns if not is_identifier(c, self.rows)}
        places = map(self._place, noise)
        channels = {i: likelihoods(self.columns[i], noise[self.names[i]]) for i in places}
        codes = self._encode(frame)[0]
        best = self._most_probable(codes, set(channels), channels)
        return self._replace(frame, best, (best != codes) & (codes != MISSING))

    def save(self, path: PathLike, overwrite: bool = False) -> None:
        """For `ibjax.graph.load`."""
        state = {field.name: getattr(self, field.name) for field in dataclasses.fields(self)}
        save_model(path, "Network", state, overwrite)

    def to_bif(self) -> str:
        """In the Bayesian Interchange Format. Names are respelled where it cannot hold them."""
        return formats.to_bif(self.columns, self.parents, self.tables)

    def to_dot(self) -> str:
        """The graph, for Graphviz."""
        return formats.to_dot(self.names, self.parents)

    @functools.cached_property
    def _sizes(self) -> list[int]:
        return [len(column.labels) for column in self.columns]

    @functools.cached_property
    def _linked(self) -> set[int]:
        return {i for child, own in enumerate(self.parents) if own for i in (*own, child)}

    def _place(self, name: Hashable) -> int:
        if name not in self.names:
            raise ValueError(f"the model has no column {name!r}; its columns are {self.names}")
        return self.names.index(name)

    def _encode(
        self, frame: pd.DataFrame, hidden: int | None = None
    ) -> tuple[np.ndarray, np.ndarray]:
        """The codes [columns, rows], and which were unseen and are now missing."""
        codes = np.full((len(self.columns), len(frame)), MISSING, np.int32)
        for i, column in enumerate(self.columns):
            if i != hidden:
                if column.name not in frame:
                    raise ValueError(f"the table has no column {column.name!r}")
                codes[i] = codes_of(column, frame[column.name])
        unseen = codes == np.array(self._sizes)[:, None]
        for i in np.flatnonzero(unseen.any(1) & (unseen | (codes == MISSING)).all(1)).tolist():
            # New identifiers are expected, and so is one stray value among blanks.
            is_known = self._sizes[i] > 1 and not is_identifier(self.columns[i], self.rows)
            if is_known and unseen[i].sum() >= min(2, len(frame)):
                raise self._unknown(i, frame[self.names[i]])
        return np.where(unseen, MISSING, codes), unseen

    def _unknown(self, i: int, values: pd.Series) -> ValueError:
        column = self.columns[i]
        known = [repr(label) for label in column.labels[column.bins :].tolist()]
        known = ["numbers"] * bool(column.bins) + known
        shown = ", ".join(known[:SHOWN_VALUES] + ["..."] * (len(known) > SHOWN_VALUES))
        return ValueError(
            f"the model knows no {values.dropna().tolist()[0]!r} in column {column.name!r}; "
            f"its values are {shown}"
        )

    def _posterior(self, codes: np.ndarray, i: int) -> np.ndarray:
        chances = np.zeros((codes.shape[1], self._sizes[i]))
        for answer in inference.answers(self.parents, self.tables, Question(codes, {i}, {})):
            chances[answer.rows] = answer.posteriors[i]
        if len(impossible := np.flatnonzero(~chances.any(1))):
            raise ValueError(f"row {impossible[0]} has probability zero")
        return chances

    def _most_probable(
        self, codes: np.ndarray, wanted: set[int], channels: Channels | None = None
    ) -> np.ndarray:
        best, question = codes.copy(), Question(codes, wanted, channels or {}, only_best=True)
        for answer in inference.answers(self.parents, self.tables, question) if wanted else ():
            for i, posterior in answer.posteriors.items():
                best[i, answer.rows] = posterior.argmax(1)
        return best

    def _replace(self, frame: pd.DataFrame, codes: np.ndarray, where: np.ndarray) -> pd.DataFrame:
        frame = frame.copy()
        for column, new, changed in zip(self.columns, codes, where, strict=True):
            if changed.any():
                old = frame[column.name]
                mended = old.astype(object).mask(changed, column.labels[new]).infer_objects()
                if (
                    isinstance(old.dtype, pd.CategoricalDtype)
                    and mended.dropna().isin(old.cat.categories).all()
                ):
                    mended = mended.astype(old.dtype)
                frame[column.name] = mended
        return frame


def load(path: PathLike) -> Network:
    """Read a network.

    Args:
        path: what `Network.save` wrote, or a file that ends in .bif or .bif.gz.

    Returns:
        The `Network`.

    Examples:
        >>> ibjax.graph.independent({"rain": [0, 1]}).save("rain.npz")
        >>> ibjax.graph.load("rain.npz").names
        ['rain']
    """
    if Path(path).name.lower().endswith((".bif", ".bif.gz")):
        return Network(*formats.read_bif(Path(path)), rows=0)

    def build(columns: list, parents: list, tables: list, rows: int) -> Network:
        return Network([Column(*column) for column in columns], parents, tables, rows)

    return load_model(path, {"Network": build})
