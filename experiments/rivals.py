"""Simple ways to solve a table with structure, in NumPy. The solver must not lose to them."""

import numpy as np
from scipy.special import entr

from experiments.tables import Case
from ibjax.checks import baseline

# Greedy merging takes rows² × columns logarithms, and is skipped above this many.
MOST_MERGING_WORK = 1e8


def objective(case: Case, encoder: np.ndarray, lam: float) -> float:
    """f in bits, with the rate H(U|Z) − α·H(U|X)."""
    softness = case.joint.sum((1, 2)) @ entr(np.asarray(encoder, float)).sum(1) / np.log(2)
    return baseline.objective(case.joint, encoder, lam) - (1 - lam) * (1 - case.alpha) * softness


def merge_greedily(case: Case, lam: float) -> np.ndarray:
    """Each row's cluster, at the best level of Slonim and Tishby's hierarchy with few enough."""

    def cost(clusters: np.ndarray) -> np.ndarray:
        return lam * entr(clusters).sum((-2, -1)) - (2 * lam - 1) * entr(clusters.sum(-2)).sum(-1)

    clusters, labels = case.joint.copy(), np.arange(len(case.joint))
    costs, alive = cost(clusters), np.ones(len(labels), bool)
    losses = np.array([cost(one + clusters) for one in clusters]) - costs - costs[:, None]
    np.fill_diagonal(losses, np.inf)
    best, least = labels, costs.sum() if len(labels) <= case.clusters else np.inf
    while alive.sum() > 1:
        kept, gone = divmod(losses.argmin(), len(labels))
        clusters[kept] += clusters[gone]
        costs[kept], alive[gone] = cost(clusters[kept]), False
        labels = np.where(labels == gone, kept, labels)
        row = np.full(len(labels), np.inf)
        row[alive] = cost(clusters[kept] + clusters[alive]) - costs[alive] - costs[kept]
        losses[kept] = losses[:, kept] = row
        losses[gone] = losses[:, gone] = losses[kept, kept] = np.inf
        if alive.sum() <= case.clusters and costs[alive].sum() < least:
            best, least = labels, costs[alive].sum()
    return best


def best_rival(case: Case, lam: float) -> float:
    """The best f of the planted groups, greedy merging, and the plain iteration from each."""
    partitions = [] if case.planted is None else [case.planted]
    if len(case.joint) * case.joint.size <= MOST_MERGING_WORK:
        partitions.append(merge_greedily(case, lam))
    encoders = [(labels[:, None] == np.unique(labels)).astype(float) for labels in partitions]
    if case.alpha == 1 and lam < 1:
        encoders += [baseline.converge(case.joint, hard + 1e-4, lam) for hard in encoders]
    return max(objective(case, encoder, lam) for encoder in encoders)
