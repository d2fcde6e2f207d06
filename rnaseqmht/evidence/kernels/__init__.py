"""The compiled code. Clear `__pycache__` after editing `lanes.py`: numba does not notice it in cached callers."""
