import anndata
import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import rnaseqmht as mht
from rnaseqmht.analysis import rank_all as module
from rnaseqmht.analysis.comparisons import comparisons
from tests.time_course import DESIGN, time_course, typed_study

LATE = ("time", "Day10", "Day0")


def test_each_ranking_is_the_one_of_rank_genes_from_one_fit_a_group(monkeypatch):
    adata, fits = time_course(), []
    monkeypatch.setattr(module, "fit", lambda *args, **options: fits.append(1) or mht.fit(*args, **options))
    tests = {"late": LATE, "any": "time", "large": {"contrast": LATE, "min_log2_fc": 1}}
    factors = np.linspace(0.8, 1.2, adata.n_obs)
    results = mht.rank_all(adata, DESIGN, tests, by="cell_type", fdr=0.1, size_factors=factors)
    assert len(fits) == 2 and len(results) == 6
    rows = (adata.obs["cell_type"] == "T/NK").to_numpy()
    for name, test in {"late": {"contrast": LATE}, "any": {"term": "time"}, "large": tests["large"]}.items():
        alone = mht.rank_genes(adata[rows], DESIGN, fdr=0.1, size_factors=factors[rows], **test)
        pd.testing.assert_frame_equal(results["T/NK", name].table, alone.table)
        assert results["T/NK", name].counts is results["T/NK", "late"].counts


def test_the_table_and_the_summary_count_the_same_calls():
    results = typed_study()
    table, summary = results.table, results.summary.set_index(["group", "contrast"])
    assert len(table) == len(results) * 240 and list(table.columns[:3]) == ["group", "contrast", "gene_id"]
    assert set(table["group_annotation"]) == {"=made up"}
    for key, rows in table.groupby(["group", "contrast"], observed=True):
        assert list(rows["gene_id"]) == list(results[key].table.index)
        assert summary.loc[key, "significant"] == rows["significant"].sum() > 0
    late = summary.loc["B cells", "Day10 vs Day0"]
    assert late["up"] == pytest.approx(20, abs=3) and late["down"] == pytest.approx(20, abs=3)
    assert pd.isna(summary.loc[("B cells", "any effect of time"), "up"])
    assert "each ranking's own list" in str(results) and "&lt;b&gt;rare" in results._repr_html_()


def test_what_cannot_be_ranked_is_a_row_with_its_reason():
    results = typed_study()
    reasons = results.summary.set_index(["group", "contrast"])["reason"]
    assert reasons["<b>rare"].str.contains("from 2 to").all() and reasons["B cells"].eq("").all()
    assert "Day10" in reasons["T/NK", "Day10 vs Day0"] and reasons["T/NK", "Day4 vs Day0"] == ""
    assert len(results.omissions) == 2 and "<b>rare" not in results and ("T/NK", "Day10 vs Day0") not in results
    assert list(results["B cells"]) == list(results.contrasts)
    for key, message in [
        (("<b>rare", "Day4 vs Day0"), "from 2 to"),
        ("Day4 vs Day0", "Write results"),
        ("B cell", "B cells"),
    ]:
        with pytest.raises(KeyError, match=message):
            results[key]


@pytest.mark.parametrize(
    ("tests", "options", "message"),
    [
        (None, {}, "Say what to test"),
        ({"a": LATE, "b": ("time", "Day5", "Day0")}, {"by": "cell_type"}, "Cannot test 'b'.*Did you mean"),
        ([LATE, LATE], {}, "Two contrasts are named"),
        ({1: LATE}, {}, "must be text"),
        ({"a": {"contrast": LATE, "with": {}}}, {}, "Did you mean 'within'"),
        (mht.pairwise("day"), {}, "no column 'day'"),
        (mht.pairwise("time", against="Day1"), {}, "no time level"),
        (mht.pairwise("time", within="cell_type"), {}, "fixed effect"),
        (mht.pairwise("time", within="time"), {}, "no two levels"),
        (LATE, {"by": "time"}, "No level of 'time' could be ranked"),
        (LATE, {"gene_sets": {"a": ["TP53", "MYC"]}}, "No gene of the sets"),
        (LATE, {"frd": 0.1}, "Did you mean 'fdr'"),
    ],
)
def test_mistakes_are_refused_before_any_fit(tests, options, message, monkeypatch):
    monkeypatch.setattr(module, "fit", None)
    with pytest.raises(mht.InputError, match=message):
        mht.rank_all(time_course(), DESIGN, tests, **options)


@given(st.lists(st.integers(0, 120), min_size=2, max_size=6, unique=True), st.booleans())
def test_pairwise_has_each_pair_once_with_the_later_level_on_top(days, as_text):
    samples = pd.DataFrame({"day": [f"Day{day}" if as_text else day for day in days]})
    found = comparisons(mht.pairwise("day"), samples)
    pairs = [tuple(int(level.removeprefix("Day")) for level in one.arguments["contrast"][1:]) for one in found]
    assert sorted(pairs) == sorted((a, b) for a in days for b in days if a > b)


def test_pairwise_within_skips_levels_that_lack_the_pair():
    samples = pd.DataFrame({"hours": [0, 12, 12, 6, 6], "state": ["start", "on", "off", "on", "off"]})
    found = comparisons(mht.pairwise("state", "off", within="hours"), samples)
    assert [one.name for one in found] == ["on vs off at hours 6", "on vs off at hours 12"]
    assert found[0].arguments == {"contrast": ("state", "on", "off"), "within": {"hours": "6"}}


@pytest.mark.filterwarnings("ignore:Observation names are not unique")
def test_groups_whose_samples_share_names_can_be_stored_and_loaded():
    adata = time_course()
    adata.obs_names = list(adata.obs["time"].astype(str))
    results = mht.rank_all(adata, DESIGN, LATE, by="cell_type")
    results.add_to(adata)
    loaded = mht.Results.from_anndata(anndata.AnnData(adata.X, obs=adata.obs, var=adata.var, uns=adata.uns))
    assert all(loaded[key].counts.equals(results[key].counts) for key in results)
