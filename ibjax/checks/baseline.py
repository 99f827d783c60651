"""What a researcher would write without ibjax, in float64 NumPy: to check and time it against."""

import numpy as np
from scipy.special import entr, softmax

RESTARTS = 20


def objective(joint: np.ndarray, encoder: np.ndarray, lam: float) -> float:
    """Scores every solver's encoder alike, in float64."""
    encoder = np.asarray(encoder, float)
    encoder = encoder / encoder.sum(1, keepdims=True)
    p_uyz = np.einsum("xu,xyz->uyz", encoder, joint, optimize=True)
    given_z = entr(p_uyz.sum(1)).sum() - entr(joint.sum((0, 1))).sum()
    given_yz = entr(p_uyz).sum() - entr(joint.sum(0)).sum()
    given_x = joint.sum((1, 2)) @ entr(encoder).sum(1)
    return (lam * (given_z - given_yz) - (1 - lam) * (given_z - given_x)) / np.log(2)


def converge(joint: np.ndarray, encoder: np.ndarray, lam: float) -> np.ndarray:
    """Undamped steps, until one gains under 1e-8 nats."""
    flat, p_x = joint.reshape(len(joint), -1), joint.sum((1, 2))
    beta, bound, given_x = lam / (1 - lam), -np.inf, flat / p_x[:, None]
    for _ in range(5000):
        p_yzu = (flat.T @ encoder + 1e-300).reshape(*joint.shape[1:], -1)
        fit = beta * np.log(p_yzu) - (beta - 1) * np.log(p_yzu.sum(0))
        logits = given_x @ fit.reshape(flat.shape[1], -1)
        best = logits.max(1)
        # Clipping keeps denormal numbers, which are slow, out of the products.
        encoder = softmax((logits - best[:, None]).clip(-200), 1)
        last, bound = bound, (1 - lam) * p_x @ (best - np.log(encoder.max(1)))
        if bound - last < 1e-8:
            break
    return encoder


def numpy_loop(joint: np.ndarray, lams: np.ndarray, clusters: int) -> np.ndarray:
    """f at each λ, by undamped steps from the next higher λ's answer and from 20 random starts."""
    rows = len(joint)
    rng, values = np.random.default_rng(0), np.empty(len(lams))
    carried = np.eye(clusters)[np.arange(rows) % clusters]
    for i in np.argsort(-lams):
        carried = converge(joint, carried, lams[i])
        # With a cluster for each row, annealing from the finest encoder needs no restarts.
        starts = rng.dirichlet(np.ones(clusters), (RESTARTS if clusters < rows else 0, rows))
        found = [carried, *(converge(joint, start, lams[i]) for start in starts)]
        values[i] = max(objective(joint, encoder, lams[i]) for encoder in found)
    return values
