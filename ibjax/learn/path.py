"""From held-out profiles to the curve: one sweep, and each λ's decoder and scores."""

from typing import NamedTuple

import numpy as np
from scipy.special import entr
from threadpoolctl import threadpool_limits

from ibjax.bottleneck.encoding import encode
from ibjax.bottleneck.runtime import flow
from ibjax.bottleneck.solver import sweep
from ibjax.info.sparse import from_cells
from ibjax.info.units import LN2, TINY
from ibjax.learn.network import Samples

# The sweep sees about this many cells, and between these numbers of samples for each cluster.
CELLS, ROWS_A_CLUSTER = 2**14, (8, 32)
# Its clusters then take this many steps on all the samples.
LAST_STEPS = 5
# On a smooth source, clusters go on sliding for thousands of steps that gain nothing.
MAX_STEPS = 100
# A decoder's counts are drawn toward the model's own by one of these numbers of imagined samples.
IMAGINED = 4.0 ** np.arange(8)


class Point(NamedTuple):
    table: np.ndarray  # the model's p(u,y,z), which defines the encoder
    decoder: np.ndarray  # P(y|u,z), [U, Z + 1, Y]; the last task is all of them pooled
    rate: float
    surprise: float  # −E log₂ P(y|u,z), with u drawn from the encoder
    log_loss: float  # of the prediction Σᵤ P(u|x)·P(y|u,z), in nats


def spread_sample(
    profiles: np.ndarray, samples: Samples, size: int
) -> tuple[np.ndarray, np.ndarray]:
    """At most `size` samples and their weights, at even steps through the labels.

    Those far from the average are drawn more often, or the tails would get no clusters.
    """
    if len(samples.y) <= size:
        return np.arange(len(samples.y)), samples.weights
    flat = profiles.reshape(len(profiles), -1)
    rarity, order = np.vecdot(flat / flat.mean(0), flat), np.lexsort((samples.z, samples.y))
    running = (samples.weights * rarity)[order].cumsum()
    steps = (np.arange(size) + 0.5) / size * running[-1]
    rows, draws = np.unique(order[running.searchsorted(steps)], return_counts=True)
    return rows, draws / rarity[rows]


def point_at(table: np.ndarray, lam: float, profiles: np.ndarray, samples: Samples) -> Point:
    """The decoder that scores a sample is fitted to all the others."""
    (_, y, z, weights), (_, labels, tasks) = samples, table.shape
    moved, rows = table, np.arange(len(y))
    for _ in range(LAST_STEPS + 1):
        table, encoder = moved, np.asarray(encode(moved, lam, profiles))
        mass = (weights[:, None] * encoder).astype(profiles.dtype)
        moved = np.tensordot(mass, profiles, (0, 0)) / mass.sum()
    members = from_cells(np.ones(len(y)), (y * tasks + z, rows), (labels * tasks, len(y)))
    counts = (members @ mass).T.reshape(table.shape)
    expected = moved.astype(float) + TINY
    prior, totals = expected / expected.sum(1, keepdims=True), counts.sum(1)
    hits, chances = (counts[:, y, z].T - mass).clip(0), prior[:, y, z].T
    others = (totals[:, z].T - mass).clip(0)

    def held_out(imagined: float) -> np.ndarray:
        return (hits + imagined * chances) / (others + imagined)

    losses = [-weights @ np.log(np.vecdot(encoder, held_out(n)) + TINY) for n in IMAGINED]
    imagined, total = IMAGINED[np.argmin(losses)], weights.sum()
    surprise = -np.vdot(mass, np.log(held_out(imagined) + TINY))
    rate = entr(totals).sum() - entr(totals.sum(0)).sum() - weights @ entr(encoder).sum(1)

    decoder = (counts + imagined * prior) / (totals + imagined)[:, None]
    pooled = np.vecdot(decoder, (totals + TINY)[:, None])
    decoder = np.dstack([decoder, pooled / pooled.sum(1, keepdims=True)]).mT
    return Point(table, decoder, rate / total / LN2, surprise / total / LN2, min(losses) / total)


@threadpool_limits.wrap(limits=1, user_api="blas")  # The λ already have a core each.
def path_of(
    profiles: np.ndarray, samples: Samples, lams: np.ndarray, clusters: int, seed: int
) -> tuple[dict[str, np.ndarray], list[Point]]:
    """Each λ's scores, and its point."""
    rows, weights = spread_sample(
        profiles,
        samples,
        clusters * int(np.clip(CELLS / profiles[0].size / clusters, *ROWS_A_CLUSTER)),
    )
    joint = profiles[rows] * weights[:, None, None].astype(profiles.dtype)
    tables = np.asarray(sweep(joint, lams, clusters, max_steps=MAX_STEPS, seed=seed).table)
    blind = point_at(tables[0].sum(0, keepdims=True), 0.5, profiles, samples)
    points = list(
        flow.in_threads(lambda i: point_at(tables[i], lams[i], profiles, samples), range(len(lams)))
    )
    rate, surprise, log_loss = np.array([point[2:] for point in points]).T
    relevance = blind.surprise - surprise
    return {"lam": lams, "rate": rate.clip(0), "relevance": relevance, "log_loss": log_loss}, points
