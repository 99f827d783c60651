"""Distributions over a table's columns: independent, trees, forests and Bayesian networks."""

from ibjax.graph.learning import bic_forest, chow_liu, from_edges, hill_climb, independent
from ibjax.graph.network import Network, load

__all__ = ["Network", "bic_forest", "chow_liu", "from_edges", "hill_climb", "independent", "load"]
