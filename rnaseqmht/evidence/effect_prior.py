"""The prior on the effect, and the null that it is set against, learnt together across genes.

A gene's estimate is modelled as

    estimate = shift + shares' loadings + N(0, standard error^2 + confounding * scale) + effect,

where the effect is zero or comes from one of several centred normals. `shift` is what normalisation missed, `shares`
is how far each hidden factor runs along the tested contrast, and `confounding` is the variance of the factors that
run only along it, and so leave no trace in the residuals.
"""

from dataclasses import dataclass

import numpy as np

from rnaseqmht.evidence.genome import ByGene

_NARROWEST = 1.5  # in typical standard errors; a narrower component could not be told from the null
_COMPONENTS = 6
_MAX_ROUNDS = 15
_CHANCE = 3.5  # how far, in standard deviations, a factor may run along the contrast by chance


@dataclass(frozen=True)
class EffectPrior:
    """Under the alternative, the tested coefficients are N(0, variances[m] I) with probability weights[m]."""

    variances: np.ndarray
    weights: np.ndarray


@dataclass(frozen=True)
class FirstLook(ByGene):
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


def fit_mixture(look: FirstLook, residual_df: int, *, centre: bool, confounded: bool) -> Mixture:
    """Fit by EM, from a start at which the null explains the bulk of the genes.

    Genes that seem to have an effect get little weight in the regression, so `shift` finds the mode of the estimates
    even when many genes move one way.
    """
    r, n_genes = look.value.shape
    regressors = np.vstack([np.full(n_genes, float(centre)), look.loadings])
    # By chance, a factor runs about as far along the contrast as along any residual direction: 1 / sqrt(df).
    penalty = np.diag(np.r_[20 / np.median(look.variance), np.full(len(look.loadings), residual_df)])
    longest = _CHANCE * np.sqrt(r / residual_df)
    coefficients = np.zeros((len(regressors), r))
    weight, confounding = 1 / look.variance, 0.0
    weights = np.r_[0.88, np.full(_COMPONENTS, 0.02)]

    for done in range(_MAX_ROUNDS + 1):
        weighted = regressors * weight
        normal = weighted @ regressors.T + penalty
        step = np.linalg.solve(normal, weighted @ look.value.T) - coefficients
        coefficients += step * (1.3 if done > 2 else 1)  # EM creeps, and a longer stride keeps its fixed point
        coefficients[1:] /= np.maximum(1, np.linalg.norm(coefficients[1:], axis=1, keepdims=True) / longest)
        squares = ((look.value - coefficients.T @ regressors) ** 2).sum(axis=0)
        sampling = look.variance + (coefficients[1:] ** 2).mean(axis=1) @ look.loading_variance
        if done < 2:
            # Least squares, then Cauchy weights, give the mixture a start that outliers do not spoil.
            typical = np.median(squares / sampling) / (r - 0.5) + 1e-12
            weight, confounding = 1 / (sampling * typical + squares / (r + 3)), confounded * max(typical - 1, 0.0)
            continue

        null_variance = np.maximum(sampling + confounding * look.scale, 0.3 * sampling)
        if done < 6:
            narrowest = _NARROWEST**2 * np.median(null_variance)
            widths = np.r_[0, np.geomspace(narrowest, max(squares.max() / r, 16 * narrowest), _COMPONENTS)]
        # Each component is a Student t, with the gene's degrees of freedom.
        variance = null_variance + widths[:, None]
        tail = look.df + squares / variance
        likelihood = -0.5 * (r * np.log(variance) + (look.df + r) * np.log(tail))
        likelihood = np.exp(likelihood - likelihood.max(axis=0))
        weights = mixture_weights(likelihood, weights)
        belongs = weights[:, None] * likelihood / (weights @ likelihood)
        precision = belongs * (look.df + r) / (tail * variance)
        weight = precision.sum(axis=0)

        change = 0.0
        if confounded:
            scores = look.scale * ((precision * squares - r * belongs) / variance).sum(axis=0) / 2
            change = np.clip(1.3 * scores.sum() / (scores @ scores + 1) / (1 + confounding), -0.4, 0.7)
            change = max(change, (-0.6 - confounding) / (1 + confounding))
            confounding += change * (1 + confounding)
        if done > 6 and abs(change) < 0.01 and (step * (normal @ step)).sum() < 1:
            break

    prior = EffectPrior(widths[1:], weights[1:] / weights[1:].sum())
    return Mixture(prior, weights[0], coefficients[0], coefficients[1:], confounding)


def mixture_weights(likelihood: np.ndarray, weights: np.ndarray, rounds: int = 8) -> np.ndarray:
    """EM steps for the weights of (components, genes) likelihoods. The first is the null, which the prior favours."""
    made_up = np.r_[10, np.full(len(weights) - 1, 1.5 / (len(weights) - 1))]
    for _ in range(rounds):
        weights = weights * (likelihood @ (1 / (weights @ likelihood))) + made_up
        weights /= weights.sum()
    return weights
