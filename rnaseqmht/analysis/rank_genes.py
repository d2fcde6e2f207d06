"""The main job in one call."""

from __future__ import annotations

import inspect
import warnings
from typing import Any, overload

import numpy as np
import pandas as pd
from anndata import AnnData
from anndata.utils import make_index_unique

from rnaseqmht.analysis import answer
from rnaseqmht.analysis.fit import Fit, fit
from rnaseqmht.analysis.question import Question
from rnaseqmht.counts.validate import analysable, sheet_order_of
from rnaseqmht.design.build import build_design
from rnaseqmht.design.contrasts import Contrast, columns_used_by_level
from rnaseqmht.errors import InputError, listing, unknown
from rnaseqmht.results.ranking import Ranking

_FIT_OPTIONS = list(inspect.signature(fit).parameters)[2:]
_RANK_OPTIONS = list(inspect.signature(Fit.rank).parameters)[2:]


@overload
def rank_genes(
    adata: AnnData, design: str, contrast: Contrast | None = None, *, by: None = None, **options: Any
) -> Ranking: ...
@overload
def rank_genes(
    adata: AnnData, design: str, contrast: Contrast | None = None, *, by: str, **options: Any
) -> dict[str, Ranking]: ...
def rank_genes(
    adata: AnnData, design: str, contrast: Contrast | None = None, *, by: str | None = None, **options: Any
) -> Ranking | dict[str, Ranking]:
    """Find the differentially expressed genes: `fit`, then `Fit.rank`.

    Parameters
    ----------
    adata
        Raw counts, samples by genes, with the sample sheet in ``obs``. It is not changed.
    design
        A formula such as ``"~ tissue + (1|patient)"``.
    contrast
        ``(column, a, b)`` for a over b. `Fit.rank` lists the other forms.
    by
        A column such as ``"cell_type"``. The samples of each of its levels are ranked apart. A level whose samples
        cannot support the design is left out, with a warning that says why. `rank_all` does the same, and adds a
        combined table, workbook and report.
    **options
        Any argument of `fit` or `Fit.rank`, such as ``term``, ``fdr``, ``layer`` or ``preset``.

    Returns
    -------
    Ranking
        With `by`, a dictionary of rankings by level.

    Examples
    --------
    >>> import rnaseqmht as mht
    >>> adata = mht.datasets.example()
    >>> ranking = mht.rank_genes(adata, "~ condition + (1|patient)", contrast=("condition", "treated", "control"))
    >>> bool(ranking.table["true_log2_fc"].head(10).ne(0).all())
    True
    """
    fit_options, rank_options = split_options(options)
    adata = analysable(adata, options.get("layer"))
    if by is not None:
        return _rank_each(adata, design, contrast, by, options)
    genes = rank_options.pop("genes", None)
    factors, sheet_order = columns_used_by_level(contrast, options.get("within")), sheet_order_of(adata)
    built = build_design(design, adata.obs, factors, sheet_order, tested=[contrast, options.get("term")])
    question = Question.ask(built, contrast, **rank_options)
    return answer.rank(fit(adata, built, **fit_options), question, genes)


def split_options(options: dict[str, Any]) -> tuple[dict[str, Any], dict[str, Any]]:
    """The options of `fit`, and those of `Fit.rank`. Any other is refused."""
    for name in options.keys() - {*_FIT_OPTIONS, *_RANK_OPTIONS}:
        raise unknown("option", name, _FIT_OPTIONS + _RANK_OPTIONS)
    of_fit = {name: value for name, value in options.items() if name in _FIT_OPTIONS}
    return of_fit, {name: value for name, value in options.items() if name not in of_fit}


def group_rows(adata: AnnData, by: str) -> dict[str, np.ndarray]:
    """The positions of the samples at each level of a column."""
    if not isinstance(by, str) or by not in adata.obs:
        raise unknown("column", by, adata.obs.columns)
    if (missing := adata.obs[by].isna()).any():
        raise InputError(
            f"The column {by!r} is missing for {listing(adata.obs_names[missing])}. Fill it, or drop them."
        )
    return {str(level): rows for level, rows in adata.obs.groupby(by, observed=True).indices.items()}


def samples_at(adata: AnnData, rows: np.ndarray) -> AnnData:
    """Some samples, under the names that they would have in a fit of all, by which stored results find them."""
    if len(rows) == adata.n_obs:
        return adata
    if adata.obs_names.is_unique:
        return adata[rows]
    part = adata[rows].to_memory(copy=True)
    part.obs_names = make_index_unique(adata.obs_names)[rows]
    return part


def options_for(options: dict[str, Any], rows: np.ndarray, n_samples: int) -> dict[str, Any]:
    """The options for some of the samples: of size factors given as numbers, theirs alone."""
    factors: Any = options.get("size_factors")
    if np.shape(factors) != (n_samples,) or len(rows) == n_samples:
        return options
    return options | {"size_factors": factors.iloc[rows] if isinstance(factors, pd.Series) else np.take(factors, rows)}


def _rank_each(
    adata: AnnData, design: str, contrast: Contrast | None, by: str, options: dict[str, Any]
) -> dict[str, Ranking]:
    rankings, refusals = {}, {}
    for level, rows in group_rows(adata, by).items():
        try:
            own = options_for(options, rows, adata.n_obs)
            rankings[level] = rank_genes(samples_at(adata, rows), design, contrast, **own)
        except InputError as error:
            refusals[level] = error
    if not rankings:
        level, refusal = next(iter(refusals.items()))
        raise InputError(f"No level of {by!r} could be ranked. For {level!r}: {refusal}")
    for level, refusal in refusals.items():
        warnings.warn(f"{by} {level!r} was not ranked. {refusal}", stacklevel=3)
    return rankings
