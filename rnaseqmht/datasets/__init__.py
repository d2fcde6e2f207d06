"""Example experiments: those of the two papers, downloaded once, and a simulation that needs no download."""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
