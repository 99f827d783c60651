"""What each move and setting of the search buys: change one, and solve the same tables again.

    python -m experiments.ablation --csv FILE ... [--seed N] [SETTING ...]

A cell is the mean change of f in thousandths of a bit, the worst change, and the time as a ratio.
"""

import argparse
import collections
import dataclasses
import itertools
import time
from pathlib import Path

import numpy as np

import ibjax
from experiments import rivals, tables
from ibjax import checks, programs
from ibjax.bottleneck.search import settings

LAMS = np.linspace(0.55, 0.99, 16)
HARDER_LAMS = np.array([0.7, 0.9, 1])

# For each setting, a value that turns its move off or, if it has none, about halves or doubles it.
CHANGES = {
    "sampling": {"rows": 512, "hard_share": 0, "hard_rows": (400, 400), "rows_per_cell": 0},
    "partitions": {
        "hard": 0,
        "peaked_hard": 0,
        "peaked": 0,
        "faint": 0,
        "tall_rows": (10**9, 16),
        "many_labels": 10**6,
        "merging_work": 0,
        "merging_stride": 1,
        "chain_share": 0,
        "moving_work": 0,
        "spectral_work": 0,
        "passes": (0, 0),
        "products": (0, 0),
        "annealing_rows": 1e9,
        "annealing_columns": (256, 256),
    },
    "annealing": {
        "spare": 0,
        "steps": (15, 3, 18, 4),
        "entropies": (0.35, 0.05, 0.25),
        "loyalty": 0,
        "start": (1, 1),
        "damping": (1, 1),
        "steering": (0.3, 0.3),
    },
    "spectral": {
        "spare_vectors": 1,
        "tolerance": 1,
        "trials": 1,
        "lloyd_steps": 1,
        "restarts": 1,
        "restart_work": 4e5,
    },
    "visit": {
        "crowded": 1,
        "few_newcomers": 4,
        "least_misfit": 10,
        "light_mass": 1,
        "most_softening": 0,
        "least_softening": 0,
        "borrowing": 0,
        "borrowing_reach": 0,
        "restarts": 0,
        "quick_steps": (2, 3, 5),
        "first_share": 0,
        "trial_steps": 5,
        "tolerance": 0,
        "settled": 1e-2,
        "most_steps": 50,
        "least_gain": 1,
    },
    "walk": {
        "walkers": 1,
        "most_lams": 9,
        "effort": 13,
        "extra_lams": 0,
        "many_rows": 200,
        "sparse_effort": 1,
        "cheap_work": 0,
        "companions": (),
        "most_excess": 3,
        "patience": 8,
        "least_survey": 1,
        "tall_survey": 1,
        "many_clusters": 10**6,
        "rows_per_newcomer": 10**6,
        "patient_work": 0,
        "heavy_work": 1e6,
    },
}


def changed(default: settings.Settings, group: str, **values) -> settings.Settings:
    """With the groups that programs are compiled for as run-time values, to compile only once."""
    new = dataclasses.replace(
        default, **{group: dataclasses.replace(getattr(default, group), **values)}
    )
    return dataclasses.replace(
        new, visit=at_run_time(new.visit), annealing=at_run_time(new.annealing)
    )


Visit = collections.namedtuple("Visit", vars(settings.Visit()))
Annealing = collections.namedtuple("Annealing", vars(settings.Annealing()))


def at_run_time(group):
    kind = Visit if isinstance(group, settings.Visit) else Annealing
    return kind(*map(like, vars(type(group)()).values(), vars(group).values(), strict=True))


def like(default, value):
    return (
        tuple(map(like, default, value, strict=True))
        if isinstance(value, tuple)
        else type(default)(value)
    )


def problems(paths: list[Path], rng: np.random.Generator) -> dict[str, list]:
    """Tables with their λ. Some are solved at a single λ, which is searched in another way."""
    random = [tables.tidy(draw(rng), rng) for draw in 2 * list(tables.RANDOM.values())]
    counted = itertools.islice(tables.counted(paths, rng), 400)
    limited = [case for case in counted if case.clusters < len(case.joint)][:15]
    unlimited = list(itertools.islice(tables.counted(paths, rng), 10))
    structured = [tables.tidy(draw(rng), rng) for draw in tables.STRUCTURED.values()]
    tall = tables.gamma(0.3, 24, 50_000, 12)(rng)
    documents = tables.Case(checks.documents(rng, 3000, 2000, 30, 20).toarray(), 20)
    large = [tables.tidy(case, rng) for case in (tall, documents)]
    return {
        "random": list(itertools.product(random, [LAMS, LAMS[-3:-2]])),
        "structured": list(itertools.product(structured, [HARDER_LAMS])),
        "counted": list(itertools.product(limited + unlimited, [LAMS, LAMS[-3:-2]])),
        "large": list(itertools.product(large, [HARDER_LAMS[-2:-1], HARDER_LAMS[-1:]])),
    }


def solve_all(jobs: list) -> tuple[float, np.ndarray]:
    start = time.perf_counter()
    found = [ibjax.sweep(c.joint, lams, c.clusters, alpha=c.alpha).encoder for c, lams in jobs]
    seconds = time.perf_counter() - start
    values = [
        rivals.objective(case, encoder, lam)
        for (case, lams), encoders in zip(jobs, found, strict=True)
        for encoder, lam in zip(np.asarray(encoders), lams, strict=True)
    ]
    return seconds, np.array(values)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("words", nargs="*", default=[""])
    parser.add_argument("--csv", type=Path, nargs="+", required=True)
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()
    sets, default = problems(options.csv, np.random.default_rng(options.seed)), settings.SETTINGS
    programs.MOST_IN_MEMORY = 100  # All these tables' programs, so that none is loaded again.
    settings.SETTINGS = changed(default, "walk")
    # The first round compiles.
    before = [[solve_all(jobs) for jobs in sets.values()] for _ in range(2)][1]
    print(f"| setting | changed to | {' | '.join(sets)} |\n{'|---' * 6}|")
    for group, changes in CHANGES.items():
        for name, value in changes.items():
            if any(word in f"{group}.{name}" for word in options.words):
                settings.SETTINGS = changed(default, group, **{name: value})
                cells = []
                for jobs, (seconds, values) in zip(sets.values(), before, strict=True):
                    new_seconds, new_values = solve_all(jobs)
                    change = 1000 * (new_values - values)
                    cell = f"{change.mean():+.2f}, {change.min():.1f}, {new_seconds / seconds:.1f}×"
                    cells.append(cell if change.any() else "")
                print(f"| `{group}.{name}` | {value} | {' | '.join(cells)} |", flush=True)


if __name__ == "__main__":
    main()
