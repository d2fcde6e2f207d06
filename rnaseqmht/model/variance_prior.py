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
    place = np.interp(values, knots, np.arange(len(knots)))
    return np.maximum(1 - np.abs(place - np.arange(len(knots))[:, None]), 0)


@dataclass(frozen=True)
class GenePriors(ByGene):
    """The prior of each gene. Every field is (parameters, genes)."""

    mode: np.ndarray
    left: np.ndarray
    right: np.ndarray
    slope_on_noise: np.ndarray  # the mode moves by this times the noise's distance from its own mode; 0 for the noise
    log_ratio: np.ndarray  # log(left / right)

    def logit(self, theta: np.ndarray) -> np.ndarray:
        """The logit of the Beta variable, (parameters, nodes, genes)."""
        deviation = theta - self.mode[:, None]
        return deviation - self.slope_on_noise[:, None] * deviation[0] + self.log_ratio[:, None]

    def log_density(self, theta: np.ndarray) -> np.ndarray:
        """Less `log_constant`."""
        logit = self.logit(theta)
        softplus = np.log(1 + np.exp(logit.clip(max=80), dtype=np.float32))  # several times as quick as in double
        return (self.left[:, None] * logit - (self.left + self.right)[:, None] * softplus).sum(axis=0)

    def log_constant(self) -> np.ndarray:
        return (gammaln(self.left + self.right) - gammaln(self.left) - gammaln(self.right)).sum(axis=0)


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
        return GenePriors(mode, left, right, self.slope_on_noise[:, None] + 0 * mode, log_left - log_right)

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
        (theta, log_weights), priors = quadrature.nodes(), self.at(genes.covariates)
        return theta, log_weights + priors.log_density(theta) + priors.log_constant()

    def n_nodes(self) -> int:
        return count_nodes(len(self.curves))
