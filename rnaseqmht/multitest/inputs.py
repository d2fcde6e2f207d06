"""Checks on the numbers that users hand to the multiple-testing functions."""

from numbers import Real

import numpy as np
import pandas as pd
import psutil
from numpy.typing import ArrayLike

from rnaseqmht.errors import InputError


def as_numbers(values: ArrayLike, name: str, dimensions: tuple[int, ...] = (1,)) -> np.ndarray:
    """`values` as a float array, with NaN for missing ones."""
    try:
        if isinstance(values, pd.Series | pd.DataFrame):
            values = values.to_numpy(dtype=float, na_value=np.nan)
        array = np.ma.filled(np.asanyarray(values, dtype=float), np.nan)
    except (TypeError, ValueError) as error:
        raise InputError(f"{name} must hold numbers only, with NaN for missing values ({error}).") from error
    if array.ndim not in dimensions:
        wanted = " or ".join(map(str, dimensions))
        raise InputError(f"{name} must have {wanted} dimension(s), but has the shape {array.shape}.")
    return np.asarray(array)


def as_pvalues(values: ArrayLike, dimensions: tuple[int, ...] = (1,)) -> np.ndarray:
    """`values` as a float array of p-values, with NaN for missing ones."""
    pvalues = as_numbers(values, "pvalues", dimensions)
    outside = (pvalues < 0) | (pvalues > 1)
    if outside.any():
        raise InputError(
            f"P-values lie between 0 and 1, but {outside.sum():,} of these do not, such as {pvalues[outside][0]:g}. "
            "If they are -log10(p), pass 10 ** -values."
        )
    return pvalues


def as_labels(values: ArrayLike, name: str, dimensions: tuple[int, ...] = (1, 2)) -> np.ndarray:
    """`values`, which are True and False or 1 and 0, as a boolean array."""
    labels = as_numbers(values, name, dimensions)
    if not np.all((labels == 0) | (labels == 1)):
        raise InputError(f"{name} must be True or False (or 1 or 0) for every test, with none missing.")
    return labels == 1


def check_aligned(**columns: ArrayLike | None) -> None:
    """Refuse two arguments that cannot describe the same tests in the same order."""
    (a, first), (b, second) = columns.items()
    if first is None or second is None:
        return
    if np.shape(first) != np.shape(second):
        raise InputError(f"{a} has the shape {np.shape(first)} and {b} {np.shape(second)}. Give one of each a test.")
    if isinstance(first, pd.Series) and isinstance(second, pd.Series) and not first.index.equals(second.index):
        raise InputError(f"{a} and {b} have different indexes. Align them first: {b}.reindex({a}.index).")


def check_memory(n_bytes: float, what: str, cure: str) -> None:
    """Refuse work that needs more memory than is free."""
    free = psutil.virtual_memory().available
    if n_bytes > free:
        raise InputError(f"{what} needs about {n_bytes / 1e9:,.1f} GB of memory, and {free / 1e9:.1f} are free. {cure}")


def check_level(value: float, name: str = "fdr") -> None:
    """Refuse an error rate that is not strictly between 0 and 1."""
    if not (isinstance(value, Real) and 0 < value < 1):
        raise InputError(f"{name} must be a number between 0 and 1, such as 0.05 for 5%, not {value!r}.")
