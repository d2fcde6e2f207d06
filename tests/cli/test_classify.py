import io
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import rnaseqmht as mht


def test_the_table_comes_back_with_calls(run):
    Path("de.csv").write_text('"","pvalue","qvalue"\n"007",1e-400,0.10\n"NA",NA,x\n"c",0.02,\n"d",0.6,1\n')
    result = run("classify de.csv --pvalues pvalue --method bh")
    table = pd.read_csv(io.StringIO(result.stdout), sep="\t", dtype=str, keep_default_na=False)
    assert table.iloc[:2, :3].to_numpy().tolist() == [["007", "1e-400", "0.10"], ["NA", "NA", "x"]]
    np.testing.assert_allclose(pd.to_numeric(table["mht_qvalue"], errors="coerce"), [0, np.nan, 0.03, 0.6])
    assert "2 of 3 tests are significant" in result.stderr


def test_bayes_factors_give_what_python_gives(run):
    log_bf = np.random.default_rng(0).exponential(size=200) ** 3
    pd.DataFrame({"id": range(200), "lbf": log_bf}).to_csv("tests.tsv", sep="\t", index=False)
    line = "classify tests.tsv --log-bf lbf --method paper --out new/called.csv.gz"
    run(line)
    expected = mht.classify(log_bf, method="paper")["probability"]
    np.testing.assert_allclose(pd.read_csv("new/called.csv.gz")["probability"], expected, atol=1e-6)
    assert "--overwrite" in run(line, 2).stderr


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("", "The columns are: 'id', 'p'"),
        ("--pvalues P", "Did you mean 'p'"),
        ("--pvalues p", "'<0.001', first in row 2"),
        ("--pvalues p --out de.csv --overwrite", "is an input"),
        ("--pvalues p --out called.xlsx", "ends in .tsv or .csv"),
    ],
)
def test_bad_input(options, message, run):
    Path("de.csv").write_text("id,p\na,0.5\nb,<0.001\n")
    assert message in run(f"classify de.csv {options}", 2).stderr
