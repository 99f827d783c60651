"""Arrays that may be NumPy's, on the host, or JAX's.

Code between compiled programs is written once, against `namespace`. On concrete input it runs in
NumPy, where nothing compiles, and under a JAX transform it is traced.
"""

from types import ModuleType

import jax
import jax.numpy as jnp
import numpy as np
from jax.core import Tracer

Numbers = np.ndarray | jax.Array
Scalar = Numbers | float
Flag = Numbers | np.bool_ | bool


def is_traced(*values: object) -> bool:
    return any(issubclass(kind, Tracer) for kind in set(map(type, jax.tree.leaves(values))))


def namespace(*values: object) -> ModuleType:
    """`jax.numpy` if any value is traced, and otherwise `numpy`."""
    return jnp if is_traced(values) else np
