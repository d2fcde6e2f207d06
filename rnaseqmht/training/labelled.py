"""An experiment whose true effects are known, as a network sees it."""

from typing import Any

import numpy as np

from rnaseqmht.analysis.answer import prepare
from rnaseqmht.analysis.fit import Fit
from rnaseqmht.analysis.question import Question
from rnaseqmht.model.bayes_factors import weigh_evidence
from rnaseqmht.multitest.ordered import Tests, sort_tests


def labelled_tests(fit: Fit, truth: np.ndarray, **test: Any) -> tuple[Tests, np.ndarray]:
    """The sorted tests, and whether the alternative holds for each. `truth` says that for every gene."""
    question = Question.ask(fit.design, **test)
    with fit.workers.serial_blas():
        prepared = prepare(fit, question)
        genome = prepared.genome
        evidence = weigh_evidence(prepared.comparison, genome, prepared.quadrature, np.arange(len(genome)), fit.workers)
    fitted = np.isfinite(evidence.log_bf)
    evidence, truth = evidence[fitted], truth[genome.column[fitted]]
    tests, ordering = sort_tests(evidence.log_bf, evidence.pvalue, prepared.facts(evidence))
    return tests, truth[ordering.index]
