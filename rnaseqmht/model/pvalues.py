"""P-values, for tools that need them and as context for the network."""

import numpy as np
from scipy.special import fdtrc, lambertw, ndtri, stdtr

from rnaseqmht.model.effect_likelihood import Estimate


def moderated_test(estimate: Estimate, log_ratio: np.ndarray, threshold: float) -> tuple[np.ndarray, np.ndarray]:
    """The p-value of a moderated t or F test, and its normal deviate, which is always finite.

    `log_ratio` is the log likelihood of the best effect over that of none, with the variances integrated out. Against
    a `threshold`, the p-value is the chance of so large an estimate from an effect at the threshold.
    """
    r, df = len(estimate.value), estimate.df
    wald = (estimate.value**2 * estimate.precision).sum(axis=0)
    # Far out, the tail is set by variances that the estimate's nodes do not reach. The ratio has them, and for a true
    # t it is (df + r) / 2 * log(1 + t^2 / df). Near zero it is the less precise of the two.
    from_ratio = df * np.expm1(np.minimum(2 * np.maximum(log_ratio, 0) / (df + r), 600))
    far = np.clip((np.maximum(wald, from_ratio) / r - 2) / 4, 0, 1)
    t = np.sqrt((1 - far) * wald + far * from_ratio)
    pvalue = fdtrc(r, df, t**2 / r)
    if threshold:
        margin, t = threshold * np.sqrt(estimate.precision[0]), np.sqrt(wald)
        pvalue = np.maximum(pvalue, stdtr(df, margin - t) + stdtr(df, -margin - t))
        t = t - margin
    # Where the p-value underflows, the leading term of its expansion keeps the genes in order.
    return pvalue, np.where(pvalue > 1e-300, -ndtri(pvalue / 2), np.maximum(37.1, np.sqrt(df * np.log1p(t**2 / df))))


def within_bound(pvalue: np.ndarray, z: np.ndarray, log_bf: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """P-values and deviates that agree with the Bayes factors: no p allows one above 1 / (-e p log p).

    That is the bound of Sellke, Bayarri and Berger. The test breaks it only where zeros make the likelihood far from
    normal, which the Bayes factor allows for.
    """
    surprise = np.maximum(-np.log(np.maximum(pvalue, 1e-300)), 1)
    beyond = np.flatnonzero((log_bf > surprise - 1 - np.log(surprise) + 1e-6) & (pvalue > 1e-3))
    pvalue, z = pvalue.copy(), z.copy()
    pvalue[beyond] = np.exp(lambertw(-np.exp(-1 - np.minimum(log_bf[beyond], 600)), -1).real)
    z[beyond] = -ndtri(pvalue[beyond] / 2)
    return pvalue, z
