"""The compiled code. Clear `__pycache__` after any edit here: numba does not notice changes to what a kernel calls."""
