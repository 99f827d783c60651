from . import (
    channel as channel,
    compress as compress,
    graph as graph,
    info as info,
    learn as learn,
    plot as plot,
    sequence as sequence,
)
from .bottleneck import fixed_point as fixed_point, paper as paper
from .bottleneck.analysis.critical import critical_lam as critical_lam
from .bottleneck.analysis.curve import Limits as Limits, curve as curve, limits as limits
from .bottleneck.analysis.efficiency import (
    Efficiency as Efficiency,
    efficiency as efficiency,
    gnid as gnid,
)
from .bottleneck.analysis.frontier import (
    Frontier as Frontier,
    rate_for as rate_for,
    relevance_at as relevance_at,
)
from .bottleneck.analysis.gap import Gap as Gap, optimality_gap as optimality_gap
from .bottleneck.analysis.noise import (
    Interval as Interval,
    held_out_relevance as held_out_relevance,
    noise_floor as noise_floor,
    relevance_interval as relevance_interval,
)
from .bottleneck.analysis.transitions import (
    Transitions as Transitions,
    transitions as transitions,
)
from .bottleneck.ascent import Crosscheck as Crosscheck, ascend as ascend, crosscheck as crosscheck
from .bottleneck.paper import objective as objective
from .bottleneck.relatives.agglomerative import Hierarchy as Hierarchy, agglomerate as agglomerate
from .bottleneck.relatives.blahut import (
    Capacity as Capacity,
    RateDistortion as RateDistortion,
    capacity as capacity,
    rate_distortion as rate_distortion,
)
from .bottleneck.relatives.chechik_tishby import chechik_tishby as chechik_tishby
from .bottleneck.relatives.gaussian import (
    GaussianSolution as GaussianSolution,
    gaussian_bottleneck as gaussian_bottleneck,
)
from .bottleneck.solution import Solution as Solution, Status as Status, load as load
from .bottleneck.solver import solve as solve, sweep as sweep
from .bottleneck.tables import Joint as Joint, count as count, windows as windows

__version__: str
