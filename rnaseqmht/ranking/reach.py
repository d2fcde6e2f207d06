"""Whether a contrast moves so many genes that hidden factors cannot be told from its effect.

Removing hidden factors rests on most genes having no effect: what the bulk of genes does along the contrast is put down
to chance. A tumour or a change of cell type moves the bulk for real. This check tells the two apart, on log counts.
"""

from dataclasses import dataclass

import numpy as np
from scipy.special import fdtrc, fdtri

from rnaseqmht.counts.factors import PRIOR_DF, SampleCovariance, moderated, projected
from rnaseqmht.evidence.effect_prior import FirstLook, fit_mixture

# Set so that about 3% of random splits of real samples pass, and real contrasts with broad effects do.
_FEWEST_CALLS = 0.02  # as a share of the genes, without factors
_LOST_CALLS = 2.0  # calls without factors over calls with them
_UNEXPLAINED = 1.8  # variance of the bulk that factors leave, over what is expected
_UNMISTAKABLE = 6.0  # the same, beyond any seen by chance
_CHANCE = 0.05


@dataclass(frozen=True)
class Reach:
    inflation: float  # the median gene's F without factors, over its median under the null
    calls: float  # the share of genes that a plain moderated test calls
    sweeping: bool


def measure_reach(
    logs: np.ndarray,
    others: np.ndarray,
    tested: np.ndarray,
    plain: SampleCovariance,
    factored: SampleCovariance | None,
    *,
    centre: bool,
) -> Reach:
    """`logs` is (samples, genes) in order of abundance; `others` and `tested` are the design's columns."""
    r, df = tested.shape[1], len(logs) - others.shape[1] - tested.shape[1]
    look = _look(logs, others, tested, plain, df)
    value = look.value - centre * np.median(look.value, axis=1, keepdims=True) * (r == 1)
    f = (value**2).mean(axis=0) / look.variance
    inflation, calls = max(np.median(f) / fdtri(r, df + PRIOR_DF, 0.5), 1e-3), _share_called(f, r, df)
    if factored is None or calls < _FEWEST_CALLS or inflation < _UNEXPLAINED:
        return Reach(inflation, calls, False)

    look = _look(logs, others, tested, factored, df)
    mixture = fit_mixture(look, df, centre=centre, confounded=True)
    eigenvalues, shares = factored.eigenvalues, (mixture.shares**2).mean(axis=1)
    unexplained = (1 + mixture.confounding) * np.mean(1 / eigenvalues)
    # Along a random direction, the variance is a sum of chi-squares weighted by the eigenvalues.
    total = (1 + mixture.confounding + shares @ factored.excess) / eigenvalues.mean()
    chance = fdtrc(r * eigenvalues.sum() ** 2 / (eigenvalues**2).sum(), df, total)
    error = look.value - mixture.shift[:, None] - mixture.shares.T @ look.loadings
    variance = look.variance * (1 + mixture.confounding) + shares @ look.loading_variance
    lost = calls > _LOST_CALLS * _share_called((error**2).mean(axis=0) / variance, r, df)
    DEBUG.update(unexplained=unexplained, chance=chance, lost=lost)
    sweeping = unexplained > _UNMISTAKABLE or (lost and (unexplained > _UNEXPLAINED or chance < _CHANCE))
    return Reach(inflation, calls, bool(sweeping))


DEBUG: dict = {}


def _look(logs: np.ndarray, others: np.ndarray, tested: np.ndarray, covariance: SampleCovariance, df: int) -> FirstLook:
    residual = projected(covariance.with_factors(), np.c_[others, tested])
    scale = moderated((logs * (residual @ logs)).sum(axis=0), df)
    value = (covariance.precision @ covariance.whiten(tested, others)[0]).T @ logs
    shrinkage = (covariance.excess / (1 + covariance.excess))[:, None]
    loadings = shrinkage * ((covariance.precision @ covariance.factors).T @ logs)
    return FirstLook(value, scale, np.full(len(scale), df + PRIOR_DF), scale, loadings, shrinkage * scale)


def _share_called(f: np.ndarray, r: int, df: int) -> float:
    """The largest share of genes, on a grid, that Benjamini-Hochberg at 5% would accept."""
    shares = np.geomspace(0.002, 1, 60)
    passing = len(f) - np.searchsorted(np.sort(f), fdtri(r, df + PRIOR_DF, 1 - 0.05 * shares))
    return float(shares[passing >= shares * len(f)].max(initial=0))
