"""What the importance sampler draws from. Each returns its draws, on the last axis, and their log density."""

from dataclasses import dataclass, replace
from functools import cached_property
from math import lgamma
from typing import Self

import numpy as np
from scipy.special import ndtri_exp

from rnaseqmht.model.effect_likelihood import EffectLikelihood, normal_interval
from rnaseqmht.model.effect_prior import EffectPrior
from rnaseqmht.model.quadrature import normalised

Draws = tuple[np.ndarray, np.ndarray]

_DEFENSIVE_SHARE = 0.05  # of draws that come from a much wider distribution, which bounds the weights
_WIDER = 3.0


@dataclass(frozen=True)
class Student:
    """A multivariate t with uncorrelated coordinates."""

    centre: np.ndarray  # (size, 1)
    scale: np.ndarray  # (size, 1)
    df: float

    @classmethod
    def standard(cls, size: int, df: float) -> Self:
        return cls(np.zeros((size, 1)), np.ones((size, 1)), df)

    def draw(self, rng: np.random.Generator, n: int) -> Draws:
        deviates = rng.standard_normal((len(self.centre), n)) * np.sqrt(self.df / rng.chisquare(self.df, n))
        values = self.centre + self.scale * deviates
        return values, self.log_density(values)

    def log_density(self, values: np.ndarray) -> np.ndarray:
        d, df, deviates = len(values), self.df, (values - self.centre) / self.scale
        constant = lgamma((df + d) / 2) - lgamma(df / 2) - d / 2 * np.log(df * np.pi) - np.log(self.scale).sum()
        return constant - (df + d) / 2 * np.log1p(np.einsum("in,in->n", deviates, deviates) / df)

    def adapted(self, values: np.ndarray, shares: np.ndarray) -> Self:
        """Move each centre and scale towards those of the weighted draws, as far as they differ beyond chance."""
        deviates = (values - self.centre) / self.scale
        chance, mean = shares @ shares, deviates @ shares[:, None]
        log_scale = np.log((deviates - mean) ** 2 @ shares[:, None] + 10 * chance) / 2
        shift, stretch = (x * x**2 / (x**2 + 4 * chance) for x in (mean, log_scale))
        return replace(self, centre=self.centre + self.scale * shift, scale=self.scale * np.exp(stretch))


@dataclass(frozen=True)
class Correlated:
    """Theta about its one mode: ``centre + root @ deviates``, with a triangular root."""

    centre: np.ndarray  # (parameters, 1)
    root: np.ndarray
    deviates: Student

    def draw(self, rng: np.random.Generator, n: int) -> Draws:
        deviates, log_density = self.deviates.draw(rng, n)
        return self.centre + self.root @ deviates, log_density - np.log(np.diag(self.root)).sum()

    def adapted(self, values: np.ndarray, shares: np.ndarray) -> Self:
        return replace(self, deviates=self.deviates.adapted(np.linalg.solve(self.root, values - self.centre), shares))


@dataclass(frozen=True)
class Cells:
    """A mixture over the nodes of an even grid of theta, uniform about each. It follows any number of modes."""

    theta: np.ndarray  # (parameters, nodes), with the last parameter varying fastest
    shares: np.ndarray  # (nodes,)

    @cached_property
    def _sizes(self) -> np.ndarray:
        return len(self.shares) // (self.theta == self.theta[:, :1]).sum(axis=1, keepdims=True)

    def draw(self, rng: np.random.Generator, n: int) -> Draws:
        first, last, sizes = self.theta[:, :1], self.theta[:, -1:], self._sizes
        step = (last - first) / (sizes - 1)
        wide = Student((first + last) / 2, np.abs(last - first) / 4, 4.0)
        n_wide = rng.binomial(n, _DEFENSIVE_SHARE)
        nodes = np.repeat(self.theta, rng.multinomial(n - n_wide, self.shares), axis=1)
        theta = np.hstack([nodes + step * (rng.random(nodes.shape) - 0.5), wide.draw(rng, n_wide)[0]])

        index = np.rint((theta - first) / step).astype(int)
        inside = ((index >= 0) & (index < sizes)).all(axis=0)
        density = inside * self.shares[np.ravel_multi_index(tuple(index), sizes[:, 0], "clip")] / np.abs(step).prod()
        return theta, np.log((1 - _DEFENSIVE_SHARE) * density + _DEFENSIVE_SHARE * np.exp(wide.log_density(theta)))

    def adapted(self, values: np.ndarray, shares: np.ndarray) -> Self:
        return self


@dataclass(frozen=True)
class EffectMixture:
    """The effect's posterior at each of some values of theta, were its likelihood normal: a normal for each component
    of the prior. With `bounds`, which need a single tested coefficient, only the part between them."""

    log_terms: np.ndarray  # (components, draws) the marginal likelihood of each
    centre: np.ndarray  # (components, tested, draws) along the axes
    deviation: np.ndarray
    axes: np.ndarray  # (draws, tested, tested)
    bounds: tuple[float, float] | None

    @classmethod
    def posterior(cls, likelihood: EffectLikelihood, prior: EffectPrior, bounds: tuple[float, float] | None) -> Self:
        """`likelihood` has one node, and a gene for each draw."""
        log_terms = np.vstack([likelihood.log_marginal(width) for width in prior.variances])
        centre, spread = (array[:, :, 0] for array in likelihood.posterior(prior.variances))
        deviation = np.sqrt(spread)
        log_terms += np.log(prior.weights)[:, None] + _log_mass(centre, deviation, bounds)
        return cls(log_terms, centre, deviation, likelihood.axes, bounds)

    def moved(self, by: Student) -> Self:
        """With each normal's standard deviates given another centre and scale."""
        return replace(self, centre=self.centre + self.deviation * by.centre, deviation=self.deviation * by.scale)

    def standardised(self, effect: np.ndarray) -> np.ndarray:
        """Draws as the standard deviates of their most probable component."""
        best = self.log_terms.argmax(axis=0), slice(None), np.arange(effect.shape[1])
        return (np.einsum("nij,in->jn", self.axes, effect) - self.centre[best].T) / self.deviation[best].T

    def draw(self, rng: np.random.Generator) -> Draws:
        shares = normalised(self.log_terms)[1]
        n, each = shares.shape[1], np.arange(shares.shape[1])
        component = (shares.cumsum(axis=0)[:-1] < rng.random(n)).sum(axis=0)
        centre = self.centre[component, :, each].T
        deviation = self.deviation[component, :, each].T * np.where(rng.random(n) < 2 * _DEFENSIVE_SHARE, _WIDER, 1.0)
        if self.bounds is None:
            along = centre + deviation * rng.standard_normal(centre.shape)
        else:
            log_mass, log_tail, sign = normal_interval(centre, deviation, self.bounds)
            quantile = np.logaddexp(log_tail, log_mass + np.log1p(-rng.random(n)))
            along = np.clip(centre + deviation * sign * ndtri_exp(np.minimum(quantile, -1e-17)), *self.bounds)

        r = len(along)
        squares = (((along - self.centre) / self.deviation) ** 2).sum(axis=1)
        constant = np.log(shares + 1e-300) - np.log(self.deviation).sum(axis=1) - r / 2 * np.log(2 * np.pi)
        terms = [
            constant + np.log(share / scale**r) - squares / (2 * scale**2)
            - _log_mass(self.centre, scale * self.deviation, self.bounds)
            for scale, share in ((1.0, 1 - 2 * _DEFENSIVE_SHARE), (_WIDER, 2 * _DEFENSIVE_SHARE))
        ]  # fmt: skip
        return np.einsum("nij,jn->in", self.axes, along), normalised(np.vstack(terms))[0]


def _log_mass(centre: np.ndarray, deviation: np.ndarray, bounds: tuple[float, float] | None) -> np.ndarray | float:
    return 0.0 if bounds is None else normal_interval(centre[:, 0], deviation[:, 0], bounds)[0]
