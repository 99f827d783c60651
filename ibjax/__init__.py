"""The information bottleneck with side information at the decoder, in JAX. Units are bits."""

from ibjax import info
from ibjax.bottleneck import paper
from ibjax.bottleneck.ascent import Crosscheck, ascend, crosscheck
from ibjax.bottleneck.curve import curve, limits
from ibjax.bottleneck.paper import objective
from ibjax.bottleneck.solution import Solution
from ibjax.bottleneck.solver import solve, sweep
from ibjax.info import Joint, count

__all__ = [
    "Crosscheck",
    "Joint",
    "Solution",
    "ascend",
    "count",
    "crosscheck",
    "curve",
    "info",
    "limits",
    "objective",
    "paper",
    "solve",
    "sweep",
]
