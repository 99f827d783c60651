"""The agglomerative bottleneck (Slonim and Tishby), with side information."""

import dataclasses
from collections.abc import Hashable

import jax
import numpy as np
from jax import Array, lax

from ibjax.bottleneck import inputs
from ibjax.bottleneck.inputs import JointLike, NumbersLike
from ibjax.bottleneck.kernel.problem import Problem, kernel_program, make_problem
from ibjax.bottleneck.kernel.table import Table, flatten, total
from ibjax.bottleneck.runtime import flow
from ibjax.bottleneck.runtime.sizes import VECTOR, SizeClass, round_up
from ibjax.bottleneck.search.greedy import Forest, merge_or_look, singletons
from ibjax.bottleneck.solution import groups_of
from ibjax.display import Summary, shown_by
from ibjax.info.joint import Labels
from ibjax.info.units import TINY
from ibjax.inputs import as_count
from ibjax.progress import progress

# Rows² × columns. At this limit it takes about twenty minutes on two cores.
MOST_WORK = 1e11
# The cells after which the merging returns to Python, to report progress and hear an interrupt.
BURST = 10**8
# Gains within this share of their terms differ only by the rounding of float64.
TIE = 1e-14


def summarise(tree: Hierarchy) -> Summary:
    columns = [(name, getattr(tree, name)) for name in ("clusters", "rate", "relevance")]
    return Summary(f"Hierarchy of {len(tree.rate):,} values", columns)


@shown_by(summarise)
@dataclasses.dataclass(frozen=True, eq=False, repr=False)
class Hierarchy:
    """Nested hard clusterings. Level i is the one after i merges.

    Attributes:
        linkage: as SciPy's, [X − 1, 4]. A merge's height is the relevance lost so far, in bits.
        rate: each level's H(U|Z), in bits, [X].
        relevance: each level's I(Y;U|Z), in bits, [X].
        labels: of X, if the table had any.
    """

    linkage: np.ndarray
    rate: np.ndarray
    relevance: np.ndarray
    labels: Labels | None = None

    @property
    def clusters(self) -> np.ndarray:
        """How many each level has: X, X − 1, …, 1."""
        return np.arange(len(self.rate), 0, -1)

    def encoder(self, clusters: int) -> np.ndarray:
        """The hard P(u|x) of the level with this many clusters, [X, clusters]."""
        return 1.0 * (self._cut(clusters)[:, None] == np.arange(clusters))

    def groups(self, clusters: int) -> list[list[Hashable]]:
        """The values of X, gathered as at the level with this many clusters."""
        return groups_of(self._cut(clusters), self.labels)

    def _cut(self, clusters: int) -> np.ndarray:
        rows = len(self.rate)
        root = np.arange(2 * rows - as_count(clusters, "clusters", most=rows))
        for node in reversed(range(rows, len(root))):
            root[self.linkage[node - rows, :2].astype(int)] = root[node]
        return np.unique(root[:rows], return_inverse=True)[1]


@kernel_program
def first_forest(problem: Problem, lam: Array) -> Forest:
    return singletons(problem, lam)


@kernel_program
def merge_on(problem: Problem, lam: Array, forest: Forest, visits: Array) -> Forest:
    def goes_on(state: tuple[Forest, Array]) -> Array:
        return (state[0].clusters > 1) & (state[1] > 0)

    def visit(state: tuple[Forest, Array]) -> tuple[Forest, Array]:
        return merge_or_look(problem, lam, state[0], TIE), state[1] - 1

    return lax.while_loop(goes_on, visit, (forest, visits))[0]


def merges_of(table: Table, lam: np.ndarray) -> np.ndarray:
    """Each merge in order, as the rows that stand for the cluster that stays and the other."""
    has_mass = np.asarray(table.p_x) > 0
    rows, columns = round_up(len(has_mass), 2 * VECTOR), round_up(table.shape[1], VECTOR // 2)
    size = SizeClass(rows, columns, table.shape[2], clusters=1, tile=rows)
    problem = jax.device_put(make_problem(table, lam.dtype, size=size))
    forest, visits = first_forest(problem, lam), np.int32(BURST // (rows * columns) + 1)
    with progress("Merging") as report:
        while (left := int(forest.clusters)) > 1:
            report(1 - left / len(has_mass))
            forest = merge_on(problem, lam, forest, visits)
    # Rows without mass cost nothing to merge, so they go first.
    empty = np.flatnonzero(~has_mass)
    free = np.c_[np.full_like(empty, has_mass.argmax()), empty]
    return np.r_[free, flow.fetch(forest.merges)[1 : has_mass.sum()][::-1]]


def hierarchy_of(table: Table, merges: np.ndarray, labels: Labels | None) -> Hierarchy:
    def entropy(masses: np.ndarray) -> float:
        return -np.sum(masses * np.log2(masses + TINY))

    margins, rows = (np.array(table.by_task), np.array(table.joint)), table.shape[0]
    node, sizes, linkage = np.arange(rows), np.ones(rows), np.zeros((rows - 1, 4))
    # H(U|Z) and H(U|Y,Z) at the first level, and then what each merge changes.
    changes = [[entropy(own) - entropy(np.asarray(total(own))) for own in margins]]
    for level, (i, j) in enumerate(merges):
        changes.append([entropy(own[i] + own[j]) - entropy(own[[i, j]]) for own in margins])
        for own in (*margins, sizes):
            own[i] += own[j]
        linkage[level], node[i] = (*sorted(node[[i, j]]), 0, sizes[i]), rows + level
    rate, unexplained = np.cumsum(changes, 0).T
    relevance = np.minimum.accumulate((rate - unexplained).clip(0))  # Only rounding could rise.
    linkage[:, 2] = relevance[0] - relevance[1:]
    return Hierarchy(linkage, rate.clip(0), relevance, labels)


def agglomerate(
    joint: JointLike, lam: NumbersLike | None = None, *, beta: NumbersLike | None = None
) -> Hierarchy:
    """From one cluster for each x to a single one, always merging the pair that loses least of f.

    f = λ·I(Y;U|Z) − (1−λ)·H(U|Z). The time grows as X² × Y × Z, and the work is in float64.

    Args:
        joint: probabilities or counts, [X, Y] or [X, Y, Z].
        lam: λ. By default 1, which keeps the most relevance at each merge.
        beta: β, in place of `lam`.

    Returns:
        The whole `Hierarchy`.

    Examples:
        >>> tree = ibjax.agglomerate([[9, 1], [1, 9], [8, 2]])
        >>> tree.groups(2), tree.relevance.round(3).tolist()
        ([[0, 2], [1]], [0.418, 0.408, 0.0])
    """
    with inputs.in_float64(joint, lam, beta):
        p_xyz, labels = inputs.as_joint(joint, np.float64)
        lam = inputs.as_single_lam(inputs.lam_or_beta(lam, beta, default=1.0), np.float64)
        table = flatten(p_xyz, dense=True)
        rows, columns, _ = table.shape
        if rows**2 * columns > MOST_WORK:
            raise ValueError(
                f"{rows:,} rows × {columns:,} columns are too many to merge in pairs, where rows² "
                f"× columns may be {MOST_WORK:.0e}; `solve` with λ = 1 finds one level at any size"
            )
        return hierarchy_of(table, merges_of(table, np.asarray(lam)), labels.x)
