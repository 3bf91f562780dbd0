"""The algorithms of Partwise. Names load on first use, so that clients need not import Numba."""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
