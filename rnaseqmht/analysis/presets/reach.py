"""Whether a contrast moves so many genes that hidden factors cannot be told from its effect.

Removing hidden factors rests on most genes having no effect: what the bulk of genes does along the contrast is put down
to chance. A tumour or a change of cell type moves the bulk for real. This check tells the two apart, on log counts.
"""

from dataclasses import dataclass

import numpy as np
from scipy.special import fdtrc, fdtri

from rnaseqmht.factors.covariance import PRIOR_DF, SampleCovariance, moderated
from rnaseqmht.priors.effects import EffectEstimates, fit_mixture, mode

# Set on random splits of real samples, of which about 2% pass, and on real contrasts with broad effects.
_LEAST_INFLATION, _LEAST_CALLS = 1.8, 0.005
_UNMISTAKABLE = 12.0  # unexplained variance beyond any seen by chance
# Less is enough if the factors cut the calls this many times. A real effect on the bulk grows with the degrees of
# freedom and chance does not, so the variance needed grows too.
_LOSS, _NEEDED_PER_DF, _MOST_NEEDED = 2.3, 0.6, 4.5
# Where some genes stand clear of the bulk, they are most likely the effect, and the bulk is chance. Where none do, less
# is needed, or even none if the factors rarely line up so well and take nearly every call.
_NONE_CLEAR, _RARELY, _GREAT_LOSS = 0.95, 0.04, 10.0


@dataclass(frozen=True)
class Reach:
    inflation: float  # the median gene's F without factors, over its median under the null
    calls: float  # the share of genes that a plain moderated test calls
    sweeping: bool = False
    # Measured only where the bulk is inflated:
    unexplained: float = 1.0  # its variance along the contrast, less the factors' part, over that of the residuals
    chance: float = 1.0  # that a random direction varies as much as the contrast does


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
    value = look.value - centre * mode(look.value, look.variance)[:, None]
    f = (value**2).mean(axis=0) / look.variance
    inflation, calls = max(np.median(f) / fdtri(r, df + PRIOR_DF, 0.5), 1e-3), _share_called(f, r, df)
    if factored is None or calls < _LEAST_CALLS or inflation < _LEAST_INFLATION:
        return Reach(inflation, calls)

    look = _look(logs, others, tested, factored, df)
    mixture = fit_mixture(look, df, centre=centre, confounded=True)
    eigenvalues, shares = factored.eigenvalues, (mixture.shares**2).mean(axis=1)
    unexplained = (1 + mixture.confounding) * np.mean(1 / eigenvalues)
    # Along a random direction, the variance is a sum of chi-squares weighted by the eigenvalues.
    total = (1 + mixture.confounding + shares @ factored.excess) / eigenvalues.mean()
    chance = fdtrc(r * eigenvalues.sum() ** 2 / (eigenvalues**2).sum(), df, total)
    error = look.value - mixture.shift[:, None] - mixture.shares.T @ look.loadings
    variance = look.variance * (1 + mixture.confounding) + shares @ look.loading_variance
    kept = _share_called((error**2).mean(axis=0) / variance, r, df)
    only_bulk = mixture.null_share > _NONE_CLEAR
    needed = min(_NEEDED_PER_DF * df, _LEAST_INFLATION if only_bulk else _MOST_NEEDED)
    sweeping = (
        unexplained > _UNMISTAKABLE
        or (unexplained > needed and calls > _LOSS * kept)
        or (only_bulk and chance < _RARELY and calls > _GREAT_LOSS * kept)
    )
    return Reach(inflation, calls, bool(sweeping), unexplained, chance)


def _look(
    logs: np.ndarray, others: np.ndarray, tested: np.ndarray, covariance: SampleCovariance, df: int
) -> EffectEstimates:
    residual = covariance.projection(np.c_[others, tested])
    scale = moderated((logs * (residual @ logs)).sum(axis=0), df)
    value = (covariance.precision @ covariance.whiten(tested, others)[0]).T @ logs
    shrinkage = (covariance.excess / (1 + covariance.excess))[:, None]
    loadings = shrinkage * ((covariance.precision @ covariance.factors).T @ logs)
    return EffectEstimates(value, scale, np.full(len(scale), df + PRIOR_DF), scale, loadings, shrinkage * scale)


def _share_called(f: np.ndarray, r: int, df: int) -> float:
    """The largest share of genes, on a grid, that Benjamini-Hochberg at 5% would accept."""
    shares = np.geomspace(0.002, 1, 60)
    passing = len(f) - np.searchsorted(np.sort(f), fdtri(r, df + PRIOR_DF, 1 - 0.05 * shares))
    return float(shares[passing >= shares * len(f)].max(initial=0))
