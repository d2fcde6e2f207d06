"""The W sequence, and the bound that turns p-values into Bayes factors."""

import numpy as np
from numpy.typing import ArrayLike

from rnaseqmht.errors import InputError
from rnaseqmht.multitest.inputs import as_numbers, as_pvalues

# A Bayes factor that overflowed was at least the largest float.
LOG_OVERFLOW = float(np.log(np.finfo(float).max))


def w_sequence(log_bf: ArrayLike) -> np.ndarray:
    """The relative weights of evidence of Cabras and Castellanos (2024): steps between sorted log Bayes factors.

    A constant shared by all the Bayes factors cancels, so they may come from improper priors.

    Parameters
    ----------
    log_bf
        Natural logs of the Bayes factors, alternative over null, in any order. All must be finite.

    Returns
    -------
    numpy.ndarray
        ``W[i] = log(B[i] / B[i - 1])`` in ascending order of Bayes factor. The first value is 1, by the paper's
        convention.

    Examples
    --------
    >>> import rnaseqmht as mht
    >>> mht.w_sequence([7.0, 0.5, 0.0, 2.0]).tolist()
    [1.0, 0.5, 1.5, 5.0]
    """
    values = as_numbers(log_bf, "log_bf")
    if not np.isfinite(values).all():
        raise InputError(
            f"{np.sum(~np.isfinite(values)):,} of the log Bayes factors are missing or infinite, so their W is not "
            "defined. Pass log_bf[np.isfinite(log_bf)], or use classify, which accepts them."
        )
    return steps(np.sort(values))


def steps(ascending: np.ndarray) -> np.ndarray:
    """W for finite log Bayes factors that are already sorted."""
    w = np.ones(len(ascending))
    np.subtract(ascending[1:], ascending[:-1], out=w[1:])
    return w


def finite_log_bf(log_bf: np.ndarray) -> np.ndarray:
    """Finite stand-ins, in the same order, for log Bayes factors without NaN."""
    known = np.isfinite(log_bf)
    bounded = np.clip(log_bf, -1e15, 1e15)  # keeps differences and their squares within single precision
    if known.all():
        return bounded
    lowest, highest = (bounded[known].min(), bounded[known].max()) if known.any() else (0.0, 0.0)
    # Networks read a long step as evidence for the tests above it, so minus infinity gets a short one.
    return np.clip(bounded, lowest - 1, highest + LOG_OVERFLOW)


def sellke_log_bf(pvalues: np.ndarray) -> np.ndarray:
    """``-log(-e p log p)``, or 0 from p = 1/e upwards: the log of the paper's equation 6.

    Working in logs keeps it finite for any p. A p-value of 0 has underflowed, and is read as the smallest float.
    """
    surprise = np.maximum(-np.log(np.maximum(pvalues, np.finfo(float).smallest_subnormal)), 1.0)
    return surprise - 1.0 - np.log(surprise)


def lower_bound_bf(pvalues: ArrayLike) -> np.ndarray:
    """The least Bayes factor of the null over the alternative that a p-value allows (Sellke, Bayarri and Berger).

    This is equation 2.8 of Conejo Villalobos (2021). Small values are evidence against the null: it is the
    reciprocal of the Bayes factor that `classify` and `w_sequence` take the log of.

    Parameters
    ----------
    pvalues
        A p-value, or a vector or matrix of them. Missing values stay missing.

    Returns
    -------
    numpy.ndarray
        ``-e p log(p)`` where p < 1/e, and 1 elsewhere. It is never 0, so its log is finite.

    Examples
    --------
    >>> import rnaseqmht as mht
    >>> mht.lower_bound_bf([0.001, 0.05, 0.9]).round(3).tolist()
    [0.019, 0.407, 1.0]
    """
    return np.exp(-sellke_log_bf(as_pvalues(pvalues, dimensions=(0, 1, 2))))
