"""From what single studies say of each gene to the few features that a reference keeps."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy.special import polygamma

from rnaseqmht.priors.reference import Reference, name_keys

_VARIANCE_PATTERNS, _ABUNDANCE_PATTERNS = 14, 6  # more added nothing in studies of the corpus that were held out
_BETWEEN_STUDIES = 0.4  # the variance of a gene's log excess from one study to the next, beside its sampling error
_ABSENT = -6.0  # the log abundance, over the upper quartile's, of a gene with too few reads to test
_WITNESSES = 2048


@dataclass(frozen=True)
class StudyGenes:
    """One study's tested genes. Each excess is a log variance less that of genes as abundant."""

    names: pd.Index
    total: np.ndarray  # excess between replicates
    own: np.ndarray  # the same, without the hidden factors
    response: np.ndarray  # the same, with the design's effects left in
    abundance: np.ndarray  # log, over the upper quartile's
    df: int
    counts: np.ndarray  # (samples, genes)


def pool(studies: Sequence[StudyGenes], synonyms: pd.DataFrame, *, fewest_studies: int, recognise: bool) -> Reference:
    """Each row of `synonyms` has names of one gene, the first of which stands for it. It may have several rows.

    With `recognise`, the reference can tell a sample that it was learnt from.
    """
    listed = synonyms.notna().to_numpy().T
    keys = name_keys(synonyms.to_numpy().T[listed])
    gene_of = pd.Series(np.broadcast_to(name_keys(synonyms.iloc[:, 0]), listed.shape)[listed], keys)
    gene_of = gene_of[~gene_of.index.duplicated()]
    genes, columns = np.unique(gene_of), []
    for study in studies:
        at = gene_of.index.get_indexer(name_keys(study.names))
        columns.append(column := np.full(len(genes), -1))
        column[np.searchsorted(genes, gene_of.to_numpy()[at[at >= 0]])] = np.flatnonzero(at >= 0)
    kept = (np.array(columns) >= 0).sum(axis=0) >= fewest_studies
    genes, where = genes[kept], np.array(columns)[:, kept]

    def table(name: str, fill: float = 0.0) -> np.ndarray:
        return np.array([np.append(getattr(study, name), fill)[at] for study, at in zip(studies, where, strict=True)])

    weights = (where >= 0) / (_BETWEEN_STUDIES + polygamma(1, [[study.df / 2] for study in studies]))
    total, own, response, abundance = table("total"), table("own"), table("response"), table("abundance", _ABSENT)
    means = [(weights * values).sum(axis=0) / (weights.sum(axis=0) + 2) for values in (total, own, response)]
    features = [*means, abundance.mean(axis=0)]
    if len(studies) > 1:
        departures = np.sqrt(weights) * ((total + own) - (means[0] + means[1])) / 2
        features += [(where < 0).mean(axis=0), abundance.max(axis=0), abundance.std(axis=0)]
        features += _patterns(departures, _VARIANCE_PATTERNS) + _patterns(abundance - features[3], _ABUNDANCE_PATTERNS)
    stacked = np.array(features)
    stacked = (stacked - stacked.mean(axis=1, keepdims=True)) / (stacked.std(axis=1, keepdims=True) + 1e-9)

    rows = pd.Index(genes).get_indexer(gene_of.to_numpy())
    order = np.flatnonzero(rows >= 0)[np.argsort(gene_of.index.to_numpy()[rows >= 0])]
    witnesses = np.argsort(-abundance.max(axis=0), kind="stable")[: _WITNESSES * recognise]
    bits = [
        (study.counts[:, at].round() % 2 == 1) & (at >= 0)
        for study, at in zip(studies, where[:, witnesses], strict=True)
    ]
    parities = np.packbits(np.vstack(bits), axis=1)
    return Reference(
        keys=gene_of.index.to_numpy()[order],
        rows=rows[order].astype(np.int32),
        features=stacked.T.astype(np.float16, order="C"),
        witnesses=witnesses.astype(np.int32),
        parities=parities,
        n_studies=len(studies),
        n_samples=len(parities),
    )


def _patterns(values: np.ndarray, most: int) -> list[np.ndarray]:
    """The genes' scores on the leading principal components of (studies, genes) values."""
    values = values - values.mean(axis=1, keepdims=True)
    vectors = np.linalg.eigh(values @ values.T)[1][:, ::-1][:, : min(most, len(values) - 1)]
    return list((vectors * np.sign(vectors[0] + 1e-300)).T @ values)
