"""The example that needs no download."""

from rnaseqmht.simulate.experiment import example

__all__ = ["example"]
