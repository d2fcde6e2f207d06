import dataclasses

import numpy as np
import openpyxl
import pandas as pd
import pytest

from rnaseqmht import InputError
from tests.rankings import AWKWARD, as_whole_term, made_up

RANKING, _ = made_up()


def with_columns(**columns):
    return dataclasses.replace(RANKING, table=RANKING.table.assign(**columns))


@pytest.mark.parametrize(("suffix", "separator"), [("tsv", "\t"), ("CSV", ",")])
def test_text_tables_hold_every_value_with_ids_first(tmp_path, suffix, separator):
    RANKING.write(tmp_path / f"results.{suffix}")
    read = pd.read_csv(tmp_path / f"results.{suffix}", sep=separator, index_col=0)
    assert read.index.name == "gene_id"
    pd.testing.assert_frame_equal(read.rename_axis(None), RANKING.table)


def test_a_whole_term_writes_every_effect(tmp_path):
    as_whole_term(with_columns(gene_id="annotation")).write(tmp_path / "results.tsv")
    read = pd.read_csv(tmp_path / "results.tsv", sep="\t", index_col=0)
    assert list(read.index) == list(RANKING.table.index) and set(read["gene_id"]) == {"annotation"}
    np.testing.assert_allclose(read["log2_fc (<d> over a)"], read["log2_fc"] / 2)


def test_a_workbook_keeps_names_as_text_and_numbers_as_numbers(tmp_path):
    with_columns(**{"=cmd": "bell\a"}).write(tmp_path / "results.xlsx")
    book = openpyxl.load_workbook(tmp_path / "results.xlsx")
    assert all(cell.data_type != "f" for sheet in book for row in sheet for cell in row)
    columns = {head.value: cells for head, *cells in book["genes"].columns}
    assert [(cell.value, cell.number_format) for cell in columns["symbol"][:7]] == [(name, "@") for name in AWKWARD]
    assert columns["log_bf"][0].value == pytest.approx(RANKING.table["log_bf"].iloc[0])
    assert columns["log_bf"][-1].value is None and columns["significant"][0].value is True
    assert dict(book["about"].values)["design"] == RANKING.analysis.design


def test_rnk_has_one_finite_score_for_each_symbol(tmp_path):
    with_columns(symbol=RANKING.table["symbol"].replace("G20", "SEPT2")).write(tmp_path / "genes.rnk")
    scores = pd.read_csv(tmp_path / "genes.rnk", sep="\t", header=None, index_col=0)[1]
    assert len(scores) == len(RANKING.tested) - 1 and scores.is_monotonic_decreasing
    assert scores["SEPT2"] == pytest.approx(RANKING.table["score"].iloc[3])


def test_an_unknown_suffix_is_refused(tmp_path):
    with pytest.raises(InputError, match=r"\.xlsx"):
        RANKING.write(tmp_path / "results.xls")
    assert not list(tmp_path.iterdir())


def test_decoupler_finds_a_set_of_raised_genes():
    decoupler = pytest.importorskip("decoupler")
    genes = RANKING.tested.sort_values("score")["symbol"]
    network = pd.DataFrame({"source": ["down"] * 10 + ["up"] * 10, "target": [*genes[:10], *genes[-10:]], "weight": 1})
    activity, pvalues = decoupler.mt.ulm(RANKING.to_decoupler(), network)
    assert activity["up"].item() > 0 > activity["down"].item() and (pvalues < 1e-6).all(axis=None)
    assert set(RANKING.to_decoupler("id").columns) == set(RANKING.tested.index)


def test_tables_for_pertpy_and_deseq2_scripts():
    best = RANKING.table.iloc[0]
    assert RANKING.to_pertpy().iloc[0].to_dict() == {
        "variable": best.name,
        "log_fc": best["log2_fc"],
        "p_value": best["pvalue"],
        "adj_p_value": best["qvalue"],
        "contrast": RANKING.analysis.hypothesis,
    }
    table = RANKING.to_deseq2()
    assert list(table.index) == list(RANKING.counts.columns)
    np.testing.assert_allclose(table["log2FoldChange"] / table["lfcSE"], table["stat"])
    assert table["padj"].isna().sum() == 3
