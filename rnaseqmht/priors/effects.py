"""The prior on the effect, learnt across genes as a mixture of centred normals (after ashr; Stephens 2017)."""

from dataclasses import dataclass

import numpy as np
from scipy.special import expit, fdtri

from rnaseqmht.model.effect_prior import EffectPrior

NARROWEST = 1.8  # in standard errors; a narrower component could not be told from the null
# Of the Dirichlet prior on the weights. Where only a few genes change, as after a knockout, they tend to change a lot.
_NULL_COUNTS, _EFFECT_COUNTS = 10.0, np.array([0.1, 0.1, 0.2, 0.3, 0.6, 1.7])
_DENSEST = 0.85  # the largest share of genes taken to have an effect: beyond it, tiny effects pass for certain ones
_TOLERANCE, _MAX_ROUNDS = 1e-3, 60


@dataclass(frozen=True)
class EffectEstimates:
    """Some genes' estimates from log counts, on the scale where all tested directions are equally noisy."""

    value: np.ndarray  # (tested, genes)
    variance: np.ndarray  # (genes,)
    df: float

    def take(self, genes: np.ndarray) -> "EffectEstimates":
        return EffectEstimates(self.value[:, genes], self.variance[genes], self.df)

    @property
    def statistics(self) -> np.ndarray:
        """Moderated F."""
        return (self.value**2).mean(axis=0) / self.variance

    def inflation(self) -> float:
        """The median gene's F over its median under the null."""
        return float(np.median(self.statistics) / fdtri(len(self.value), self.df, 0.5))

    def share_called(self) -> float:
        """The largest share of genes, on a grid, that Benjamini-Hochberg at 5% would accept."""
        shares, ascending = np.geomspace(0.001, 1, 200), np.sort(self.statistics)
        passing = len(ascending) - np.searchsorted(ascending, fdtri(len(self.value), self.df, 1 - 0.05 * shares))
        return float(shares[passing >= shares * len(ascending)].max(initial=0))


def learn_effect_prior(estimates: EffectEstimates, widest: float) -> tuple[EffectPrior, float]:
    """The prior under the alternative, and the share of null genes. No variance of the prior need exceed `widest`."""
    r, df, narrowest = len(estimates.value), estimates.df, NARROWEST**2 * np.median(estimates.variance)
    prior = EffectPrior(np.geomspace(narrowest, max(widest, 16 * narrowest), len(_EFFECT_COUNTS)), np.empty(0))
    variance = np.vstack([estimates.variance, estimates.variance + prior.widths(NARROWEST**2 * estimates.variance)])
    logs = -0.5 * (r * np.log(variance) + (df + r) * np.log(df + (estimates.value**2).sum(axis=0) / variance))
    weights = mixture_weights(np.exp(logs - logs.max(axis=0)), _EFFECT_COUNTS)
    return EffectPrior(prior.variances, weights[1:] / weights[1:].sum()), float(weights[0])


def share_with_effect(log_bf: np.ndarray) -> float:
    """The most probable share of genes for which the alternative holds."""
    return min(
        float(mixture_weights(expit(np.array([-log_bf, log_bf])), _EFFECT_COUNTS.sum(keepdims=True))[1]), _DENSEST
    )


def mixture_weights(likelihood: np.ndarray, effect_counts: np.ndarray) -> np.ndarray:
    """The most probable weights of (components, genes) likelihoods. The first component is the null.

    The objective is concave. Newton's method climbs it, with steps that are shortened to keep the weights positive.
    """
    k, n_genes = likelihood.shape
    dirichlet_counts = np.r_[_NULL_COUNTS, effect_counts]
    total, weights = n_genes + dirichlet_counts.sum(), np.r_[0.7, np.full(k - 1, 0.3 / (k - 1))]
    for _ in range(_MAX_ROUNDS):
        responsibilities = weights[:, None] * likelihood / (weights @ likelihood)
        gradient = responsibilities.sum(axis=1) + dirichlet_counts - total * weights
        # In relative changes of the weights. Those that are to shrink get the curvature of their logs as well.
        curvature = responsibilities @ responsibilities.T + np.diag(dirichlet_counts + np.maximum(-gradient, 0))
        step = np.linalg.solve(curvature, gradient)
        weights = weights * (1 + step / max(1.0, -step.min() / 0.9))
        weights /= weights.sum()
        if np.abs(step).max() < _TOLERANCE:
            break
    return weights
