"""Every gene's names, statistics and counts, as a page's scripts read them."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from rnaseqmht.report.archive import Archive
from rnaseqmht.results import summary
from rnaseqmht.results.profiles import effect_order
from rnaseqmht.results.ranking import Ranking

STATISTICS = [
    *("rank", "log_bf", "w", "probability", "qvalue", "significant", "log2_fc", "log2_fc_low", "log2_fc_high"),
    *("log2_fc_raw", "log2_fc_se", "lfsr", "score", "pvalue", "mean_count", "status", "left_out"),
    *("log_bf_se", "pareto_k"),
]  # the other columns of a ranking's table describe the gene


def annotation(rankings: Sequence[Ranking]) -> pd.DataFrame:
    """Each gene of any ranking, once, with its symbol and other annotation."""
    genes = rankings[0].table.drop(columns=STATISTICS, errors="ignore")
    for ranking in rankings[1:]:
        if (new := ~ranking.table.index.isin(genes.index)).any():
            genes = pd.concat([genes, ranking.table[new].drop(columns=STATISTICS, errors="ignore")])
    return genes


def names(genes: pd.DataFrame) -> dict[str, Any]:
    text = {
        str(name): list(map(str, values.astype(object).where(values.notna(), ""))) for name, values in genes.items()
    }
    return {"ids": list(map(str, genes.index)), "symbols": text.pop("symbol"), "annotation": text}


def _decimals(changes: pd.Series) -> int:
    """Decimals to show of a fold change: 2, or more for a slope per minute or per gram."""
    largest = changes.abs().max()
    return int(np.clip(2 - np.floor(np.log10(2 * largest)), 2, 12)) if largest > 0 else 2


def statistics(ranking: Ranking, genes: pd.Index, archive: Archive) -> dict[str, Any]:
    """The table's columns, in its order. Those that a reader can filter by select the same genes as in the table."""
    table, decimals = ranking.table, _decimals(ranking.table["log2_fc"])
    scale = 10.0 ** (decimals + 1)
    columns = {
        "gene": archive.numbers(genes.get_indexer(table.index), 0),
        "significant": archive.numbers(table["significant"], 0),
        "qvalue": archive.numbers(table["qvalue"]),
        "log2_fc": archive.numbers(np.trunc(table["log2_fc"] * scale) / scale, decimals + 1),
        "log_bf": archive.numbers(table["log_bf"], 2),
        "probability": archive.numbers(table["probability"], 4),
    }
    for name in table.columns.intersection(["log2_fc_low", "log2_fc_high", "log2_fc_raw"]):
        columns[name] = archive.numbers(table[name], decimals)
    labels, kinds = {}, {name: table[name] for name in table.columns.intersection(["status", "left_out"])}
    if ranking.effects is not None:
        kinds["cluster"] = ranking.clusters().astype(str).reindex(table.index)
    for name, values in kinds.items():
        codes, levels = pd.factorize(values.astype(object))
        columns[name], labels[name] = archive.numbers(codes, 0), list(map(str, levels))
    effects = []
    if ranking.effects is not None:
        estimates = ranking.effects.xs("log2_fc", axis=1, level=1).reindex(table.index)
        effects = [[name, archive.numbers(estimates[name], decimals)] for name in effect_order(ranking)]
    return {
        "columns": columns,
        "labels": labels,
        "decimals": decimals,
        # In the order of all genes, so that the rankings of one fit share it.
        "meanCount": archive.numbers(table["mean_count"].reindex(genes), 2),
        "effects": effects,
        "statuses": summary.STATUS_MEANINGS,
    }


def counts(rankings: Sequence[Ranking], genes: pd.Index, archive: Archive, most_bytes: int) -> str:
    """The reads that the rankings of one fit share: of every gene if they fit in `most_bytes`, else the best ranked."""
    first = rankings[0]
    best = pd.concat([ranking.table["rank"] for ranking in rankings], axis=1).min(axis=1).sort_values(kind="stable")
    order = first.counts.columns.get_indexer(best.index)
    reads = first.counts.to_numpy()

    def packed(columns: np.ndarray, into: Archive) -> dict[str, Any]:
        parts = {"reads": into.numbers(reads[:, columns].T, 0)}
        if first.offsets is not None:
            parts["offsets"] = into.numbers(first.offsets[:, columns].T, 3)
        return parts

    # The size is judged from genes spread evenly down the ranking.
    probe, step = Archive(), max(1, len(order) // 500)
    bytes_per_gene = sum(map(probe.size, packed(order[::step], probe).values())) / len(order[::step])
    kept = order[: max(1, int(most_bytes / bytes_per_gene))]
    if len(kept) < len(order):  # the best ranked have more reads than the rest
        kept = kept[: max(1, int(len(kept) * min(1, most_bytes / sum(map(probe.size, packed(kept, probe).values())))))]
    about = {
        "genes": archive.numbers(genes.get_indexer(first.counts.columns[kept]), 0),
        "kept": len(kept),
        "samples": list(map(str, first.samples.index)),
    }
    return archive.json(packed(kept, archive) | about)
