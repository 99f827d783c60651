"""The search's moves: what one visit to a λ does to a table of clusters."""

import functools

import jax.numpy as jnp
import numpy as np
from jax import Array, lax

from ibjax.bottleneck.problem import (
    DEAD,
    FEW,
    Problem,
    is_live,
    masses,
    matmul,
    measure,
    resolution,
    shares,
    tradeoff_at,
    value,
    widen,
)
from ibjax.bottleneck.update import accelerate, final_tolerance
from ibjax.info.units import TINY

# The rows of `stages_for` that each kind of visit runs.
QUICK, THOROUGH = (0, 3), (3, 5)


def stages_for(problem: Problem, clusters: int) -> np.ndarray:
    """A visit runs in stages, each a row of (steps, tolerance, share).

    A stage takes its steps, then prunes until that share of the extra clusters is left, or, where
    the share is negative, measures.
    """
    # Near a transition a new cluster looks harmful until it has settled. Small tables can wait.
    patient = (500, 0, 0) if problem.joint.size * clusters <= 1500 else (20, 1e-3, 0)
    quick = [(3, 1e-3, 0.4), (5, 1e-3, 0), (12, 1e-3, -1)]
    # The polish steps over every cluster, so with many it is cheaper to converge here.
    settle = (500, 1e-4 if clusters <= FEW else 0, -1)
    return np.array([*quick, patient, settle], problem.joint.dtype)


def soften(problem: Problem, table: Array, amount: Array | float) -> Array:
    """Move clusters toward the average, which frees the rows that a sharp cluster holds fast."""
    return table + amount * (masses(problem, table)[:, None] * problem.p_c[None] - table)


def mergers(problem: Problem, encoder: Array, table: Array, lam: Array, keep: Array) -> Array:
    """Each cluster's new slot, once those that matter least have merged and `keep` are left.

    Those that add nothing are merged in any case. The rest come first, the most useful on top.
    """
    mass, index = masses(problem, table), jnp.arange(len(table))

    def outranks(key: Array) -> Array:
        """[u, v]: whether v comes before u in descending order of `key`."""
        ties = (key[None] == key[:, None]) & (index[None] < index[:, None])
        return (key[None] > key[:, None]) | ties

    # Partners are chosen by Ward's rule on Hellinger distances, which is one matrix product. Only
    # the lighter of a pair may leave, so that one of two duplicates stays.
    root, geometric = jnp.sqrt(table), jnp.sqrt(mass[None] * mass[:, None])
    weights, coldness, _ = tradeoff_at(problem, lam)
    apart = matmul(weights * root, root.T) + geometric / coldness
    cost = apart * geometric / (mass[None] + mass[:, None] + TINY)
    partner = jnp.where(outranks(mass), cost, jnp.inf).argmin(1)

    # The loss is exact: near a transition no approximation gets even its sign right.
    alone_and_merged = (jnp.concatenate([a, a + a[partner]]) for a in (encoder, table))
    alone, merged = value(shares(problem, *alone_and_merged), lam).reshape(2, -1)
    loss = jnp.where(index == mass.argmax(), jnp.inf, alone + alone[partner] - merged)
    loss = jnp.where(mass > DEAD, loss, -jnp.inf)

    rank = outranks(loss).sum(1)
    stays = (rank < keep) & (loss > resolution(table.dtype) / 2 * mass[partner])
    # A cluster whose partner leaves too is dropped; the next update rehouses its rows.
    slot = jnp.where(stays, rank, len(table))
    return jnp.where(stays, slot, slot[partner])


def gather(array: Array, slots: Array) -> Array:
    """A table or an encoder after these mergers."""
    return jnp.zeros_like(array).at[slots].add(array, mode="drop")


def widths_for(clusters: int, slots: int) -> list[int]:
    """The few sizes that steps are compiled for, so that time follows the live clusters."""
    if clusters <= FEW:
        return [clusters, slots]
    return [32, round((32 * slots) ** 0.5), slots] if slots > 200 else [48, slots]


def compete(
    problem: Problem, table: Array, clusters: int, lam: Array, quick: Array
) -> tuple[Array, Array]:
    """Let too many clusters compete for the rows, prune to `clusters`, and settle.

    Returns the table, and its point on the plane.
    """
    slots = len(table)
    widths = widths_for(clusters, slots)
    tradeoff = tradeoff_at(problem, lam)
    unmeasured = jnp.zeros(2, table.dtype)

    def stage(number: Array, carry: tuple[Array, Array]) -> tuple[Array, Array]:
        table = carry[0]
        steps, tolerance, share = jnp.asarray(stages_for(problem, clusters))[number]
        tolerance = jnp.maximum(tolerance**2, final_tolerance(problem, table, lam, clusters))
        extent = jnp.max(is_live(problem, table) * np.arange(1, slots + 1))
        choice = sum(extent > width for width in widths[:-1])
        # Under vmap every branch of a switch runs, so the others must take no steps.
        allowed = [*(steps * (choice == np.arange(len(widths))))]

        def relax(option: int) -> tuple[Array, Array]:
            last = accelerate(
                problem, table[: widths[option]], tradeoff, tolerance, allowed[option]
            ).state
            return widen(last.encoder, slots), widen(last.root**2, slots)

        branches = [functools.partial(relax, option) for option in range(len(widths))]
        encoder, relaxed = lax.switch(choice, branches)
        keep = clusters + jnp.floor(share * (slots - clusters))
        return lax.cond(
            share < 0,
            lambda: (relaxed, measure(problem, encoder[:clusters], relaxed[:clusters])),
            lambda: (gather(relaxed, mergers(problem, encoder, relaxed, lam, keep)), unmeasured),
        )

    first, end = jnp.where(quick, np.array(QUICK), np.array(THOROUGH))
    table, point = lax.fori_loop(first, end, stage, (table, unmeasured))
    return table[:clusters], point
