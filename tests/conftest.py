import os
from pathlib import Path

import hypothesis
import jax
import matplotlib
import pytest

# The tests keep their programs in the checkout, and leave the user's own cache alone.
os.environ["XDG_CACHE_HOME"] = str(Path(__file__).parent.parent / ".pytest_cache" / "home")
matplotlib.use("agg")
jax.config.update("jax_numpy_rank_promotion", "raise")
hypothesis.settings.register_profile(
    "seeded", derandomize=True, deadline=None, max_examples=25, database=None
)
hypothesis.settings.load_profile("seeded")


def pytest_configure(config):
    if config.option.markexpr != "not slow":
        jax.config.update("jax_num_cpu_devices", 4)  # For the tests that use a mesh.


@pytest.fixture
def x64():
    with jax.enable_x64(True):
        yield


@pytest.fixture(params=["float32", "float64"])
def bits(request):
    """Run in each precision, and give the accuracy that it promises."""
    with jax.enable_x64(request.param == "float64"):
        yield 1e-7 if request.param == "float64" else 1e-4
