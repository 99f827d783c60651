"""Questions to a network about many rows, cut into tasks that are each as small as can be.

Known cells cut a row's unknown ones into parts that do not depend on each other. An unknown cell
that is not asked for, and has nothing known below it, sums to one and is left out. Sets of columns
are the bits of an integer.
"""

import collections
import graphlib
import math
import warnings
from collections.abc import Callable, Collection, Iterator, Mapping
from typing import NamedTuple

import numpy as np

from ibjax.graph import sampling
from ibjax.graph.constraints import Parents
from ibjax.graph.elimination import ROW, Arrays, Scope, eliminate, plan_elimination
from ibjax.graph.ordering import as_set, members
from ibjax.info.values import MISSING

# Inference takes as many rows at a time as keep about this many numbers.
WORKSPACE = 2**23
# Up to this many numbers a row, exact inference takes no longer than sampling. A few rows may each
# take the second, up to the third in all.
EXACT_CELLS, MOST_CELLS, EXACT_WORK = 2**21, 2**25, 2**28
# A contraction of the plan that proposes samples keeps this many numbers a row.
PROPOSAL_WIDTH = 1024
# To plan the tasks for one pattern of unknown cells takes as long as to compute this many numbers.
PATTERN_COST = 100_000

# For each noisy column: from the codes seen, to their likelihoods [rows, values].
Channels = Mapping[int, Callable[[np.ndarray], np.ndarray]]


class Question(NamedTuple):
    codes: np.ndarray  # [columns, rows]
    wanted: set[int]  # for their posteriors; if there are none, the rows' probabilities are
    channels: Channels
    only_best: bool = False  # whether it is enough to know the most probable values


class Task(NamedTuple):
    rows: np.ndarray
    unknown: tuple[int, ...]
    families: tuple[int, ...]  # by their children


class Answer(NamedTuple):
    rows: np.ndarray
    families: tuple[int, ...]
    log_z: np.ndarray  # of those families' known cells
    posteriors: Arrays
    error: float | None  # the standard error, if it was sampled


def scopes_of(parents: Parents, task: Task) -> list[Scope]:
    """A family's known columns are looked up, which gives its table an axis of rows."""
    unknown, scopes = set(task.unknown), []
    for child in task.families:
        own = tuple(i for i in (*parents[child], child) if i in unknown)
        scopes.append(own if len(own) > len(parents[child]) else (ROW, *own))
    return scopes


def is_always_exact(parents: Parents, sizes: list[int], linked: Collection[int]) -> bool:
    scopes = [(*parents[child], child) for child in linked]
    return plan_elimination(scopes, sizes).cells(sizes) <= EXACT_CELLS


def tasks_for(parents: Parents, sizes: list[int], question: Question) -> list[Task]:
    children: list[list[int]] = [[] for _ in parents]
    for child, own in enumerate(parents):
        for parent in own:
            children[parent].append(child)
    order = list(graphlib.TopologicalSorter(dict(enumerate(children))).static_order())
    families = [as_set((*own, child)) for child, own in enumerate(parents)]
    below, wanted = list(map(as_set, children)), as_set(question.wanted)
    rank = {column: place for place, column in enumerate(order)}

    def parts(unknown: int, never_known: int) -> Iterator[tuple[int, int]]:
        """The unknown columns and the families of each independent part that matters."""
        barren = 0
        for i in sorted(members(never_known & ~wanted), key=rank.__getitem__):
            barren |= (not below[i] & ~barren) << i
        unknown &= ~barren
        while unknown:
            part, used, new = 0, 0, unknown & -unknown
            while new:
                part, reached = part | new, 0
                for i in members(new):
                    for child in members((below[i] | 1 << i) & ~barren & ~used):
                        used, reached = used | 1 << child, reached | families[child]
                new = reached & unknown & ~part
            unknown &= ~part
            if part & wanted or not wanted:
                yield part, used

    hidden = question.codes == MISSING
    hidden[list(question.channels)] = True
    # An unconnected column bears on no other, and an identifier would be very wide.
    hidden[[i for i in order if not (parents[i] or children[i] or wanted >> i & 1)]] = False
    rows = np.flatnonzero(hidden.any(0))
    if not len(rows):
        return []
    packed = np.packbits(hidden[:, rows], 0, "little").T.copy()
    patterns, pattern_of = np.unique(
        packed.view(f"V{packed.shape[1]}").ravel(), return_inverse=True
    )

    # In a narrow network, one task for all the rows is quicker than one for each pattern.
    ever, always = (as_set(np.flatnonzero(how(hidden[:, rows], 1))) for how in (np.any, np.all))
    together = [Task(rows, *map(members, part)) for part in parts(ever, always)]
    cells = sum(plan_elimination(scopes_of(parents, t), sizes).cells(sizes) for t in together)
    if len(patterns) == 1 or cells * len(rows) <= PATTERN_COST * len(patterns):
        return together

    groups = np.split(rows[pattern_of.argsort(kind="stable")], np.bincount(pattern_of).cumsum())
    found = collections.defaultdict(list)
    for pattern, group in zip(patterns.tolist(), groups, strict=False):
        unknown = int.from_bytes(pattern, "little")
        for part in parts(unknown, unknown):
            found[part].append(group)
    return [Task(np.concatenate(own), *map(members, part)) for part, own in found.items()]


def solve(
    parents: Parents, tables: list[np.ndarray], question: Question, task: Task
) -> Iterator[Answer]:
    """Exactly if that is affordable, and otherwise by sampling. Chunk by chunk."""
    sizes, codes = [table.shape[-1] for table in tables], question.codes
    scopes, wanted = scopes_of(parents, task), question.wanted.intersection(task.unknown)
    recipe = plan_elimination(scopes, sizes)
    rows, twin, cells = task.rows, None, recipe.cells(sizes)
    if cells > PATTERN_COST:  # Then it pays to solve equal rows once.
        seen = sorted({i for child in task.families for i in (*parents[child], child)})
        _, first, twin = np.unique(codes[np.ix_(seen, rows)], True, True, axis=1)
        rows, twin = rows[first], twin.ravel()
    is_exact = cells <= max(EXACT_CELLS, min(MOST_CELLS, EXACT_WORK / len(rows)))
    if not is_exact:
        recipe = plan_elimination(scopes, sizes, PROPOSAL_WIDTH)

    def looked_up(child: int, part: np.ndarray) -> np.ndarray:
        family = (*parents[child], child)
        known = [axis for axis, i in enumerate(family) if i not in task.unknown]
        table = np.moveaxis(tables[child], known, range(len(known))) if known else tables[child]
        return table[tuple(codes[family[axis], part] for axis in known)]

    def evidence(i: int, seen: np.ndarray) -> np.ndarray:
        channel = question.channels.get(i)
        fits = channel(seen) if channel else seen[:, None] == np.arange(sizes[i])
        return np.where(seen[:, None] == MISSING, 1.0, fits)

    step = max(WORKSPACE // recipe.cells(sizes), 1)
    for start in range(0, len(rows), step):
        part = rows[start : start + step]
        own = [looked_up(child, part) for child in task.families]
        given = {i: evidence(i, codes[i, part]) for i in task.unknown}
        if is_exact:
            (log_z, found), error = eliminate(recipe, own, given, wanted), None
        else:
            log_z, found, error = sampling.estimate(recipe, own, given, wanted, question.only_best)
        if twin is not None:
            copies = (start <= twin) & (twin < start + step)
            part, at = task.rows[copies], twin[copies] - start
            log_z, found = log_z[at], {i: p[at] for i, p in found.items()}
        yield Answer(part, task.families, log_z, found, error)


def answers(parents: Parents, tables: list[np.ndarray], question: Question) -> Iterator[Answer]:
    """Between them, they cover every unknown cell that matters. A warning states any error."""
    errors = []
    for task in tasks_for(parents, [table.shape[-1] for table in tables], question):
        for answer in solve(parents, tables, question, task):
            errors += [] if answer.error is None else [max(answer.error, sampling.TARGET_ERROR)]
            yield answer
    if errors:
        warnings.warn(
            "the network is too wide to answer this exactly, so it was sampled: the standard error "
            f"is at most {math.ceil(100 * max(errors) - 1e-9) / 100:g} "
            + ("in each probability that matters" if question.wanted else "nats"),
            stacklevel=4,
        )


def log_prob(parents: Parents, tables: list[np.ndarray], codes: np.ndarray) -> np.ndarray:
    """Of each row's known cells."""
    logs, pending = np.zeros(codes.shape[1]), codes != MISSING
    for answer in answers(parents, tables, Question(codes, set(), {})):
        logs[answer.rows] += answer.log_z
        pending[np.ix_(answer.families, answer.rows)] = False
    for child, table in enumerate(tables):
        with np.errstate(divide="ignore"):
            terms = np.log(table)[tuple(codes[i] for i in (*parents[child], child))]
        logs += np.where(pending[child], terms, 0)
    return logs
