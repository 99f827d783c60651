from . import (
    channel as channel,
    compress as compress,
    graph as graph,
    info as info,
    learn as learn,
    plot as plot,
    sequence as sequence,
)
from .bottleneck import paper as paper
from .bottleneck.ascent import Crosscheck as Crosscheck, ascend as ascend, crosscheck as crosscheck
from .bottleneck.blahut import (
    Capacity as Capacity,
    RateDistortion as RateDistortion,
    capacity as capacity,
    rate_distortion as rate_distortion,
)
from .bottleneck.curve import Limits as Limits, curve as curve, limits as limits
from .bottleneck.frontier import (
    Efficiency as Efficiency,
    Frontier as Frontier,
    efficiency as efficiency,
    rate_for as rate_for,
    relevance_at as relevance_at,
)
from .bottleneck.gap import Gap as Gap, optimality_gap as optimality_gap
from .bottleneck.noise import held_out_relevance as held_out_relevance, noise_floor as noise_floor
from .bottleneck.paper import objective as objective
from .bottleneck.relatives import chechik_tishby as chechik_tishby
from .bottleneck.solution import Solution as Solution
from .bottleneck.solver import solve as solve, sweep as sweep
from .bottleneck.transitions import (
    Transitions as Transitions,
    critical_lam as critical_lam,
    transitions as transitions,
)
from .info import Joint as Joint, count as count, windows as windows
