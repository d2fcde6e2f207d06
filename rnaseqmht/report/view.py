"""What a report shows of one ranking, whether alone or as one of a study's."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from rnaseqmht.counts.checks.flags import SHALLOW
from rnaseqmht.errors import InputError
from rnaseqmht.plots import gene_charts, profile_charts, sample_charts
from rnaseqmht.plots.chart import Drawing
from rnaseqmht.report import genes as gene_data
from rnaseqmht.report.archive import Archive
from rnaseqmht.report.document import render
from rnaseqmht.report.figures import chart_figure, figures, grid_figure
from rnaseqmht.results import summary, wording
from rnaseqmht.results.corrected import correction
from rnaseqmht.results.methods import LESS_WEIGHT, methods
from rnaseqmht.results.ranking import CalibrationResult, Ranking

MOST_LISTED_SETS = 200
# Corrected expression differs between rankings, so a report holds only so many values, but some genes of each.
CORRECTED_VALUES, LEAST_CORRECTED = 1_000_000, 100
NOISY = 4.0  # times the typical sample's noise variance, beyond which a sample is pointed out


@dataclass(frozen=True)
class View:
    html: str
    data: dict[str, Any]  # for the page's scripts


def _drawings(ranking: Ranking, stabilised: pd.DataFrame) -> dict[str, Drawing]:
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


def _corrected(ranking: Ranking, stabilised: pd.DataFrame, archive: Archive, most: int) -> dict[str, Any] | None:
    """Corrected expression of the best ranked genes, in `most` values; None if there is nothing to correct for."""
    try:
        taken_out = correction(ranking)
    except InputError:  # a stored ranking whose model cannot be rebuilt
        return None
    if not taken_out.names and not taken_out.factors.size:
        return None
    values = taken_out.applied(stabilised[ranking.tested.index[: max(most // len(stabilised), LEAST_CORRECTED)]])
    layout = sample_charts.counts(ranking, _sample_numbers(ranking), corrected=True)
    return {
        "words": taken_out.words,
        "values": archive.numbers(values.to_numpy().T, 2),
        "heatmap": archive.json(grid_figure(sample_charts.heatmap(ranking, values, corrected=True))),
        "axis": layout.y.label,
    }


def _sample_numbers(ranking: Ranking) -> np.ndarray:
    """Heights for the chart of a gene, which the page replaces by those samples' counts of the chosen gene."""
    return np.arange(len(ranking.samples)) + 1.0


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
    among: int = 1,
    calibration: CalibrationResult | None = None,
    gene_sets: pd.DataFrame | None = None,
) -> View:
    """`genes` are those of the whole report, and `name` is the ranking's `among` so many of a study."""
    stabilised = ranking.stabilised_counts()
    drawings = _drawings(ranking, stabilised)
    corrected = _corrected(ranking, stabilised, archive, CORRECTED_VALUES // among)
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
        corrected=corrected,
        methods=methods(ranking, gene_sets is not None),
        **sample_facts(ranking),
    )
    data = gene_data.statistics(ranking, genes, archive) | {
        "name": name or ranking.analysis.hypothesis,
        "wholeTerm": ranking.effects is not None,
        "tested": wording.tested_columns(ranking),
        "hypothesis": ranking.analysis.hypothesis,
        "levels": ranking.analysis.levels,
        "unsigned": wording.is_range(ranking),
        "effectLabel": wording.effect_label(ranking),
        "figures": figures(drawings, archive),
        "countFigure": archive.json(chart_figure(sample_charts.counts(ranking, _sample_numbers(ranking)))),
        "corrected": corrected,
        "sizeFactors": ranking.sample_checks["size_factor"].tolist(),
    }
    return View(html, data)
