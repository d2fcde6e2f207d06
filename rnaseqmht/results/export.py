"""A ranking in the shapes and files that other tools read."""

from __future__ import annotations

import os
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from rnaseqmht.errors import InputError, listing, unknown
from rnaseqmht.files import atomic
from rnaseqmht.results.intervals import posterior_deviation
from rnaseqmht.results.summary import finding

if TYPE_CHECKING:
    from rnaseqmht.results.ranking import Ranking

EXCEL_ROWS = 1_048_576


def scores(ranking: Ranking, names: str = "symbol") -> pd.Series:
    """Signed scores of the tested genes, highest first, under unique names."""
    if names not in ("symbol", "id"):
        raise unknown("kind of gene name", names, ["symbol", "id"])
    tested = ranking.tested
    score = pd.Series(tested["score"].to_numpy(), list(tested["symbol"] if names == "symbol" else tested.index))
    return score[~score.index.duplicated()].sort_values(ascending=False, kind="stable")


def pertpy_table(ranking: Ranking) -> pd.DataFrame:
    names = {"log2_fc": "log_fc", "pvalue": "p_value", "qvalue": "adj_p_value"}
    table = ranking.tested[list(names)].rename(columns=names).reset_index(names="variable")
    return table.assign(contrast=ranking.analysis.hypothesis)


def deseq2_table(ranking: Ranking) -> pd.DataFrame:
    table = ranking.table.loc[ranking.counts.columns.intersection(ranking.table.index, sort=False)]
    columns = {
        "baseMean": table["mean_count"],
        "log2FoldChange": table["log2_fc"],
        "lfcSE": posterior_deviation(table["log2_fc"], table["log2_fc_low"], table["log2_fc_high"]),
        "stat": table["score"].where(table["log_bf"].notna()),
        "pvalue": table["pvalue"],
        "padj": table["qvalue"],
    }
    return pd.DataFrame(columns)


def scanpy_fields(ranking: Ranking) -> dict[str, Any]:
    """What `scanpy.tl.rank_genes_groups` would store: record arrays with a field for each group, sorted by score."""
    analysis = ranking.analysis
    if analysis.levels is None:
        signs, reference = {analysis.hypothesis: 1}, "no effect"
    elif analysis.column in ranking.samples and ranking.samples[analysis.column].nunique() == 2:
        # Each of two levels is the other's "rest", and scanpy's plots of fold changes need a field for every level.
        signs, reference = dict(zip(analysis.levels, (1, -1), strict=True)), "rest"
    else:
        signs, reference = {analysis.levels[0]: 1}, analysis.levels[1]

    table = ranking.table.fillna({"log2_fc": 0, "pvalue": 1, "qvalue": 1})
    groups = []
    for sign in signs.values():
        genes = table.sort_values("score", ascending=sign < 0, kind="stable")
        groups.append(
            {
                "names": genes.index.to_numpy(object),
                "scores": sign * genes["score"].to_numpy(),
                "logfoldchanges": sign * genes["log2_fc"].to_numpy(),
                "pvals": genes["pvalue"].to_numpy(),
                "pvals_adj": genes["qvalue"].to_numpy(),
            }
        )
    fields: dict[str, Any] = {
        name: np.rec.fromarrays([group[name] for group in groups], dtype=[(str(g), values.dtype) for g in signs])
        for name, values in groups[0].items()
    }
    params = {"groupby": analysis.column or "", "reference": str(reference), "method": "rnaseqmht", "use_raw": False}
    return fields | {"params": params}


def flat_table(ranking: Ranking) -> pd.DataFrame:
    """The table with gene ids as its first column and, for a whole term, every effect at the end."""
    table = ranking.table
    if ranking.effects is not None:
        table = table.join(ranking.effects.set_axis([f"{what} ({name})" for name, what in ranking.effects], axis=1))
    label = "gene_id"
    while label in table:
        label += "_"
    return table.reset_index(names=label)


def _write_xlsx(ranking: Ranking, path: Path) -> None:
    from openpyxl import Workbook
    from openpyxl.cell.cell import ILLEGAL_CHARACTERS_RE, WriteOnlyCell

    if len(ranking.table) >= EXCEL_ROWS:
        raise InputError(f"A worksheet holds at most {EXCEL_ROWS - 1:,} genes. Write a .tsv file instead.")

    def cell(sheet: Any, value: object) -> object:
        if value is None or isinstance(value, int | float):
            return value
        text = WriteOnlyCell(sheet, ILLEGAL_CHARACTERS_RE.sub("\ufffd", str(value)))
        # Otherwise "=A1" is a formula, and SEPT2 turns into a date when its cell is edited.
        text.data_type, text.number_format = "s", "@"
        return text

    analysis = ranking.analysis
    about = [
        ("test", analysis.hypothesis),
        ("finding", finding(ranking)),
        ("design", analysis.design),
        ("preset", analysis.preset),
        *((f"column {column}", reading) for column, reading in analysis.readings.items()),
        *(("note", note) for note in analysis.notes),
        *((f"version of {package}", version) for package, version in analysis.versions.items()),
    ]
    book = Workbook(write_only=True)
    for title, frame in {"genes": flat_table(ranking), "about": pd.DataFrame(about, columns=["item", "value"])}.items():
        sheet = book.create_sheet(title)
        sheet.freeze_panes = "B2"
        sheet.column_dimensions["A"].width = 22
        for row in [frame.columns, *frame.astype(object).where(frame.notna(), None).to_numpy()]:
            sheet.append([cell(sheet, value) for value in row])
    book.save(path)


WRITERS = {
    ".tsv": lambda ranking, path: flat_table(ranking).to_csv(path, sep="\t", index=False),
    ".csv": lambda ranking, path: flat_table(ranking).to_csv(path, index=False),
    ".xlsx": _write_xlsx,
    ".rnk": lambda ranking, path: scores(ranking).to_csv(path, sep="\t", header=False),
}


def write(ranking: Ranking, path: str | os.PathLike[str]) -> None:
    writer = WRITERS.get(Path(path).suffix.lower())
    if writer is None:
        raise InputError(
            f"Cannot tell what to write to {str(path)!r}: the name must end in one of {listing(WRITERS)}. "
            "For .html use ranking.report(); for .h5ad use ranking.add_to(adata) and adata.write_h5ad()."
        )
    with atomic(path) as temporary:
        writer(ranking, temporary)
