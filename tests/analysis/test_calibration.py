import html

import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner

import rnaseqmht as mht
from rnaseqmht.analysis import calibration as checking
from rnaseqmht.cli import main
from rnaseqmht.simulate.counts import Biology, Effects, simulate_counts
from rnaseqmht.simulate.designs import make_design

CONTRAST = ("group", "b", "a")


def simulate(kind, n=5, n_genes=600, share=0.2):
    rng = np.random.default_rng(0)
    layout = make_design(kind, n, rng)
    return simulate_counts(rng, layout, n_genes, Biology(), Effects(share=share, size=0.8)), layout


@pytest.mark.parametrize("kind", ["two_groups", "paired", "interaction"])
def test_the_table_predicts_the_true_power(kind):
    adata, layout = simulate(kind, n_genes=2500)
    if kind == "interaction":  # a large main effect, which is not tested and must move with the shuffled labels
        kept = np.random.default_rng(1).uniform(0.1, 1, (2, adata.n_vars))
        adata.X = np.random.default_rng(2).binomial(4 * adata.X, kept[layout.fixed[:, 0]])
    options = layout.test | {"hidden_factors": 0}
    real = mht.rank_genes(adata, layout.formula, **options).tested.query("true_log2_fc != 0")
    check, size = mht.check_calibration(adata, layout.formula, repeats=3, **options), real["true_log2_fc"].abs()
    predicted = checking.power_cells(size, real["mean_count"]).merge(check.power)["power"].mean()
    assert predicted == pytest.approx(real["significant"].mean(), abs=0.1)
    assert check.twofold_power == pytest.approx(real["significant"][size >= 1].mean(), abs=0.1)
    assert check.fdr_interval[0] <= check.fdr < 0.1
    assert check.power["power"].between(check.power["power_low"], check.power["power_high"]).all()


def test_repeated_measures_without_their_random_term_are_exposed():
    adata, layout = simulate("between", 6, 1500, share=0.1)
    shifts = layout.random[0] @ np.random.default_rng(1).normal(0, 0.3, (12, adata.n_vars))
    adata.X = np.random.default_rng(2).binomial(adata.X, np.exp(shifts - shifts.max(axis=0)))
    wrong, right = (
        mht.check_calibration(adata, design, CONTRAST, repeats=12) for design in ("~ group", layout.formula)
    )
    assert wrong.fdr > 0.15 and "too many" in wrong.summary and "'subject' (which is not in" in wrong.summary
    assert right.fdr < 0.1 and "too many" not in right.summary


def test_the_seed_decides_and_the_input_stays():
    adata, layout = simulate("paired")
    before = adata.copy()
    first, again, other = (mht.check_calibration(adata, layout.formula, CONTRAST, repeats=2, seed=s) for s in (0, 0, 1))
    assert repr(first) == repr(again) != repr(other)
    assert (adata.X == before.X).all() and adata.obs.equals(before.obs)


@pytest.mark.parametrize(
    ("kind", "options"),
    [
        ("term", {}),
        ("slope", {"size_factors": "depth"}),
        ("ar1", {"layer": "counts"}),
        ("batch", {"min_log2_fc": 0.5}),
        ("two_groups", {"offsets": "logs", "contrast": {"group[T.b]": 1}}),
    ],
)
def test_designs_and_options_reach_the_reruns(kind, options):
    adata, layout = simulate(kind)
    adata.layers["counts"], adata.layers["logs"] = adata.X, np.log(adata.obs[["depth"]].to_numpy()) + 0 * adata.X
    check = mht.check_calibration(adata, layout.formula, repeats=2, **layout.test | options)
    assert check.fdr < 0.2 and check.twofold_power > 0.4 and (check.repeats["planted"] > 30).all()


def test_control_genes_get_no_effects(monkeypatch):
    (adata, _), seen = simulate("two_groups"), []
    controls = adata.var_names[adata.var["true_log2_fc"] == 0][:100]
    monkeypatch.setattr(checking, "rank_genes", lambda *a, **k: seen.append(a[0]) or mht.rank_genes(*a, **k))
    mht.check_calibration(adata, "~ group", CONTRAST, repeats=2, control_genes=set(controls))
    assert (seen[-1][:, controls].X == adata[:, controls].X).all() and (
        seen[-1].X != adata[:, seen[-1].var_names].X
    ).any()


def test_an_experiment_without_effects_still_gets_a_power():
    check = mht.check_calibration(simulate("two_groups", share=0)[0], "~ group", CONTRAST, repeats=3)
    assert check.twofold_power > 0.3 and (check.repeats["planted"] >= 20).all()


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"repeats": 1}, "repeats"),
        ({"by": "subject"}, "one group"),
        ({"subject": "subjct"}, "subject"),
    ],
)
def test_refusals(options, message):
    with pytest.raises(mht.InputError, match=message):
        mht.check_calibration(simulate("paired", n_genes=100)[0], "~ group", CONTRAST, **options)


def test_the_command_and_the_report_give_what_python_gives(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    adata, layout = simulate("paired")
    adata.write_h5ad("counts.h5ad")
    check = mht.check_calibration(adata, layout.formula, CONTRAST, repeats=2, seed=3)
    line = f'counts.h5ad --design "{layout.formula}" --contrast group b a --repeats 2 --seed 3'
    printed = CliRunner().invoke(main, f"check-calibration {line} --out power.tsv", catch_exceptions=False)
    assert check.summary in " ".join(printed.stdout.split())
    pd.testing.assert_frame_equal(pd.read_csv("power.tsv", sep="\t"), check.power)
    CliRunner().invoke(main, f"rank {line} --check-calibration --out out", catch_exceptions=False)
    page = html.unescape((tmp_path / "out" / "report.html").read_text(encoding="utf-8"))
    assert check.summary in page and all(f"<b>{power:.0%}</b>" in page for power in check.power["power"])
