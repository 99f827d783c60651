import jax
import pytest


@pytest.fixture(autouse=True)
def strict():
    """A user may forbid JAX's implicit promotions, and the solver must still work."""
    with jax.numpy_dtype_promotion("strict"):
        yield
