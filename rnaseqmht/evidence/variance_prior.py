"""The prior on the variance parameters that is learnt across genes.

Each parameter is log-F: theta = mode + u, where sigmoid(u + log(left / right)) is Beta(left, right). The density falls
like exp(left * u) below the mode and exp(-right * u) above it, so it can be skewed and heavy-tailed, yet is
log-concave. Mode and tails vary smoothly with abundance. Later parameters lean on the noise, since a gene that
varies much within subjects tends to vary between them too.
"""

from dataclasses import dataclass, replace
from functools import partial

import numpy as np
from scipy.special import digamma, gammaln

from rnaseqmht.evidence.genome import ByGene, Genome
from rnaseqmht.evidence.laplace import Laplace
from rnaseqmht.evidence.model import Genes
from rnaseqmht.evidence.quadrature import Placement, locate, normalised
from rnaseqmht.parallel import Workers

_KNOTS = np.array([0.01, 0.15, 0.4, 0.7, 0.99])  # quantiles of abundance
_TAIL_RANGE = np.log([0.7, 20.0])
_LEARNING_GENES = 2400
_MAX_ROUNDS = 7
# After a step that gains less than this a gene, a lone variance's five nodes still cover its posterior. With more
# parameters there are three an axis, which do not.
_STALE = 0.1


@dataclass(frozen=True)
class GenePriors(ByGene):
    """The prior of each gene. Every field is (parameters, genes)."""

    mode: np.ndarray
    left: np.ndarray
    right: np.ndarray
    lean: np.ndarray  # the mode moves by this times the noise's distance from its own mode; 0 for the noise
    log_ratio: np.ndarray  # log(left / right)
    log_beta: np.ndarray  # log B(left, right)

    def logit(self, theta: np.ndarray) -> np.ndarray:
        """The logit of the Beta variable, (parameters, nodes, genes)."""
        deviation = theta - self.mode[:, None]
        return deviation - self.lean[:, None] * deviation[0] + self.log_ratio[:, None]

    def log_density(self, theta: np.ndarray) -> np.ndarray:
        logit = self.logit(theta)
        terms = self.left[:, None] * logit - (self.left + self.right)[:, None] * np.log1p(np.exp(logit))
        return terms.sum(axis=0) - self.log_beta.sum(axis=0)


@dataclass(frozen=True)
class LearntPrior:
    knots: np.ndarray  # abundances between which the curves are straight
    curves: np.ndarray  # (parameters, 3, knots): the mode, log left and log right
    lean: np.ndarray  # (parameters,)
    typical_root: np.ndarray  # (parameters, parameters) of a gene's placement; where the search for one starts

    def basis(self, abundance: np.ndarray) -> np.ndarray:
        return np.array([np.interp(abundance, self.knots, unit) for unit in np.eye(len(self.knots))])

    def at(self, abundance: np.ndarray) -> GenePriors:
        mode, log_left, log_right = (self.curves @ self.basis(abundance)).swapaxes(0, 1)
        left, right = np.exp(log_left), np.exp(log_right)
        log_beta = gammaln(left) + gammaln(right) - gammaln(left + right)
        return GenePriors(mode, left, right, self.lean[:, None] + 0 * mode, log_left - log_right, log_beta)

    def first_placement(self, abundance: np.ndarray) -> Placement:
        mode = self.curves[:, 0] @ self.basis(abundance)
        return Placement(mode, self.typical_root[:, :, None] * np.ones(len(abundance)))

    def place(self, laplace: Laplace, genes: Genes, start: Placement) -> Placement:
        """Find each gene's posterior of theta."""
        priors = self.at(genes.abundance)
        return locate(
            lambda theta, only: (
                laplace(genes, theta, only=only, rough=True).log_likelihood + priors[only].log_density(theta)
            ),
            start,
        )

    def nodes(self, genes: Genes, placement: Placement) -> tuple[np.ndarray, np.ndarray]:
        """Theta, and log weights that include the prior."""
        theta, log_weights = placement.nodes()
        return theta, log_weights + self.at(genes.abundance).log_density(theta)

    def n_nodes(self) -> int:
        return len(self.first_placement(self.knots[:1]).nodes()[1])


def learn_prior(laplace: Laplace, genome: Genome, typical: np.ndarray, workers: Workers) -> LearntPrior:
    """Maximise the marginal likelihood of a spread of genes, starting from the `typical` variances.

    The steps use the covariance of the genes' scores as the curvature. Unlike EM, this is quick even where each gene
    says little about a variance.
    """
    d, n_knots = laplace.model.n_parameters, len(_KNOTS)
    start = np.zeros((d, 3, n_knots))
    start[: len(typical), 0] = np.log(typical)[:, None]
    start[:, 1], start[:, 2] = np.log(6.0), np.log(2.5)
    lean = 0.5 * (np.arange(d) < len(typical)) * (np.arange(d) > 0)
    prior = LearntPrior(np.quantile(genome.abundance, _KNOTS) + 1e-6 * np.arange(n_knots), start, lean, 0.6 * np.eye(d))

    # With few genes the curves stay level, and near their start.
    steps = np.diff(np.eye(n_knots), axis=0)
    one = np.kron(np.diag([4.0, 30.0, 30.0]), steps.T @ steps) + np.diag(np.repeat([0.1, 0.5, 0.5], n_knots))
    penalty = np.kron(np.eye(d), np.pad(one, (0, 1)) + np.diag([0] * len(one) + [10.0]))
    origin = values = np.c_[start.reshape(d, -1), lean].ravel()

    genes = genome.spread(_LEARNING_GENES)
    placement = prior.first_placement(abundance := genome.abundance[genes])
    work = laplace.work * 3 * prior.n_nodes()
    tails = np.tile(np.r_[np.repeat([False, True, True], n_knots), False], d)
    # Values that the data hardly fix are moved gently, and more gently still each time a step turns back.
    damping, step = len(genes) * np.where(tails, 1e-3, 3e-4), np.zeros_like(values)
    gain = np.inf
    for _ in range(_MAX_ROUNDS):
        if d > 1 or gain > _STALE * len(genes):
            fitted = genome.map(partial(_fit, laplace, prior), genes, placement, workers=workers, work=work)
            placement = Placement(fitted.centre, fitted.root)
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
        prior = replace(prior, curves=table[:, :-1].reshape(start.shape), lean=table[:, -1])
        if (gain := gradient @ step) < 1 + 0.015 * len(genes):
            break
    return replace(prior, typical_root=np.median(placement.root, axis=2))


@dataclass(frozen=True)
class _Fitted(Placement):
    log_likelihood: np.ndarray  # (nodes, genes)


def _fit(laplace: Laplace, prior: LearntPrior, genes: Genes, start: Placement) -> _Fitted:
    placement = prior.place(laplace, genes, start)
    return _Fitted(placement.centre, placement.root, laplace(genes, placement.nodes()[0]).log_likelihood)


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
    by_mode[0] += (priors.lean * by_logit).sum(axis=0)
    by_left = left * ((shares * logit).sum(axis=1) + both - digamma(left)) + by_logit
    by_right = right * (both - digamma(right)) - by_logit
    by_lean = -(slope * (theta[0] - priors.mode[0])).sum(axis=1)
    by_lean[0] = 0
    by_curves = np.stack([by_mode, by_left, by_right], axis=1)[:, :, None] * prior.basis(abundance)
    scores = np.concatenate([by_curves.reshape(len(theta), -1, len(abundance)), by_lean[:, None]], axis=1)
    return scores.reshape(-1, len(abundance))
