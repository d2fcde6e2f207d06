from pathlib import Path

import anndata
import pandas as pd
import pytest

import rnaseqmht as mht
from rnaseqmht.cli.folder import RESULTS
from tests.time_course import SETS, time_course, uneven

RANK = 'rank counts.h5ad --design "~ time" --out out'
STUDY = {"report.html", "results.xlsx", "results.tsv", "results.h5ad", "summary.tsv"}


def names(folder):
    return {path.name for path in Path(folder).iterdir()}


def test_pairs_a_table_and_a_term_make_one_study(run):
    time_course()[:12].copy().write_h5ad("counts.h5ad")
    Path("contrasts.csv").write_text("id,variable,reference,target\n../back,time,Day10,Day4\n")
    line = f"{RANK} --pairwise time --against Day0"
    assert "Day10 vs Day0" in run(f"{line} --contrasts contrasts.csv --term time").stdout
    assert names("out") == STUDY | {"contrasts"}
    stems = ["Day4_vs_Day0", "Day10_vs_Day0", "back", "any_effect_of_time"]
    assert names("out/contrasts") == {f"{stem}.{suffix}" for stem in stems for suffix in ("tsv", "rnk")}
    results = mht.Results.from_anndata(anndata.read_h5ad("out/results.h5ad"))
    assert results["../back"].analysis.levels == ("Day4", "Day10")
    assert list(pd.read_csv("out/summary.tsv", sep="\t")["significant"]) == list(results.summary["significant"])
    assert pd.read_csv("out/contrasts/any_effect_of_time.tsv", sep="\t")["cluster"].max() >= 3
    assert "--overwrite" in run(line, 2).stderr
    assert "back.tsv" in run(f"{line} --overwrite").stderr.partition("from an earlier run")[2]


@pytest.mark.filterwarnings("default")
def test_by_writes_the_whole_study_and_a_folder_for_each_group(run):
    uneven().write_h5ad("counts.h5ad")
    assert "'<b>rare' was not ranked" in run(f"{RANK} --contrast time Day4 Day0 --by cell_type").stderr
    assert names("out") == STUDY | {"B_cells", "T_NK"} and names("out/T_NK") == set(RESULTS)
    ranking = mht.Ranking.from_anndata(stored := anndata.read_h5ad("out/T_NK/results.h5ad"))
    long = pd.read_csv("out/results.tsv", sep="\t").query("group == 'T/NK'")
    assert list(long["gene_id"]) == list(ranking.table.index) and stored.n_obs == 8


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("--term time --against Day0", "need one --pairwise"),
        ("--pairwise time --check-calibration", "checks one test"),
        ("--term time --gene-sets missing.gmt", "missing.gmt"),
        ("--contrasts missing.csv", "missing.csv"),
        ("--pairwise time --against Day1", "no time level"),
    ],
)
def test_mistakes_leave_nothing_behind(run, options, message):
    time_course().write_h5ad("counts.h5ad")
    assert message in run(f"{RANK} {options}", 2).stderr and names(".") == {"counts.h5ad"}


@pytest.mark.parametrize("test", ["--contrast time Day10 Day0", "--pairwise time --by cell_type"])
def test_gene_sets_join_the_outputs(run, test):
    time_course().write_h5ad("counts.h5ad")
    Path("sets.gmt").write_text("".join("\t".join([name, "", *genes]) + "\n" for name, genes in SETS.items()))
    run(f"{RANK} {test} --gene-sets sets.gmt")
    for folder in ["out", *["out/T_NK"] * ("--by" in test)]:
        table = pd.read_csv(f"{folder}/gene_sets.tsv", sep="\t")
        assert set(table.query("significant")["set"]) >= {"late", "falling"}
        assert list(pd.read_excel(f"{folder}/results.xlsx", "gene sets")["set"]) == list(table["set"])
