"""The colour-naming study on the real table, timed, and checked against plain NumPy.

    python -m experiments.colour --data DATA

DATA/colour/joint.npy is the World Color Survey's chips, with the prior of Zaslavsky et al. (2018).
The naming systems are simulated: each names a chip by the focus whose meaning is nearest.
"""

import argparse
import time
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure
from scipy.special import rel_entr, softmax

import ibjax


def information(p):
    return rel_entr(p, np.outer(p.sum(1), p.sum(0))).sum() / np.log(2)


def direct(joint, systems, curve):
    """Each system's ε and gNID, from the definitions."""
    p_x, lams = joint.sum(1, keepdims=True), np.asarray(curve.lam, float)
    optimal = np.asarray(curve.encoder, float)

    def cost(q):  # F_β/β, where F_β = I(X;U) − β·I(Y;U)
        return information(p_x * q) * (1 - lams) / lams - information(q.T @ joint)

    best = np.array([cost(q)[i] for i, q in enumerate(optimal)])
    for q in systems:
        behind = cost(q) - best
        r = optimal[behind.argmin()]
        own = max(information(q.T @ (p_x * q)), information(r.T @ (p_x * r)))
        yield behind.min(), 1 - information(q.T @ (p_x * r)) / own


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, required=True)
    joint, rng = np.load(parser.parse_args().data / "colour/joint.npy"), np.random.default_rng(0)
    roots = np.sqrt(joint / joint.sum(1, keepdims=True))
    foci = (rng.choice(roots, words, replace=False) for words in rng.integers(3, 13, 110))
    systems = [softmax(np.log(roots @ own.T + 1e-300), 1) for own in foci]

    start = time.perf_counter()
    curve = ibjax.curve(joint)
    traced = time.perf_counter()
    found = ibjax.efficiency(joint, systems, curve=curve)
    placed = time.perf_counter()
    figure = Figure((11, 5), layout="constrained")
    ibjax.plot.curve(curve, joint, figure.add_subplot(121), encoders=found)
    ibjax.plot.splits(curve[:12], figure.add_subplot(122))
    figure.savefig("colour.png")
    print(f"curve {traced - start:.1f} s, {len(systems)} systems {placed - traced:.1f} s", end="")
    print(f", all {time.perf_counter() - start:.1f} s")
    errors = abs(np.array([*direct(joint, systems, curve)]) - np.c_[found.shortfall, found.gnid])
    print("Largest difference from NumPy in ε and gNID:", errors.max(0))


if __name__ == "__main__":
    main()
