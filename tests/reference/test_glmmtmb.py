"""Agreement with glmmTMB on made-up genes. glmmtmb.R wrote the two tables."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from anndata import AnnData
from scipy.optimize import minimize

import rnaseqmht as mht
from rnaseqmht.design.build import build_design
from rnaseqmht.model.laplace import Laplace, saturated
from rnaseqmht.model.model import Genes, Model

SAMPLES = pd.read_csv(Path(__file__).with_name("glmmtmb_samples.tsv"), sep="\t").rename(index=str)
FITS = pd.read_csv(Path(__file__).with_name("glmmtmb_fits.tsv"), sep="\t", index_col=0)
RANDOM = {
    "noise": "",
    "intercept": "+ (1|subject)",
    "crossed": "+ (1|subject) + (1|batch)",
    "nested": "+ (1|site/subject)",
    "slope": "+ (1 + dose||subject)",
    "ar1": "+ ar1(day|subject)",
}
FLAT = 1e6


@pytest.mark.parametrize("gene", FITS.index)
def test_with_vague_priors_the_fit_is_reml(gene):
    theirs = FITS.loc[gene]
    design = build_design(f"~ group + dose {RANDOM[theirs['case']]}", SAMPLES)
    columns = np.c_[np.ones(len(SAMPLES)), SAMPLES["group"] == "b", SAMPLES["dose"]]
    scaling = np.zeros((3, 1 + len(design.random)))
    model = Model(columns, np.array([np.inf, 0, 0]), scaling, design.random, np.ones(len(SAMPLES)), n_tested=2)
    genes = Genes(np.array(SAMPLES[[gene]], float), np.log(np.array(SAMPLES[["size_factor"]])), np.zeros(1))
    laplace = Laplace(model)

    def at(theta):
        return laplace(genes, theta[:, None, None], FLAT)

    start = np.full(model.n_parameters, -1.0)
    best = minimize(
        lambda theta: -at(theta).log_likelihood.item(), start, method="Powell", bounds=[(-12, 5)] * len(start)
    )
    fit, variances = at(best.x), np.exp(best.x[: model.n_variances])
    errors = np.sqrt(np.diag(np.linalg.inv(fit.information[0, :, :, 0])))
    log_likelihood = -best.fun + saturated(genes).item() + np.log(2 * np.pi * FLAT)

    assert log_likelihood == pytest.approx(theirs["log_likelihood"], abs=0.005)
    assert variances == pytest.approx(theirs[["noise", "first", "second"]].dropna().tolist(), rel=0.02, abs=1e-3)
    assert fit.coefficients[1:, 0] == pytest.approx(theirs[["group", "dose"]].tolist(), abs=0.002)
    assert errors == pytest.approx(theirs[["group_se", "dose_se"]].tolist(), rel=0.005)
    if model.autoregressive:
        assert model.rho(best.x[-1]) == pytest.approx(theirs["rho"], abs=0.01)


@pytest.mark.parametrize("case", RANDOM)
def test_the_default_priors_move_estimates_by_under_one_standard_error(case):
    theirs = FITS[FITS["case"] == case]
    adata = AnnData(
        SAMPLES[theirs.index].to_numpy(), SAMPLES.drop(columns=FITS.index), pd.DataFrame(index=theirs.index)
    )
    fit = mht.fit(adata, f"~ group + dose {RANDOM[case]}", size_factors="size_factor")
    for name, contrast in {"group": ("group", "b", "a"), "dose": "dose"}.items():
        ours = fit.rank(contrast).table.loc[theirs.index]
        estimate, error = theirs[name], theirs[f"{name}_se"]
        assert ((ours["log2_fc"] * np.log(2) - estimate).abs() < error).all()
        # The score is the normal deviate of a t test, and so a little below glmmTMB's Wald statistic.
        assert ours["score"].tolist() == pytest.approx((estimate / error).tolist(), rel=0.25, abs=0.2)
