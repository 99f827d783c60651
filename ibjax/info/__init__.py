"""Entropies, their estimators, and tables counted from samples."""

from ibjax.info.counting import count, windows
from ibjax.info.estimates import (
    estimate_cross_entropy,
    estimate_entropy,
    estimate_kl_divergence,
    estimate_mutual_information,
    estimate_renyi_entropy,
    pairwise_information,
)
from ibjax.info.joint import Joint
from ibjax.info.measures import conditional_entropy, entropy

__all__ = [
    "Joint",
    "conditional_entropy",
    "count",
    "entropy",
    "estimate_cross_entropy",
    "estimate_entropy",
    "estimate_kl_divergence",
    "estimate_mutual_information",
    "estimate_renyi_entropy",
    "pairwise_information",
    "windows",
]
