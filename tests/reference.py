"""Closed forms and plain NumPy, sharing nothing with the package."""

import numpy as np
from hypothesis import strategies
from scipy.optimize import brentq
from scipy.special import xlogy

seeds = strategies.integers(0, 2**32 - 1)


def entropy(p):
    return -xlogy(p, p).sum() / np.log(2)


def h(p):
    return entropy(np.array([p, 1 - p]))


def lam_of(beta):
    return beta / (1 + np.asarray(beta))


def random_joint(seed, shape=(6, 3, 2), mass=0.5):
    return np.random.default_rng(seed).dirichlet(np.full(np.prod(shape), mass)).reshape(shape)


def random_encoder(seed, rows=6, clusters=4):
    return np.random.default_rng([seed, 1]).dirichlet(np.ones(clusters), rows)


def scores(joint, encoder):
    """I(X;U|Z) and I(Y;U|Z), from the whole distribution p(x,y,z,u)."""
    joint, encoder = np.atleast_3d(np.asarray(joint, float)), np.asarray(encoder, float)
    p = joint[..., None] / joint.sum() * (encoder / encoder.sum(1, keepdims=True))[:, None, None]

    def information(p_azu):
        others = entropy(p_azu.sum(2)) + entropy(p_azu.sum(0)) - entropy(p_azu.sum((0, 2)))
        return others - entropy(p_azu)

    return information(p.sum(1)), information(p.sum(0))


def objective(joint, encoder, lam):
    rate, relevance = scores(joint, encoder)
    return float(lam) * relevance - (1 - float(lam)) * rate


def iterate(joint, encoder, lam, steps):
    """The undamped update in float64."""
    joint, encoder = np.atleast_3d(joint), np.asarray(encoder, float)
    beta, given_x = float(lam) / (1 - float(lam)), joint / joint.sum((1, 2), keepdims=True)
    for _ in range(steps):
        p_yzu = np.tensordot(joint, encoder, (0, 0)) + 1e-300
        logits = np.tensordot(given_x, beta * np.log(p_yzu) - (beta - 1) * np.log(p_yzu.sum(0)))
        encoder = np.exp(logits - logits.max(1, keepdims=True))
        encoder /= encoder.sum(1, keepdims=True)
    return encoder


def bsc(p):
    return np.array([[1 - p, p], [p, 1 - p]]) / 2


def bsc_point(p, delta):
    """Rate and relevance of passing X through a BSC(delta), which is optimal."""
    return 1 - h(delta), 1 - h(delta * (1 - p) + (1 - delta) * p)


def bsc_optimum(p, beta):
    if beta * (1 - 2 * p) ** 2 <= 1:
        return 0.0, 0.0

    def slope(logit):
        delta = 1 / (1 + np.exp(logit))
        noise = delta * (1 - p) + (1 - delta) * p
        return logit - beta * (1 - 2 * p) * np.log((1 - noise) / noise)

    return bsc_point(p, 1 / (1 + np.exp(brentq(slope, 1e-4, 600, xtol=1e-14))))


def with_erased(joint, axis, erasure):
    """Add Z: a copy of X (axis 0) or of Y (axis 1), erased with this probability."""
    copy = np.expand_dims(np.eye(joint.shape[axis]), 1 - axis)
    return np.concatenate([(1 - erasure) * joint[..., None] * copy, erasure * joint[..., None]], 2)


# Its first cluster appears far away, with weight zero, before the constant encoder turns unstable.
FAR = np.array([[0.5, 0], [0.25, 0.25]])
FAR_BETA = np.log(2) / np.log(4 / 3)
# Y is a function of X.
FUNCTION = np.array([[0.1, 0, 0], [0.3, 0, 0], [0, 0.2, 0], [0, 0.15, 0], [0, 0, 0.25]])
