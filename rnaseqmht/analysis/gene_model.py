"""One gene of a fit, as PyMC will see it."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np

from rnaseqmht.analysis.answer import prepare, tested_among
from rnaseqmht.analysis.question import Question
from rnaseqmht.design.contrasts import Contrast, Within
from rnaseqmht.errors import InputError
from rnaseqmht.model.bayes_factors import Comparison
from rnaseqmht.model.effect_prior import EffectPrior

if TYPE_CHECKING:
    from rnaseqmht.analysis.fit import Fit
    from rnaseqmht.model.sampling.posterior import GeneModel


def gene_model(fit: Fit, gene: str, contrast: Contrast | None, term: str | None, within: Within | None) -> GeneModel:
    """The alternative of a test or, where none is named, the full model."""
    genome, design = fit.learnt.genome, fit.design
    if not len(chosen := tested_among(fit, [gene])):
        raise InputError(f"The gene {gene!r} has too few reads to be modelled. Choose a gene that was tested.")
    with fit.workers.serial_blas():
        if contrast is None and term is None and within is None:
            model, prior, quadrature = fit.learnt.full_model(fit.workers)
            comparison = Comparison(model, prior, EffectPrior(np.empty(0), np.empty(0)), np.empty((0, 0)))
            # The model's first columns span the design's, and the rest are hidden factors.
            labels = design.columns
            readout = np.linalg.pinv(design.matrix) @ model.columns[:, : len(labels)]
        else:
            question = Question.ask(design, contrast, term, within)
            prepared, labels = prepare(fit, question), question.hypothesis.effect_names
            comparison, genome, quadrature = prepared.comparison, prepared.genome, prepared.quadrature
            readout = comparison.effects / np.log(2)

    from rnaseqmht.model.sampling.posterior import GeneModel

    return GeneModel(comparison, genome.take(chosen), quadrature[chosen], readout, labels)
