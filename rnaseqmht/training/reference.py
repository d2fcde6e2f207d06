"""Transfer learning for the genes: what earlier experiments say of how much each varies."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
from anndata import AnnData

from rnaseqmht.analysis.fit import fit, gene_names
from rnaseqmht.analysis.presets.calibrated import CalibratedPreset
from rnaseqmht.design.build import build_design
from rnaseqmht.errors import InputError
from rnaseqmht.factors.logs import LogCounts
from rnaseqmht.priors.pooling import StudyGenes, pool
from rnaseqmht.priors.reference import Reference

_FEWEST_GENES = 100


def learn_reference(
    data: AnnData | Sequence[tuple[AnnData, str]],
    design: str | None = None,
    *,
    layer: str | None = None,
    n_jobs: int | None = None,
) -> Reference:
    """Learn how much each gene varies between replicates, to help later experiments with few samples.

    Use your laboratory's earlier experiments, or a public study of the same tissue, of any species. They must not
    hold the samples that are to be ranked.

    Parameters
    ----------
    data
        Raw counts, samples by genes; or a list of ``(adata, design)``, one for each experiment.
    design
        For a single experiment, a formula for the differences that are not between replicates, or ``"~ 1"``.
    layer, n_jobs
        As for `fit`.

    Returns
    -------
    Reference
        Pass it as ``reference=`` to `rank_genes`, `rank_all` or `fit`; keep it with ``reference.save(path)``.

    Examples
    --------
    >>> import rnaseqmht as mht
    >>> mht.learn_reference(mht.datasets.example(1), "~ condition + (1|patient)")
    Reference for ... genes, from 12 samples in 1 study. Pass it as reference=.
    """
    pairs = [(data, design)] if isinstance(data, AnnData) else data
    if not (
        isinstance(pairs, list | tuple)
        and pairs
        and (design is None or isinstance(data, AnnData))
        and all(isinstance(pair, list | tuple) and len(pair) == 2 and isinstance(pair[1], str) for pair in pairs)
    ):
        raise InputError('Pass an AnnData and its design, such as "~ group" or "~ 1", or a list of (adata, design).')
    for adata, formula in pairs:  # before any long work
        if isinstance(adata, AnnData) and isinstance(adata.obs, pd.DataFrame):
            build_design(str(formula), adata.obs)
    studies, names = zip(*(study_genes(adata, str(formula), layer, n_jobs) for adata, formula in pairs), strict=True)
    return pool(studies, pd.concat(names), fewest_studies=1, recognise=True)


def study_genes(adata: AnnData, design: str, layer: str | None, n_jobs: int | None) -> tuple[StudyGenes, pd.DataFrame]:
    """What one study says of its genes, and their names of each kind."""
    fitted = fit(adata, design, layer=layer, n_jobs=n_jobs, reference=None)
    assert isinstance(fitted.learnt, CalibratedPreset)
    genes, samples, n = fitted.learnt.genes, fitted.learnt.samples, len(fitted.samples)
    if len(genes) < _FEWEST_GENES:
        raise InputError(
            f"Only {len(genes)} genes have enough reads, and a reference needs {_FEWEST_GENES}. Use all genes."
        )
    counts, residuals = genes.counts[:, genes.column], samples.residuals
    spread = LogCounts.of(counts, genes.sample_offsets[:, None], np.empty((n, 0))).values.var(axis=0)

    def excess(variance: np.ndarray) -> np.ndarray:
        logs = np.log(variance + 0.1 * residuals.counting)
        return logs - samples.moderator.smooth(logs)

    study = StudyGenes(
        names=fitted.var.index[genes.column],
        total=excess(np.var(residuals.values, axis=0, dtype=float) * n / samples.df),
        own=excess(residuals.whitened.sum(axis=0) / samples.df),
        response=excess(spread),
        abundance=genes.abundance - np.quantile(genes.abundance, 0.75),
        df=samples.df,
        counts=counts,
    )
    return study, pd.DataFrame(gene_names(fitted.var), dtype=object).T
