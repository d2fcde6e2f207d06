"""One file for each sample: HTSeq, STAR and the transcript quantifiers."""

import numpy as np
import pandas as pd
import pytest

import rnaseqmht as mht

STAR = "N_unmapped|9|9|9\nN_multimapping|9|9|9\nN_noFeature|1|5|900\nN_ambiguous|9|9|9\n"
HEADERS = {
    "quant.sf": ("Name|Length|EffectiveLength|TPM|NumReads", "{id}|999|{length}|{tpm}|{count}"),
    "abundance.tsv": ("target_id|length|eff_length|est_counts|tpm", "{id}|999|{length}|{count}|{tpm}"),
}
TRANSCRIPTS = {  # id, effective length, TPM, count
    "a": [("ENST01.1", 100, 3, 30), ("ENST02.4", 500, 1, 50.5), ("ENST03.1", 200, 0, 0), ("ENST04.1", 70, 0, 0)],
    "b": [("ENST03.1", 250, 2, 8), ("ENST02.4", 500, 1, 5), ("ENST01.1", 100, 0, 0), ("ENST04.1", 70, 0, 0)],
}
MAPS = {
    "t2g.csv": "TXNAME,GENEID\nENST01.1,g1\nENST02.4,g1\nENST03.1,g2\nENST04.1,g3\n",
    "no_header_no_versions.tsv": "ENST01|g1\nENST02|g1\nENST03|g2\nENST04|g3\n",
    "biomart.tsv": "Gene name|Gene stable ID|Transcript stable ID\nA|g1|ENST01\nA|g1|ENST02\nB|g2|ENST03\n|g3|ENST04\n",
    "genes.gtf": "".join(
        f'1|x|exon|1|9|.|+|.|gene_id "g{gene}"; transcript_id "ENST0{i}";\n' for i, gene in enumerate("1123", 1)
    ),
}


def quantify(write, file="quant.sf", prefix=""):
    header, row = HEADERS[file]
    for sample, transcripts in TRANSCRIPTS.items():
        rows = [row.format(id=prefix + id, length=length, tpm=tpm, count=n) for id, length, tpm, n in transcripts]
        path = write(f"quant/{sample}/{file}", "\n".join([header, *rows]))
    return path.parents[1]


def test_htseq_files_are_aligned_by_gene(write):
    write("htseq/a.counts.txt", "007|TP53|5\nNA||0\n__no_feature||900\n")
    path = write("htseq/b.counts.txt.gz", "NA||2\n007|TP53|1\n__no_feature||700\n")
    for source in (path.parent, f"{path.parent}/*.txt*", sorted(path.parent.iterdir())):
        adata = mht.read_counts(source)
        assert adata.to_df().to_dict("index") == {"a": {"007": 5, "NA": 0}, "b": {"007": 1, "NA": 2}}
        assert list(adata.var["symbol"]) == ["TP53", "NA"]


def test_files_under_one_heading_are_named_by_file(write):
    files = [write(f"{name}/result.txt", f"gene|count\ng1|{n}\n") for name, n in [("a", 1), ("b", 2)]]
    assert mht.read_counts(files).to_df()["g1"].to_dict() == {"a": 1, "b": 2}
    assert mht.read_counts(files, pd.DataFrame(index=["b", "a"])).to_df()["g1"].to_dict() == {"a": 1, "b": 2}


@pytest.mark.parametrize(
    ("other", "message"),
    [("g1|1\ng3|1\n", "differ in their genes: 'g2', 'g3'"), (f"{STAR}g1|1|1|0\ng2|1|1|0\n", "Only some")],
)
def test_files_that_do_not_belong_together(other, message, write):
    with pytest.raises(mht.InputError, match=message):
        mht.read_counts([write("a.txt", "g1|1\ng2|2\n"), write("b.txt", other)])


@pytest.mark.parametrize(
    ("a", "b", "strand", "used", "counts"),
    [
        ("100|97|4", "50|48|1", None, "forward", [97, 48]),
        ("100|4|97", "50|1|48", None, "reverse", [97, 48]),
        ("100|52|49", "50|24|27", None, "unstranded", [100, 50]),
        ("100|97|4", "50|1|48", None, "unstranded", [100, 50]),
        ("100|97|4", "50|48|1", "reverse", "reverse", [4, 1]),
    ],
)
def test_star_strand(a, b, strand, used, counts, write):
    files = [write(f"{name}ReadsPerGene.out.tab", f"{STAR}g1|{row}\n") for name, row in [("a_", a), ("b", b)]]
    adata = mht.read_counts(files, strand=strand)
    assert adata.to_df().to_dict() == {"g1": dict(zip("ab", counts, strict=True))}
    assert f"Used STAR's {used} counts" in adata.uns["rnaseqmht_read"][1]


@pytest.mark.parametrize("file", HEADERS)
@pytest.mark.parametrize("tx2gene", MAPS)
def test_transcripts_are_summed_and_lengths_weighted(file, tx2gene, write):
    adata = mht.read_counts(quantify(write, file), tx2gene=write(tx2gene, MAPS[tx2gene]))
    assert list(adata.obs_names) == ["a", "b"] and list(adata.var_names) == ["g1", "g2", "g3"]
    assert adata.X.tolist() == [[80.5, 0, 0], [5, 8, 0]]
    np.testing.assert_allclose(adata.layers["length"], [[200, 250, 70], [500, 250, 70]])


@pytest.mark.parametrize(
    ("text", "message"),
    [(None, "give tx2gene="), ("x|g1\ny|g2\n", "does not give the genes"), ("ENST01|g1\nENST03|g2\n", "63% of the")],
)
def test_a_missing_or_wrong_map(text, message, write):
    with pytest.raises(mht.InputError, match=message):
        mht.read_counts(quantify(write), tx2gene=text and write("map.tsv", text))


def test_a_few_unmapped_transcripts_are_reported(write):
    tx2gene = pd.DataFrame({"tx": ["ENST01", "ENST02", "ENST03"], "gene": [7157, 7157, 60]})
    adata = mht.read_counts(quantify(write), tx2gene=tx2gene)
    assert list(adata.var_names) == ["7157", "60"] and "'ENST04.1'" in adata.uns["rnaseqmht_read"][1]


def test_gencode_names_need_no_map(tmp_path):
    name = "ENST01.1|ENSG01.2|-|-|TP53-201|TP53|999|protein_coding|"
    (path := tmp_path / "quant.sf").write_text(f"Name\tLength\tEffectiveLength\tTPM\tNumReads\n{name}\t9\t8\t1\t4\n")
    assert mht.read_counts(path).var["symbol"].to_dict() == {"ENSG01.2": "TP53"}


def test_rsem_genes_and_isoforms(write):
    tail = "length|effective_length|expected_count|TPM|FPKM"
    genes = write("a.genes.results", f"gene_id|transcript_id(s)|{tail}\ng1|t1,t2|9|200|80|4|1\ng2|t3|9|0|0|0|0\n")
    rows = "t1|g1|9|100|30|3|1\nt2|g1|9|500|50|1|1\nt3|g2|9|0|0|0|0\n"
    for path in (genes, write("a.isoforms.results", f"transcript_id|gene_id|{tail}\n{rows}")):
        adata = mht.read_counts(path)
        assert adata.to_df().to_dict("index") == {"a": {"g1": 80, "g2": 0}}
        assert adata.layers["length"].tolist() == [[200, 1]]


def test_nfcore_lengths_beside_the_counts(write):
    write("salmon.merged.gene_lengths.tsv", "gene_id|gene_name|b|a\ng1|A|300|200\n")
    adata = mht.read_counts(write("salmon.merged.gene_counts.tsv", "gene_id|gene_name|a|b\ng1|A|1|2\n"))
    assert adata.layers["length"].tolist() == [[200], [300]]


@pytest.mark.parametrize(
    ("folder", "pattern", "column", "tx2gene"),
    [
        ("htseq", "*.txt", 1, None),
        ("htseq_single", "*.txt", 1, None),
        ("star", "*.tab", 2, None),
        ("rsem", "*.results", 4, None),
        ("salmon", "*/quant.sf", 4, "tx2gene.csv"),
        ("kallisto", "*/abundance.tsv", 3, "tx2gene.tsv"),
    ],
)
def test_real_files_have_the_right_totals(folder, pattern, column, tx2gene, formats):
    adata = mht.read_counts(formats / folder, tx2gene=tx2gene and formats / folder / tx2gene)
    for file, name, counts in zip(sorted((formats / folder).glob(pattern)), adata.obs_names, adata.X, strict=True):
        rows = [line.split("\t") for line in file.read_text().splitlines()[int(column > 2) :]]
        assert counts.sum() == pytest.approx(sum(float(r[column]) for r in rows if not r[0].startswith(("__", "N_"))))
        assert name in str(file)
    assert column < 3 or (adata.layers["length"] > 0).all()


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize(("folder", "matrix"), [("10x_v2", "matrix.mtx"), ("10x_v3", "matrix.mtx.gz")])
def test_10x_goes_by_way_of_scanpy(folder, matrix, formats):
    import scanpy
    from scipy.io import mmread

    with pytest.raises(mht.InputError, match="read_10x_mtx"):
        mht.read_counts(formats / folder)
    cells = scanpy.read_10x_mtx(formats / folder, gex_only=False)
    cells.obs["sample"] = "one"
    assert mht.pseudobulk(cells, "sample").X.sum() == mmread(formats / folder / matrix).sum()
