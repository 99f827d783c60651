"""The information bottleneck with side information at the decoder, in JAX. Units are bits."""

import sys
from pathlib import Path

import lazy_loader

# The public names are in __init__.pyi. Each loads on first use, with the libraries that it needs.
__getattr__, __dir__, NAMES = lazy_loader.attach_stub(__name__, __file__)
PACKAGES = {"channel", "compress", "graph", "learn", "plot", "sequence"}
__all__ = [name for name in NAMES if name not in PACKAGES]

# A program gets the solver, and so JAX, at once. The command waits, since it often needs neither.
if Path(*sys.argv[:1]).stem != "ibjax":
    __getattr__("sweep")
