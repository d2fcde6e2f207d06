"""Importance sampling of one gene under one hypothesis.

A draw is made in a chain: theta; the effect given theta; the other coefficients and the random effects given both;
each sample's noise given all of those. Laplace's method shapes every link, at the draw's own theta. It only proposes:
the weights take the PyMC model's density, so the estimate is unbiased however poor the approximation.
"""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from rnaseqmht.model.bayes_factors import Comparison, by_component
from rnaseqmht.model.effect_likelihood import EffectLikelihood
from rnaseqmht.model.laplace import Laplace
from rnaseqmht.model.model import Genes
from rnaseqmht.model.paper_prior import PaperPrior
from rnaseqmht.model.quadrature import AdaptiveQuadrature, locate, normalised
from rnaseqmht.model.sampling import graph
from rnaseqmht.model.sampling.density import Density
from rnaseqmht.model.sampling.proposals import Cells, Correlated, EffectMixture, Student
from rnaseqmht.model.sampling.weights import Integral

_BATCH = 2048  # draws; a multiple of the kernel's lanes
_THETA_DF = 6.0
_GRID_NODES = 2000
_EFFICIENT = 0.65  # the effective share of draws at which a proposal is not worth adapting
_MOST_ADAPTATIONS = 2


@dataclass(frozen=True)
class Target:
    """An integral of the joint density: at no effect, or over the effect too, between its `bounds` if it has any."""

    comparison: Comparison
    inner: Laplace  # of the model without the effect
    density: Density
    has_effect: bool
    bounds: tuple[float, float] | None = None

    @cached_property
    def grid(self) -> PaperPrior:
        """Under the paper's priors, the nodes of the proposal: finer than the quadrature's, where that is cheap."""
        model, n_nodes = self.comparison.model, self.comparison.variance_prior.n_nodes()
        return PaperPrior.for_model(model, int(np.clip((_GRID_NODES / n_nodes) ** (1 / model.n_parameters), 1, 4)))


@dataclass(frozen=True)
class _Batch:
    log_weights: np.ndarray
    point: dict[str, np.ndarray]  # the draws as PyMC reads them
    theta: np.ndarray
    deviates: np.ndarray
    effect_posterior: EffectMixture | None


class Sampler:
    """One gene's estimate of a target, which `add_draws` refines."""

    def __init__(self, target: Target, gene: Genes, start: AdaptiveQuadrature, rng: np.random.Generator) -> None:
        self._target, self._gene, self._rng = target, gene, rng
        self._model, self._prior = target.comparison.model, target.comparison.variance_prior
        self._data = graph.gene_data(self._prior, gene)
        # The effect's likelihood is expanded at its mode under a normal prior with this mean and variance.
        self._anchor = self._anchor_variance = 0.0
        if target.has_effect:
            self._anchor_variance = float(np.max(by_component(target.comparison, gene, start)[1]))
        if target.bounds is not None:
            self._hold_at_nearest_bound(start, target.bounds)
        self._theta = self._theta_proposal(start)
        size = target.inner.n_latent
        self._deviates = Student.standard(size, 6.0 + 2 * size)
        self._effect = Student.standard(self._model.n_tested, np.inf)  # only its centre and scale are used

        # A batch with uneven weights serves to adapt the proposal, and is dropped.
        batch = self._draw(_BATCH)
        for _ in range(_MOST_ADAPTATIONS):
            shares = normalised(batch.log_weights)[1]
            if 1 / (shares @ shares) > _EFFICIENT * len(shares):
                break
            self._theta = self._theta.adapted(batch.theta, shares)
            self._deviates = self._deviates.adapted(batch.deviates, shares)
            if batch.effect_posterior is not None and target.bounds is None:
                self._effect = self._effect.adapted(batch.effect_posterior.standardised(batch.point["effect"]), shares)
            batch = self._draw(_BATCH)
        self._log_weights = [batch.log_weights]
        self.integral = Integral.from_weights(batch.log_weights)

    def add_draws(self) -> None:
        """Add a batch, or a quarter as many draws as there are already."""
        self._log_weights += [self._draw(_BATCH).log_weights for _ in range(max(1, len(self._log_weights) // 4))]
        self.integral = Integral.from_weights(np.concatenate(self._log_weights))

    def resample(self, n: int) -> list[dict[str, np.ndarray]]:
        """A few draws from the posterior, by the names of PyMC's unconstrained variables."""
        batch = self._draw(_BATCH)
        chosen = self._rng.choice(_BATCH, n, p=normalised(batch.log_weights)[1])
        return [{name: batch.point[name][:, i] for name in self._target.density.variables} for i in chosen]

    def _draw(self, n: int) -> _Batch:
        target, gene, model = self._target, self._gene, self._model
        theta, log_proposal = self._theta.draw(self._rng, n)
        effect, log_effect, posterior = np.zeros((model.n_tested, n)), np.zeros(n), None
        if target.has_effect:
            posterior = self._effect_posterior(theta, target.bounds)
            effect, log_effect = posterior.moved(self._effect).draw(self._rng)
        deviates, log_deviates = self._deviates.draw(self._rng, n)
        latent = target.inner.transport(gene.counts[:, 0], gene.offsets + model.tested @ effect, theta, deviates)
        point = graph.point(model, self._prior, gene, theta, effect, latent)
        log_weights = target.density(point, self._data) - (
            log_proposal + log_effect + log_deviates - latent.log_jacobian
        )
        # A draw far enough out overflows, where the density is zero.
        return _Batch(np.where(log_weights < np.inf, log_weights, -np.inf), point, theta, deviates, posterior)

    def _hold_at_nearest_bound(self, start: AdaptiveQuadrature, bounds: tuple[float, float]) -> None:
        """Where the effect's mode lies outside the bounds, expand its likelihood at the nearest one instead."""
        theta, log_weights = self._prior.nodes(self._gene, start)
        free = self._effect_posterior(theta[:, :, 0], None)
        best = np.unravel_index(np.argmax(free.log_terms + log_weights[:, 0]), free.log_terms.shape)
        if not bounds[0] <= (mode := free.centre[:, 0][best]) <= bounds[1]:
            self._anchor, self._anchor_variance = np.clip(mode, *bounds), 1e-3 * free.deviation[:, 0][best] ** 2

    def _effect_posterior(self, theta: np.ndarray, bounds: tuple[float, float] | None) -> EffectMixture:
        """At (parameters, draws) values of theta, which take the place of genes."""
        comparison, model, variance = self._target.comparison, self._model, self._anchor_variance
        moved = replace(self._gene, offsets=self._gene.offsets + self._anchor * model.tested[:, :1])
        fit = comparison.laplace(moved, theta[:, None], variance, np.zeros(theta.shape[1], int))
        fit.information[..., ~fit.converged[0]] = fit.score[..., ~fit.converged[0]] = 0  # so the prior proposes
        likelihood = EffectLikelihood.from_fit(model, fit, theta[:, None], np.zeros(1), variance)
        likelihood = replace(likelihood, value=likelihood.value + self._anchor)
        own = comparison.effect_prior.widths(self._gene.resolutions)[:, 0]
        return EffectMixture.posterior(likelihood, replace(comparison.effect_prior, variances=own), bounds)

    def _log_likelihood(self, theta: np.ndarray) -> np.ndarray:
        """Laplace's, at (parameters, draws) values of theta."""
        if self._target.has_effect:
            return np.logaddexp.reduce(self._effect_posterior(theta, self._target.bounds).log_terms)
        return self._target.inner(self._gene, theta[:, None], only=np.zeros(theta.shape[1], int)).log_likelihood[0]

    def _theta_proposal(self, start: AdaptiveQuadrature) -> Cells | Correlated | Student:
        prior, deviates = self._prior, Student.standard(self._model.n_parameters, _THETA_DF)
        if not self._model.n_parameters:
            return deviates
        if isinstance(prior, PaperPrior):
            grid = self._target.grid
            return Cells(grid.theta, normalised(self._log_likelihood(grid.theta) + grid.log_weights)[1])
        priors = prior.at(self._gene.covariates)
        found = locate(
            lambda theta, _: self._log_likelihood(theta[:, :, 0])[:, None] + priors.log_density(theta), start
        )
        return Correlated(found.centre, found.root[:, :, 0], deviates)
