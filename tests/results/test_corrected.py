import dataclasses

import anndata
import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pytest

import rnaseqmht as mht
from rnaseqmht.results.corrected import correction


@pytest.fixture(scope="module")
def adata():
    """Batches are unbalanced over the visits, and patients are nested in arms."""
    rng = np.random.default_rng(0)
    patient, visit = np.divmod(np.arange(16), 2)
    batch = np.array([0, 1, 0, 1, 0, 0, 1, 1, 0, 1, 0, 1, 1, 0, 0, 1])
    obs = pd.DataFrame({"patient": patient, "visit": visit, "batch": batch, "arm": patient // 4}).map("x{}".format)
    logs = rng.normal(7, 0.5, 300) + rng.normal(0, 0.05, (16, 300)) + rng.normal(0, 0.3, (8, 300))[patient]
    logs += np.outer(batch, rng.normal(0, 0.4, 300)) + np.outer(visit, np.arange(300) < 20)
    return anndata.AnnData(rng.poisson(np.exp(logs)), obs=obs.rename(index=str))


def rank(adata, design, **test):
    return mht.rank_genes(adata, design, hidden_factors=0, **test)


def without(ranking, kept, removed):
    """As removeBatchEffect: fit both, and subtract the second. Each gene keeps its mean."""
    values = ranking.stabilised_counts().to_numpy()
    kept = np.c_[np.ones(16), pd.get_dummies(ranking.samples[kept], drop_first=True)].astype(float)
    slopes = np.linalg.lstsq(np.c_[kept, removed], values, rcond=None)[0][kept.shape[1] :]
    return values - (removed - removed.mean(axis=0)) @ slopes


@pytest.mark.parametrize("design", ["~ batch + patient + visit", "~ batch + visit + (1|patient)"])
def test_batches_and_donors_go_and_the_effect_stays(adata, design):
    ranking = rank(adata, design, term="visit")
    nuisance = pd.get_dummies(adata.obs[["batch", "patient"]], drop_first=True).to_numpy(float)
    corrected = ranking.corrected_counts()
    np.testing.assert_allclose(corrected, without(ranking, ["visit"], nuisance))
    change = corrected.groupby(adata.obs["visit"]).mean().diff().iloc[1]
    assert change[:20].mean() - change[20:].mean() == pytest.approx(1 / np.log(2), rel=0.05)
    assert correction(ranking).words == "Corrected for batch and patient"


def test_donors_stay_where_the_test_is_between_them(adata):
    ranking = rank(adata, "~ arm + visit + (1|patient)", term="arm")
    visit = (adata.obs[["visit"]] == "x1").to_numpy(float)
    np.testing.assert_allclose(ranking.corrected_counts(), without(ranking, ["arm"], visit))


def test_an_interaction_keeps_its_groups_means(adata):
    ranking = rank(adata, "~ arm * visit + (1|patient)", term="arm:visit")
    cells, before, after = (
        [adata.obs["arm"], adata.obs["visit"]],
        ranking.stabilised_counts(),
        ranking.corrected_counts(),
    )
    np.testing.assert_allclose(after.groupby(cells).mean(), before.groupby(cells).mean())
    assert after.groupby(cells).var().mean().mean() < 0.5 * before.groupby(cells).var().mean().mean()


def test_a_hidden_factor_is_taken_out(adata):
    ranking = rank(adata, "~ visit", term="visit")
    pd.testing.assert_frame_equal(ranking.corrected_counts(), ranking.stabilised_counts())
    factor = (adata.obs[["batch"]] == "x1").astype(float)
    ranking = dataclasses.replace(ranking, hidden_factors=factor)
    np.testing.assert_allclose(ranking.corrected_counts(), without(ranking, ["visit"], factor.to_numpy()))


def test_corrected_plots_say_so(adata):
    ranking = rank(adata, "~ batch + visit", term="visit")
    for plot, arguments in (mht.pl.pca, ()), (mht.pl.heatmap, (5,)), (mht.pl.gene, ("0",)):
        assert plot(ranking, *arguments).get_title("right") == ""
        ax = plot(ranking, *arguments, corrected=True)
        assert ax.get_title("right") == "Corrected for batch"
    shown = np.concatenate([line.get_ydata() for line in ax.lines])
    np.testing.assert_allclose(np.sort(shown), np.sort(ranking.corrected_counts()["0"]))
    plt.close("all")


def test_a_factor_is_removed_only_as_far_as_the_fit_removed_it(adata):
    plain = rank(adata, "~ visit", term="visit")
    full = dataclasses.replace(plain, hidden_factors=(adata.obs[["batch"]] == "x1").astype(float))
    half = dataclasses.replace(full, analysis=dataclasses.replace(full.analysis, factor_shares=(0.5,)))
    np.testing.assert_allclose(half.corrected_counts(), (plain.corrected_counts() + full.corrected_counts()) / 2)
