"""The paper's appendix D (figure A2): the Poisson mixed model against negative-binomial likelihood-ratio tests."""

import anndata
import numpy as np
import pandas as pd
from matplotlib.figure import Figure
from scipy.interpolate import CubicSpline
from scipy.stats import chi2, nbinom

from rnaseqmht.analysis.fit import fit
from rnaseqmht.simulate.poisson import two_patients
from rnaseqmht.studies.compare import Problems, answers, average, by_problem
from rnaseqmht.studies.figures import lines
from rnaseqmht.studies.study import Run, Study, Tables, grid, stack

_SIZES = np.geomspace(1e-2, 1e5, 41)  # of the negative binomial; the largest is all but Poisson


def negative_binomial_pvalues(counts: np.ndarray, group: np.ndarray) -> np.ndarray:
    """Likelihood-ratio tests of two group means against one, for counts of samples x genes.

    Whatever the dispersion, the fitted means are the sample means, so each model maximises over dispersion alone.
    """
    grouped = np.where(group[:, None], counts[group].mean(axis=0), counts[~group].mean(axis=0))
    return chi2.sf(2 * (_best_log_likelihood(counts, grouped) - _best_log_likelihood(counts, counts.mean(axis=0))), 1)


def _best_log_likelihood(counts: np.ndarray, mean: np.ndarray) -> np.ndarray:
    on_grid = [nbinom.logpmf(counts, size, size / (size + mean)).sum(axis=0) for size in _SIZES]
    return CubicSpline(np.arange(len(_SIZES)), on_grid)(np.arange(0, len(_SIZES) - 1, 0.05)).max(axis=0)


def _results(run: Run, adata: anndata.AnnData) -> pd.DataFrame:
    # With a flat prior on the intercept, a gene without a read has no marginal likelihood. No method is given those.
    adata = adata[:, adata.X.any(axis=0)].copy()
    model = fit(adata, "~ tissue + (1|patient)", preset="paper")
    log_bf = model.bayes_factors(contrast=("tissue", "b", "a"))["log_bf"].loc[adata.var_names].to_numpy()
    pvalues = negative_binomial_pvalues(adata.X, (adata.obs["tissue"] == "b").to_numpy())
    problems = Problems(log_bf[None], pvalues[None], adata.var["truth"].to_numpy()[None])
    return by_problem(problems.truth, answers(problems, ("uncorrected", "bh", "paper"), run))


def compute(run: Run) -> Tables:
    rng = run.rng()
    scenarios = grid(null_share=[0.9, 0.95, 0.99], effect=[0.5, 1, 2], n=[6, 8, 10, 20])
    results = stack(
        (scenario, _results(run, two_patients(rng, m=1000, **scenario))) for scenario in scenarios * run.size(2, 100)
    )
    return {"scenarios": average(results, list(scenarios[0])), "by_effect": average(results, ["effect"])}


def draw(tables: Tables) -> dict[str, Figure]:
    return {"auc": lines(tables["scenarios"], "n", "auc", rows="effect", columns="null_share")}


STUDY = Study(compute, draw)
