"""Merging clusters: those that f does not need, and the least useful if there are too many."""

from typing import NamedTuple

import jax.numpy as jnp
import numpy as np
from jax import Array

from ibjax.arrays import Numbers
from ibjax.bottleneck.kernel.measure import (
    EMPTY,
    masses,
    negentropy_of,
    resolution,
    shares,
    task_masses,
    value,
)
from ibjax.bottleneck.kernel.problem import Problem, Rows, matmul, sum_over_rows
from ibjax.bottleneck.kernel.update import best_encoder, best_places, log_fit, temperature
from ibjax.info.units import TINY


class Pruned(NamedTuple):
    table: Array  # the clusters that stay come first, the most useful on top
    point: Array  # the rate and the relevance before the mergers
    live: Array  # how many stay
    merged: Array  # whether any left


def outranks(key: Array) -> Array:
    """[v, u]: whether v comes before u in descending order of `key`."""
    index = jnp.arange(len(key))
    return (key[:, None] > key) | ((key[:, None] == key) & (index[:, None] < index))


def partners(problem: Problem, table: Array, lam: Numbers) -> Array:
    """The heavier cluster that each would merge into, by Ward's rule on Hellinger distances.

    That takes one matrix product. Only the lighter of a pair may leave, so one of the two stays.
    The heaviest is its own partner.
    """
    # Each of a task's columns stands for its share of the task.
    shared = (2 * lam - 1) * problem.p_c * problem.per_z
    roots = jnp.sqrt(jnp.concatenate([table, task_masses(problem, table)], 1))
    weights = jnp.concatenate([-lam * problem.weights, shared])
    mass = masses(table)
    geometric = jnp.sqrt(mass * mass[:, None])
    apart = matmul(roots * weights, roots.T) + temperature(problem, lam) * geometric
    cost = apart * geometric / (mass + mass[:, None] + TINY)
    # Among duplicates, whose costs differ only by rounding, all choose the heaviest.
    cost -= resolution(table.dtype) * geometric**2
    own = np.eye(len(table), dtype=bool)
    return best_places(jnp.where(outranks(mass), -cost, jnp.where(own, -1e9, -jnp.inf)))


def destinations(
    problem: Problem, table: Array, partner: Array, negentropy: Array, lam: Numbers, keep: Numbers
) -> tuple[Array, Array, Array, Array]:
    """Each cluster's new place, and the rest of a `Pruned`.

    `negentropy` is of each cluster alone and then of each with its partner, [2U]. So the loss of a
    merger is exact: near a transition no approximation gets even its sign right.
    """
    mass, width = masses(table), len(table)
    both = jnp.concatenate([table, table + table[partner]])
    points = shares(problem, both, negentropy)
    alone, merged = value(points, lam).reshape(2, width)
    index, least = jnp.arange(width), resolution(table.dtype) / 2 * mass[partner]
    loss = jnp.where(partner == index, jnp.inf, alone + alone[partner] - merged)
    # The losses are of single mergers. So a cluster that takes in another is needed for now.
    needless = (loss <= least) & (mass > EMPTY)
    takes_in = (needless[:, None] & (partner[:, None] == index)).any(0)
    loss = jnp.where(takes_in, jnp.maximum(loss, 2 * least), loss)
    loss = jnp.where((mass > EMPTY) & (loss > least), loss, -jnp.inf)
    rank = outranks(loss).sum(0, dtype=jnp.int32)
    stays = (rank < keep) & (loss > 0)
    # A cluster whose partner leaves too is dropped. The next update finds places for its rows.
    place = jnp.where(stays, rank, width)
    leaves = ~stays & (mass > EMPTY)
    return (
        jnp.where(stays, place, place[partner]),
        points[:width].sum(0),
        stays.sum(dtype=jnp.int32),
        leaves.any(),
    )


def gather(array: Array, places: Array) -> Array:
    """A cluster table or an encoder after the mergers."""
    return jnp.zeros_like(array).at[places].add(array, mode="drop", wrap_negative_indices=False)


def pair_negentropies(encoder: Array, partner: Array, p_x: Numbers) -> Array:
    return negentropy_of(jnp.concatenate([encoder, encoder + encoder[partner]]), p_x)


def prune(problem: Problem, table: Array, lam: Numbers, live: Array, keep: Numbers) -> Pruned:
    """Take one plain step, and then merge clusters until each is needed and at most `keep` stay."""
    fit, partner = log_fit(problem, table, lam, live), partners(problem, table, lam)

    def on_tile(rows: Rows) -> tuple[Array, Array]:
        encoder = best_encoder(problem, rows, fit, lam)
        return matmul(encoder, rows.joint), pair_negentropies(encoder, partner, rows.p_x)

    table, negentropy = sum_over_rows(problem, on_tile)
    places, *rest = destinations(problem, table, partner, negentropy, lam, keep)
    return Pruned(gather(table, places), *rest)
