"""A check of a ranking's Bayes factors against the PyMC engine."""

from __future__ import annotations

import textwrap
from dataclasses import dataclass, replace
from numbers import Integral
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from rnaseqmht.analysis import answer
from rnaseqmht.analysis.question import check_sampling
from rnaseqmht.errors import InputError, listing

if TYPE_CHECKING:
    from rnaseqmht.results.ranking import Ranking


@dataclass(frozen=True, repr=False, eq=False)
class Verification:
    """How far PyMC disagrees with a ranking, from `Ranking.verify`.

    Attributes
    ----------
    table
        The recomputed genes, best first: ``reason`` ("top", "cut-off" or "random"), ``log_bf``, ``log_bf_pymc``,
        ``difference`` (PyMC less Laplace), ``log_bf_se``, ``pareto_k``, ``status``, ``significant`` and
        ``significant_pymc``.
    changed
        The genes whose call changes once those values are put in. A call depends on the other genes, so these
        need not have been recomputed.

    Examples
    --------
    >>> import rnaseqmht as mht
    >>> adata = mht.datasets.example()
    >>> ranking = mht.rank_genes(adata, "~ condition + (1|patient)", ("condition", "treated", "control"))
    >>> ranking.verify(10)
    PyMC recomputed 10 genes. Their log_bf differs by 0.0...
    """

    table: pd.DataFrame
    changed: pd.Index

    def __repr__(self) -> str:
        table, size = self.table, self.table["difference"].abs()
        text = (
            f"PyMC recomputed {len(table):,} gene{'s' * (len(table) != 1)}. Their log_bf differs by "
            f"{size.median():.3f} at the median and {size.max():.3f} at most ({size.idxmax()}), with a typical Monte "
            f"Carlo error of {table['log_bf_se'].median():.3f}. "
        )
        if len(unreliable := table.index[table["status"] == "unreliable"]):
            text += f"Sampling was unreliable for {listing(unreliable)}. "
        text += f"The call would change for {listing(self.changed)}." if len(self.changed) else "No call would change."
        return textwrap.fill(text, 110)


def verify(ranking: Ranking, n: int, seed: int) -> Verification:
    fit, question = ranking.fit, ranking.question
    if fit is None or question is None:
        raise InputError("A ranking that was loaded from a file has no fit to verify. Run rank_genes again.")
    if question.engine == "pymc":
        raise InputError("This ranking already comes from PyMC. Verify one that was made with engine='laplace'.")
    if not isinstance(n, Integral) or n < 1:
        raise InputError(f"n must be a whole number from 1 up, not {n!r}.")
    check_sampling(fit.design, seed)

    reasons = _choose(ranking.tested.sort_values("rank"), n, np.random.default_rng(seed))
    before = ranking.table
    after = answer.rank(fit, replace(question, engine="pymc", seed=seed), reasons.index).table.reindex(before.index)
    columns = {
        "reason": reasons,
        "log_bf": before["log_bf"],
        "log_bf_pymc": after["log_bf"],
        "difference": after["log_bf"] - before["log_bf"],
        **{name: after[name] for name in ("log_bf_se", "pareto_k", "status")},
        "significant": before["significant"],
        "significant_pymc": after["significant"],
    }
    return Verification(
        pd.DataFrame(columns, reasons.index), before.index[before["significant"] != after["significant"]]
    )


def _choose(tested: pd.DataFrame, n: int, rng: np.random.Generator) -> pd.Series:
    """Why each gene is chosen, by id: two fifths from the top, two fifths about the cut-off, the rest at random."""
    reasons = np.full(len(tested), "", dtype=object)
    position = np.arange(len(tested))
    orders = {
        "top": position,
        "cut-off": np.argsort(np.abs(position + 0.5 - tested["significant"].sum()), kind="stable"),
        "random": rng.permutation(position),
    }
    for (reason, order), size in zip(orders.items(), np.diff([0, -(-2 * n // 5), -(-4 * n // 5), n]), strict=True):
        reasons[order[reasons[order] == ""][:size]] = reason
    return pd.Series(reasons, tested.index)[reasons != ""]
