"""Single counts that the rest of their gene cannot explain."""

import numpy as np
from scipy.special import stdtrit

from rnaseqmht.factors.covariance import PRIOR_DF, log_counts, moderated
from rnaseqmht.factors.precision import Precision

_LEVEL = 1e-4  # the chance that an ordinary gene has a count flagged
_FOLD = 4.0


def wild_counts(
    counts: np.ndarray, offsets: np.ndarray, projection: Precision, diagonal: np.ndarray, df: int
) -> np.ndarray:
    """For (samples, genes) counts in order of abundance, each gene's wild sample, or -1.

    `projection` gives residual sums of squares on `df` degrees of freedom, and `diagonal` is its diagonal.
    """
    if df < 3:
        return np.full(counts.shape[1], -1)
    logs, genes = log_counts(counts, offsets), np.arange(counts.shape[1])
    dual = projection @ logs
    diagonal = np.maximum(diagonal, 1e-9 * diagonal.max())
    drop = dual**2 / diagonal[:, None]  # in the sum of squares, if that count is left out
    worst = drop.argmax(axis=0)
    largest, error = drop[worst, genes], dual[worst, genes] / diagonal[worst]
    scale = moderated(np.einsum("sg,sg->g", logs, dual) - largest, df - 1)
    seen = counts[worst, genes] + 0.5
    variance = scale / diagonal[worst] + 1 / np.minimum(seen, seen * np.exp(-error))
    limit = -stdtrit(df - 1 + PRIOR_DF, _LEVEL / (2 * len(counts)))
    drop[worst, genes] = 0
    alone = drop.max(axis=0) < 0.8 * largest  # in a group of two, either count could be the wild one
    return np.where(alone & (error**2 > np.maximum(limit**2 * variance, np.log(_FOLD) ** 2)), worst, -1)
