"""Encodings and marks in numbers, as spreadsheets in other countries save them."""

import gzip

import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import rnaseqmht as mht
from rnaseqmht.io.numerals import doubtful, to_numbers


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
@pytest.mark.parametrize("word", ["témoin", "10 µM", "±", "€", "ÄÖ", "37°C \u2013 \u201chot\u201d"])
def test_text_as_excel_saves_it(encoding, word, tmp_path):
    rows = "".join(f"g{i}\t1\t2\r\n" for i in range(300))  # so that the first sign of the encoding comes late
    (tmp_path / "c.txt.gz").write_bytes(gzip.compress(f"gene\ta\tb\r\n{rows}{word}\t3\t4\r\n".encode(encoding)))
    (tmp_path / "s.csv").write_bytes(f"sample;group\r\na;{word}\r\nb;x\r\n".encode(encoding))
    adata = mht.read_counts(tmp_path / "c.txt.gz", tmp_path / "s.csv")
    assert adata.var_names[-1] == adata.obs["group"].iloc[0] == word and adata.X[:, -1].tolist() == [3, 4]


def counts(write, a, b, separator="|"):
    rows = [("gene", "a", "b"), *((f"g{i}", *cells) for i, cells in enumerate(zip(a, b, strict=True)))]
    return mht.read_counts(write("counts.txt", "\n".join(map(separator.join, rows)))).X.tolist()


@pytest.mark.parametrize("separator", "|;,")
@pytest.mark.parametrize("cell", ["1.200", "12.000", "1.234"])
@pytest.mark.parametrize("above", [0, 300])
def test_a_point_that_may_mark_thousands_is_refused(cell, separator, above, write):
    with pytest.raises(mht.InputError, match=rf"{cell} may mark thousands \(row 'g{above}', column 'a'\)"):
        counts(write, ["7"] * above + [cell, "5000"], ["1"] * (above + 2), separator)


@pytest.mark.parametrize(
    ("a", "b", "read"),
    [
        (["1.200", "7"], ["1.234.567", "0"], [[1200, 7], [1234567, 0]]),
        (["1,200", "7"], ["1,234,567", "0"], [[1200, 7], [1234567, 0]]),
        (["1 200", "7"], ["1\u202f234", "0"], [[1200, 7], [1234, 0]]),
        (["1'200", "2'000"], ["3", "0"], [[1200, 2000], [3, 0]]),
        (["1.200", "7"], ["1.234,5", "0"], [[1200, 7], [1234.5, 0]]),
        (["8.572", "7"], ["0.125", "0"], [[8.572, 7], [0.125, 0]]),
        (["8.572", "7.000"], ["3.000", "0.000"], [[8.572, 7], [3, 0]]),
        (["8.572", "7"], ["3.5", "0"], [[8.572, 7], [3.5, 0]]),
        (["8,572", "7"], ["3,5", "0"], [[8.572, 7], [3.5, 0]]),
    ],
)
def test_other_cells_settle_what_a_mark_means(a, b, read, write):
    assert counts(write, a, b) == read


def test_thousands_that_a_workbook_already_took_for_fractions(tmp_path):
    pd.DataFrame({"gene": ["g1", "g2"], "a": [1.2, 987], "b": [45.123, 0]}).to_excel(tmp_path / "c.xlsx", index=False)
    with pytest.raises(mht.InputError, match="may mark thousands"):
        mht.read_counts(tmp_path / "c.xlsx")


@given(st.lists(st.integers(0, 10**9), min_size=1, max_size=6), st.sampled_from(["", ".", ",", " ", "'", "\u00a0"]))
def test_whole_numbers_are_read_rightly_or_are_in_doubt(values, mark):
    text = pd.Series([f"{value:,}".replace(",", mark) for value in values])
    assert len(doubtful(text)) or to_numbers(text).tolist() == values


@pytest.mark.parametrize("cells", [("800", "1.200"), ("1.200", "2.400"), ("800", "1,200"), ("1.234", "NA", "5")])
def test_thousands_in_a_sheet_are_refused(cells, write):
    sheet = write("s.tsv", "sample|dose\n" + "".join(f"s{i}|{cell}\n" for i, cell in enumerate(cells)))
    with pytest.raises(mht.InputError, match=r"column 'dose'.*mark for thousands"):
        mht.read_counts(write("c.tsv", "gene|s0|s1|s2\ng|1|2|3\n"), sheet)


def test_measurements_to_three_decimals_are_read_with_a_note(write):
    sheet = write("s.tsv", "sample|weight|factor|reads\na|23.456|0.950|1.200.000\nb|21.100|1.050|950.000\n")
    adata = mht.read_counts(write("c.tsv", "gene|a|b\ng|1|2\n"), sheet)
    assert adata.obs.to_dict("list") == {"weight": [23.456, 21.1], "factor": [0.95, 1.05], "reads": [1200000, 950000]}
    assert len(notes := adata.uns["rnaseqmht_read"]) == 1 and "23.456 was read as a decimal point" in notes[0]


def test_a_workbook_tells_numbers_from_text(write, tmp_path):
    counts, book = write("c.tsv", "gene|a|b\ng|1|2\n"), tmp_path / "s.xlsx"
    pd.DataFrame({"sample": ["a", "b"], "dose": [0, 3.125]}).to_excel(book, index=False)
    assert list(mht.read_counts(counts, book).obs["dose"]) == [0, 3.125]
    pd.DataFrame({"sample": ["a", "b"], "dose": [0, "3.125"]}).to_excel(book, index=False)
    with pytest.raises(mht.InputError, match="mark for thousands"):
        mht.read_counts(counts, book)
