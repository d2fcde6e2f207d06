"""The report of a whole study: an overview, and behind it the page of each ranking."""

import os
from typing import Any

import pandas as pd

from rnaseqmht.files import atomic
from rnaseqmht.plots import study_charts
from rnaseqmht.plots.chart import Drawing
from rnaseqmht.report import genes as gene_data
from rnaseqmht.report.archive import Archive
from rnaseqmht.report.document import check_name, document, render
from rnaseqmht.report.figures import figures
from rnaseqmht.report.page import COUNT_BYTES, LIBRARIES
from rnaseqmht.report.view import ranking_view
from rnaseqmht.results import overview
from rnaseqmht.results.methods import study_methods
from rnaseqmht.results.study import Key, Results


def _counts(results: Results, genes: pd.Index, archive: Archive) -> dict[Key, dict[str, Any]]:
    """The counts of each fit, once, with an equal share of the file for each sample."""
    fits: dict[tuple[str, int], list[Key]] = {}
    for key, ranking in results.rankings.items():
        fits.setdefault((key[0], id(ranking.offsets)), []).append(key)
    samples = sum(len(results.rankings[keys[0]].samples) for keys in fits.values())
    counts = {}
    for keys in fits.values():
        rankings = [results.rankings[key] for key in keys]
        share = COUNT_BYTES * len(rankings[0].samples) // samples
        counts |= dict.fromkeys(keys, gene_data.counts(rankings, genes, archive, share))
    return counts


def _drawings(results: Results) -> dict[str, Drawing]:
    drawings: dict[str, Drawing] = {
        "changes": study_charts.fold_change_heatmap(results),
        "overlaps": study_charts.overlaps(results),
    }
    if results.sets is not None:
        drawings["set-scores"] = study_charts.gene_sets(results, results.sets)
    return drawings


def _overview(results: Results, drawings: dict[str, Drawing]) -> str:
    rankings, summary = results.rankings, results.summary
    keys = [(group, contrast) for group in results.groups for contrast in results.contrasts]
    rows = dict(zip(keys, summary.itertuples(), strict=True))
    return render(
        "study.html",
        results=results,
        overview=overview,
        drawings=drawings,
        rows=rows,
        views={key: i for i, key in enumerate(rankings)},
        versus=sorted(rankings, key=lambda key: (rankings[key].effects is not None, -rows[key].significant)),
        most=max(summary["significant"].max(), 1),
        methods=study_methods({results.label(key): ranking for key, ranking in rankings.items()}),
        analysis=next(iter(rankings.values())).analysis,
    )


def write_study_report(results: Results, path: str | os.PathLike[str]) -> None:
    check_name(path)
    with atomic(path) as temporary:
        archive, genes = Archive(), gene_data.annotation(list(results.rankings.values()))
        counts, views = _counts(results, genes.index, archive), []
        for key, ranking in results.rankings.items():
            name, sets = results.label(key), results.sets_of(key)
            view = ranking_view(ranking, genes.index, counts[key], archive, name=name, gene_sets=sets)
            place = {"group": key[0] if results.by else None, "contrast": key[1], "html": archive.json(view.html)}
            views.append(view.data | place)
        drawings = _drawings(results)
        strongest = max(results.rankings.values(), key=lambda ranking: ranking.table["log_bf"].iloc[0]).table.index[0]
        front = {"by": results.by, "figures": figures(drawings, archive), "gene": genes.index.get_loc(strongest)}
        contents = {"genes": archive.json(gene_data.names(genes)), "views": views, "overview": front}
        first = _overview(results, drawings)
        page = document(
            "report.html", archive, contents, LIBRARIES, title=", ".join(results.contrasts[:3]), first=first
        )
        temporary.write_text(page, encoding="utf-8")
