"""Both engines against exact values, and against each other."""

from pathlib import Path

import anndata
import numpy as np
import pandas as pd
import pytest
from scipy.special import gammaln, logsumexp
from scipy.stats import norm

import rnaseqmht as mht
from rnaseqmht.analysis.gene_model import gene_model
from rnaseqmht.model import bayes_factors
from rnaseqmht.model.sampling import density, engine, graph

REFERENCE = pd.read_csv(Path(__file__).with_name("paper_log_bf.tsv"), sep="\t")
VALUES = ["log_ml_null", "log_ml_alternative", "log_bf"]
TREATED = ("treated", "yes", "no")
CONDITION = ("condition", "treated", "control")


def paper_fit(counts, treated="0,1,0,1,0,1", random_term="(1|unit)"):
    samples = {"treated": np.array(["no", "yes"])[np.array(treated.split(","), int)], "unit": [1, 1, 2, 2, 3, 3]}
    matrix = np.array([gene.split(",") for gene in counts.values()], float).T
    adata = anndata.AnnData(matrix, pd.DataFrame(samples, list("abcdef")), pd.DataFrame(index=list(counts)))
    return mht.fit(adata, "~ treated" + f" + {random_term}" * bool(random_term), preset="paper")


@pytest.fixture(scope="module", params=REFERENCE.groupby(["treated", "random_term"]), ids=lambda p: " ".join(p[0]))
def reference(request):
    (treated, random_term), rows = request.param
    rows = rows.set_index("gene")
    return paper_fit(rows["counts"].to_dict(), treated, random_term), rows[VALUES]


def test_pymc_gives_the_reference_values(reference):
    fit, exact = reference
    found = fit.bayes_factors(TREATED, engine="pymc")
    np.testing.assert_allclose(found[VALUES], exact, rtol=0, atol=0.05)
    assert (found["status"] == "ok").all()
    assert (found["log_bf_se"] <= engine.TARGET_ERROR).all()


def test_laplace_gives_the_reference_values(reference):
    fit, exact = reference
    error = (fit.bayes_factors(TREATED) - exact).abs().max(axis=1)
    assert error.drop("zero_group").max() < 0.03
    assert error["zero_group"] < 0.07


def test_the_stated_error_is_the_spread_over_seeds():
    fit = paper_fit(REFERENCE.set_index("gene")["counts"].to_dict())
    genes = ["moderate", "two_modes", "very_low", "zero_group", "zero_unit"]
    runs = [fit.bayes_factors(TREATED, engine="pymc", genes=genes, seed=seed) for seed in range(20)]
    log_bf, error = (np.array([run[name] for run in runs]) for name in ("log_bf", "log_bf_se"))
    assert 0.75 < np.sqrt(np.mean(log_bf.var(axis=0, ddof=1) / (error**2).mean(axis=0))) < 1.3


@pytest.mark.parametrize("min_log2_fc", [0, 1])
@pytest.mark.parametrize("counts", ["20,31,25,44,18,40", "20.4,131.5,25,144.2,18,140", "2,1,1,3,1,1"])
def test_both_engines_match_a_dense_grid(counts, min_log2_fc):
    """Without random terms the intercept integrates in closed form, which leaves one dimension."""
    y, edge = np.array(counts.split(","), float), min_log2_fc * np.log(2)
    step = np.log(2) / 1000
    effect = step * (np.arange(-30_000, 30_000) + 0.5)

    def log_likelihood(b):
        return gammaln(y.sum()) - gammaln(y + 1).sum() + y[1::2].sum() * b - y.sum() * np.log(3 + 3 * np.exp(b))

    terms = log_likelihood(effect) + norm.logpdf(effect, 0, np.sqrt(1000)) + np.log(step)
    beyond = 2 * norm.sf(edge, 0, np.sqrt(1000))
    null = logsumexp([log_likelihood(0.0), *terms[np.abs(effect) < edge]]) - np.log(2 - beyond)
    exact = [null, logsumexp(terms[np.abs(effect) > edge]) - np.log(beyond)]

    fit = paper_fit({"gene": counts}, random_term="")
    for name, tolerance in ("pymc", 0.04), ("laplace", 0.15 if min_log2_fc else 0.02):
        found = fit.bayes_factors(TREATED, engine=name, min_log2_fc=min_log2_fc)
        np.testing.assert_allclose(found.iloc[0, :2].astype(float), exact, rtol=0, atol=tolerance)


def test_genes_that_vary_far_more_between_subjects_than_the_rest_are_integrated_at_their_own_mode():
    rng, subject = np.random.default_rng(0), np.arange(36) // 3
    between = rng.normal(size=(12, 800))[subject] * np.where(np.arange(800) < 30, 1.2, 0.07)
    counts = rng.poisson(np.exp(rng.normal(5, 0.5, 800) + between + rng.normal(0, 0.07, (36, 800))))
    samples = pd.DataFrame({"treated": np.tile(["no", "yes", "yes"], 12), "subject": subject}).rename(index=str)
    fit = mht.fit(anndata.AnnData(counts, samples), "~ treated + (1|subject)", hidden_factors=0)
    genes = [str(gene) for gene in range(30)]
    laplace, sampled = (fit.bayes_factors(TREATED, engine=name, genes=genes) for name in ("laplace", "pymc"))
    np.testing.assert_allclose(laplace[VALUES], sampled[VALUES], rtol=0, atol=0.2)


@pytest.mark.parametrize("design", ["~ condition", "~ condition + (1|patient)"])
def test_a_null_read_off_the_alternative_equals_one_fitted_apart(design, monkeypatch):
    fit = mht.fit(mht.datasets.example(), design)
    read_off = fit.bayes_factors(CONDITION)["log_bf"].dropna()
    monkeypatch.setattr(bayes_factors, "_NEAR", -np.inf)
    error = (fit.bayes_factors(CONDITION)["log_bf"].dropna() - read_off).abs()
    assert 0 < error.quantile(0.99) < 0.05 and error.max() < 0.15


@pytest.fixture(scope="module")
def experiment_with_times():
    adata = mht.datasets.example()[:, :600].copy()
    adata.obs["time"] = np.tile([0.0, 1.0, 3.0], 4)
    adata.obs["stage"] = np.tile(["a", "b", "c"], 4)
    adata.obs["cage"] = np.repeat(list("wxyz"), 3)
    return adata


@pytest.mark.parametrize(
    ("design", "test"),
    [
        ("~ condition + (1|patient)", {"contrast": CONDITION}),
        ("~ condition + (1|patient)", {"contrast": CONDITION, "min_log2_fc": 1}),
        ("~ condition + ar1(time|cage)", {"contrast": CONDITION}),
        ("~ condition + stage + (1|patient) + (0 + time|cage)", {"term": "stage"}),
        ("~ condition + time + (1 + time|cage)", {"contrast": "time"}),
    ],
)
def test_the_engines_agree_under_the_default_preset(experiment_with_times, design, test):
    fit = mht.fit(experiment_with_times, design)
    tested = fit.rank(**test).tested
    genes = [*tested.index[[0, 10, 200]], *tested["mean_count"].nsmallest(3).index]
    sampled = fit.bayes_factors(**test, engine="pymc", genes=genes)
    np.testing.assert_allclose(sampled[VALUES], fit.bayes_factors(**test, genes=genes), rtol=0, atol=0.1)


def test_a_mixture_of_widths_is_right_for_a_group_of_zeros(experiment):
    """Sparse genes, where one normal approximation cannot serve every component of the effect prior."""
    fit, contrast = mht.fit(experiment("mammary"), "~ cell_type * status"), ("cell_type", "basal", "luminal")
    genes = fit.rank(contrast).tested["mean_count"].nsmallest(200).index[::25]
    sampled = fit.bayes_factors(contrast, engine="pymc", genes=genes)
    np.testing.assert_allclose(sampled["log_bf"], fit.bayes_factors(contrast, genes=genes)["log_bf"], atol=0.1)


def test_the_density_is_vectorised_and_equals_pymcs_own(experiment_with_times, monkeypatch):
    """An operation that loops over the draws would be a hundred times slower, and unsafe in threads."""
    operations, convert = [], density._in_numpy
    monkeypatch.setattr(density, "_compiled", {})
    monkeypatch.setattr(density, "_in_numpy", lambda op, **rest: operations.append(op) or convert(op, **rest))
    fit = mht.fit(experiment_with_times, "~ condition + ar1(time|cage) + (1 + time|cage)")
    one = gene_model(fit, "gene0001", CONDITION, None, None)
    prior = one.comparison.variance_prior
    compiled = density.log_density(one.comparison.model, prior, one.comparison.effect_prior)
    assert not {type(op).__name__ for op in operations} & {"Blockwise", "CheckParameterValue"}

    model, rng = one.build(), np.random.default_rng(0)
    draws = {value.name: rng.normal(size=(*value.type.shape, 2)) for value in model.value_vars}
    own = model.compile_logp(mode="FAST_COMPILE")
    expected = [own({name: values[:, i] for name, values in draws.items()}) for i in range(2)]
    np.testing.assert_allclose(compiled(draws, graph.gene_data(prior, one.gene)), expected)
