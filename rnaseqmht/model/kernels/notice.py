"""Tells the user why the first run is slow."""

import logging

from numba.core import event


class _Notice(event.Listener):
    def __init__(self, kernel: object) -> None:
        self.kernel = kernel

    def on_start(self, compilation: event.Event) -> None:
        if compilation.data["dispatcher"] is self.kernel:
            logging.getLogger("rnaseqmht").warning("Compiling rnaseqmht's engine; this takes a few seconds, once.")

    def on_end(self, compilation: event.Event) -> None:
        pass


def announce_compilation(kernel: object) -> None:
    """Log a line if this kernel has to be compiled, rather than loaded from the cache."""
    event.register("numba:compile", _Notice(kernel))
