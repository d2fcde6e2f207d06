"""The report of `check_samples`."""

import os

from rnaseqmht.plots import check_charts, sample_charts
from rnaseqmht.plots.chart import Drawing
from rnaseqmht.report.document import check_name, write_page
from rnaseqmht.results.samples import SampleChecks

MOST_LISTED_FLAGS = 30
MOST_SHEET_COLUMNS = 4


def write_samples_report(checks: SampleChecks, path: str | os.PathLike[str]) -> None:
    check_name(path)
    stabilised, groups = checks.stabilised_counts(), checks.groups
    # The second map shows the most telling column that the design lacks, which is often a batch.
    lacking = checks.columns.sort_values("share_beyond_design", ascending=False, kind="stable").index
    other = next((name for name in lacking if name in checks.samples and name not in groups[:1]), None)
    later = (3, 4) if other is None and len(stabilised) > 4 else (1, 2)
    drawings: dict[str, Drawing] = {
        "pca": sample_charts.pca(checks, stabilised),
        "second": sample_charts.pca(checks, stabilised, other, components=later),
        "distances": check_charts.distances(checks, stabilised),
        "reads": check_charts.library_sizes(checks),
        "genes": check_charts.depth_and_genes(checks),
        "shares": check_charts.variance_explained(checks),
    }
    shown = [name for name in dict.fromkeys([*groups, *checks.columns.index]) if name in checks.samples]
    write_page(
        path,
        "samples.html",
        drawings,
        checks=checks,
        samples=checks.table.index,
        sheet=checks.samples[shown[:MOST_SHEET_COLUMNS]],
        other=other,
        later=later,
        MOST_LISTED_FLAGS=MOST_LISTED_FLAGS,
    )
