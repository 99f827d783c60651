"""Entropies, and joint tables counted from samples."""

from ibjax.info.counting import count, windows
from ibjax.info.joint import Joint
from ibjax.info.measures import conditional_entropy, entropy

__all__ = ["Joint", "conditional_entropy", "count", "entropy", "windows"]
