"""Mutual information by nearest neighbours (Kraskov et al.; Ross; Frenzel and Pompe).

Categories become a coordinate whose values lie far apart, so one formula serves every mixture:
I(X;Y|Z) = ⟨ψ(k) − ψ(n_xz + 1) − ψ(n_yz + 1) + ψ(n_z + 1)⟩, where each n counts the samples that are
nearer, in those variables, than the k-th nearest is in all.
"""

from typing import NamedTuple

import numpy as np
from scipy.spatial import cKDTree
from scipy.special import digamma

from ibjax.info.units import LN2

# More neighbours lower the variance, and raise the bias where the dependence is strong.
NEIGHBOURS = 5
# Further than any two normal scores lie apart, even after a rotation.
APART = 1000.0
# From this many samples, a query gains from all the cores.
THREADED = 5000


class Variable(NamedTuple):
    codes: np.ndarray  # of its categories taken together, [N]
    points: np.ndarray  # its continuous columns, [N, D]

    def part(self, chosen: np.ndarray | slice) -> Variable:
        return Variable(self.codes[chosen], self.points[chosen])


def together(*variables: Variable) -> Variable:
    codes = np.zeros(len(variables[0].codes), int)
    for variable in variables:
        if variable.codes.any():
            codes = np.unique(codes * (variable.codes.max() + 1) + variable.codes, False, True)[1]
    return Variable(codes, np.hstack([variable.points for variable in variables]))


def placed(variable: Variable) -> np.ndarray:
    """As points, with each category's moved far from the others'."""
    points = variable.points.copy()
    points[:, 0] += APART * variable.codes
    return points


def tree_of(variable: Variable, leafsize: int = 16) -> cKDTree:
    return cKDTree(placed(variable), leafsize, compact_nodes=False, balanced_tree=False)


def count_within(variable: Variable, radii: np.ndarray) -> np.ndarray:
    """How many samples are within each one's radius, itself included."""
    counts = np.bincount(variable.codes)[variable.codes]
    if variable.points.shape[1] == 1:
        line = placed(variable)[:, 0]
        order = line.argsort()
        line, radii = line[order], radii[order]
        counts[order] = line.searchsorted(line + radii, "right") - line.searchsorted(line - radii)
    elif variable.points.shape[1]:
        tree, workers = tree_of(variable, 32), -1 if len(radii) > THREADED else 1
        order = tree.indices
        counts[order] = tree.query_ball_point(
            tree.data[order], radii[order], np.inf, workers=workers, return_length=True
        )
    return counts


def by_neighbours(x: Variable, y: Variable, z: Variable) -> float:
    """In bits, and perhaps below zero. At least one of the variables has continuous columns."""
    whole = together(x, y, z)
    # A sample that is alone with its categories has no neighbour, and is left out.
    others = np.bincount(whole.codes)[whole.codes] - 1
    if not others.any():
        return float("nan")
    tree, k = tree_of(whole), others.clip(1, NEIGHBOURS)
    workers, order, radii = -1 if len(k) > THREADED else 1, tree.indices, np.empty(len(k))
    # In the tree's own order, one query finds in the cache what the last has read.
    distances = tree.query(tree.data[order], NEIGHBOURS + 1, p=np.inf, workers=workers)[0]
    radii[order] = distances[np.arange(len(k)), k[order]]
    # Just short of the k-th neighbour, by more than adding APART can have rounded.
    radii = (radii - 4 * np.spacing(tree.data.max() + APART)).clip(0, APART / 2)
    psi = digamma(np.arange(1, len(k) + 2))
    with_x, with_y, alone = (
        psi[count_within(own, radii) - 1] for own in (together(x, z), together(y, z), z)
    )
    return float((psi[k - 1] - with_x - with_y + alone)[others > 0].mean() / LN2)
