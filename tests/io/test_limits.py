"""Files that are too large are refused before they are parsed."""

import re
import zipfile

import numpy as np
import openpyxl
import pandas as pd
import pytest

import rnaseqmht as mht
from rnaseqmht.io import limits, tables, workbook

NAMES = [f"s{i}" for i in range(30_000)]


@pytest.fixture
def unparsed(monkeypatch):
    def fail(*args, **options):
        pytest.fail("the file was parsed")

    monkeypatch.setattr(pd, "read_csv", fail)
    monkeypatch.setattr(openpyxl, "load_workbook", fail)


def wide(write, corner):
    return write("wide.csv", f"{corner},{','.join(NAMES)}\n" + "".join(f"{n}{',1' * len(NAMES)}\n" for n in "ab"))


@pytest.mark.parametrize(
    ("corner", "options"), [("gene_id", {}), ("", {"genes_in": "rows"}), ("", {"samples": pd.DataFrame(index=NAMES)})]
)
def test_too_many_samples(corner, options, write, unparsed):
    with pytest.raises(mht.InputError, match="more than 20,000 samples"):
        mht.read_counts(wide(write, corner), **options)


def test_a_column_for_each_of_many_genes_is_fine(write):
    assert mht.read_counts(wide(write, "sample")).shape == (2, 30_000)


def test_counts_given_as_the_sheet(write, unparsed):
    with pytest.raises(mht.InputError, match="is this the table of counts"):
        mht.read_counts(write("c.csv", "gene,a\ng,1\n"), wide(write, "sample"))


@pytest.mark.parametrize(
    ("limit", "message"), [("MAX_GENES", "100 genes"), ("MAX_ENTRIES", "100 counts"), ("MAX_BYTES", "100 bytes")]
)
@pytest.mark.parametrize("suffix", ["csv", "csv.gz", "xlsx"])
def test_each_limit_in_each_kind_of_file(limit, message, suffix, tmp_path, monkeypatch, unparsed):
    table, path = pd.DataFrame({"gene": "g", "a": np.ones(300, int)}), tmp_path / f"c.{suffix}"
    (table.to_excel if suffix == "xlsx" else table.to_csv)(path, index=False)
    monkeypatch.setattr(limits, limit, 100)
    with pytest.raises(mht.InputError, match=f"more than {message}"):
        mht.read_counts(path)


def test_empty_rows_do_not_count(write, monkeypatch):
    monkeypatch.setattr(limits, "MAX_GENES", 1)
    assert mht.read_counts(write("c.csv", "gene,a\ng,1\n" + ",\n" * 500)).shape == (1, 1)


def test_an_endless_line(write, monkeypatch, unparsed):
    monkeypatch.setattr(tables, "MAX_LINE", 100)
    with pytest.raises(mht.InputError, match="characters in a line"):
        mht.read_counts(write("c.csv", "1," * 100))


def test_too_little_memory(write, monkeypatch, unparsed):
    monkeypatch.setattr(tables, "BYTES_A_CELL", 2**59)
    with pytest.raises(mht.InputError, match="too large for the memory"):
        mht.read_counts(write("c.csv", "gene,a\ng,1\n"))


def small_book(path, change=lambda sheet: None):
    book = openpyxl.Workbook()
    for row in [("gene", "a", "b"), *((f"g{i}", 1, 2) for i in range(20))]:
        book.active.append(row)
    change(book.active)
    book.save(path)
    return path


def test_a_workbook_with_too_many_cells(tmp_path, monkeypatch, unparsed):
    monkeypatch.setattr(workbook, "MAX_WORKBOOK_CELLS", 50)
    with pytest.raises(mht.InputError, match="more than 50 cells"):
        mht.read_counts(small_book(tmp_path / "c.xlsx"))


def test_a_cell_far_from_the_table(tmp_path, monkeypatch):
    monkeypatch.setattr(workbook, "MAX_WORKBOOK_CELLS", 100_000)
    formatted = small_book(tmp_path / "a.xlsx", lambda sheet: setattr(sheet["XFD9000"], "number_format", "0.0"))
    assert mht.read_counts(formatted).shape == (2, 20)
    with pytest.raises(mht.InputError, match="outside the table"):
        mht.read_counts(small_book(tmp_path / "b.xlsx", lambda sheet: sheet.cell(9000, 16384, "stray")))


@pytest.mark.parametrize(
    ("damage", "readable"),
    [(lambda xml: re.sub(rb'ref="A1:C21"', b'ref="A1:B3"', xml), True), (lambda xml: xml[: len(xml) // 2], False)],
    ids=["wrong dimensions", "cut short"],
)
def test_a_faulty_worksheet_is_read_whole_or_refused(damage, readable, tmp_path):
    with zipfile.ZipFile(small_book(tmp_path / "a.xlsx")) as old, zipfile.ZipFile(tmp_path / "b.xlsx", "w") as new:
        for name in old.namelist():
            new.writestr(name, damage(old.read(name)) if "worksheets/" in name else old.read(name))
    if readable:
        assert mht.read_counts(tmp_path / "b.xlsx").shape == (2, 20)
    else:
        with pytest.raises(mht.InputError, match=r"Cannot read.*b\.xlsx"):
            mht.read_counts(tmp_path / "b.xlsx")


@pytest.mark.parametrize("row", [499, 500, 501])
def test_a_row_with_a_cell_too_many_is_refused_where_two_pieces_of_a_table_meet(row, write):
    rows = [f"g{i}" + ",1" * (2100 + (i == row)) for i in range(503)]
    with pytest.raises(mht.InputError, match="fields"):
        mht.read_counts(write("c.csv", "\n".join([",".join(["gene", *NAMES[:2100]]), *rows])))
