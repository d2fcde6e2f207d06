"""The work that all tests of one design share, and the tests themselves."""

from __future__ import annotations

from collections.abc import Collection
from dataclasses import dataclass, replace
from functools import cache
from importlib.metadata import version
from numbers import Integral, Real
from os import PathLike
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd
from anndata import AnnData
from anndata.utils import make_index_unique
from numpy.typing import ArrayLike

from rnaseqmht.counts.validate import read_matrix
from rnaseqmht.design import contrasts
from rnaseqmht.design.build import Design, build_design
from rnaseqmht.design.terms import Hypothesis
from rnaseqmht.errors import InputError, unknown
from rnaseqmht.evidence.bayes_factors import Evidence, weigh_evidence
from rnaseqmht.evidence.variance_prior import LearntPrior
from rnaseqmht.io.annotation import symbols
from rnaseqmht.multitest.classify import FEWEST_TESTS, call_tests
from rnaseqmht.multitest.inputs import check_level
from rnaseqmht.parallel import Workers
from rnaseqmht.ranking import table
from rnaseqmht.ranking.offsets import choose_offsets
from rnaseqmht.ranking.presets import CalibratedPreset, PaperPreset, Prepared
from rnaseqmht.ranking.result import Analysis, Ranking

if TYPE_CHECKING:
    from rnaseqmht.multitest.networks.base import Network

PRESETS = ("calibrated", "paper")
ENGINES = ("laplace", "pymc")


@dataclass(frozen=True)
class Question:
    """One test, checked against the design before any long work."""

    hypothesis: Hypothesis
    engine: str
    fdr: float
    min_log2_fc: float
    network: Network | None

    @classmethod
    def ask(
        cls,
        design: Design,
        contrast: contrasts.Contrast | None = None,
        term: str | None = None,
        within: contrasts.Within | None = None,
        engine: str = "laplace",
        fdr: float = 0.05,
        min_log2_fc: float = 0.0,
        network: Network | str | PathLike[str] | None = None,
    ) -> Question:
        hypothesis = contrasts.hypothesis(design, contrast, term, within)
        if engine not in ENGINES:
            raise unknown("engine", engine, ENGINES)
        check_level(fdr)
        if not isinstance(min_log2_fc, Real) or not 0 <= min_log2_fc <= 20:
            raise InputError(f"min_log2_fc must be a number from 0 to 20, not {min_log2_fc!r}.")
        if min_log2_fc and len(hypothesis.matrix) > 1:
            raise InputError("A whole term has no single fold change. Use min_log2_fc with a contrast of two levels.")
        if network is not None:
            from rnaseqmht.multitest.networks.base import as_network

            network = as_network(network)
        return cls(hypothesis, engine, float(fdr), float(min_log2_fc), network)


@dataclass(frozen=True, repr=False, eq=False)
class Fit:
    """A design fitted to every gene, from `fit`. Each of its methods tests one hypothesis.

    Examples
    --------
    >>> import rnaseqmht as mht
    >>> fit = mht.fit(mht.datasets.example(), "~ condition + (1|patient)")
    >>> contrast = ("condition", "treated", "control")
    >>> large = fit.rank(contrast, min_log2_fc=1).table["significant"].sum()
    >>> bool(0 < large < fit.rank(contrast).table["significant"].sum())
    True
    >>> list(fit.bayes_factors(contrast, genes=["gene0001"]).columns)
    ['log_ml_null', 'log_ml_alternative', 'log_bf']
    """

    design: Design
    preset: str
    layer: str | None
    samples: pd.DataFrame
    var: pd.DataFrame
    learnt: CalibratedPreset | PaperPreset
    notes: tuple[str, ...]
    workers: Workers

    def __repr__(self) -> str:
        return (
            f"Fit of {self.design.formula!r} to {len(self.learnt.genome):,} of {len(self.var):,} genes in "
            f"{len(self.samples):,} samples ({self.preset} preset). Test a hypothesis with .rank(contrast=...)."
        )

    def rank(
        self,
        contrast: contrasts.Contrast | None = None,
        *,
        term: str | None = None,
        within: contrasts.Within | None = None,
        engine: str = "laplace",
        fdr: float = 0.05,
        min_log2_fc: float = 0.0,
        genes: Collection[str] | None = None,
        network: Network | str | PathLike[str] | None = None,
    ) -> Ranking:
        """Rank every gene by its evidence against one null hypothesis.

        Parameters
        ----------
        contrast
            ``(column, a, b)`` for a over b; a numeric column's name for its slope; two such triples for a difference
            of differences; ``(column, {level: weight})`` or ``{coefficient: weight}`` for a numeric contrast.
        term
            A whole term of the formula, such as ``"time"`` or ``"strain:time"``, in place of `contrast`.
        within
            ``{column: level}`` at which to take the contrast. By default it is averaged over the levels.
        engine
            ``"laplace"``, or ``"pymc"`` for importance sampling from a PyMC model.
        fdr
            The false discovery rate of the genes that are marked significant.
        min_log2_fc
            Test for an effect larger than this, rather than for any effect.
        genes
            With ``engine="pymc"``, the genes to recompute. The others keep their Laplace values.
        network
            A network from `train_network`, or the path of a saved one, in place of the pretrained one.

        Returns
        -------
        Ranking
        """
        return self.answer(Question.ask(self.design, contrast, term, within, engine, fdr, min_log2_fc, network), genes)

    def bayes_factors(
        self,
        contrast: contrasts.Contrast | None = None,
        *,
        term: str | None = None,
        within: contrasts.Within | None = None,
        engine: str = "laplace",
        min_log2_fc: float = 0.0,
        genes: Collection[str] | None = None,
    ) -> pd.DataFrame:
        """Marginal likelihoods and Bayes factors, for the arguments of `rank`.

        Returns
        -------
        pandas.DataFrame
            ``log_ml_null``, ``log_ml_alternative`` and ``log_bf`` in natural logs, for `genes` (ids or symbols) or all
            genes in the order of the input. A gene with too few reads has NaN.
        """
        question = Question.ask(self.design, contrast, term, within, engine, min_log2_fc=min_log2_fc)
        rows = np.arange(len(self.var)) if genes is None else self.rows_of(genes)
        chosen = np.flatnonzero(np.isin(self.learnt.genome.column, rows))
        names = ["log_ml_null", "log_ml_alternative", "log_bf"]
        if not len(chosen):
            return pd.DataFrame(np.nan, self.var.index[rows], names)
        with self.workers.serial_blas():
            prepared = self.prepare(question)
            evidence = weigh_evidence(prepared.comparison, prepared.genome, prepared.placement, chosen, self.workers)
        index = self.var.index[prepared.genome.column[chosen]]
        return pd.DataFrame({name: getattr(evidence, name) for name in names}, index).reindex(self.var.index[rows])

    def rows_of(self, genes: Collection[str]) -> np.ndarray:
        """The positions in the input of genes named by id or by symbol."""
        names = [genes] if isinstance(genes, str) else [str(gene) for gene in genes]
        rows = self.var.index.get_indexer(names)
        known = symbols(self.var) if (rows < 0).any() else None
        for i in np.flatnonzero(rows < 0):
            assert known is not None
            matches = np.flatnonzero(known == names[i])
            if len(matches) != 1:
                raise unknown("single gene", names[i], self.var.index[matches] if len(matches) else known)
            rows[i] = matches[0]
        return rows

    def prepare(self, question: Question) -> Prepared:
        """The two models that the question compares."""
        prepared = self.learnt.prepare(question.hypothesis, self.workers)
        threshold = question.min_log2_fc * np.log(2) / np.abs(prepared.comparison.effects).max()
        return replace(prepared, comparison=replace(prepared.comparison, threshold=threshold))

    def answer(self, question: Question, genes: Collection[str] | None = None) -> Ranking:
        """`rank`, for a question that has been checked."""
        with self.workers.serial_blas():
            prepared = self.prepare(question)
            everyone = np.arange(len(prepared.genome))
            evidence = weigh_evidence(
                prepared.comparison, prepared.genome, prepared.placement, everyone, self.workers
            )
            return self._ranking(question, prepared, evidence)

    def _ranking(self, question: Question, prepared: Prepared, evidence: Evidence) -> Ranking:
        genome, hypothesis = prepared.genome, question.hypothesis
        counts, names = genome.counts, self.var.index
        fitted = np.isfinite(evidence.log_bf) & np.isfinite(evidence.deviation).all(axis=0)
        evidence, tested = evidence[fitted], genome.column[fitted]
        calls = call_tests(
            evidence.log_bf,
            evidence.pvalue,
            prepared.facts(evidence),
            method=self.preset,
            fdr=question.fdr,
            network=question.network,
        )

        status = np.full(len(names), "low_count", dtype=object)
        status[genome.column[fitted]] = "ok"
        status[genome.column[genome.wild >= 0]] = "outlier"
        status[tested[self._zero_in_a_group(hypothesis)[tested]]] = "zero_group"
        status[genome.column[~fitted]] = "not_converged"
        mean_count = np.einsum("s,sg->g", np.exp(-genome.sample_offsets), counts) / len(counts)
        effects = table.effect_columns(evidence, calls)

        model = prepared.comparison.model
        variances = pd.DataFrame(evidence.variances.T, names[tested], model.variance_names)
        if isinstance(prior := prepared.comparison.variance_prior, LearntPrior):
            variances["noise_trend"] = np.exp(prior.at(genome.abundance[fitted]).mode[0])
        checks = {
            "library_size": counts.sum(axis=1, dtype=float),
            "size_factor": np.exp(genome.sample_offsets),
            "noise": 1.0 if model.noise is None else model.noise,
        }
        hidden = prepared.hidden_factors / prepared.hidden_factors.std(axis=0)
        notes = self.notes + prepared.notes + (
            f"With fewer than {FEWEST_TESTS} tested genes, q-values come from Benjamini-Hochberg, not the network.",
        ) * (calls.method == "bh")
        analysis = Analysis(
            design=self.design.formula,
            hypothesis=hypothesis.label,
            column=hypothesis.column,
            levels=hypothesis.levels,
            subject=self.design.subject,
            preset=self.preset,
            engine=question.engine,
            method=calls.method,
            fdr=question.fdr,
            min_log2_fc=question.min_log2_fc,
            readings=self.design.readings,
            notes=notes,
            versions=dict(_versions()),
            layer=self.layer,
        )
        return Ranking(
            table=table.result_table(self.var, tested, evidence, calls, effects, mean_count, status),
            analysis=analysis,
            counts=pd.DataFrame(counts, self.samples.index, names, copy=False),
            samples=self.samples.copy(),
            sample_checks=pd.DataFrame(checks, self.samples.index),
            hidden_factors=pd.DataFrame(
                hidden, self.samples.index, [f"factor {i + 1}" for i in range(hidden.shape[1])]
            ),
            variances=variances,
            effects=table.effects_frame(effects, hypothesis, names[tested]),
            offsets=None if genome.gene_offsets is None else genome.gene_offsets + genome.sample_offsets[:, None],
            fit=self,
        )

    def _zero_in_a_group(self, hypothesis: Hypothesis) -> np.ndarray:
        """Which genes have no reads at all in one of the compared levels."""
        counts = self.learnt.genome.counts
        if hypothesis.column is None or hypothesis.levels is None:
            return np.zeros(counts.shape[1], bool)
        labels = self.samples[hypothesis.column].astype(str).to_numpy()
        groups = [group for level in hypothesis.levels if (group := labels == level).any()]
        return np.logical_or.reduce([~counts.any(axis=0, where=group[:, None]) for group in groups] or [counts[0] < 0])


@cache
def _versions() -> dict[str, str]:
    return {name: version(name) for name in ("rnaseqmht", "anndata", "numba", "numpy", "pandas", "scipy", "torch")}


def fit(
    adata: AnnData,
    design: str | Design,
    preset: str = "calibrated",
    layer: str | None = None,
    n_jobs: int | None = None,
    *,
    size_factors: str | ArrayLike | None = None,
    control_genes: Collection[str] | None = None,
    offsets: str | None = None,
    hidden_factors: int | None = None,
    client: Any = None,
) -> Fit:
    """Fit a design to every gene: normalisation, hidden factors, and the priors on the variances.

    Parameters
    ----------
    adata
        Raw counts, samples by genes, with the sample sheet in ``obs``. It is not changed.
    design
        A formula such as ``"~ tissue + (1|patient)"`` or ``"~ time + ar1(time|patient)"``.
    preset
        ``"calibrated"`` to analyse data. ``"paper"`` reproduces Cabras and Castellanos (2024); it neither normalises
        nor controls false discoveries.
    layer
        The layer that holds the counts, if not ``X``.
    n_jobs
        The most threads to use. By default, the cores that this process was granted.
    size_factors
        Your own, as a column of ``obs`` or one number a sample.
    control_genes
        Ids of genes that do not change, such as spike-ins, from which alone size factors are estimated.
    offsets
        A layer of natural-log offsets, which replace size factors. Without it, a layer named ``"length"`` is read as
        effective gene lengths.
    hidden_factors
        The most hidden factors to use; 0 turns them off. By default up to 12 are used, except for a contrast that
        moves most genes, where they cannot be told from its effect.
    client
        A ``distributed.Client`` over whose workers the genes are spread.

    Returns
    -------
    Fit

    Examples
    --------
    >>> import rnaseqmht as mht
    >>> mht.fit(mht.datasets.example(), "~ condition + (1|patient)")
    Fit of '~ condition + (1|patient)' to ... genes in 12 samples (calibrated preset)...
    """
    workers = Workers.from_arguments(n_jobs, client)
    if preset not in PRESETS:
        raise unknown("preset", preset, PRESETS)
    if hidden_factors is not None and (not isinstance(hidden_factors, Integral) or not 0 <= hidden_factors <= 100):
        raise InputError(f"hidden_factors must be a whole number from 0 to 100, not {hidden_factors!r}.")
    if hidden_factors and preset == "paper":
        raise InputError("The paper preset has no hidden factors. Leave out hidden_factors=, or preset=.")
    counts = read_matrix(adata, layer)
    design = build_design(design, adata.obs) if isinstance(design, str) or not isinstance(design, Design) else design

    # A copy, since scanpy normalises in place and the fit is used later.
    counts = np.array(counts, order="C")
    counts.flags.writeable = False
    samples, var = (frame.set_axis(make_index_unique(frame.index)).copy() for frame in (adata.obs, adata.var))
    with workers.serial_blas():
        chosen = choose_offsets(
            adata,
            counts,
            normalise=preset == "calibrated",
            size_factors=size_factors,
            control_genes=control_genes,
            layer=offsets,
        )
        learnt: CalibratedPreset | PaperPreset
        if preset == "paper":
            learnt = PaperPreset.learn(counts, design, chosen)
        else:
            learnt = CalibratedPreset.learn(counts, design, chosen, hidden_factors, workers)
    notes = [*map(str, adata.uns.get("rnaseqmht_read", [])), *filter(None, [chosen.note])]
    if not adata.var_names.is_unique:
        notes.append("Repeated gene ids were kept apart by the suffixes -1, -2 and so on.")
    return Fit(design, preset, layer, samples, var, learnt, tuple(notes), workers)
