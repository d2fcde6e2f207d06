"""Charts with a point or a column for each sample."""

from itertools import cycle

import numpy as np
import pandas as pd
from natsort import natsorted

from rnaseqmht.errors import InputError, unknown
from rnaseqmht.plots.chart import DIVERGING, GREY, PALETTE, SEQUENTIAL, SHAPES, Axis, Blank, Chart, Grid, Label, Series
from rnaseqmht.plots.gene_charts import Genes, find_genes
from rnaseqmht.results.ranking import Ranking

PCA_GENES = 500
MOST_LABELLED_SAMPLES = 16
MOST_GROUPS = 12  # a numeric column with more values is continuous
MOST_SHEET_COLUMNS = 15


def _is_continuous(values: pd.Series) -> bool:
    return values.dtype.kind in "iuf" and values.nunique() > MOST_GROUPS


def _groups(ranking: Ranking, column: str | None) -> pd.Categorical:
    """A column of the sample sheet as text in the order to draw it. Continuous values are cut at their quartiles."""
    if column is None:
        return pd.Categorical(["all samples"] * len(ranking.samples))
    if column not in ranking.samples:
        raise unknown("column of the sample sheet", column, ranking.samples.columns)
    values = ranking.samples[column]
    if _is_continuous(values):
        values = pd.qcut(values, 4, precision=2, duplicates="drop")
    text = values.astype(object).map(str, na_action="ignore").fillna("missing")
    by_value = values.dtype.kind in "iuf" or (isinstance(values.dtype, pd.CategoricalDtype) and values.cat.ordered)
    order = list(text[values.sort_values().index].unique()) if by_value else natsorted(text.unique())
    if (levels := ranking.analysis.levels) and set(order) == set(levels):
        order = [levels[1], levels[0]]
    return pd.Categorical(text, order)


def _design_columns(ranking: Ranking) -> list[str]:
    """The columns that say most about a sample: the tested one, then the others by falling number of values."""
    analysis, samples = ranking.analysis, ranking.samples
    others = [name for name in analysis.readings if name in samples and name not in (analysis.column, analysis.subject)]
    others.sort(key=lambda name: -samples[name].nunique())
    return [analysis.column, *others] if analysis.column and analysis.column in samples else others


def _main_column(ranking: Ranking, chosen: str | None = None) -> str | None:
    return chosen if chosen is not None else next(iter(_design_columns(ranking)), None)


def _points(x: np.ndarray, y: np.ndarray, groups: pd.Categorical, *, legend: bool = True) -> list[Series]:
    series, size = [], float(np.clip(70 / np.sqrt(len(x)), 3, 7))
    for code, (name, colour) in enumerate(zip(groups.categories, cycle(PALETTE))):
        rows = np.flatnonzero(groups.codes == code)
        shape = SHAPES[(code + code // len(PALETTE)) % len(SHAPES)]
        named = legend and 1 < len(groups.categories) <= len(PALETTE) * len(SHAPES)
        series.append(Series(x[rows], y[rows], colour, "samples", name if named else None, rows, shape, size=size))
    return series


def _sample_map(ranking: Ranking, x: np.ndarray, y: np.ndarray, axes: tuple[Axis, Axis], color: str | None) -> Chart:
    """Samples coloured by a column. All are named if they are few, and otherwise the five furthest out."""
    column = _main_column(ranking, color)
    page = np.column_stack([axes[0].position(x), axes[1].position(y)])
    distance = (((page - np.median(page, axis=0)) / (page.std(axis=0) + 1e-12)) ** 2).sum(axis=1)
    named = np.argsort(-distance)[: None if len(x) <= MOST_LABELLED_SAMPLES else 5]
    labels = [Label(str(ranking.samples.index[row]), x[row], y[row]) for row in named]
    return Chart(*axes, _points(x, y, _groups(ranking, column)), labels, legend_title=column or "")


def pca(ranking: Ranking, stabilised: pd.DataFrame, color: str | None = None) -> Chart:
    values = stabilised.to_numpy()
    values = values[:, np.argsort(values.var(axis=0))[-PCA_GENES:]]
    left, singular, right = np.linalg.svd(values - values.mean(axis=0), full_matrices=False)
    # The sign of a component is arbitrary; this choice does not depend on the order of the samples.
    scores = np.pad(left * singular * np.where(right.sum(axis=1) < 0, -1, 1), ((0, 0), (0, 1)))
    shares = np.append(singular**2 / (singular**2).sum(), 0)
    first, second = (Axis(f"PC{i + 1} ({shares[i]:.0%} of variance)") for i in range(2))
    return _sample_map(ranking, scores[:, 0], scores[:, 1], (first, second), color)


def depth_and_noise(ranking: Ranking) -> Chart:
    checks = ranking.sample_checks
    noise = checks["noise"].to_numpy()
    axes = Axis("Million reads"), Axis("Noise (a typical sample has 1)", limits=(0, max(2, 1.1 * noise.max())))
    return _sample_map(ranking, checks["library_size"].to_numpy() / 1e6, noise, axes, None)


def _explained(factors: pd.DataFrame, column: pd.Series) -> pd.Series | None:
    """Adjusted R squared of each factor on a column: a line for numbers, group means for the rest."""
    known = column.notna() & ~column.isin([np.inf, -np.inf])
    factors, column = factors[known], column[known]
    n, numeric = len(column), column.dtype.kind == "f" or _is_continuous(column)
    parameters = 2 if numeric else column.nunique()
    if column.nunique() < 2 or parameters >= n:
        return None
    if numeric:
        share = factors.corrwith(column.astype(float)) ** 2
    else:
        share = factors.groupby(column.astype(str)).transform("mean").var() / factors.var()
    return (1 - (1 - share) * (n - 1) / (n - parameters)).clip(lower=0)


def hidden_factors(ranking: Ranking) -> Grid | Blank:
    factors = ranking.hidden_factors
    if factors.columns.empty:
        return Blank("No hidden factors were used.")
    columns = {**ranking.samples, "log library size": np.log(ranking.sample_checks["library_size"])}
    shares = {name: share for name, values in columns.items() if (share := _explained(factors, values)) is not None}
    if not shares:
        return Blank("No column of the sample sheet varies.")
    table = pd.DataFrame(shares).T
    table = table.loc[table.max(axis=1).nlargest(MOST_SHEET_COLUMNS).index]
    rows, names = list(map(str, table.index)), list(map(str, table.columns))
    return Grid(table.to_numpy(), rows, names, "Share of factor explained", SEQUENTIAL, (0, 1))


def heatmap(ranking: Ranking, stabilised: pd.DataFrame, genes: Genes = 30, group: str | None = None) -> Grid:
    top = ranking.table.iloc[find_genes(ranking, genes)]
    if top.empty:
        raise InputError("A heatmap needs at least one gene.")
    if isinstance(genes, int | np.integer):
        top = top.iloc[np.argsort(top["log2_fc"].to_numpy() < 0, kind="stable")]
    column = _main_column(ranking, group)
    keys = [_groups(ranking, name) for name in (column, *_design_columns(ranking), ranking.analysis.subject)]
    order = np.lexsort([key.codes for key in reversed(keys)])
    values = stabilised[top.index].to_numpy()[order].T
    values = values - values.mean(axis=1, keepdims=True)
    values /= np.maximum(values.std(axis=1, keepdims=True), 1e-9)
    # A heatmap of the top genes looks convincing even where nothing is significant.
    marks = np.where(top["significant"], "", " (n.s.)")
    rows = [f"{symbol}{mark}" for symbol, mark in zip(top["symbol"], marks, strict=True)]
    groups = list(keys[0].value_counts().items()) if len(keys[0].categories) <= MOST_GROUPS else []
    return Grid(values, rows, list(stabilised.index[order]), "Expression (z-score)", DIVERGING, (-2.5, 2.5), groups)


def counts(ranking: Ranking, y: np.ndarray, x: str | None = None, color: str | None = None) -> Chart:
    """One value for each sample, by group, with a line through each subject's samples."""
    column = _main_column(ranking, x)
    if x is None and column is not None:
        # A test that involves two columns, such as strain by time, runs along the one with more levels.
        involved = [column, *(name for name in _design_columns(ranking) if name in ranking.analysis.hypothesis)]
        column = max(involved, key=lambda name: ranking.samples[name].nunique())
    if color is None:
        few = [name for name in _design_columns(ranking) if name != column and ranking.samples[name].nunique() <= 4]
        color = few[0] if few else column
    groups, colours = _groups(ranking, column), _groups(ranking, color)
    subject = ranking.analysis.subject
    subjects = _groups(ranking, subject).codes if subject else np.arange(len(y))

    if column is not None and _is_continuous(ranking.samples[column]):
        stage = position = ranking.samples[column].to_numpy(float)
        axis = Axis(column)
    else:
        stage, n_groups = groups.codes, len(groups.categories)
        lanes = 1 if color == column else len(colours.categories)
        # Spread by the golden ratio, so that points do not hide each other and each subject keeps its offset.
        jitter = (subjects * 0.618 % 1 - 0.5) * min(0.12 + len(y) / n_groups / 100, 0.5)
        position = stage + (jitter + 0.7 * (colours.codes - (lanes - 1) / 2) * (lanes > 1)) / lanes
        axis = Axis(column or "", ticks=dict(enumerate(groups.categories)), limits=(-0.6, n_groups - 0.4))

    order = np.lexsort([position, subjects])
    start, end = order[:-1], order[1:]
    joined = subjects[start] == subjects[end]
    joined &= pd.Series(stage).groupby(subjects).transform("nunique").to_numpy()[start] > 1
    gaps = np.full(joined.sum(), np.nan)
    links = (np.column_stack([value[start[joined]], value[end[joined]], gaps]).ravel() for value in (position, y))
    series = [Series(next(links), next(links), GREY, "link"), *_points(position, y, colours, legend=color != column)]
    return Chart(axis, Axis("Normalised count + 1", "log"), series, legend_title=color or "")
