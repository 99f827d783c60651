"""The information bottleneck with side information at the decoder, in JAX. Units are bits."""

import importlib
from types import ModuleType

from ibjax import info
from ibjax.bottleneck import paper
from ibjax.bottleneck.ascent import Crosscheck, ascend, crosscheck
from ibjax.bottleneck.blahut import Capacity, RateDistortion, capacity, rate_distortion
from ibjax.bottleneck.curve import Limits, curve, limits
from ibjax.bottleneck.frontier import Efficiency, Frontier, efficiency, rate_for, relevance_at
from ibjax.bottleneck.gap import Gap, optimality_gap
from ibjax.bottleneck.noise import held_out_relevance, noise_floor
from ibjax.bottleneck.paper import objective
from ibjax.bottleneck.relatives import chechik_tishby
from ibjax.bottleneck.solution import Solution
from ibjax.bottleneck.solver import solve, sweep
from ibjax.bottleneck.transitions import Transitions, critical_lam, transitions
from ibjax.info import Joint, count, windows

__all__ = [
    "Capacity",
    "Crosscheck",
    "Efficiency",
    "Frontier",
    "Gap",
    "Joint",
    "Limits",
    "RateDistortion",
    "Solution",
    "Transitions",
    "ascend",
    "capacity",
    "chechik_tishby",
    "count",
    "critical_lam",
    "crosscheck",
    "curve",
    "efficiency",
    "held_out_relevance",
    "info",
    "limits",
    "noise_floor",
    "objective",
    "optimality_gap",
    "paper",
    "rate_distortion",
    "rate_for",
    "relevance_at",
    "solve",
    "sweep",
    "transitions",
    "windows",
]


def __getattr__(name: str) -> ModuleType:
    """These load on first use, since matplotlib, pandas and scikit-learn are slow to import."""
    if name not in ("compress", "graph", "learn", "plot", "sequence"):
        raise AttributeError(f"module 'ibjax' has no attribute {name!r}")
    return importlib.import_module(f"ibjax.{name}")
