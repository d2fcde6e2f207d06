"""How well an analysis works on the user's own samples, measured by planting known effects in their counts."""

from dataclasses import dataclass
from numbers import Integral
from typing import Any

import numpy as np
import pandas as pd
from anndata import AnnData
from scipy.special import stdtrit
from tqdm import tqdm

from rnaseqmht.calibration.relabel import Shuffle
from rnaseqmht.design.build import Design, build_design
from rnaseqmht.design.contrasts import Contrast, columns_used_by_level, hypothesis
from rnaseqmht.design.terms import Hypothesis
from rnaseqmht.errors import InputError
from rnaseqmht.ranking.rank_genes import rank_genes
from rnaseqmht.ranking.result import Ranking

_EFFECT_BINS = {"0 to 0.5": 0, "0.5 to 1": 0.5, "1 to 2": 1, "2 or more": 2}
_COUNT_BINS = {"under 20": 0, "20 to 200": 20, "200 or more": 200}
_LEAST_SHARE = 0.05  # of tested genes that get an effect, so that there is power to measure


@dataclass(frozen=True, repr=False, eq=False)
class Calibration:
    """The result of `check_calibration`. Print it, or pass it to ``ranking.report(path, calibration=...)``."""

    summary: str
    fdr: float  # the mean share of calls that were false
    fdr_interval: tuple[float, float]  # 95%
    overall_power: float
    power: pd.DataFrame  # abs_log2_fc, mean_count, genes, power, power_low, power_high
    repeats: pd.DataFrame  # planted, calls, false_calls

    def __repr__(self) -> str:
        return f"{self.summary}\n\n{self.power.round(2).to_string(index=False)}"


def check_calibration(
    adata: AnnData,
    design: str,
    contrast: Contrast | None = None,
    *,
    repeats: int = 10,
    subject: str | None = None,
    seed: int = 0,
    **options: Any,
) -> Calibration:
    """Measure the false discovery rate and the power of an analysis on your own samples.

    Each repeat thins a posterior draw of the tested effect out of the counts, shuffles the tested column, thins the
    same effects into other genes, and ranks again. A call in the wrong direction counts as false.

    Parameters
    ----------
    adata, design, contrast, **options
        As for `rank_genes`.
    repeats
        How many times to rerun; each takes as long as `rank_genes`.
    subject
        The column whose samples belong together, and are shuffled as a whole or among themselves. By default it is
        the design's grouping or, failing that, a column of ``obs`` that has several samples a level in one group.
    seed
        The same seed gives the same result.

    Returns
    -------
    Calibration
        With ``summary``, ``fdr``, ``fdr_interval``, ``overall_power``, and the tables ``power`` (by effect size and
        read depth) and ``repeats``.

    Examples
    --------
    >>> import rnaseqmht as mht
    >>> contrast = ("condition", "treated", "control")
    >>> check = mht.check_calibration(mht.datasets.example(), "~ condition + (1|patient)", contrast, repeats=3)
    >>> bool(check.fdr < 0.1)
    True
    """
    if not isinstance(repeats, Integral) or not 2 <= repeats <= 1000:
        raise InputError(f"repeats must be a whole number from 2 to 1,000, not {repeats!r}.")
    if "by" in options:
        raise InputError("Check one group of samples at a time: pass adata[adata.obs[column] == level], without by=.")
    ranking: Ranking = rank_genes(adata, design, contrast, **options)
    within, rng = options.get("within"), np.random.default_rng(seed)

    def read(samples: pd.DataFrame) -> tuple[Design, Hypothesis]:
        built = build_design(design, samples, columns_used_by_level(contrast, within))
        return built, hypothesis(built, contrast, options.get("term"), within)

    original = read(ranking.samples)
    shuffle = Shuffle.plan(ranking.samples, *original, within, subject)
    counts = ranking.counts.to_numpy().round().astype(np.int64)
    layers = {name: adata.layers[name] for name in ("length", options.get("offsets")) if name and name in adata.layers}
    runs = []
    for repeat in tqdm(range(repeats), "Checking calibration", delay=2, leave=False, disable=None):
        for attempt in range(20):
            try:
                shuffled = read(samples := shuffle.draw(ranking.samples, rng))
                break
            except InputError:  # this shuffle happens to be confounded with another term
                if attempt == 19:
                    raise
        real, planted = _draw_effects(ranking, rng)
        change = _on_samples(*shuffled, planted) - _on_samples(*original, real)
        thinned = rng.binomial(counts, 2.0 ** (change - change.max(axis=0)))
        rerun = AnnData(thinned, obs=samples, var=pd.DataFrame(index=ranking.counts.columns), layers=layers)
        table = rank_genes(rerun, design, contrast, **options | {"layer": None}).table.loc[rerun.var_names]
        size = np.abs(planted).max(axis=0)
        right = (size if len(planted) > 1 else planted[0] * np.sign(table["log2_fc"])) > ranking.analysis.min_log2_fc
        depth = ranking.table["mean_count"].loc[rerun.var_names]
        columns = {"size": size, "depth": depth, "called": table["significant"], "right": right, "repeat": repeat}
        runs.append(pd.DataFrame(columns)[(size > 0) | table["significant"]])
    return _summarise(pd.concat(runs, ignore_index=True), ranking, shuffle, repeats)


def _draw_effects(ranking: Ranking, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
    """(effects, genes) log2 fold changes: a draw from the posterior, and the same values given to other genes."""
    tested = ranking.tested

    def column(name: str) -> np.ndarray:
        frame = tested[[name]] if ranking.effects is None else ranking.effects.xs(name, axis=1, level=1)
        return frame.loc[tested.index].to_numpy().T

    present = rng.random(len(tested)) < tested["probability"].fillna(tested["significant"].astype(float)).to_numpy()
    mean = column("log2_fc")
    drawn = present * rng.normal(mean, np.minimum(column("log2_fc_high") - mean, mean - column("log2_fc_low")) / 1.96)
    topped = drawn.copy()
    extra = np.flatnonzero(~present)[: max(0, int(np.ceil(_LEAST_SHARE * len(tested))) - present.sum())]
    topped[:, extra] = rng.normal(0, 1 + ranking.analysis.min_log2_fc, (len(drawn), len(extra)))
    real, planted = np.zeros((2, len(drawn), ranking.counts.shape[1]))
    rows = ranking.counts.columns.get_indexer(tested.index)
    real[:, rows], planted[:, rng.permutation(rows)] = drawn, topped
    return real, planted


def _on_samples(design: Design, tested: Hypothesis, effects: np.ndarray) -> np.ndarray:
    """(samples, genes) log2 changes that give these effects."""
    return design.matrix @ np.linalg.pinv(tested.matrix) @ effects


def _rate(hits: pd.Series, trials: pd.Series) -> tuple[float, float, float]:
    """A rate over repeats with its 95% interval, from the spread between repeats or, if larger, binomial error."""
    rate, n = hits.sum() / trials.sum(), len(hits)
    between = ((hits - rate * trials) ** 2).sum() * n / max(n - 1, 1) / trials.sum() ** 2
    inner = (hits.sum() + 1) / (trials.sum() + 2)
    half = max(stdtrit(max(n - 1, 1), 0.975) * np.sqrt(between), 1.96 * np.sqrt(inner * (1 - inner) / trials.sum()))
    return float(rate), float(max(rate - half, 0)), float(min(rate + half, 1))


def _summarise(genes: pd.DataFrame, ranking: Ranking, shuffle: Shuffle, repeats: int) -> Calibration:
    nominal = ranking.analysis.fdr
    genes = genes.assign(
        planted=genes["size"] > ranking.analysis.min_log2_fc,
        found=genes["called"] & genes["right"],
        false_calls=genes["called"] & ~genes["right"],
        abs_log2_fc=pd.cut(genes["size"], [*_EFFECT_BINS.values(), np.inf], labels=list(_EFFECT_BINS), right=False),
        mean_count=pd.cut(genes["depth"], [*_COUNT_BINS.values(), np.inf], labels=list(_COUNT_BINS), right=False),
    )
    runs = genes.groupby("repeat")[["planted", "called", "false_calls", "found"]].sum()
    shares = runs["false_calls"] / runs["called"].clip(lower=1)
    fdr, half = float(shares.mean()), stdtrit(repeats - 1, 0.975) * shares.sem()
    low, high = float(max(fdr - half, 0)), float(min(fdr + half, 1))
    rows = []
    for (size, depth), cell in genes[genes["planted"]].groupby(["abs_log2_fc", "mean_count"], observed=True):
        found = cell.groupby("repeat")["found"]
        rows.append((size, depth, len(cell), *_rate(found.sum(), found.size())))
    power = runs["found"].sum() / max(runs["planted"].sum(), 1)

    verdict = "That is consistent with the rate asked for."
    if low > 1.2 * nominal:
        verdict = "That is too many: the design may lack a term, such as a random one for repeated measures."
    elif fdr > 1.5 * nominal:
        verdict = "That is high but uncertain; more repeats would settle it."
    summary = (
        f"In {repeats} reruns, {shuffle.column!r} was shuffled {shuffle.description} and effects were planted in "
        f"{runs['planted'].mean():,.0f} genes. At a nominal {nominal:.0%}, {fdr:.1%} of calls were false (95% interval "
        f"{low:.1%} to {high:.1%}). {verdict} Of the planted effects, {power:.0%} were found."
    )
    table = pd.DataFrame(rows, columns=["abs_log2_fc", "mean_count", "genes", "power", "power_low", "power_high"])
    kept = runs.rename(columns={"called": "calls"})[["planted", "calls", "false_calls"]]
    return Calibration(summary, fdr, (low, high), float(power), table, kept)
