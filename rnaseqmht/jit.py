"""The one way in which the package compiles a function."""

from collections.abc import Callable

import numba

# Kernels allocate nothing, so they can do without reference counting, which would cost more than the arithmetic.
OPTIONS = {"error_model": "numpy", "_nrt": False, "no_cfunc_wrapper": True}


def jit(function: Callable) -> Callable:
    """Compile without the GIL, so that a thread pool can run it; cache on disk where a folder is writable."""
    try:
        return numba.njit(function, nogil=True, cache=True, **OPTIONS)
    except RuntimeError:
        return numba.njit(function, nogil=True, **OPTIONS)
