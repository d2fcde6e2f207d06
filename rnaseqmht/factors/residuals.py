"""Each gene's residuals: its loadings on the factors, its sums of squares, and any count that is an outlier."""

from dataclasses import dataclass
from functools import partial

import numpy as np
from scipy.special import stdtrit

from rnaseqmht.factors.covariance import SampleCovariance, least_variance
from rnaseqmht.factors.logs import LogCounts
from rnaseqmht.factors.spectrum import Spectrum
from rnaseqmht.model.model import Genes
from rnaseqmht.model.tested_genes import ByGene, TestedGenes
from rnaseqmht.parallel import Workers
from rnaseqmht.priors.moderation import Moderator

_LEVEL = 1e-4  # the chance that an ordinary gene has a count left out
_FOLD = 4.0  # an outlier is at least this far from what the gene's other samples predict
_PRIOR_DF = 3  # how far the trend is trusted in judging one
_ALONE = 0.8  # the next count must explain less than this share as much: in a group of two, either could be the outlier


@dataclass(frozen=True)
class Residuals(ByGene):
    values: np.ndarray  # (samples, genes) in single precision, less what all genes have in common
    loadings: np.ndarray  # (factors, genes)
    by_source: np.ndarray  # (sources, genes) sums of squares
    whitened: np.ndarray  # the same, with each factor brought down to the level of noise
    counting: np.ndarray  # (genes,) the mean variance that counting gives a log count
    # Of the count whose omission would lower the whitened sum of squares most:
    worst: np.ndarray  # its sample
    error: np.ndarray  # its log over what the others predict; 0 if another count would do nearly as well
    least_count: np.ndarray  # the smaller of itself and that prediction

    @property
    def squares(self) -> np.ndarray:
        return self.by_source.sum(axis=0)


def find_residuals(
    genes: TestedGenes,
    design: np.ndarray,
    covariance: SampleCovariance,
    spectrum: Spectrum,
    moderator: Moderator,
    common: np.ndarray,
    workers: Workers,
) -> tuple[Residuals, np.ndarray]:
    """The residuals, with outliers at their predicted values, and for each gene the sample of its outlier, or -1.

    `common` is the part of every gene's residuals that the offsets do not hold.
    """
    n, df = len(design), len(design) - design.shape[1]
    information = covariance.projection.allowing(spectrum.factors, spectrum.strengths - 1 + 1e-9).quadratic()
    information = np.maximum(information, 1e-9 * information.max())
    study = partial(_study, design, np.linalg.qr(design)[0], covariance, spectrum, information, common)
    found = genes.map(study, np.arange(len(genes)), workers=workers, work=250.0 * n)
    if df < 3:
        return found, np.full(len(genes), -1)

    precision = information[found.worst]
    rest = np.maximum(found.whitened.sum(axis=0) - found.error**2 * precision, 0)
    trend = moderator(rest / (df - 1) + least_variance(found.counting), df - 1).trend
    variance = (rest + _PRIOR_DF * trend) / (df - 1 + _PRIOR_DF) / precision + 1 / found.least_count
    limit = -stdtrit(df - 1 + _PRIOR_DF, _LEVEL / (2 * n))
    outlying = found.error**2 > np.maximum(limit**2 * variance, np.log(_FOLD) ** 2)
    left_out = np.where(outlying, found.worst, -1)
    if len(again := np.flatnonzero(outlying)):
        mended = study(genes.take(again), found[again])
        for name in ("values", "loadings", "by_source", "whitened"):
            getattr(found, name)[:, again] = getattr(mended, name)
    return found, left_out


def _study(
    design: np.ndarray,
    basis: np.ndarray,
    covariance: SampleCovariance,
    spectrum: Spectrum,
    information: np.ndarray,
    common: np.ndarray,
    genes: Genes,
    outliers: Residuals | None = None,
) -> Residuals:
    logs, each = LogCounts.of(genes.counts, genes.offsets + common[:, None], basis), np.arange(len(genes))
    if outliers is not None:
        logs.values[outliers.worst, each] -= outliers.error
    dual = covariance.projection @ logs.values
    loadings, by_source = spectrum.factors.T @ dual, covariance.shares(dual)
    directions = covariance.precision @ spectrum.factors
    whitened = covariance.shares(dual - (directions * (1 - spectrum.strengths**-0.5)) @ loadings)
    dual -= (directions * (1 - 1 / spectrum.strengths)) @ loadings
    drop = dual**2 / information[:, None]
    worst = drop.argmax(axis=0)
    largest, drop[worst, each] = drop[worst, each], 0
    error = dual[worst, each] / information[worst] * (drop.max(axis=0) < _ALONE * largest)
    least_count = (genes.counts[worst, each] + 0.5) * np.exp(-error.clip(0, 100))
    values = covariance.residuals(logs.values, design).astype(np.float32)
    return Residuals(values, loadings, by_source, whitened, logs.counting.mean(axis=0), worst, error, least_count)
