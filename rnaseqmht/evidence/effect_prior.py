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
from rnaseqmht.evidence.quadrature import normalised

_NARROWEST = 1.5  # in typical standard errors; a narrower component could not be told from the null
_WIDTH_RATIO = 1.8
_ROUNDS = 14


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
    confounding: float
    bulk: float  # the confounding that would explain the bulk of the genes, were it free


def fit_mixture(
    look: FirstLook, eigenvalues: np.ndarray, residual_df: int, *, centre: bool, confounded: bool
) -> Mixture:
    """Fit by EM. Genes that seem to have an effect get little weight in the regression."""
    r, n_genes = look.value.shape
    k = len(look.loadings)
    regressors = np.vstack([np.full(n_genes, float(centre)), look.loadings])
    penalty = np.diag(np.r_[1e-9, np.full(k, residual_df)])
    cap = 2.5 / np.sqrt(residual_df) * np.sqrt(r)
    coefficients = np.zeros((1 + k, r))
    coefficients[0] = centre * np.median(look.value, axis=1) * (r == 1)
    expected = (1 / np.mean(1 / eigenvalues) - 1) if len(eigenvalues) else 0.0

    def run(coefficients, confounding, weights, widths, rounds, free, shrink=None):
        for i in range(rounds):
            error = look.value - coefficients.T @ regressors
            squares = (error**2).sum(axis=0)
            null_variance = (
                look.variance + confounding * look.scale + (coefficients[1:] ** 2).mean(axis=1) @ look.loading_variance
            )
            if widths is None or i in (2, 5):
                narrowest = _NARROWEST**2 * np.median(null_variance)
                n_widths = 7
                widest = max(squares.max() / r, narrowest * 16)
                widths = np.r_[0, np.geomspace(narrowest, widest, n_widths)]
            variance = null_variance + widths[:, None]
            tail = look.df + squares / variance
            likelihood = normalised(-0.5 * (r * np.log(variance) + (look.df + r) * np.log(tail)))[1]
            for _ in range(10):
                weights = (
                    weights * (likelihood @ (1 / (weights @ likelihood))) + np.r_[10, np.full(len(widths) - 1, 0.3)]
                )
                weights /= weights.sum()
            belongs = weights[:, None] * likelihood / (weights @ likelihood)
            precision = belongs * (look.df + r) / (tail * variance)
            weight = precision.sum(axis=0)
            weighted = regressors * weight
            rows = slice(None) if shrink is None else slice(1)
            step = np.linalg.solve(
                (weighted @ regressors.T + penalty)[rows, rows], (weighted @ error.T - penalty @ coefficients)[rows]
            )
            coefficients = coefficients.copy()
            coefficients[rows] += step * 1.3
            coefficients[1:] /= np.maximum(1, np.linalg.norm(coefficients[1:], axis=1, keepdims=True) / cap)
            if free:
                relative = look.scale / variance
                by_gene = (relative * (precision * squares - r * belongs)).sum(axis=0) / 2
                confounding = max(
                    confounding
                    + np.clip(
                        by_gene.sum() / (by_gene @ by_gene + 1), -0.5 * (1 + confounding), 0.7 * (1 + confounding)
                    ),
                    -0.5,
                )
        return coefficients, confounding, weights, widths

    weights = np.r_[0.86, np.full(7, 0.02)]
    coefficients, bulk, weights, widths = run(coefficients, expected, weights, None, _ROUNDS, confounded)
    confounding, shrink = POLICY(bulk, expected, eigenvalues, residual_df, weights[0]) if confounded else (0.0, 1.0)
    DEBUG.update(
        bulk=bulk,
        expected=expected,
        pi0=weights[0],
        a=np.linalg.norm(coefficients[1:]),
        df=residual_df,
        top=eigenvalues.max(initial=1),
        used=confounding,
    )
    coefficients[1:] *= shrink
    coefficients, _, weights, widths = run(coefficients, confounding, weights * 0.9 + 0.1 / 8, None, 4, False, shrink)
    kept = weights[1:] > 1e-4 * weights[1:].sum()
    prior = EffectPrior(widths[1:][kept], weights[1:][kept] / weights[1:][kept].sum())
    return Mixture(prior, weights[0], coefficients[0], coefficients[1:], confounding, bulk)


DEBUG: dict = {}


def POLICY(bulk, expected, eigenvalues, df, pi0):
    return max(bulk, 0), 1.0
