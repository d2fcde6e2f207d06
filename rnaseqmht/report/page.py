"""Filling the report's template with text, charts and the data of every gene."""

import base64
import json
import os
import zlib
from pathlib import Path
from typing import Any

import jinja2
import numpy as np
import pandas as pd
from plotly.offline import get_plotlyjs

from rnaseqmht.errors import InputError, listing
from rnaseqmht.files import atomic
from rnaseqmht.plots import gene_charts, sample_charts
from rnaseqmht.plots.chart import Chart, Drawing, Grid
from rnaseqmht.report.figures import chart_figure, grid_figure
from rnaseqmht.results import summary
from rnaseqmht.results.ranking import CalibrationResult, Ranking

# Counts take at most 2.7 bytes each, which with the chart library and 20,000 genes stays under 8 MB.
MOST_COUNTS = 1_400_000
COUNT_STEPS = 1000  # counts travel as 16-bit steps of log(1 + count), which is exact to 0.05%
MOST_LISTED_SAMPLES = 200
NOISY, SHALLOW = 4.0, 0.2  # times the typical sample's noise variance and reads, beyond which a sample is pointed out
NUMBERS = [
    "rank",
    "log2_fc",
    "log2_fc_low",
    "log2_fc_high",
    "log_bf",
    "probability",
    "qvalue",
    "significant",
    "mean_count",
]
NOT_SHOWN = ["w", "lfsr", "score", "pvalue"]


def _packed(data: bytes) -> str:
    # The fastest level: the others take several times as long to save a tenth.
    return base64.b64encode(zlib.compress(data, level=1)).decode()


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


def _data(ranking: Ranking, drawings: dict[str, Drawing], genes_with_counts: int) -> dict[str, str]:
    """What report.js reads, by the id of the element that holds it."""
    table = ranking.table
    text = table.drop(columns=NUMBERS + NOT_SHOWN, errors="ignore").astype(object)
    numbers = table[NUMBERS]
    effects = [] if ranking.effects is None else list(ranking.effects.columns.unique(0))
    if ranking.effects is not None:
        estimates = ranking.effects.xs("log2_fc", axis=1, level=1)[effects]
        numbers = pd.concat([numbers, estimates.reindex(table.index)], axis=1)
    figures = {name: chart_figure(chart) for name, chart in drawings.items() if isinstance(chart, Chart)}
    figures |= {name: grid_figure(grid) for name, grid in drawings.items() if isinstance(grid, Grid)}
    # Here y is each sample's number, from 1, which the page replaces by the counts of the chosen gene.
    layout = sample_charts.counts(ranking, np.arange(len(ranking.samples)) + 1.0)
    about = {
        "ids": table.index.tolist(),
        "text": {str(name): list(map(str, values.where(values.notna(), ""))) for name, values in text.items()},
        "numbers": NUMBERS,
        "effects": effects,
        "samples": ranking.samples.index.tolist(),
        "statuses": summary.STATUS_MEANINGS,
        "countSteps": COUNT_STEPS,
        "figures": figures,
        "countFigure": chart_figure(layout),
    }
    counts = ranking.normalised_counts()[table.index[:genes_with_counts]].to_numpy().T
    return {
        "plotly": _packed(get_plotlyjs().encode()),
        "about": _packed(json.dumps(about, allow_nan=False).encode()),
        "numbers": _packed(numbers.to_numpy("<f4").T.tobytes()),
        "counts": _packed(np.rint(np.log1p(counts) * COUNT_STEPS).astype("<u2").tobytes()),
    }


def _sample_checks(ranking: Ranking) -> dict[str, Any]:
    checks = ranking.sample_checks
    noise = checks["noise"].sort_values(ascending=False)
    shallow = checks["library_size"] < SHALLOW * checks["library_size"].median()
    listed = checks.index if len(checks) <= MOST_LISTED_SAMPLES else noise.index[:MOST_LISTED_SAMPLES]
    return {
        "checks": checks,
        "noisy": list(noise.index[noise > NOISY]),
        "shallow": list(checks.index[shallow]),
        "listed": listed,
        "sheet": ranking.samples[[name for name in ranking.analysis.readings if name in ranking.samples]],
    }


def write_report(ranking: Ranking, path: str | os.PathLike[str], calibration: CalibrationResult | None) -> None:
    if Path(path).suffix.lower() not in (".html", ".htm"):
        raise InputError(f"The report is a web page, so its name must end in .html, unlike {str(path)!r}.")
    templates = jinja2.Environment(
        loader=jinja2.PackageLoader("rnaseqmht.report"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
    )
    templates.filters |= {"commas": "{:,.0f}".format, "percent": summary.percent, "listing": listing}
    templates.globals |= {"summary": summary, "NOISY": NOISY, "SHALLOW": SHALLOW}
    with atomic(path) as temporary:
        drawings = _drawings(ranking)
        genes_with_counts = min(len(ranking.table), MOST_COUNTS // len(ranking.samples))
        page = templates.get_template("report.html").render(
            ranking=ranking,
            analysis=ranking.analysis,
            tested=ranking.tested,
            calibration=calibration,
            drawings=drawings,
            genes_with_counts=genes_with_counts,
            data=_data(ranking, drawings, genes_with_counts),
            **_sample_checks(ranking),
        )
        temporary.write_text(page, encoding="utf-8")
