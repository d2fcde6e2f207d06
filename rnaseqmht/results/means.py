"""Each gene's mean expression in the groups of samples that were compared."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from rnaseqmht.design.levels import level_order
from rnaseqmht.results.wording import held_columns, tested_columns

if TYPE_CHECKING:
    from rnaseqmht.results.ranking import Ranking

MOST_GROUPS = 12  # a numeric column with more values is continuous


def is_continuous(values: pd.Series) -> bool:
    return values.dtype.kind in "iuf" and values.nunique() > MOST_GROUPS


def compared_columns(rankings: Sequence[Ranking]) -> list[str]:
    """The columns that any of some rankings tests or holds at one level, if they divide the samples into groups."""
    names = [name for ranking in rankings for name in tested_columns(ranking) + held_columns(ranking)]
    samples = rankings[0].samples
    known = (name for name in dict.fromkeys(names) if name in samples)
    return [name for name in known if not is_continuous(samples[name])]


def sample_groups(
    samples: pd.DataFrame, columns: Sequence[str], sheet_order: Sequence[str], *, named: bool = True
) -> pd.Categorical:
    """Each sample's combination of levels, as in "condition act, hours 6", in the order of the levels."""
    levels = [
        pd.Categorical(samples[name].astype(object).map(str), level_order(samples[name], sheet_order))
        for name in columns
    ]
    words = [[f"{name} " * named + level for level in each] for name, each in zip(columns, levels, strict=True)]
    labels = np.array(list(map(", ".join, zip(*words, strict=True))))
    order = np.lexsort([each.codes for each in reversed(levels)])
    return pd.Categorical(labels, pd.unique(labels[order]))


def per_million(ranking: Ranking) -> float:
    """What turns normalised counts, whose scale is the depth of one fit's samples, into counts per million."""
    checks = ranking.sample_checks
    return 1e6 / float(np.exp(np.log(checks["library_size"] / checks["size_factor"]).mean()))


def group_means(rankings: Sequence[Ranking]) -> pd.DataFrame:
    """Genes x groups, for rankings of the same samples. There are no groups if only slopes were tested."""
    ranking = rankings[0]
    if not (columns := compared_columns(rankings)):
        return pd.DataFrame(index=ranking.counts.columns)
    groups = sample_groups(ranking.samples, columns, ranking.analysis.sheet_order)
    members = groups.codes == np.arange(len(groups.categories))[:, None]
    means = members / members.sum(axis=1, keepdims=True) @ ranking.normalised_counts().to_numpy()
    return pd.DataFrame(means.T, ranking.counts.columns, list(groups.categories))
