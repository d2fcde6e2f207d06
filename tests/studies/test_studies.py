import dataclasses

import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner
from statsmodels.discrete.discrete_model import NegativeBinomial

import rnaseqmht as mht
from rnaseqmht.simulate.normal import two_normal_groups
from rnaseqmht.studies import paper_genes, paper_normal, paper_poisson, thesis_mice, thesis_normal
from rnaseqmht.studies.__main__ import main
from rnaseqmht.studies.compare import Problems, answers, by_level
from rnaseqmht.studies.study import Run, grid


def test_the_command_reproduces_the_power_of_simulation_1_1(originals, tmp_path):
    result = CliRunner().invoke(main, ["thesis-1.1", "--seed", "3", "--out", str(tmp_path)])
    assert result.exit_code == 0, result.output
    table = pd.read_csv(tmp_path / "thesis-1.1/power.tsv", sep="\t").set_index(["effect", "n", "level"])
    assert table.loc[(3, 12, 0.05), "power"] > 0.5
    np.testing.assert_allclose(table["power"], table["normal_theory"], atol=0.06)
    assert (tmp_path / "thesis-1.1/power.png").read_bytes().startswith(b"\x89PNG")


def first_scenario(**levels):
    return grid(**levels)[:1]


@pytest.mark.parametrize(
    ("module", "table", "methods"),
    [(paper_normal, "scenarios", {"bh", "paper", "paper_pvalues"}), (paper_poisson, "scenarios", {"bh", "paper"})],
)
def test_an_update_of_the_calibrated_rows_equals_a_whole_run(module, table, methods, monkeypatch, tmp_path):
    monkeypatch.setattr(module, "grid", first_scenario)
    path = tmp_path / f"{table}.tsv"
    module.STUDY.write(Run(), tmp_path)
    whole = pd.read_csv(path, sep="\t")
    assert set(whole["method"]) >= methods | {"bayes_factor", "calibrated"}
    whole.assign(auc=whole["auc"].mask(whole["method"] == "calibrated", 0)).to_csv(path, sep="\t", index=False)
    dataclasses.replace(module.STUDY, draw=lambda tables: {}).write(Run(only_calibrated=True), tmp_path)
    pd.testing.assert_frame_equal(pd.read_csv(path, sep="\t"), whole)


def test_the_thesis_comparison_trains_a_network_that_finds_large_effects(monkeypatch):
    monkeypatch.setattr(
        thesis_normal, "grid", lambda **levels: grid(**levels | {"m": [50], "mean": [2], "null_share": [0.9]})
    )
    monkeypatch.setattr(Run, "size", lambda self, quick, full: {50: 64} if isinstance(quick, dict) else quick)
    areas = thesis_normal.compute(Run())["areas"].set_index("method")
    assert (areas.loc[["bh", "cnn", "bayes_factor", "calibrated"], "auprc"] > 0.9).all()


def test_simulation_1_2_is_close_to_table_2_4(originals):
    levels = thesis_mice.one_problem(Run())["levels"].set_index(["method", "level"])
    found = levels.loc[("uncorrected", 0.05), ["false_positives", "true_positives"]]
    np.testing.assert_allclose(found, [40, 52], atol=6)


def test_a_score_without_a_rule_is_cut_at_its_false_positive_rate():
    problems = Problems.from_measurements([two_normal_groups(np.random.default_rng(0), m=2000)])
    table = by_level(problems.truth, answers(problems, [], Run())).query("method == 'bayes_factor'")
    np.testing.assert_allclose(table["type_i"], table["level"], atol=0.001)


def test_the_negative_binomial_test_matches_statsmodels():
    group = np.arange(20) % 2 == 1
    counts = np.random.default_rng(0).negative_binomial(2, np.where(group, 0.1, 0.15)[:, None], (20, 3))
    design = np.column_stack([np.ones(20), group])
    expected = [NegativeBinomial(gene, design).fit(disp=False).llr_pvalue for gene in counts.T]
    np.testing.assert_allclose(paper_poisson.negative_binomial_pvalues(counts, group), expected, rtol=0.005)


def test_the_papers_network_is_sure_of_ttn(originals):
    load, design, contrast = paper_genes.EXPERIMENTS["tuch"]
    table = mht.rank_genes(load(), design, contrast, preset="paper").table
    assert table.loc["TTN", "probability"] > 0.95
    assert 5 <= (table["probability"] > 0.5).sum() <= 30
