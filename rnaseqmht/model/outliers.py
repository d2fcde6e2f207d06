"""The limit on what a gene can gain by having an outlying count left out."""

from dataclasses import replace
from functools import partial

import numpy as np
from scipy.special import ndtri

from rnaseqmht.model.bayes_factors import Comparison, Evidence, weigh_evidence
from rnaseqmht.model.laplace import Laplace
from rnaseqmht.model.quadrature import AdaptiveQuadrature
from rnaseqmht.model.tested_genes import TestedGenes
from rnaseqmht.parallel import Workers

# Enough for a call among many others, and never for the top of a list. No p-value of 0.001 gives a larger Bayes factor.
_LIFTED_BF, _LIFTED_PVALUE = 50.0, 1e-3


def limit_lift(
    evidence: Evidence, comparison: Comparison, tested: TestedGenes, quadrature: AdaptiveQuadrature, workers: Workers
) -> tuple[Evidence, np.ndarray]:
    """The evidence, at most `_LIFTED_BF` or what all of a gene's counts give, and that ceiling on each `log_bf`.

    An outlier may be the one sample that truly responds otherwise, so the other samples alone must not be conclusive.
    """
    ceiling = np.full(len(tested), np.inf)
    if not len(genes := np.flatnonzero(tested.left_out >= 0)):
        return evidence, ceiling
    whole, model = replace(tested[genes], left_out=np.full(len(genes), -1)), comparison.model
    full = Laplace(
        replace(model, variance=np.where(model.variance > 0, model.variance, comparison.effect_prior.variances[-1]))
    )
    place = partial(comparison.variance_prior.place, full)
    nodes = whole.map(place, np.arange(len(genes)), quadrature[genes], workers=workers, work=30 * full.work)
    kept = weigh_evidence(comparison, whole, nodes, workers)

    ceiling[genes] = np.fmax(kept.log_bf, np.log(_LIFTED_BF))
    for log_bf, with_all in (evidence.log_bf, kept.log_bf), (evidence.any_log_bf, kept.any_log_bf):
        log_bf[genes] = np.minimum(log_bf[genes], np.fmax(with_all, np.log(_LIFTED_BF)))
    for pvalue, with_all in (evidence.pvalue, kept.pvalue), (evidence.any_pvalue, kept.any_pvalue):
        pvalue[genes] = np.maximum(pvalue[genes], np.fmin(with_all, _LIFTED_PVALUE))
    evidence.z[genes] = np.minimum(evidence.z[genes], np.fmax(kept.z, -ndtri(_LIFTED_PVALUE / 2)))
    return evidence, ceiling
