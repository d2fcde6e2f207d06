"""One gene's PyMC model, for a user to look inside."""

import warnings
from dataclasses import dataclass
from typing import Any

import numpy as np
import pymc as pm
import pytensor.tensor as pt

from rnaseqmht.model.bayes_factors import Comparison
from rnaseqmht.model.effect_prior import EffectPrior
from rnaseqmht.model.laplace import Laplace
from rnaseqmht.model.model import Genes
from rnaseqmht.model.quadrature import AdaptiveQuadrature
from rnaseqmht.model.sampling import graph
from rnaseqmht.model.sampling.density import log_density
from rnaseqmht.model.sampling.sampler import Sampler, Target


@dataclass(frozen=True)
class GeneModel:
    comparison: Comparison  # whose model may test nothing
    gene: Genes
    quadrature: AdaptiveQuadrature
    readout: np.ndarray  # (labels, coefficients) applied to the effect or, with none, to the first coefficients
    labels: tuple[str, ...]

    @property
    def _effect_prior(self) -> EffectPrior | None:
        return self.comparison.effect_prior if self.comparison.model.n_tested else None

    def build(self) -> pm.Model:
        built = graph.build(self.comparison.model, self.comparison.variance_prior, self._effect_prior, self.gene)
        if self._effect_prior is None:
            name, dimension = "fixed_effects", "column"
            parts = [built[part] for part in ("intercept", "coefficients") if part in built.named_vars]
            values = pt.concatenate(parts)[: len(self.labels)]
        else:
            name, dimension, values = "log2_fc", "contrast", built["effect"]
        with built:
            built.add_coord(dimension, self.labels)
            pm.Deterministic(name, pt.dot(self.readout, values), dims=dimension)
        return built

    def sample(self, seed: int, chains: int = 4, **options: Any) -> Any:
        """NUTS, with each chain started at an importance draw, since it would not find a distant mode by itself."""
        comparison, model = self.comparison, self.comparison.model
        density = log_density(model, comparison.variance_prior, self._effect_prior)
        target = Target(comparison, Laplace(model.without_effect()), density, model.n_tested > 0)
        with np.errstate(all="ignore"):
            starts = Sampler(target, self.gene, self.quadrature, np.random.default_rng(seed)).resample(chains)
        defaults = {
            "initvals": starts,
            "init": "adapt_full",  # large counts fix sums of effects far more tightly than each one
            "target_accept": 0.9,
            "cores": 1,  # the chains take less time than starting processes
            "random_seed": seed,
            "compile_kwargs": {"mode": "NUMBA"},  # needs no C compiler
        }
        with self.build(), warnings.catch_warnings():
            warnings.filterwarnings("ignore", "QuadPotentialFullAdapt is an experimental feature")
            return pm.sample(chains=chains, **defaults | options)
