"""Plots. Each draws on the `ax` that it is given, or on a new one, and returns it."""

from ibjax.plot.channels import error_rates
from ibjax.plot.clusters import dendrogram, encoder, splits, transitions
from ibjax.plot.curves import convergence, curve
from ibjax.plot.graphs import network

__all__ = [
    "convergence",
    "curve",
    "dendrogram",
    "encoder",
    "error_rates",
    "network",
    "splits",
    "transitions",
]
