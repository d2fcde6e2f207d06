"""The report of one ranking."""

import os

import pandas as pd

from rnaseqmht.files import atomic
from rnaseqmht.report import genes as gene_data
from rnaseqmht.report.archive import Archive
from rnaseqmht.report.document import check_name, document
from rnaseqmht.report.view import ranking_view
from rnaseqmht.results.ranking import CalibrationResult, Ranking

COUNT_BYTES = 12_000_000  # of the file, for counts; enough for 20,000 genes in about 350 samples
LIBRARIES = ("plotly", "datatables", "write-excel-file")


def write_report(
    ranking: Ranking,
    path: str | os.PathLike[str],
    calibration: CalibrationResult | None = None,
    gene_sets: pd.DataFrame | None = None,
) -> None:
    check_name(path)
    with atomic(path) as temporary:
        archive, genes = Archive(), gene_data.annotation([ranking])
        view = ranking_view(ranking, genes.index, archive, calibration=calibration, gene_sets=gene_sets)
        views = [view.data | {"counts": gene_data.counts([ranking], genes.index, archive, COUNT_BYTES)}]
        contents = {"genes": archive.json(gene_data.names(genes)), "views": views, "overview": None}
        page = document("report.html", archive, contents, LIBRARIES, title=view.data["name"], first=view.html)
        temporary.write_text(page, encoding="utf-8")
