"""The information bottleneck with side information at the decoder."""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach(__name__, ["fixed_point", "paper"])
