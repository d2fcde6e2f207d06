"""Put a question to a fit, with either engine."""

from __future__ import annotations

from collections.abc import Collection
from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from rnaseqmht.analysis.assemble import assemble
from rnaseqmht.analysis.presets.prepared import Prepared
from rnaseqmht.analysis.question import Question
from rnaseqmht.errors import InputError, unknown
from rnaseqmht.io.annotation import symbols
from rnaseqmht.model.bayes_factors import weigh_evidence
from rnaseqmht.model.laplace import saturated
from rnaseqmht.results.ranking import Ranking

if TYPE_CHECKING:
    from rnaseqmht.analysis.fit import Fit


def prepare(fit: Fit, question: Question) -> Prepared:
    """The two models that the question compares."""
    prepared = fit.learnt.prepare(question.hypothesis, fit.workers)
    threshold = question.min_log2_fc * np.log(2) / np.abs(prepared.comparison.effects).max()
    return replace(prepared, comparison=replace(prepared.comparison, threshold=threshold))


def rank(fit: Fit, question: Question, genes: Collection[str] | None = None) -> Ranking:
    """`Fit.rank`, for a question that has been checked."""
    if genes is not None and question.engine != "pymc":
        raise InputError(
            "genes= chooses the genes that engine='pymc' recomputes; a ranking always covers every gene. "
            "Leave it out and select rows of the table, or add engine='pymc'."
        )
    chosen, everyone = tested_among(fit, genes), np.arange(len(fit.learnt.genome))
    if not len(chosen):
        raise InputError("genes= names no gene with enough reads to test. Name others, or leave it out.")
    with fit.workers.serial_blas():
        prepared, errors = prepare(fit, question), None
        evidence = weigh_evidence(prepared.comparison, prepared.genome, prepared.quadrature, everyone, fit.workers)
        if question.engine == "pymc":
            errors = _sample(fit, question, prepared, chosen)
            usable = np.isfinite(errors["log_bf"].to_numpy())
            evidence.log_bf[chosen[usable]] = errors["log_bf"][usable]
        return assemble(fit, question, prepared, evidence, errors)


def bayes_factors(fit: Fit, question: Question, genes: Collection[str] | None) -> pd.DataFrame:
    """`Fit.bayes_factors`, for a question that has been checked."""
    index = fit.var.index if genes is None else fit.var.index[_rows_of(fit.var, genes)]
    names, chosen = ["log_ml_null", "log_ml_alternative", "log_bf"], tested_among(fit, genes)
    if question.engine == "pymc":
        names += ["log_bf_se", "pareto_k", "status"]
    if not len(chosen):
        return pd.DataFrame(np.nan, index, names)
    with fit.workers.serial_blas():
        prepared = prepare(fit, question)
        if question.engine == "pymc":
            found = _sample(fit, question, prepared, chosen)
            return found.assign(status=np.where(found["reliable"], "ok", "unreliable"))[names].reindex(index)
        genome = prepared.genome
        evidence = weigh_evidence(prepared.comparison, genome, prepared.quadrature, chosen, fit.workers)
    constant = genome.map(saturated, chosen, workers=fit.workers, work=250.0 * len(fit.samples))
    null = evidence.log_null + constant
    columns = np.c_[null, null + evidence.log_bf, evidence.log_bf]
    return pd.DataFrame(columns, fit.var.index[genome.column[chosen]], names).reindex(index)


def tested_among(fit: Fit, genes: Collection[str] | None) -> np.ndarray:
    """The positions in the genome of those `genes` that are tested; by default, of all."""
    column = fit.learnt.genome.column
    return np.arange(len(column)) if genes is None else np.flatnonzero(np.isin(column, _rows_of(fit.var, genes)))


def _rows_of(var: pd.DataFrame, genes: Collection[str]) -> np.ndarray:
    """The positions in the input of genes named by id or by symbol."""
    names = [genes] if isinstance(genes, str) else [str(gene) for gene in genes]
    rows = var.index.get_indexer(names)
    if (rows < 0).any():
        known = symbols(var)
        for i in np.flatnonzero(rows < 0):
            matches = np.flatnonzero(known == names[i])
            if len(matches) != 1:
                raise unknown("single gene", names[i], var.index[matches] if len(matches) else known)
            rows[i] = matches[0]
    return rows


def _sample(fit: Fit, question: Question, prepared: Prepared, chosen: np.ndarray) -> pd.DataFrame:
    from rnaseqmht.model.sampling.engine import sample_evidence

    genome = prepared.genome
    found = sample_evidence(prepared.comparison, genome, prepared.quadrature, chosen, fit.workers, question.seed)
    return pd.DataFrame(vars(found) | {"log_bf": found.log_bf}, fit.var.index[genome.column[chosen]])
