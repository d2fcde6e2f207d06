"""The paper's fixed priors, which are R-INLA's defaults."""

from dataclasses import dataclass
from itertools import product
from typing import Self

import numpy as np

from rnaseqmht.errors import InputError
from rnaseqmht.model.laplace import Laplace
from rnaseqmht.model.model import Genes, Model
from rnaseqmht.model.quadrature import AdaptiveQuadrature

COEFFICIENT_VARIANCE = 1000.0
PRECISION_RATE = 5e-5  # a random term's precision is Gamma(1, this rate)
RHO_LOGIT_PRECISION = 0.15  # log((1 + rho) / (1 - rho)) is normal about 0 with this precision
_MAX_NODES = 20_000


@dataclass(frozen=True)
class PaperPrior:
    """One grid for all genes. A log variance can have two modes, the prior's and the data's, so none is sought."""

    theta: np.ndarray  # (parameters, nodes)
    log_weights: np.ndarray  # (nodes,) including the prior

    n_covariates = 1  # which it does not use

    @classmethod
    def for_model(cls, model: Model, fineness: int = 1) -> Self:
        # The trapezoid rule is exact to 0.01 once its step is about 1.5 posterior deviations.
        steps = [min(1.0, 2.2 / np.sqrt(term.n_levels + 2)) / fineness for term in model.random]
        axes = []
        for step in steps:
            log_variance = np.arange(6.5, -12.6, -step)
            log_rate = np.log(PRECISION_RATE) - log_variance
            axes.append(np.c_[log_variance, log_rate - np.exp(log_rate) + np.log(step)])
        for t in model.autoregressive + [t for t, term in enumerate(model.random) for _ in range(term.partners)]:
            logit = 2 * steps[t] * np.arange(-(half := round(4 / steps[t])), half + 1)
            density = np.exp(-0.5 * RHO_LOGIT_PRECISION * logit**2)
            axes.append(np.c_[logit, np.log(density / density.sum())])
        if (n_nodes := np.prod([float(len(axis)) for axis in axes])) > _MAX_NODES:
            raise InputError(
                f"With these random terms the paper preset would need {n_nodes:,.0f} fits a gene, and its limit is "
                f"{_MAX_NODES:,}. Use the default preset, fewer random terms, or || for slopes without correlations."
            )
        grid = np.array(list(product(*axes))).reshape(int(n_nodes), len(axes), 2)
        return cls(grid[:, :, 0].T, grid[:, :, 1].sum(axis=1))

    def first_quadrature(self, covariates: np.ndarray) -> AdaptiveQuadrature:
        return AdaptiveQuadrature(np.empty((0, covariates.shape[1])), np.empty((0, 0, covariates.shape[1])))

    def place(self, laplace: Laplace, genes: Genes, start: AdaptiveQuadrature) -> AdaptiveQuadrature:
        return start

    def nodes(self, genes: Genes, quadrature: AdaptiveQuadrature) -> tuple[np.ndarray, np.ndarray]:
        return np.broadcast_to(self.theta[:, :, None], (*self.theta.shape, len(genes))), self.log_weights[:, None]

    def n_nodes(self) -> int:
        return len(self.log_weights)
