"""The preset that reproduces Cabras and Castellanos (2024)."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from rnaseqmht.analysis.offsets import Offsets
from rnaseqmht.analysis.presets.prepared import Prepared, split_design, tested_genes
from rnaseqmht.design.build import Design
from rnaseqmht.design.terms import Hypothesis
from rnaseqmht.model.bayes_factors import Comparison
from rnaseqmht.model.effect_prior import EffectPrior
from rnaseqmht.model.model import Model
from rnaseqmht.model.paper_prior import COEFFICIENT_VARIANCE, PaperPrior
from rnaseqmht.model.quadrature import AdaptiveQuadrature
from rnaseqmht.model.tested_genes import TestedGenes
from rnaseqmht.parallel import Workers


@dataclass(frozen=True)
class PaperPreset:
    """The publication's model: no noise, no hidden factors, fixed priors."""

    design: Design
    genes: TestedGenes
    prior: PaperPrior
    quadrature: AdaptiveQuadrature

    @classmethod
    def learn(cls, counts: np.ndarray, design: Design, offsets: Offsets) -> Self:
        prior = PaperPrior.for_model(cls._model(design, design.matrix[:, 1:], 0))
        # With no reads, a flat intercept has no posterior.
        genes = tested_genes(counts, counts.max(axis=0) > 0, offsets)
        return cls(design, genes, prior, prior.first_quadrature(genes.covariates))

    @staticmethod
    def _model(design: Design, columns: np.ndarray, n_tested: int) -> Model:
        variance = np.r_[np.inf, np.full(columns.shape[1] - n_tested, COEFFICIENT_VARIANCE), np.zeros(n_tested)]
        return Model(np.c_[design.matrix[:, 0], columns], variance, design.random, None, n_tested, True)

    def full_model(self, workers: Workers) -> tuple[Model, PaperPrior, TestedGenes, AdaptiveQuadrature]:
        return self._model(self.design, self.design.matrix[:, 1:], 0), self.prior, self.genes, self.quadrature

    def prepare(self, hypothesis: Hypothesis, workers: Workers) -> Prepared:
        untested, tested, effects = split_design(self.design, hypothesis)
        model = self._model(self.design, np.c_[untested, tested], tested.shape[1])
        effect_prior = EffectPrior(np.array([COEFFICIENT_VARIANCE]), np.ones(1))
        return Prepared(Comparison(model, self.prior, effect_prior, effects), self.genes, self.quadrature)
