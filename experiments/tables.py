"""The tables that the solver is measured on: random, structured, and counted from real files."""

from collections.abc import Callable, Iterator
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd

import ibjax

Rng = np.random.Generator


class Case(NamedTuple):
    joint: np.ndarray  # [X, Y, Z]
    clusters: int
    planted: np.ndarray | None = None  # each row's group, where the table was built from groups
    alpha: float = 1.0


def about(rng: Rng, size: int) -> int:
    return int(rng.integers(round(0.8 * size), round(1.2 * size) + 1))


def gamma(mass: float, clusters: int, *shape: int) -> Callable[[Rng], Case]:
    """Tables that are Dirichlet once normalised: the smaller the mass, the more peaked."""
    return lambda rng: Case(rng.gamma(mass, size=shape) + 1e-200, clusters)


def heavy_tailed(rng: Rng) -> Case:
    return Case(rng.dirichlet(np.full(12, 0.4), 400) / np.arange(1, 401)[:, None], 24)


def nearly_deterministic(rng: Rng) -> Case:
    labels = np.eye(10)[rng.integers(10, size=(120, 2))].mT
    return Case(labels + 0.02 * rng.random((120, 10, 2)), 16)


def survey(rng: Rng) -> Case:
    """Samples of a noisy, ordered relation that shifts with the task."""
    x, z = rng.normal(size=5000), rng.integers(3, size=5000)
    y = (x + 0.5 * z + rng.normal(size=5000)).round().clip(-3, 4)
    return Case(np.asarray(ibjax.count((12 * x).round(), y, z)), 8)


RANDOM: dict[str, Callable[[Rng], Case]] = {
    "tiny": gamma(0.3, 10, 10, 4, 2),
    "small": gamma(0.5, 16, 30, 5, 2),
    "few-clusters": gamma(0.3, 3, 60, 8),
    "tasks": gamma(0.3, 16, 200, 8, 4),
    "peaked": gamma(0.05, 16, 150, 10, 2),
    "heavy-tailed": heavy_tailed,
    "nearly-deterministic": nearly_deterministic,
    "survey": survey,
}


def ring(rng: Rng) -> Case:
    """A step or two around a circle. Every cut is as good as any other."""
    rows, arcs = about(rng, 360), 6
    steps = sum(np.roll(np.eye(rows), shift, 1) / (1 + abs(shift)) for shift in range(-2, 3))
    return Case(steps, arcs, np.arange(rows) * arcs // rows)


def long_chain(rng: Rng) -> Case:
    """Too long to merge greedily."""
    rows = about(rng, 2000)
    steps = sum(np.eye(rows, k=shift) for shift in range(-3, 4))
    return Case(steps, 5, np.arange(rows) * 5 // rows)


def lattice(rng: Rng) -> Case:
    """A step on a square grid, which is best cut into squares."""
    side = 3 * about(rng, 6)
    line, thirds = (
        np.eye(side) + np.eye(side, k=1) + np.eye(side, k=-1),
        np.arange(side) * 3 // side,
    )
    return Case(np.kron(line, line), 9, np.add.outer(3 * thirds, thirds).ravel())


def communities(rng: Rng) -> Case:
    """A random graph whose nodes mostly link within groups of very different sizes."""
    groups = np.repeat(np.arange(12), [about(rng, 200 // (size + 1)) for size in range(12)])
    rates = np.where(groups[:, None] == groups, 12 / np.bincount(groups)[groups], 2 / len(groups))
    return Case(rng.poisson(rates) + np.eye(len(groups)), 12, groups)


def nested_blocks(rng: Rng) -> Case:
    """Blocks within blocks, with clusters for the small ones."""
    small = rng.integers(36, size=about(rng, 300))
    columns = np.arange(72) // 2
    rates = 0.02 + 0.3 * (small[:, None] // 6 == columns // 6) + 3 * (small[:, None] == columns)
    return Case(rng.poisson(10 * rates), 36, small)


def keyed_by_task(rng: Rng) -> Case:
    """Y is a different function of X's group in each task, and independent of X without Z."""
    kinds = about(rng, 24)
    groups, tasks = rng.integers(kinds, size=about(rng, 400)), np.arange(4)
    labels = rng.integers(6, size=(kinds, 4))[groups]
    joint = rng.gamma(0.02, size=(len(groups), 6, 4))
    joint[np.arange(len(groups))[:, None], labels, tasks] += rng.uniform(1, 3, labels.shape)
    return Case(joint, kinds, groups)


def split_by_task(rng: Rng) -> Case:
    """Each x occurs in one task, so the tasks can share their clusters."""
    rows = about(rng, 240)
    groups, task = rng.integers(8, size=rows), rng.integers(5, size=rows)
    joint = np.zeros((rows, 8, 5))
    joint[np.arange(rows), :, task] = np.eye(8)[groups] + rng.gamma(0.05, size=(rows, 8))
    return Case(joint, 8, groups)


def noisy_rare_kinds(rng: Rng) -> Case:
    """A few columns, thousands of rows, and kinds that have only a handful."""
    kinds = about(rng, 14)
    groups = np.repeat(np.arange(kinds), 3 + 3000 // 2 ** np.arange(kinds))
    return Case(np.eye(kinds)[groups] + rng.gamma(0.5, 0.002, (len(groups), kinds)), kinds, groups)


def zipf_function(rng: Rng) -> Case:
    """Y is nearly a function of X, with hundreds of values of very different mass."""
    values = about(rng, 200)
    groups = np.arange(3 * values) % values
    noise = rng.gamma(0.1, 1e-3, (len(groups), values))
    return Case((np.eye(values)[groups] + noise) / (1 + groups[:, None]), values, groups)


def short_documents(rng: Rng) -> Case:
    """Six words each, from topics that overlap."""
    topics, groups = (
        rng.dirichlet(np.full(about(rng, 200), 0.2), 10),
        np.arange(about(rng, 400)) % 10,
    )
    return Case(rng.multinomial(6, topics[groups]), 10, groups)


def hard_ring(rng: Rng) -> Case:
    """The deterministic bottleneck of a blurred circle."""
    angles = np.linspace(0, 2 * np.pi, about(rng, 60), endpoint=False)
    return Case(np.exp(8 * np.cos(angles[:, None] - angles)), len(angles), alpha=0)


def hard_peaked(rng: Rng) -> Case:
    rows = about(rng, 150)
    return Case(rng.gamma(0.1, size=(rows, 10, 2)), 20, alpha=0)


def half_hard(rng: Rng) -> Case:
    rows = about(rng, 100)
    return Case(rng.gamma(0.2, size=(rows, 12)) / np.arange(1, rows + 1)[:, None], rows, alpha=0.3)


STRUCTURED: dict[str, Callable[[Rng], Case]] = {
    family.__name__: family
    for family in (
        *(ring, long_chain, lattice, communities, nested_blocks, keyed_by_task, split_by_task),
        *(noisy_rare_kinds, zipf_function, short_documents, hard_ring, hard_peaked, half_hard),
    )
}


def tidy(case: Case, rng: Rng) -> Case:
    """As probabilities [X, Y, Z], with the rows in a random order."""
    order = rng.permutation(len(case.joint))
    joint = np.atleast_3d(case.joint)[order] / case.joint.sum()
    return case._replace(joint=joint, planted=None if case.planted is None else case.planted[order])


def read_codes(path: Path) -> pd.DataFrame:
    """A CSV file's columns as whole numbers. One of over 30 numbers is cut into ten bins."""
    frame = pd.read_csv(path)
    for name, column in frame.select_dtypes("number").items():
        if column.nunique() > 30:
            frame[name] = pd.qcut(column, 10, labels=False, duplicates="drop")
    return frame.apply(lambda column: column.factorize(use_na_sentinel=False)[0])


def counted(paths: list[Path], rng: Rng, most_labels: int = 20) -> Iterator[Case]:
    """Endless tables from random columns of these files. Every other one has a task."""
    frames = [read_codes(path) for path in paths]
    while True:
        frame = frames[rng.integers(len(frames))]
        first, second, y, z = (
            frame[name].to_numpy() for name in rng.permutation(frame.columns)[:4]
        )
        x = np.unique(first * (second.max() + 1) + second * rng.integers(2), return_inverse=True)[1]
        axes = x, y, z * rng.integers(2)
        shape = [axis.max() + 1 for axis in axes]
        if 4 <= shape[0] <= 700 and 2 <= shape[1] <= most_labels and shape[2] <= 6:
            counts = np.bincount(np.ravel_multi_index(axes, shape), minlength=np.prod(shape))
            clusters = shape[0] if shape[0] <= 40 else int(rng.integers(4, 33))
            yield Case(counts.reshape(shape) / len(x), clusters)
