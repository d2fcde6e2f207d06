"""An experiment whose true effects are known, as a network sees it."""

from typing import Any

import numpy as np

from rnaseqmht.evidence.bayes_factors import weigh_evidence
from rnaseqmht.multitest.ordered import Tests, sort_tests
from rnaseqmht.ranking.fit import Fit
from rnaseqmht.ranking.question import Question


def labelled_tests(fit: Fit, truth: np.ndarray, **test: Any) -> tuple[Tests, np.ndarray]:
    """The sorted tests, and whether it is right to call each.

    `truth` has an entry for every gene: whether it has an effect, or its log2 fold change. Given fold changes, a call
    of a contrast is right only in the true direction, and beyond any threshold.
    """
    question = Question.ask(fit.design, **test)
    with fit.workers.serial_blas():
        prepared = fit.prepare(question)
        genome = prepared.genome
        evidence = weigh_evidence(prepared.comparison, genome, prepared.placement, np.arange(len(genome)), fit.workers)
    fitted = np.isfinite(evidence.log_bf)
    evidence, truth = evidence[fitted], truth[genome.column[fitted]]
    if truth.dtype != bool:
        signed = truth * np.sign(evidence.mean[0]) if len(evidence.mean) == 1 else np.abs(truth)
        truth = signed > question.min_log2_fc
    tests, ordering = sort_tests(evidence.log_bf, evidence.pvalue, prepared.facts(evidence))
    return tests, truth[ordering.index]
