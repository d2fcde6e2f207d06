"""Tests of means for continuous matrices, such as microarrays: t-tests and unscaled Bayes factors."""

from typing import NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy.special import betaln, stdtr

from rnaseqmht.errors import InputError
from rnaseqmht.multitest.inputs import as_numbers

_BLOCK = 1024  # features integrated at once, which keeps the grid in cache
_TAIL = 25.0  # the grid ends where the log of the integrand has fallen this far


class Moments(NamedTuple):
    """Of each feature in one group. All are NaN where fewer than two values are present."""

    n: np.ndarray
    mean: np.ndarray
    variance: np.ndarray  # divides by n, as in the paper


def normal_tests(x: ArrayLike, y: ArrayLike | None = None, *, equal_variance: bool = False) -> pd.DataFrame:
    """Test, for each feature, whether its mean differs between two groups, or from zero in one.

    Missing values are left out feature by feature. A result that the remaining values cannot give is NaN: each group
    needs two values, and the Bayes factor needs them to vary within each group.

    Parameters
    ----------
    x, y
        Samples x features, as in an AnnData. For paired samples pass the differences as `x` alone.
    equal_variance
        Use the pooled t-test rather than Welch's. The Bayes factor always lets the variances differ.

    Returns
    -------
    pandas.DataFrame
        One row a feature, named as the columns of a DataFrame: ``difference`` (x minus y), ``t``, ``df``, ``pvalue``
        (two-sided) and ``log_bf``. For two groups that is the log of equation A1 of Cabras and Castellanos (2024);
        for one it comes from the same priors. It is unscaled, so only its differences between features have a
        meaning, and only if the features share a unit.

    Examples
    --------
    >>> import rnaseqmht as mht
    >>> x = [[5.1, 0.2], [4.8, -0.3], [5.3, 0.4]]
    >>> y = [[1.0, 0.1], [1.4, 0.5], [0.7, -0.4]]
    >>> mht.normal_tests(x, y)["pvalue"].round(4).tolist()
    [0.0002, 0.9254]
    """
    first = moments(x, "x")
    with np.errstate(divide="ignore", invalid="ignore"):
        if y is None:
            difference, df = first.mean, first.n - 1
            error = first.variance / df
            log_bf = _one_sample_log_bf(first)
        else:
            second = moments(y, "y")
            check_same_features(x, y)
            difference = first.mean - second.mean
            error, df = (pooled_error if equal_variance else _welch_error)(first, second)
            log_bf = _two_sample_log_bf(first, second)
        t = np.where(error > 0, difference / np.sqrt(error), np.nan)
    table = {"difference": difference, "t": t, "df": df, "pvalue": 2 * stdtr(df, -np.abs(t)), "log_bf": log_bf}
    return pd.DataFrame(table, index=x.columns if isinstance(x, pd.DataFrame) else None)


def moments(values: ArrayLike, name: str) -> Moments:
    """The moments of each column of a samples x features matrix, or of a vector as one feature."""
    matrix = as_numbers(values, name, dimensions=(1, 2))
    if len(matrix) < 2:
        raise InputError(f"{name} has {len(matrix)} row(s), and a test needs two samples. Samples go in rows.")
    if np.isinf(matrix).any():
        raise InputError(f"{name} holds infinite values, perhaps logs of zero. Replace them, or set them to NaN.")
    matrix = matrix.reshape(len(matrix), -1)
    n = np.sum(~np.isnan(matrix), axis=0)
    n = np.where(n >= 2, n, np.nan)
    # Measured from one of its own values, a constant feature has a variance of exactly 0.
    origin = np.fmax.reduce(matrix)
    shifted = matrix - origin
    mean = np.nansum(shifted, axis=0) / n
    return Moments(n, origin + mean, np.nansum((shifted - mean) ** 2, axis=0) / n)


def check_same_features(x: ArrayLike, y: ArrayLike) -> None:
    """Refuse two groups whose columns cannot be the same features in the same order."""
    if np.shape(x)[1:] != np.shape(y)[1:]:
        raise InputError(f"x has the shape {np.shape(x)} and y {np.shape(y)}. Both must be samples x features.")
    if isinstance(x, pd.DataFrame) and isinstance(y, pd.DataFrame) and not x.columns.equals(y.columns):
        raise InputError("x and y have different columns. With features in columns, pass y[x.columns].")


def pooled_error(x: Moments, y: Moments) -> tuple[np.ndarray, np.ndarray]:
    """The squared standard error of the difference under one shared variance, and its degrees of freedom."""
    df = x.n + y.n - 2
    return (x.n * x.variance + y.n * y.variance) / df * (1 / x.n + 1 / y.n), df


def _welch_error(x: Moments, y: Moments) -> tuple[np.ndarray, np.ndarray]:
    of_x, of_y = x.variance / (x.n - 1), y.variance / (y.n - 1)
    error = of_x + of_y
    return error, 1 / ((of_x / error) ** 2 / (x.n - 1) + (of_y / error) ** 2 / (y.n - 1))


def _log_free_mean(group: Moments) -> np.ndarray:
    """The log of the integral over mu of ``(1 + (mean - mu)^2 / variance)^(-n / 2)``; NaN without variance."""
    return betaln((group.n - 1) / 2, 0.5) + np.log(np.where(group.variance > 0, group.variance, np.nan)) / 2


def _one_sample_log_bf(x: Moments) -> np.ndarray:
    return _log_free_mean(x) + x.n / 2 * np.log1p(x.mean**2 / x.variance)


def _two_sample_log_bf(x: Moments, y: Moments) -> np.ndarray:
    log_bf = _log_free_mean(x) + _log_free_mean(y) - np.log(x.variance) / 2
    terms = np.array([x.n / 2, y.n / 2, y.variance / x.variance, (x.mean - y.mean) ** 2 / x.variance])
    usable = np.flatnonzero(np.isfinite(log_bf))
    for start in range(0, len(usable), _BLOCK):
        block = usable[start : start + _BLOCK]
        log_bf[block] -= _log_shared_mean(*terms[:, block])
    return log_bf


def _log_shared_mean(a: np.ndarray, b: np.ndarray, v: np.ndarray, d2: np.ndarray) -> np.ndarray:
    """The log of the integral over mu of ``(1 + mu^2)^-a (1 + (d - mu)^2 / v)^-b``, for vectors of features.

    In mu the integrand can have two narrow peaks far apart. Feynman's parametrisation integrates mu exactly and
    leaves, with c = a + b - 1/2, k = 1 + v + d^2 and r = exp(t),

        v^b Beta(c, 1/2) / Beta(a, b) * integral over t of r^a (1 + r)^(a + b - 1) (r^2 + k r + v)^-c.

    Its log has curvature at most c/2 whatever the data, so a trapezoid rule of known step is good to about 1e-7.
    """
    c, k = a + b - 0.5, 1 + v + d2
    low = np.log(v / k) - np.log(2 * c / a) - _TAIL / a - np.sqrt(2 * _TAIL / a)
    high = np.log(k) + np.log(2 * c / b) + _TAIL / b + np.sqrt(2 * _TAIL / b)
    intervals = int(np.max((high - low) / np.minimum(0.7, np.sqrt(2 / c)))) + 1
    t = np.linspace(low, high, intervals + 1)
    r = np.exp(t)
    log_integrand = (a - c) * t + (a + b - 1) * np.log1p(r) - c * np.log(r + k + v / r)
    peak = log_integrand.max(axis=0)
    area = np.exp(log_integrand - peak).sum(axis=0) * (high - low) / intervals
    return b * np.log(v) + betaln(c, 0.5) - betaln(a, b) + peak + np.log(area)
