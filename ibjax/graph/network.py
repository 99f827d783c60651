"""A learned distribution over a table's columns, and its uses."""

import dataclasses
import functools
import graphlib
import math
from collections.abc import Hashable, Iterator, Mapping
from typing import Any

import numpy as np
import pandas as pd

from ibjax.files import PathLike
from ibjax.graph import export
from ibjax.graph.inference import Recipe, infer, plan_elimination
from ibjax.graph.noise import likelihoods
from ibjax.info.columns import MISSING, Column, as_frame, codes_of, is_identifier
from ibjax.inputs import as_count
from ibjax.saving import load_model, save_model

# Inference takes as many rows at a time as keep about this many numbers.
WORKSPACE = 2**23


def family_counts(codes: np.ndarray, sizes: list[int], family: tuple[int, ...]) -> np.ndarray:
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
    rows: int  # that it was learned from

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
        return not any(is_copy for _, is_copy in self._plan(set())[0].evidence.values())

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

    def log_prob(self, frame: Any) -> np.ndarray:
        """The natural logarithm of each row's probability. A binned number counts as its bin."""
        codes, unseen = self._encode(as_frame(frame))
        logs = unseen * math.log(0.5 / (self.rows + 1))
        linked = sorted(self._linked)
        whole = (codes[linked] != MISSING).all(0)
        for i, table in enumerate(self.tables):
            terms = np.log(table)[tuple(codes[j] for j in (*self.parents[i], i))]
            logs += terms * (whole if i in self._linked else codes[i] != MISSING)
        for rows, log_z, _ in self._infer(codes, np.flatnonzero(~whole), set()):
            logs[rows] += log_z
        return logs

    def bic(self, frame: Any) -> float:
        """The graph's BIC in nats: its best log-likelihood, less ½·log N for each parameter."""
        codes, score = self._encode(as_frame(frame))[0], 0.0
        for i, own in enumerate(self.parents):
            counts = family_counts(codes, self._sizes, (*own, i))
            score += np.sum(counts * np.log(counts.clip(1) / counts.sum(-1, keepdims=True).clip(1)))
            score -= math.log(codes.shape[1]) / 2 * (counts.size - counts[..., 0].size)
        return float(score)

    def sample(self, rows: int = 1, seed: Any = 0) -> pd.DataFrame:
        """New rows. A binned column gives its bins' medians."""
        rows = as_count(rows, "rows", 0)
        rng, codes = np.random.default_rng(seed), np.zeros((len(self.columns), rows), np.int32)
        for i in graphlib.TopologicalSorter(dict(enumerate(self.parents))).static_order():
            table, given = self.tables[i], codes[list(self.parents[i])]
            row = np.ravel_multi_index(given, table.shape[:-1]) if len(given) else 0
            # Each row of the table sums to one, so row r's running total goes from r to r + 1.
            place = table.cumsum().searchsorted(row + rng.random(rows), "right")
            codes[i] = (place - row * table.shape[-1]).clip(0, table.shape[-1] - 1)
        return pd.DataFrame(
            {c.name: c.labels[own] for c, own in zip(self.columns, codes, strict=True)}
        )

    def predict_proba(self, frame: Any, column: Hashable) -> pd.DataFrame:
        """The distribution of one column, given the rest of each row. It need not be in `frame`."""
        frame, i = as_frame(frame), self._place(column)
        chances = np.zeros((len(frame), self._sizes[i]))
        for rows, _, found in self._infer(self._encode(frame, i)[0], np.arange(len(frame)), {i}):
            chances[rows] = found[i]
        return pd.DataFrame(chances, frame.index, self.columns[i].labels)

    def predict(self, frame: Any, column: Hashable) -> pd.Series:
        """The most probable value of one column, given the rest of each row."""
        frame, i = as_frame(frame), self._place(column)
        best = self._most_probable(self._encode(frame, i)[0], np.arange(len(frame)), {i})
        return pd.Series(self.columns[i].labels[best[i]], frame.index, name=column)

    def impute(self, frame: Any) -> pd.DataFrame:
        """A copy, with each missing cell given its most probable value."""
        frame = as_frame(frame)
        codes = self._encode(frame)[0]
        gaps = np.array([frame[name].isna() for name in self.names])
        best = self._most_probable(
            codes, np.flatnonzero(gaps.any(0)), {*np.flatnonzero(gaps.any(1))}
        )
        return self._replace(frame, best, gaps)

    def denoise(self, frame: Any, noise: Any) -> pd.DataFrame:
        """A copy, with each noisy cell given its most probable true value.

        `noise` is the chance that a cell was swapped for another of its column's values. Or it is a
        dict, from a column's name to such a chance or to a DataFrame of P(seen | true) with the
        true values as its index.
        """
        frame = as_frame(frame)
        if not isinstance(noise, Mapping):
            noise = {c.name: noise for c in self.columns if not is_identifier(c, self.rows)}
        channels = {self._place(name): one for name, one in noise.items()}
        channels = {i: likelihoods(self.columns[i], one) for i, one in channels.items()}
        codes = self._encode(frame)[0]
        best = self._most_probable(codes, np.arange(len(frame)), set(channels), channels)
        return self._replace(frame, best, (best != codes) & (codes != MISSING))

    def save(self, path: PathLike, overwrite: bool = False) -> None:
        """For `ibjax.graph.load`."""
        state = {field.name: getattr(self, field.name) for field in dataclasses.fields(self)}
        save_model(path, "Network", state, overwrite)

    def to_bif(self) -> str:
        """In the Bayesian Interchange Format. Characters that it cannot hold become _."""
        return export.to_bif(self.columns, self.parents, self.tables)

    def to_dot(self) -> str:
        """The graph, for Graphviz."""
        return export.to_dot(self.names, self.parents)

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

    def _encode(self, frame: pd.DataFrame, hidden: int | None = None) -> tuple[np.ndarray, Any]:
        """The codes [columns, rows], and how many in each row were unseen and are now missing."""
        codes = np.full((len(self.columns), len(frame)), MISSING, np.int32)
        for i, column in enumerate(self.columns):
            if i != hidden:
                if column.name not in frame:
                    raise ValueError(f"the table has no column {column.name!r}")
                codes[i] = codes_of(column, frame[column.name])
        unseen = codes == np.array(self._sizes)[:, None]
        return np.where(unseen, MISSING, codes), unseen.sum(0)

    def _plan(self, wanted: set[int]) -> tuple[Recipe, list[int]]:
        used = sorted(self._linked | wanted)
        return plan_elimination([(*self.parents[i], i) for i in used], self._sizes), used

    def _infer(
        self, codes: np.ndarray, rows: np.ndarray, wanted: set[int], channels: Any = ()
    ) -> Iterator[tuple[np.ndarray, np.ndarray, dict]]:
        """Chunk by chunk: the rows, their log-probabilities, and the wanted columns' posteriors."""
        if not len(rows) or not self._linked | wanted:
            return
        recipe, used = self._plan(wanted)
        numbers = sum(math.prod(self._sizes[i] for i in s[1:]) for s in recipe.scopes[len(used) :])

        def evidence(i: int, seen: np.ndarray) -> np.ndarray:
            fits = (
                channels[i](seen) if i in channels else seen[:, None] == np.arange(self._sizes[i])
            )
            return np.where(seen[:, None] == MISSING, 1.0, fits)

        for part in np.array_split(
            rows, min(math.ceil(len(rows) * numbers / WORKSPACE), len(rows))
        ):
            given = {i: evidence(i, codes[i, part]) for i in used}
            yield part, *infer(recipe, [self.tables[i] for i in used], given, wanted)

    def _most_probable(self, codes: np.ndarray, *query: Any) -> np.ndarray:
        best = codes.copy()
        for rows, _, posteriors in self._infer(codes, *query):
            for i, posterior in posteriors.items():
                best[i, rows] = posterior.argmax(1)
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
    """The model that `Network.save` wrote."""

    def build(columns: list, **rest: Any) -> Network:
        return Network([Column(*column) for column in columns], **rest)

    return load_model(path, {"Network": build})
