"""Compression: a model's predictions, turned into a code. Lossless, or lossy for pictures."""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
