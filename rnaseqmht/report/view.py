"""What a report shows of one ranking, whether alone or as one of a study's."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from rnaseqmht.plots import gene_charts, profile_charts, sample_charts
from rnaseqmht.plots.chart import Drawing
from rnaseqmht.report import genes as gene_data
from rnaseqmht.report.archive import Archive
from rnaseqmht.report.document import render
from rnaseqmht.report.figures import chart_figure, figures
from rnaseqmht.results import summary, wording
from rnaseqmht.results.methods import methods
from rnaseqmht.results.ranking import CalibrationResult, Ranking

MOST_LISTED_SETS = 200
NOISY, SHALLOW = 4.0, 0.2  # times the typical sample's noise variance and reads, beyond which a sample is pointed out
LESS_WEIGHT = 0.8  # a weight above this changes too little to be worth a sentence


@dataclass(frozen=True)
class View:
    html: str
    data: dict[str, Any]  # for the page's scripts


def _drawings(ranking: Ranking) -> dict[str, Drawing]:
    stabilised = ranking.stabilised_counts()
    return {
        "pca": sample_charts.pca(ranking, stabilised),
        "depth": sample_charts.depth_and_noise(ranking),
        "volcano": gene_charts.volcano(ranking),
        "ma": gene_charts.ma(ranking),
        "heatmap": sample_charts.heatmap(ranking, stabilised),
        "factors": sample_charts.hidden_factors(ranking),
        "trend": gene_charts.variance_trend(ranking),
        "sequence": gene_charts.w_sequence(ranking),
    }


def sample_facts(ranking: Ranking) -> dict[str, Any]:
    """What ranking_samples.html says. A ranking of format 1 has no flags and no weights, so nothing is said of them."""
    checks = ranking.sample_checks
    noise = checks["noise"].sort_values(ascending=False)
    weights = checks["weight"].sort_values() if "weight" in checks else pd.Series(dtype=float)
    return {
        "checks": checks,
        "noisy": list(noise.index[noise > NOISY]),
        "shallow": list(checks.index[checks["library_size"] < SHALLOW * checks["library_size"].median()]),
        "flags": summary.sample_flags(ranking),
        "lighter": weights[weights < LESS_WEIGHT],
        "sheet": ranking.samples[[name for name in ranking.analysis.readings if name in ranking.samples]],
        "NOISY": NOISY,
        "SHALLOW": SHALLOW,
    }


def ranking_view(
    ranking: Ranking,
    genes: pd.Index,
    archive: Archive,
    *,
    name: str | None = None,
    calibration: CalibrationResult | None = None,
    gene_sets: pd.DataFrame | None = None,
) -> View:
    """`genes` are those of the whole report, and `name` is the ranking's within a study."""
    drawings = _drawings(ranking)
    panels = [] if ranking.effects is None else profile_charts.cluster_panels(ranking)
    drawings |= {f"cluster-{i}": chart for i, (_, chart) in enumerate(panels, 1)}
    leading = np.flatnonzero(ranking.table["significant"])[:8]
    html = render(
        "ranking.html",
        ranking=ranking,
        analysis=ranking.analysis,
        name=name,
        leading=list(zip(ranking.table.index[leading], gene_charts.gene_names(ranking.table, leading), strict=True)),
        calibration=calibration,
        gene_sets=gene_sets,
        clusters=[title for title, _ in panels],
        MOST_LISTED_SETS=MOST_LISTED_SETS,
        drawings=drawings,
        methods=methods(ranking, gene_sets is not None),
        **sample_facts(ranking),
    )
    # Here y is each sample's number, from 1, which the page replaces by the counts of the chosen gene.
    layout = sample_charts.counts(ranking, np.arange(len(ranking.samples)) + 1.0)
    data = gene_data.statistics(ranking, genes, archive) | {
        "name": name or ranking.analysis.hypothesis,
        "wholeTerm": ranking.effects is not None,
        "tested": wording.tested_columns(ranking),
        "levels": ranking.analysis.levels,
        "unsigned": wording.is_range(ranking),
        "effectLabel": wording.effect_label(ranking),
        "figures": figures(drawings, archive),
        "countFigure": archive.json(chart_figure(layout)),
        "sizeFactors": ranking.sample_checks["size_factor"].tolist(),
    }
    return View(html, data)
