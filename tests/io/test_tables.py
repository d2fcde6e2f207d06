"""Count tables, as programs and people write them."""

import gzip
import tempfile
from datetime import datetime
from pathlib import Path

import anndata
import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import rnaseqmht as mht

COUNTS = pd.DataFrame({"a": [10, 0, 7], "b": [1200, 3, 0]}, pd.Index(["NA", "007", "1e5"], name="gene_id"))
SHEET = pd.DataFrame({"sample": ["b", "a"], "group": ["treated", "control"]})
SPELLINGS = {
    "csv": "gene_id,a,b\nNA,10,1200\n007,0,3\n1e5,7,0\n",
    "windows": "\ufeffsep=;\r\ngene_id;a;b;\r\nNA;10;1200;\r\n;;;\r\n007;0;3;\r\n1e5;7,0;0;\r\n",
    "spaces around": "gene_id , a , b \n NA , 10, 1200\n  \n007, 0, 3\n1e5, 7, 0",
    "R write.table": '"a" "b"\n"NA" 10 1200\n"007" 0 3\n"1e5" 7 0\n',
    "R write.csv": '"","a","b"\n"NA",10,1.2e+03\n"007",0,3\n"1e5",7,0\n',
    "row numbers": ",gene,a,b\n0,NA,10,1200\n1,007,0,3\n2,1e5,7,0\n",
    "title and total": "Run 3, 5\n\n|gene|a|b|Total\n|NA|10|1200|1210\n|007|0|3|3\n|1e5|7|0|7\n|Total|17|1203|1220",
    "ids last": "a,b,gene_id\n10,1200,NA\n0,3,007\n7,0,1e5\n",
    "commented header": "# made today\n#gene|a|b\nNA|10|1200\n007|0|3\n1e5|7|0\n",
    "genes in columns": "sample,tissue,age,NA,007,1e5\na,liver,61,10,0,7\nb,lung,45,1200,3,0\n",
    "featureCounts": '# Program:featureCounts; Command:"featureCounts" "-a"\nGeneid|Chr|Start|End|Strand|Length|'
    "bam/a.sorted.bam|bam/b_Aligned.sortedByCoord.out.bam\nNA|1;1|5;9|7;12|+;+|7|10|1200\n007|2|1|9|-|9|0|3\n"
    "1e5|X|1|9|-|9|7|0\n",
    "beside TPM": "gene,a,b,a_TPM,b_TPM\nNA,10,1200,.5,.7\n007,0,3,0,.1\n1e5,7,0,.3,0\n",
    "nf-core": "gene_id|gene_name|a|b\nNA|TP53|10|1200\n007||0|3\n1e5|MYC|7|0\n",
    "GEO": "EntrezGeneID|Length|a|b\nNA|3634|10|1200\n007|99|0|3\n1e5|12|7|0\n",
    "GEO matrix": '!Series_title|"x"\n!Sample_title|"x"|"y"\n"ID_REF"|"a"|"b"\n"NA"|10|1200\n"007"|0|3\n"1e5"|7|0\n'
    "!series_matrix_table_end\n",
    "GCT 1.2": "#1.2\n3|2\nName|Description|a|b\nNA|na|10|1200\n007|na|0|3\n1e5|na|7|0\n",
    "GCT 1.3": "#1.3\n3|2|1|1\nid|kind|a|b\ndose|na|5|0\nNA|x|10|1200\n007|x|0|3\n1e5|x|7|0\n",
}


def assert_is_counts(adata):
    assert list(adata.var_names) == list(COUNTS.index) and list(adata.obs_names) == ["a", "b"]
    assert adata.X.dtype == np.int64 and (COUNTS.T.to_numpy() == adata.X).all()


@pytest.mark.parametrize("spelling", SPELLINGS)
def test_one_table_in_every_spelling(spelling, write, tmp_path):
    assert_is_counts(mht.read_counts(write("counts.txt.gz", SPELLINGS[spelling])))
    adata = mht.read_counts(write("counts.txt", SPELLINGS[spelling]), SHEET)
    assert_is_counts(adata)
    assert list(adata.obs["group"]) == ["control", "treated"]
    adata.write_h5ad(tmp_path / "counts.h5ad")


def test_annotation_is_kept_and_reported(write):
    adata = mht.read_counts(write("counts.tsv", SPELLINGS["nf-core"]))
    assert list(adata.var["symbol"]) == ["TP53", "007", "MYC"]
    assert adata.uns["rnaseqmht_read"] == ["Read as annotation, not as samples: 'gene_name'."]
    adata = mht.read_counts(write("counts.csv", SPELLINGS["genes in columns"]))
    assert adata.obs.to_dict("list") == {"tissue": ["liver", "lung"], "age": [61, 45]}


def test_a_sample_in_the_sheet_is_a_sample_whatever_its_name(write):
    adata = mht.read_counts(write("c.csv", "gene,Start,End\ng1,1,2\n"), pd.DataFrame(index=["Start", "End"]))
    assert adata.X.tolist() == [[1], [2]]


def test_orientation_follows_the_sheet_or_the_option(write):
    path = write("c.csv", ",x,y\na,1,2\nb,3,4\n")
    assert list(mht.read_counts(path).obs_names) == ["x", "y"]
    assert mht.read_counts(path, SHEET).X.tolist() == mht.read_counts(path, genes_in="columns").X.tolist()
    assert mht.read_counts(path, SHEET).X.tolist() == [[1, 2], [3, 4]]


def test_without_a_sheet_only_a_large_table_is_judged_by_its_shape(write):
    for n_columns, shape in [(5, (5, 1)), (200, (1, 200))]:
        path = write("c.csv", "".join(f",x{i}" for i in range(n_columns)) + "\na" + ",1" * n_columns)
        assert mht.read_counts(path).shape == shape


def test_workbooks(tmp_path):
    COUNTS.to_excel(book := tmp_path / "book.xlsx", startrow=2, startcol=1)
    assert_is_counts(mht.read_counts(book))
    (packed := tmp_path / "book.xlsx.gz").write_bytes(gzip.compress(book.read_bytes()))
    assert_is_counts(mht.read_counts(packed))
    with pd.ExcelWriter(book) as writer:
        SHEET.to_excel(writer, sheet_name="samples", index=False)
        COUNTS.to_excel(writer, sheet_name="counts")
    with pytest.raises(mht.InputError, match=r"several tables.*book.xlsx#samples"):
        mht.read_counts(book)
    assert_is_counts(mht.read_counts(f"{book}#counts", f"{book}#samples"))
    COUNTS.rename({"NA": datetime(2024, 3, 1)}).to_excel(book)
    assert "into dates" in mht.read_counts(book).uns["rnaseqmht_read"][0]


@pytest.mark.parametrize("suffix", ["h5ad", "zarr"])
def test_anndata_gains_the_sheet(suffix, tmp_path):
    adata = anndata.AnnData(COUNTS.T, obs=pd.DataFrame({"group": "old", "lane": [1, 2]}, ["a", "b"]))
    getattr(adata, f"write_{suffix}")(path := tmp_path / f"counts.{suffix}")
    adata = mht.read_counts(path, SHEET)
    assert_is_counts(adata)
    assert adata.obs.to_dict("list") == {"lane": [1, 2], "group": ["control", "treated"]}


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "holds no table"),
        ("gene,a,b\n", "no rows below"),
        ("gene,a,b\ng1,1,\ng2,3,4\n", "row 'g1' of column 'b' is empty"),
        ("gene,a,b\ng1,1,n/a\ng2,3,4\n", "row 'g1' of column 'b' is 'n/a'"),
        ("gene,a,b\ng1,1,NA\ng2,3,NA\n", "row 'g1' of column 'b' is 'NA'"),
        ('gene,a,b\ng1,1,"1,200"\ng2,3,4\n', "is '1,200'.*thousands"),
        ("gene;a;b\ng1;1;1.234\ng2;3;4\n", "1.234 may mark thousands"),
        ("gene,a,a\ng1,1,2\n", "more than one sample is named 'a'"),
        ("gene,a,b\ng1,1,2\n,3,4\n", "after 'g1' has no gene id"),
        ("g1,1,2\ng2,3,4\n", "no header"),
        ("gene,a,b\ng1,1,2\ng2,3,4,5\ng3,1,1\n", "counts.csv"),
        ("gene,a,b\ng1,1,2\x003\n", "NUL"),
        ('gene|about|a\ng1|"open|1\ng2|x|2\ng3|shut"|3\n', "stray quote before 'open"),
        ("gene,a_FPKM,b_FPKM\ng1,1.5,2.5\n", "normalised values"),
        ("gene,symbol\ng1,TP53\n", "no counts"),
    ],
)
def test_what_is_in_doubt_is_refused(text, message, write):
    with pytest.raises(mht.InputError, match=message):
        mht.read_counts(write("counts.csv", text))


@pytest.mark.parametrize("name", ["a.xlsx", "a.h5ad", "a.tsv.gz", "a.csv"])
def test_damaged_files_are_refused_by_name(name, tmp_path):
    (tmp_path / name).write_bytes(b"\xff\xfegene")
    with pytest.raises(mht.InputError, match=name):
        mht.read_counts(tmp_path / name)


def test_a_misspelt_file_has_near_matches(write):
    with pytest.raises(mht.InputError, match=r"Did you mean 'counts\.csv'"):
        mht.read_counts(write("counts.csv", "").with_name("count.csv"))


@given(
    st.lists(st.text("ABé01.-/ ,;", min_size=1).map(lambda id: f"g{id}x"), min_size=1, max_size=5, unique=True),
    st.lists(st.integers(0, 10**8).map("{:03}".format), min_size=1, max_size=4, unique=True),
    st.sampled_from(",;\t"),
    st.booleans(),
)
def test_ids_and_counts_survive(genes, samples, separator, transposed):
    table = pd.DataFrame(np.random.default_rng(0).integers(2**40, size=(len(genes), len(samples))), genes, samples)
    with tempfile.TemporaryDirectory() as folder:
        (table.T if transposed else table).to_csv(path := Path(folder, "counts.txt"), sep=separator)
        read = mht.read_counts(path, pd.DataFrame(index=samples[::-1])).to_df().T
    assert read.to_dict("split") == table.to_dict("split")


@pytest.mark.parametrize(
    ("file", "above", "n_samples"),
    [
        ("featurecounts/counts.txt", 1, 24),
        ("gct/airway.gct", 2, 8),
        ("geo/GSE60450_Lactation-GenewiseCounts.txt.gz", 0, 12),
        ("nfcore/salmon.merged.gene_counts.tsv", 0, 5),
        ("nfcore/SRP254919.salmon.merged.gene_counts.tsv", 0, 6),
    ],
)
def test_real_tables(file, above, n_samples, formats):
    plain = pd.read_csv(formats / file, sep="\t", skiprows=above, dtype={0: str})
    adata = mht.read_counts(formats / file)
    assert np.array_equal(adata.X.T, plain.iloc[:, -n_samples:]) and list(adata.var_names) == list(plain.iloc[:, 0])
