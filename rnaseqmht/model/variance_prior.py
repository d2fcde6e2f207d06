"""The prior on the variance parameters that is learnt across genes.

Each parameter is log-F: theta = mode + u, where sigmoid(u + log(left / right)) is Beta(left, right). The density falls
like exp(left * u) below the mode and exp(-right * u) above it, so it can be skewed and heavy-tailed, yet is
log-concave. Mode and tails vary smoothly with abundance, and linearly with what references say of the
gene. Later parameters lean on the noise, since a gene that
varies much within subjects tends to vary between them too.
"""

from dataclasses import dataclass

import numpy as np
from scipy.special import gammaln

from rnaseqmht.model.laplace import Laplace
from rnaseqmht.model.model import Genes
from rnaseqmht.model.quadrature import AdaptiveQuadrature, count_nodes, locate
from rnaseqmht.model.tested_genes import ByGene

LOG_TAIL_RANGE = np.log([0.7, 20.0])


def hat_basis(values: np.ndarray, knots: np.ndarray) -> np.ndarray:
    """(knots, values): the weights of a curve that is straight between the knots and level beyond them."""
    return np.array([np.interp(values, knots, unit) for unit in np.eye(len(knots))])


@dataclass(frozen=True)
class GenePriors(ByGene):
    """The prior of each gene. Every field is (parameters, genes)."""

    mode: np.ndarray
    left: np.ndarray
    right: np.ndarray
    slope_on_noise: np.ndarray  # the mode moves by this times the noise's distance from its own mode; 0 for the noise
    log_ratio: np.ndarray  # log(left / right)
    log_beta: np.ndarray  # log B(left, right)

    def logit(self, theta: np.ndarray) -> np.ndarray:
        """The logit of the Beta variable, (parameters, nodes, genes)."""
        deviation = theta - self.mode[:, None]
        return deviation - self.slope_on_noise[:, None] * deviation[0] + self.log_ratio[:, None]

    def log_density(self, theta: np.ndarray) -> np.ndarray:
        logit = self.logit(theta)
        terms = self.left[:, None] * logit - (self.left + self.right)[:, None] * np.log1p(np.exp(logit))
        return terms.sum(axis=0) - self.log_beta.sum(axis=0)


@dataclass(frozen=True)
class LearntPrior:
    knots: np.ndarray  # abundances between which the curves are straight
    curves: np.ndarray  # (parameters, 3, knots + further covariates): the mode, log left and log right
    slope_on_noise: np.ndarray  # (parameters,)
    typical_root: np.ndarray  # (parameters, parameters) of a gene's quadrature; where the search for one starts

    @property
    def n_covariates(self) -> int:
        return 1 + self.curves.shape[2] - len(self.knots)

    def basis(self, covariates: np.ndarray) -> np.ndarray:
        return np.vstack([hat_basis(covariates[0], self.knots), covariates[1:]])

    def at(self, covariates: np.ndarray) -> GenePriors:
        mode, *log_tails = (self.curves @ self.basis(covariates)).swapaxes(0, 1)
        log_left, log_right = np.clip(log_tails, *LOG_TAIL_RANGE)
        left, right = np.exp(log_left), np.exp(log_right)
        log_beta = gammaln(left) + gammaln(right) - gammaln(left + right)
        return GenePriors(mode, left, right, self.slope_on_noise[:, None] + 0 * mode, log_left - log_right, log_beta)

    def trend(self, abundance: np.ndarray) -> np.ndarray:
        """The mode of the log noise, for a gene of which references say nothing special."""
        return np.interp(abundance, self.knots, self.curves[0, 0, : len(self.knots)])

    def first_quadrature(self, covariates: np.ndarray) -> AdaptiveQuadrature:
        mode = self.curves[:, 0] @ self.basis(covariates)
        return AdaptiveQuadrature(mode, self.typical_root[:, :, None] * np.ones(covariates.shape[1]))

    def place(self, laplace: Laplace, genes: Genes, start: AdaptiveQuadrature) -> AdaptiveQuadrature:
        """Find each gene's posterior of theta."""
        priors = self.at(genes.covariates)
        return locate(
            lambda theta, only: (
                laplace(genes, theta, only=only, rough=True).log_likelihood + priors[only].log_density(theta)
            ),
            start,
        )

    def nodes(self, genes: Genes, quadrature: AdaptiveQuadrature) -> tuple[np.ndarray, np.ndarray]:
        """Theta, and log weights that include the prior."""
        theta, log_weights = quadrature.nodes()
        return theta, log_weights + self.at(genes.covariates).log_density(theta)

    def n_nodes(self) -> int:
        return count_nodes(len(self.curves))
