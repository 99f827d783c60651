"""Counted tables as JAX values. `ibjax.info` makes them without importing JAX."""

import jax

from ibjax.info.counting import count, windows
from ibjax.info.joint import Joint

__all__ = ["Joint", "count", "windows"]

jax.tree_util.register_dataclass(Joint, ["counts"], ["labels"], drop_fields=["series"])
