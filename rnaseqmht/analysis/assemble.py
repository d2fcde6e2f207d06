"""From every gene's evidence to a Ranking: the calls, each gene's status, and the record of the analysis."""

from __future__ import annotations

from functools import cache
from importlib.metadata import version
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from rnaseqmht.analysis import table
from rnaseqmht.analysis.presets.prepared import Prepared
from rnaseqmht.analysis.question import Question
from rnaseqmht.design.terms import Hypothesis
from rnaseqmht.model.bayes_factors import Evidence
from rnaseqmht.model.variance_prior import LearntPrior
from rnaseqmht.multitest.classify import FEWEST_TESTS, call_tests
from rnaseqmht.results.analysis import Analysis
from rnaseqmht.results.ranking import Ranking

if TYPE_CHECKING:
    from rnaseqmht.analysis.fit import Fit


def assemble(
    fit: Fit, question: Question, prepared: Prepared, evidence: Evidence, errors: pd.DataFrame | None
) -> Ranking:
    """`evidence` covers the genome. `errors` has a row, by id, for each gene that PyMC recomputed."""
    genome, hypothesis = prepared.genome, question.hypothesis
    counts, names = genome.counts, fit.var.index
    fitted = np.isfinite(evidence.log_bf) & np.isfinite(evidence.deviation).all(axis=0)
    evidence, tested = evidence[fitted], genome.column[fitted]
    calls = call_tests(
        evidence.log_bf,
        evidence.pvalue,
        prepared.facts(evidence),
        method=fit.preset,
        fdr=question.fdr,
        network=question.network,
    )

    status = np.full(len(names), "low_count", dtype=object)
    status[genome.column[fitted]] = "ok"
    status[genome.column[genome.wild >= 0]] = "outlier"
    status[tested[_zero_in_a_group(counts, fit.samples, hypothesis)[tested]]] = "zero_group"
    if errors is not None:
        status[names.get_indexer(errors.index[~errors["reliable"]])] = "unreliable"
    status[genome.column[~fitted]] = "not_converged"
    mean_count = np.einsum("s,sg->g", np.exp(-genome.sample_offsets), counts) / len(counts)
    effects = table.effect_columns(evidence, calls, fit.preset == "calibrated" and not question.min_log2_fc)

    model = prepared.comparison.model
    variances = pd.DataFrame(evidence.variances.T, names[tested], model.variance_names)
    if isinstance(prior := prepared.comparison.variance_prior, LearntPrior):
        variances["noise_trend"] = np.exp(prior.at(genome.abundance[fitted]).mode[0])
    checks = {
        "library_size": counts.sum(axis=1, dtype=float),
        "size_factor": np.exp(genome.sample_offsets),
        "noise": prepared.sample_noise,
    }
    hidden = prepared.hidden_factors / prepared.hidden_factors.std(axis=0)
    notes = (
        fit.notes
        + prepared.notes((calls.qvalue <= 0.05).sum() / len(genome))
        + (f"With fewer than {FEWEST_TESTS} tested genes, q-values come from Benjamini-Hochberg, not the network.",)
        * (calls.method == "bh")
    )
    if errors is not None and len(errors) < len(genome):
        notes += (f"PyMC recomputed {len(errors):,} of the tested genes. The others keep their Laplace values.",)
    analysis = Analysis(
        design=fit.design.formula,
        hypothesis=hypothesis.label,
        column=hypothesis.column,
        levels=hypothesis.levels,
        subject=fit.design.subject,
        preset=fit.preset,
        engine=question.engine,
        method=calls.method,
        fdr=question.fdr,
        min_log2_fc=question.min_log2_fc,
        readings=fit.design.readings,
        notes=notes,
        versions=dict(_versions(question.engine)),
        layer=fit.layer,
    )
    return Ranking(
        table=table.result_table(fit.var, tested, evidence, calls, effects, mean_count, status, errors),
        analysis=analysis,
        counts=pd.DataFrame(counts, fit.samples.index, names, copy=False),
        samples=fit.samples.copy(),
        sample_checks=pd.DataFrame(checks, fit.samples.index),
        hidden_factors=pd.DataFrame(hidden, fit.samples.index, [f"factor {i + 1}" for i in range(hidden.shape[1])]),
        variances=variances,
        effects=table.effects_frame(effects, hypothesis, names[tested]),
        offsets=None if genome.gene_offsets is None else genome.gene_offsets + genome.sample_offsets[:, None],
        fit=fit,
        question=question,
    )


def _zero_in_a_group(counts: np.ndarray, samples: pd.DataFrame, hypothesis: Hypothesis) -> np.ndarray:
    """Which genes have no reads at all in one of the compared levels."""
    if hypothesis.column is None or hypothesis.levels is None:
        return np.zeros(counts.shape[1], bool)
    labels = samples[hypothesis.column].astype(str).to_numpy()
    groups = [group for level in hypothesis.levels if (group := labels == level).any()]
    return np.logical_or.reduce([~counts.any(axis=0, where=group[:, None]) for group in groups] or [counts[0] < 0])


@cache
def _versions(engine: str) -> dict[str, str]:
    names = ["rnaseqmht", "anndata", "numba", "numpy", "pandas", "scipy", "torch"] + ["pymc"] * (engine == "pymc")
    return {name: version(name) for name in names}
