"""The information bottleneck with side information at the decoder, in JAX. Units are bits."""

import lazy_loader

__version__ = "0.4.0"

# The public names are in __init__.pyi. Each loads on first use, with the libraries that it needs.
__getattr__, __dir__, NAMES = lazy_loader.attach_stub(__name__, __file__)
PACKAGES = {"channel", "compress", "graph", "learn", "plot", "sequence"}
__all__ = [name for name in NAMES if name not in PACKAGES]
