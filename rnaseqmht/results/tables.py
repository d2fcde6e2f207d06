"""A ranking as one flat table, for files."""

from __future__ import annotations

from typing import TYPE_CHECKING

import pandas as pd

if TYPE_CHECKING:
    from rnaseqmht.results.ranking import Ranking


def free_name(name: str, table: pd.DataFrame) -> str:
    """`name`, with underscores if the user's annotation has taken it."""
    while name in table:
        name += "_"
    return name


def with_ids(table: pd.DataFrame, name: str = "gene_id") -> pd.DataFrame:
    """The table with its index as the first column."""
    return table.reset_index(names=free_name(name, table))


def flat_table(ranking: Ranking) -> pd.DataFrame:
    """The table with gene ids as its first column and, for a whole term, the cluster and every effect at the end."""
    table = ranking.table
    if ranking.effects is not None:
        table = table.join(ranking.clusters().astype("Int64").rename(free_name("cluster", table)))
        table = table.join(ranking.effects.set_axis([f"{what} ({name})" for name, what in ranking.effects], axis=1))
    return with_ids(table)
