"""The prior on the effect, and the null that it is set against, learnt together across genes.

A gene's estimate is modelled as

    estimate = shift + shares' loadings + N(0, standard error^2 + confounding * scale) + effect,

where the effect is zero or comes from one of several centred normals. `shift` is what normalisation missed, `shares`
is how far each hidden factor runs along the tested contrast, and `confounding` is the variance of the factors that
run only along it, and so leave no trace in the residuals.
"""

from dataclasses import dataclass

import numpy as np
from scipy.special import chdtri

from rnaseqmht.model.effect_prior import EffectPrior
from rnaseqmht.model.tested_genes import ByGene

_NARROWEST = 1.5  # in typical standard errors; a narrower component could not be told from the null
_COMPONENTS = 6
_MAX_ROUNDS = 14
_STRIDE = 1.3  # EM creeps, and a longer step keeps its fixed point
_CHANCE = 3.5  # how far, in standard deviations, a factor may run along the contrast by chance


@dataclass(frozen=True)
class EffectEstimates(ByGene):
    """Each gene's fit under a wide prior, on the scale where all directions are equally noisy."""

    value: np.ndarray  # (tested, genes)
    variance: np.ndarray  # (genes,)
    df: np.ndarray  # (genes,)
    scale: np.ndarray  # (genes,) the gene's biological variance along the contrast
    loadings: np.ndarray  # (factors, genes) posterior means
    loading_variance: np.ndarray  # (factors, genes)


@dataclass(frozen=True)
class Mixture:
    prior: EffectPrior
    null_share: float
    shift: np.ndarray  # (tested,)
    shares: np.ndarray  # (factors, tested)
    confounding: float  # below zero where the contrast is quieter than the residuals


class _Regression:
    """The shift and the factors' shares, by weighted ridge regression across genes."""

    def __init__(self, look: EffectEstimates, residual_df: int, centre: bool) -> None:
        r, n_genes = look.value.shape
        self.value, self.regressors = look.value, np.vstack([np.full(n_genes, float(centre)), look.loadings])
        # By chance, a factor runs about as far along the contrast as along any residual direction: 1 / sqrt(df).
        self.penalty = np.diag(np.r_[2 / np.median(look.variance), np.full(len(look.loadings), residual_df)])
        self.longest = _CHANCE * np.sqrt(r / residual_df)
        self.coefficients = np.zeros((len(self.regressors), r))
        # Least squares, then Cauchy weights, then the mode: a start that neither outliers nor one-sided effects spoil.
        self.update(1 / look.variance)
        squares = (self.error**2).sum(axis=0) / look.variance
        self.update(1 / (look.variance * (np.median(squares) + squares + 1e-9)))
        if centre:
            self.coefficients[0] += mode(self.error, look.variance)

    @property
    def error(self) -> np.ndarray:
        return self.value - self.coefficients.T @ self.regressors

    def update(self, weight: np.ndarray, known: np.ndarray | float = 0.0, stride: float = 1.0) -> float:
        """Regress the values less their `known` part. Returns the step's squared length in standard errors."""
        weighted = self.regressors * weight
        normal = weighted @ self.regressors.T + self.penalty
        step = np.linalg.solve(normal, weighted @ (self.value - known).T) - self.coefficients
        self.coefficients += stride * step
        shares = self.coefficients[1:]
        shares /= np.maximum(1, np.linalg.norm(shares, axis=1, keepdims=True) / self.longest)
        return float((step * (normal @ step)).sum())


def fit_mixture(look: EffectEstimates, residual_df: int, *, centre: bool, confounded: bool) -> Mixture:
    """Fit by EM, from a start at which the null explains the bulk of the genes.

    While the null is being placed the effects have a mean of their own, so that it stays on the unchanged genes when
    many others move one way.
    """
    r, regression = len(look.value), _Regression(look, residual_df, centre)
    weights, drift, confounding = np.r_[0.88, np.full(_COMPONENTS, 0.02)], np.zeros((r, 1)), 0.0

    def densities(squares: np.ndarray, variance: np.ndarray) -> np.ndarray:
        """Student t, with each gene's degrees of freedom, up to a factor for each gene."""
        logs = -0.5 * (r * np.log(variance) + (look.df + r) * np.log(look.df + squares / variance))
        return np.exp(logs - logs.max(axis=0))

    for done in range(_MAX_ROUNDS):
        error = regression.error
        squares = np.repeat([(error**2).sum(axis=0), ((error - drift) ** 2).sum(axis=0)], [1, _COMPONENTS], axis=0)
        sampling = look.variance + (regression.coefficients[1:] ** 2).mean(axis=1) @ look.loading_variance
        if done == 0 and confounded:
            confounding = max(np.quantile(squares[0] / sampling, 0.3) / chdtri(r, 0.7) - 1, 0.0)
        null_variance = np.maximum(sampling + confounding * look.scale, 0.3 * sampling)
        if done < 5:
            narrowest = _NARROWEST**2 * np.median(null_variance)
            widths = np.r_[0, np.geomspace(narrowest, max(squares[0].max() / r, 16 * narrowest), _COMPONENTS)]
        variance = null_variance + widths[:, None]
        likelihood = densities(squares, variance)
        weights = mixture_weights(likelihood, weights)
        responsibilities = weights[:, None] * likelihood / (weights @ likelihood)
        precision = responsibilities * (look.df + r) / (look.df * variance + squares)

        change = 0.0
        if confounded:
            scores = look.scale * ((precision * squares - r * responsibilities) / variance).sum(axis=0) / 2
            change = np.clip(_STRIDE * scores.sum() / (scores @ scores + 1) / (1 + confounding), -0.4, 0.7)
            change = max(change, (-0.6 - confounding) / (1 + confounding))
            confounding += change * (1 + confounding)
        changed, weight = precision[1:].sum(axis=0), precision.sum(axis=0)
        drift += _STRIDE * ((error @ changed / (changed.sum() + 20 / narrowest))[:, None] - drift)
        moved = regression.update(weight, drift * changed / weight, _STRIDE if done > 2 else 0.3)
        if done > 4 and abs(change) < 0.015 and moved < 1:
            break

    weights = mixture_weights(densities(squares[0], variance), 0.95 * weights + 0.05 / len(weights), rounds=25)
    prior = EffectPrior(widths[1:], weights[1:] / weights[1:].sum())
    return Mixture(prior, weights[0], regression.coefficients[0], regression.coefficients[1:], confounding)


def mode(values: np.ndarray, variance: np.ndarray) -> np.ndarray:
    """Where the (tested, genes) estimates are densest, with a preference for places near their median."""
    values, variance = (array[..., :: 1 + len(variance) // 1500] for array in (values, variance))
    if len(variance) < 50:
        return np.zeros(len(values))
    spread = np.median(((values - values.mean(axis=1, keepdims=True)) ** 2).mean(axis=0))
    width = variance + 0.25 * spread  # where effects dwarf the errors, the density needs smoothing
    candidates = values[:, :: 1 + len(variance) // 60]
    distances = ((values[:, None] - candidates[:, :, None]) ** 2).sum(axis=0)
    kernel = 1 / (1 + distances / (4 * len(values) * width)) ** 4 / np.sqrt(width)
    # Where many genes rise and many fall by like amounts, either crowd can outnumber the unchanged genes between them.
    off_centre = ((candidates - np.median(values, axis=1, keepdims=True)) ** 2).mean(axis=0)
    best = kernel[(np.log(kernel.sum(axis=1)) - 1.5 * off_centre / (spread + np.median(variance))).argmax()]
    return values @ best / best.sum()


def mixture_weights(likelihood: np.ndarray, weights: np.ndarray, rounds: int = 8) -> np.ndarray:
    """EM steps for the weights of (components, genes) likelihoods. The first is the null, which the prior favours."""
    dirichlet_counts = np.r_[10, np.full(len(weights) - 1, 1.5 / (len(weights) - 1))]
    for _ in range(rounds):
        weights = weights * (likelihood @ (1 / (weights @ likelihood))) + dirichlet_counts
        weights /= weights.sum()
    return weights
