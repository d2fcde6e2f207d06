"""What the bulk of genes does along a contrast, apart from those that stand clear of it.

A gene's estimate is modelled as

    estimate = slopes' regressors + sqrt(scale * variance) * error,

where the error is Student's t on the gene's degrees of freedom or, for a share of genes below a half, three times a
t on 2 about a centre of its own, since many genes may move one way. `fit_bulk` maximises the penalised likelihood of
the slopes, the scale, that share and that centre, by EM.
"""

from dataclasses import dataclass

import numpy as np
from scipy.special import expit, fdtri, gammaln

_WIDE, _WIDE_DF = 9.0, 2.0  # the squared scale and degrees of freedom of the genes that stand clear
_START = 0.3  # the quantile of the squared errors from which the scale starts, so that it starts among unchanged genes
_TOLERANCE = 2e-3  # of a step in the log scale, and in the fitted values over their error
_MAX_ROUNDS = 200


@dataclass(frozen=True)
class Bulk:
    slopes: np.ndarray  # (regressors, tested); the first regressor is the constant
    scale: float


def fit_bulk(estimates: np.ndarray, variance: np.ndarray, df: float, loadings: np.ndarray) -> Bulk:
    """Fit (tested, genes) estimates on a constant and (factors, genes) `loadings` that have the genes' `variance`.

    The genes are in no order that bears on their values.
    """
    (r, n_genes), root = estimates.shape, np.sqrt(variance)
    regressors, values = np.vstack([np.ones(n_genes), loadings]) / root, estimates / root
    # Worth a few genes, which matters only where there are hardly more.
    penalty = np.diag(np.r_[2 * np.median(1 / variance), np.full(len(loadings), 2.0)])

    def step_from(slopes: np.ndarray, weight: np.ndarray, misses: np.ndarray) -> np.ndarray:
        weighted = regressors * weight
        return np.linalg.solve(weighted @ regressors.T + penalty, weighted @ misses.T - penalty @ slopes)

    def errors(slopes: np.ndarray) -> np.ndarray:
        return values - slopes.T @ regressors

    def low_scale(squares: np.ndarray) -> float:
        return max(float(np.quantile(squares, _START) / (r * fdtri(r, df, _START))), 1e-3)

    # Least squares, then Cauchy weights, then the mode: a start that neither outliers nor one-sided effects spoil.
    slopes = step_from(np.zeros((len(regressors), r)), np.ones(n_genes), values)
    squares = (errors(slopes) ** 2).sum(axis=0)
    slopes += step_from(slopes, 1 / (1 + squares / (np.median(squares) + 1e-9)), errors(slopes))
    slopes[0] += _mode(errors(slopes) * root, variance)
    scale, share, drift = low_scale((errors(slopes) ** 2).sum(axis=0)), 0.1, np.zeros((r, 1))

    constant = _log_t_constant(_WIDE_DF, r) - r / 2 * np.log(_WIDE) - _log_t_constant(df, r)
    for _ in range(_MAX_ROUNDS):
        error = errors(slopes)
        moved = error - drift * regressors[0]
        squares, moved_squares = (error**2).sum(axis=0) / scale, (moved**2).sum(axis=0) / scale
        near, far = 1 + squares / df, 1 + moved_squares / (_WIDE * _WIDE_DF)
        odds = np.log(share / (1 - share)) + constant + (df + r) / 2 * np.log(near) - (_WIDE_DF + r) / 2 * np.log(far)
        clear = expit(odds)
        share = min((clear.sum() + 1) / (1.02 * n_genes + 2), 0.5)
        if_near, if_far = (1 - clear) * (1 + r / df) / near, clear * (1 + r / _WIDE_DF) / (_WIDE * far)
        # EM creeps, and a longer step keeps its fixed point.
        weight, pull = if_near + if_far, if_far * regressors[0]
        step = 1.3 * step_from(slopes, weight, error - drift * (pull / weight))
        change = 1.6 * np.log((if_near @ squares + if_far @ moved_squares + 5 / scale) / (r * n_genes + 5))
        drift = (error @ pull / (pull @ regressors[0] + penalty[0, 0]))[:, None]
        slopes, scale = slopes + step, scale * np.exp(change)
        if abs(change) < _TOLERANCE and np.mean((step.T @ regressors) ** 2) < _TOLERANCE**2 * scale:
            break
    return Bulk(slopes, float(scale))


def _log_t_constant(df: float, r: int) -> float:
    return float(gammaln((df + r) / 2) - gammaln(df / 2) - r / 2 * np.log(df))


def _mode(values: np.ndarray, variance: np.ndarray) -> np.ndarray:
    """Where the (tested, genes) estimates are densest, with a preference for places near their median."""
    values, variance = values[:, :1000], variance[:1000]
    if len(variance) < 50:
        return np.zeros(len(values))
    spread = np.median(((values - values.mean(axis=1, keepdims=True)) ** 2).mean(axis=0))
    width = variance + 0.25 * spread  # where effects dwarf the errors, the density needs smoothing
    candidates = values[:, :40]
    distances = (values**2).sum(axis=0) + (candidates**2).sum(axis=0)[:, None] - 2 * candidates.T @ values
    kernel = np.square(np.square(1 / (1 + distances / (4 * len(values) * width)))) / np.sqrt(width)
    # Where many genes rise and many fall by like amounts, either crowd can outnumber the unchanged genes between them.
    off_centre = ((candidates - spatial_median(values)[:, None]) ** 2).mean(axis=0)
    best = kernel[(np.log(kernel.sum(axis=1)) - 1.5 * off_centre / (spread + np.median(variance))).argmax()]
    return values @ best / best.sum()


def spatial_median(values: np.ndarray) -> np.ndarray:
    """The point nearest to (dimensions, genes) values in the sum of distances, by Weiszfeld's steps."""
    if len(values) == 1:
        return np.median(values, axis=1)
    centre = values.mean(axis=1)
    for _ in range(15):
        weight = 1 / (np.linalg.norm(values - centre[:, None], axis=0) + 1e-9)
        centre = values @ weight / weight.sum()
    return centre
