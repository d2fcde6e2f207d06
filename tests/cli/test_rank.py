import subprocess
import sys
from pathlib import Path
from types import SimpleNamespace

import anndata
import numpy as np
import pandas as pd
import pytest

import rnaseqmht as mht
from rnaseqmht.cli.folder import RESULTS
from rnaseqmht.cli.output import folder_names

PAIRED = 'rank counts.csv --samples samples.csv --design "~ condition + (1|patient)"'
TEST = "--contrast condition treated control"


@pytest.fixture
def adata(run):
    adata = mht.datasets.example()[:, :150].copy()
    adata.obs["dose (mg/kg)"] = 1.5
    adata.to_df().T.to_csv("counts.csv")
    adata.obs[::-1].to_csv("samples.csv")
    return adata


@pytest.fixture
def asked(adata, monkeypatch):
    """In place of the analysis, record what it was asked."""
    arguments = {}

    def record(adata, design, **options):
        arguments.update(options)
        raise mht.InputError("the analysis began")

    monkeypatch.setattr(mht, "rank_genes", record)
    return arguments


def contents(folder):
    return {path.name: path.read_bytes() for path in Path(folder).iterdir()}


def test_the_command_gives_what_python_gives(run, adata):
    printed = run(f"{PAIRED} {TEST} --out a/b").stdout
    expected = mht.rank_genes(adata, "~ condition + (1|patient)", ("condition", "treated", "control")).table
    table = pd.read_csv("a/b/results.tsv", sep="\t", index_col=0)
    assert list(table.index) == list(expected.index) and expected.index[0] in printed
    np.testing.assert_allclose(table["log_bf"], expected["log_bf"], rtol=1e-4)
    assert list(mht.Ranking.from_anndata(anndata.read_h5ad("a/b/results.h5ad")).table.index) == list(expected.index)
    assert set(contents("a/b")) == set(RESULTS)


def test_earlier_results_survive_a_refusal_and_a_failure(run, adata, monkeypatch):
    adata.uns["rank_genes_groups"] = {"params": {"method": "wilcoxon"}}
    del adata.obs["dose (mg/kg)"]
    adata.write_h5ad("counts.h5ad")
    line = f'rank counts.h5ad --design "~ condition" {TEST} --out out'
    run(line)
    before = contents("out")
    assert "--overwrite" in run(line, 2).stderr
    assert "is an input" in run(line.replace("counts.h5ad", "out/results.h5ad") + " --overwrite", 2).stderr
    assert "--overwrite" in run("demo --out out", 2).stderr

    def full_disk(*args, **options):
        raise OSError("No space left on device")

    with monkeypatch.context() as patch:
        patch.setattr(mht.Ranking, "report", full_disk)
        assert "No space left" in run(f"{line} --fdr 0.5 --overwrite", 1).stderr
    assert contents("out") == before
    run(f"{line} --fdr 0.5 --overwrite")
    assert contents("out")["results.tsv"] != before["results.tsv"]


@pytest.mark.parametrize(
    ("line", "arguments"),
    [
        ("--slope age", {"contrast": "age"}),
        ("--term a:b --within c 1 --within d x", {"term": "a:b", "within": {"c": "1", "d": "x"}}),
        ("--contrast a x y --contrast b 1 0", {"contrast": (("a", "x", "y"), ("b", "1", "0"))}),
        ("--contrast a x y --slope age", {"contrast": (("a", "x", "y"), "age")}),
        ("--weight a x 1 --weight a y -1/2 --weight a z -.5", {"contrast": ("a", {"x": 1, "y": -0.5, "z": -0.5})}),
        ("--coefficient a[T.x] -1", {"contrast": {"a[T.x]": -1}}),
        (
            "--term a --hidden-factors 0 --jobs 1 --control-genes genes.txt --genes genes.txt --size-factors s",
            {"term": "a", "hidden_factors": 0, "n_jobs": 1, "size_factors": "s"}
            | dict.fromkeys(["control_genes", "genes"], ["NA", "007"]),  # noqa: RUF024
        ),
    ],
)
def test_options_reach_the_analysis(line, arguments, run, asked):
    Path("genes.txt").write_text("NA\n\n007 \n")
    run(f"{PAIRED} {line}", 2)
    assert asked == {"genes": None} | arguments


@pytest.mark.parametrize(
    ("line", "message"),
    [
        (PAIRED, "Say what to test"),
        (f"{PAIRED} {TEST} --term condition", "Say what to test"),
        (f"{PAIRED} --weight a x 1/0", "not a number"),
        (f"{PAIRED} {TEST} --within a 1 --within a 2", "twice"),
        (f"{PAIRED} {TEST} --repeats 2", "needs --check-calibration"),
        (f"{PAIRED} {TEST} --out counts.csv/results", "not a writable folder"),
        (f"{PAIRED} {TEST} --by patent", "Did you mean 'patient'"),
        (f"rank counts.csv --design ~a {TEST}", "--samples"),
        (f"rank count.csv --design ~a {TEST}", "Did you mean 'counts.csv'"),
    ],
)
def test_mistakes_are_refused_before_the_analysis(line, message, run, asked):
    assert message in run(line, 2).stderr
    assert not asked and set(contents(".")) == {"counts.csv", "samples.csv"}


def test_the_calibration_check_shares_the_options_of_rank(run, adata, monkeypatch):
    calls, reported = [], []
    result = SimpleNamespace(power=pd.DataFrame({"power": [0.25]}, pd.Index([1.0], name="log2_fc")))

    def check(adata, design, **options):
        calls.append((adata.shape, design, options))
        return result

    def report(self, path, calibration):
        reported.append(calibration)
        path.touch()

    monkeypatch.setitem(vars(mht), "check_calibration", check)
    monkeypatch.setattr(mht.Ranking, "report", report)
    line = f"{PAIRED} {TEST} --fdr 0.1 --repeats 2 --seed 0"
    run(f"{line} --check-calibration")
    run(f"{line.replace('rank', 'check-calibration')} --out power.tsv")
    options = {"contrast": ("condition", "treated", "control"), "fdr": 0.1, "repeats": 2, "seed": 0}
    assert calls == [(adata.shape, "~ condition + (1|patient)", options)] * 2 and reported == [result]
    assert Path("power.tsv").read_text() == "log2_fc\tpower\n1.0\t0.25\n"


def test_levels_get_harmless_and_different_folders():
    names = folder_names(["CD4+ T", "CD4- T", "T/NK", "T NK", "t nk", "../..", "."]).values()
    assert len({name.lower() for name in names}) == 7 and not any("/" in name or "." in name for name in names)


def test_the_demo_can_be_run_twice(run):
    for _ in range(2):
        assert "treated over control" in run("demo").stdout
    assert set(contents("rnaseqmht-demo")) == set(RESULTS)


def test_help_has_examples_and_imports_nothing_heavy():
    script = """
import runpy, sys
for command in [], ["demo"], ["rank"], ["classify"], ["check-calibration"]:
    sys.argv = ["rnaseqmht", *command, "--help"]
    try:
        runpy.run_module("rnaseqmht", run_name="__main__")
    except SystemExit as exit:
        assert exit.code == 0
assert not {"numpy", "pandas", "anndata"} & set(sys.modules)
"""
    printed = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=True).stdout
    assert printed.count("Example") == 5
