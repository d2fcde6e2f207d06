"""Learn the prior on the variance parameters across genes."""

from dataclasses import dataclass, replace
from functools import partial

import numpy as np
from scipy.special import digamma

from rnaseqmht.model.laplace import Laplace
from rnaseqmht.model.model import Genes
from rnaseqmht.model.quadrature import AdaptiveQuadrature, normalised
from rnaseqmht.model.tested_genes import TestedGenes
from rnaseqmht.model.variance_prior import LearntPrior
from rnaseqmht.parallel import Workers

_KNOTS = np.array([0.01, 0.15, 0.4, 0.7, 0.99])  # quantiles of abundance
_TAIL_RANGE = np.log([0.7, 20.0])
_LEARNING_GENES = 2400
_MAX_ROUNDS = 7
# After a step that gains less than this a gene, a lone variance's five nodes still cover its posterior. With more
# parameters there are three an axis, which do not.
_STALE = 0.1


def learn_prior(laplace: Laplace, genome: TestedGenes, typical: np.ndarray, workers: Workers) -> LearntPrior:
    """Maximise the marginal likelihood of a spread of genes, starting from the `typical` variances.

    The steps use the covariance of the genes' scores as the curvature. Unlike EM, this is quick even where each gene
    says little about a variance.
    """
    d, n_knots = laplace.model.n_parameters, len(_KNOTS)
    start = np.zeros((d, 3, n_knots))
    start[: len(typical), 0] = np.log(typical)[:, None]
    start[:, 1], start[:, 2] = np.log(6.0), np.log(2.5)
    slope_on_noise = 0.5 * (np.arange(d) < len(typical)) * (np.arange(d) > 0)
    prior = LearntPrior(
        np.quantile(genome.abundance, _KNOTS) + 1e-6 * np.arange(n_knots), start, slope_on_noise, 0.6 * np.eye(d)
    )

    # With few genes the curves stay level, and near their start.
    steps = np.diff(np.eye(n_knots), axis=0)
    one = np.kron(np.diag([4.0, 30.0, 30.0]), steps.T @ steps) + np.diag(np.repeat([0.1, 0.5, 0.5], n_knots))
    penalty = np.kron(np.eye(d), np.pad(one, (0, 1)) + np.diag([0] * len(one) + [10.0]))
    origin = values = np.c_[start.reshape(d, -1), slope_on_noise].ravel()

    genes = genome.spread(_LEARNING_GENES)
    quadrature = prior.first_quadrature(abundance := genome.abundance[genes])
    work = laplace.work * 3 * prior.n_nodes()
    tails = np.tile(np.r_[np.repeat([False, True, True], n_knots), False], d)
    # Values that the data hardly fix are moved gently, and more gently still each time a step turns back.
    damping, step = len(genes) * np.where(tails, 1e-3, 3e-4), np.zeros_like(values)
    gain = np.inf
    for _ in range(_MAX_ROUNDS):
        if d > 1 or gain > _STALE * len(genes):
            fitted = genome.map(partial(_fit, laplace, prior), genes, quadrature, workers=workers, work=work)
            quadrature = AdaptiveQuadrature(fitted.centre, fitted.root)
        scores = _scores(prior, abundance, fitted)
        gradient = scores.sum(axis=1) - penalty @ (values - origin)
        gradient[tails & np.where(gradient > 0, values >= _TAIL_RANGE[1], values <= _TAIL_RANGE[0])] = 0
        scores -= scores.mean(axis=1, keepdims=True)
        curvature = scores @ scores.T + penalty
        damping = np.where(gradient * step < -1, 2 * damping + 0.3 * np.diag(curvature), damping)
        step = np.linalg.solve(curvature + np.diag(damping), gradient).clip(-1.2, 1.2)
        values = values + step
        values[tails] = values[tails].clip(*_TAIL_RANGE)
        table = values.reshape(d, -1)
        prior = replace(prior, curves=table[:, :-1].reshape(start.shape), slope_on_noise=table[:, -1])
        if (gain := gradient @ step) < 1 + 0.015 * len(genes):
            break
    return replace(prior, typical_root=np.median(quadrature.root, axis=2))


@dataclass(frozen=True)
class _Fitted(AdaptiveQuadrature):
    log_likelihood: np.ndarray  # (nodes, genes)


def _fit(laplace: Laplace, prior: LearntPrior, genes: Genes, start: AdaptiveQuadrature) -> _Fitted:
    quadrature = prior.place(laplace, genes, start)
    return _Fitted(quadrature.centre, quadrature.root, laplace(genes, quadrature.nodes()[0]).log_likelihood)


def _scores(prior: LearntPrior, abundance: np.ndarray, fitted: _Fitted) -> np.ndarray:
    """(values, genes): the derivative of each gene's log marginal likelihood by the prior's values."""
    (theta, log_weights), priors = fitted.nodes(), prior.at(abundance)
    shares = normalised(fitted.log_likelihood + log_weights + priors.log_density(theta))[1]
    left, right, logit = priors.left, priors.right, priors.logit(theta)
    odds = np.exp(logit)
    slope = shares * (left[:, None] - (left + right)[:, None] * odds / (1 + odds))
    by_logit, softplus = slope.sum(axis=1), (shares * np.log1p(odds)).sum(axis=1)
    both = digamma(left + right) - softplus

    by_mode = -by_logit
    by_mode[0] += (priors.slope_on_noise * by_logit).sum(axis=0)
    by_left = left * ((shares * logit).sum(axis=1) + both - digamma(left)) + by_logit
    by_right = right * (both - digamma(right)) - by_logit
    by_slope = -(slope * (theta[0] - priors.mode[0])).sum(axis=1)
    by_slope[0] = 0
    by_curves = np.stack([by_mode, by_left, by_right], axis=1)[:, :, None] * prior.basis(abundance)
    scores = np.concatenate([by_curves.reshape(len(theta), -1, len(abundance)), by_slope[:, None]], axis=1)
    return scores.reshape(-1, len(abundance))
