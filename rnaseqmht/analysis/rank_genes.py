"""The main job in one call."""

from __future__ import annotations

import inspect
import warnings
from typing import Any, overload

from anndata import AnnData

from rnaseqmht.analysis import answer
from rnaseqmht.analysis.fit import Fit, fit
from rnaseqmht.analysis.question import Question
from rnaseqmht.counts.validate import read_matrix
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
        cannot support the design is left out, with a warning that says why.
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
    for name in options.keys() - {*_FIT_OPTIONS, *_RANK_OPTIONS}:
        raise unknown("option", name, _FIT_OPTIONS + _RANK_OPTIONS)
    if not isinstance(adata, AnnData):
        read_matrix(adata)  # which says how to make one
    if by is not None:
        return _rank_each(adata, design, contrast, by, options)
    genes = options.pop("genes", None)
    fit_options = {name: options.pop(name) for name in _FIT_OPTIONS if name in options}
    built = build_design(design, adata.obs, columns_used_by_level(contrast, options.get("within")))
    question = Question.ask(built, contrast, **options)
    return answer.rank(fit(adata, built, **fit_options), question, genes)


def _rank_each(
    adata: AnnData, design: str, contrast: Contrast | None, by: str, options: dict[str, Any]
) -> dict[str, Ranking]:
    if by not in adata.obs:
        raise unknown("column", by, adata.obs.columns)
    if (missing := adata.obs[by].isna()).any():
        raise InputError(
            f"The column {by!r} is missing for {listing(adata.obs_names[missing])}. Fill it, or drop them."
        )
    rankings, refusals = {}, {}
    for level, rows in adata.obs.groupby(by, observed=True).indices.items():
        try:
            rankings[str(level)] = rank_genes(adata[rows], design, contrast, **options)
        except InputError as error:
            refusals[str(level)] = error
    if not rankings:
        level, refusal = next(iter(refusals.items()))
        raise InputError(f"No level of {by!r} could be ranked. For {level!r}: {refusal}")
    for level, refusal in refusals.items():
        warnings.warn(f"{by} {level!r} was not ranked. {refusal}", stacklevel=3)
    return rankings
