import numpy as np
import pandas as pd


def random_table(seed, rows, columns):
    """Each column depends on up to two before it, and has two or three values."""
    rng, codes = np.random.default_rng(seed), []
    for i in range(columns):
        parents = rng.choice(i, min(i, 2), replace=False)
        table = rng.dirichlet(np.full(2 + i % 2, 0.8), (3,) * len(parents)).cumsum(-1)
        codes.append((table[tuple(codes[p] for p in parents)] < rng.random((rows, 1))).sum(1))
    return pd.DataFrame({f"c{i}": np.array([*"xyz"])[own] for i, own in enumerate(codes)})
