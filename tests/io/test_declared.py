"""Formats that say which of their columns are counts, and maps from transcripts to genes."""

import anndata
import numpy as np
import pandas as pd
import pytest

import rnaseqmht as mht

TALLIES = "__no_feature{0}\n__ambiguous{0}\n__too_low_aQual{0}\n__not_aligned{0}\n__alignment_not_unique{0}\n"
SIX = "Geneid|Chr|Start|End|Strand|Length"
TABLES = {
    "GCT 1.2, Entrez ids as descriptions": "#1.2\n2|2\nName|Description|a|b\ng1|7157|1|2\ng2|60|3|4\n",
    "GCT 1.3, numbers as annotation": "#1.3\n2|2|2|0\nid|level|weight|a|b\ng1|1|0.5|1|2\ng2|0|7|3|4\n",
    "GCT 1.3, no annotation": "#1.3\n2|2|0|0\nid|a|b\ng1|1|2\ng2|3|4\n",
    "GTEx, numbered rows": "#1.3\n2|2|2|0\nid|Name|Description|a|b\n0|g1|A|1|2\n1|g2|B|3|4\n",
    "featureCounts, extra attributes": '# Program:featureCounts v2.0.6; Command:"featureCounts" "--extraAttributes" '
    f'"gene_name,level" "-o" "x"\n{SIX}|gene_name|level|a|b\ng1|1|1|9|+|9|A|2|1|2\ng2|1|1|9|+|9|B|1|3|4\n',
    "featureCounts, no comment": f"{SIX}|level|a.bam|b.bam\ng1|1|1|9|+|9|2|1|2\ng2|1|1|9|+|9|1|3|4\n",
    "HTSeq, header": "|||a.bam|b.bam\ng1|A|1|1|2\ng2|B|2|3|4\n" + TALLIES.format("|||9|9"),
    "HTSeq, header and one attribute": "||a.bam|b.bam\ng1|A|1|2\ng2|B|3|4\n" + TALLIES.format("||9|9"),
}


@pytest.mark.parametrize("kind", TABLES)
@pytest.mark.parametrize("sheet", [None, pd.DataFrame(index=["b", "a"])], ids=["alone", "sheet"])
def test_declared_annotation_is_not_a_sample(kind, sheet, write):
    adata = mht.read_counts(write("counts.txt", TABLES[kind]), sheet)
    assert adata.to_df().to_dict("index") == {"a": {"g1": 1, "g2": 3}, "b": {"g1": 2, "g2": 4}}
    assert not kind.startswith("HTSeq") or list(adata.var["symbol"]) == ["A", "B"]


def test_a_gct_has_its_samples_in_columns_whatever_their_names_or_number(write):
    names = ["Total", "End", *(f"s{i}" for i in range(200))]
    adata = mht.read_counts(write("a.gct", f"#1.3\n1|202|0|0\nid|{'|'.join(names)}\ng1{'|1' * 202}\n"))
    assert list(adata.obs_names) == names


def test_a_gct_describes_its_samples(write):
    facts = "dose|na|5|0\ntissue|na|liver|na\n" + "".join(f"fact{i}|na|x|y\n" for i in range(250))
    adata = mht.read_counts(write("a.gct", f"#1.3\n1|2|1|252\nid|kind|a|b\n{facts}g1|x|1|2\n"))
    assert adata.X.tolist() == [[1], [2]] and list(adata.obs["dose"]) == [5, 0]
    assert list(adata.obs["tissue"].isna()) == [False, True]


@pytest.mark.parametrize("sizes", ["3|2", "2|3", "two|2"])
def test_a_gct_that_is_not_as_it_declares_is_refused(sizes, write):
    with pytest.raises(mht.InputError, match="genes and"):
        mht.read_counts(write("a.gct", f"#1.2\n{sizes}\nName|Description|a|b\ng1|x|1|2\ng2|x|3|4\n"))


@pytest.mark.parametrize("extra", [("1|A", "X|B", "1|C"), ("2|A", "1|B", "1|C"), ("coding|A", "coding|B", "coding|C")])
def test_htseqs_extra_columns(extra, write):
    rows = "".join(f"g{i}|{about}|{i}\n" for i, about in enumerate(extra))
    adata = mht.read_counts(write("a.txt", rows + TALLIES.format("|||9")))
    assert adata.X.tolist() == [[0, 1, 2]] and list(adata.var["symbol"]) == ["A", "B", "C"]


def test_htseqs_samples_without_a_header_are_refused(write):
    with pytest.raises(mht.InputError, match="--with-header"):
        mht.read_counts(write("a.txt", "g1|A|1|2\ng2|B|3|4\n" + TALLIES.format("||9|9")))


def test_htseqs_h5ad(tmp_path):
    table = pd.DataFrame([[1, 90], [2, 90]], ["bam/a.bam", "bam/b.bam"], ["g1", "__no_feature"], np.float32)
    anndata.AnnData(table).write_h5ad(path := tmp_path / "counts.h5ad")
    for sheet in (None, pd.DataFrame({"sample": ["b", "a"]})):
        assert mht.read_counts(path, sheet).to_df().to_dict() == {"g1": {"a": 1, "b": 2}}


@pytest.mark.parametrize(
    "text",
    [
        "# gene-model: GENCODE v36\ngene_id|gene_name|gene_type|unstranded|stranded_first|stranded_second|"
        "tpm_unstranded\nN_unmapped|||9|9|9|\nN_noFeature|||9|900|9|\ng1|A|lncRNA|100|2|{n}|0.5\n",
        "#gene|unstranded|stranded_first|stranded_second\nN_unmapped|9|9|9\ng1|100|2|{n}\n",
    ],
    ids=["augmented", "before 2022"],
)
def test_a_download_from_gdc(text, write, tmp_path):
    names = {n: f"uuid{n}.rna_seq.augmented_star_gene_counts.tsv" for n in (97, 98)}
    for n, name in names.items():
        write(f"gdc/folder{n}/{name}", text.format(n=n))
    write("gdc/MANIFEST.txt", "id|filename\n1|2\n")
    sheet = pd.DataFrame({"File Name": names.values(), "Sample ID": ["TCGA-1", "TCGA-2"]})
    assert mht.read_counts(tmp_path / "gdc", sheet).to_df().to_dict() == {"g1": {"TCGA-1": 97, "TCGA-2": 98}}
    assert mht.read_counts(tmp_path / "gdc", strand="unstranded").X.tolist() == [[100], [100]]


@pytest.mark.parametrize("ending", [".featureCounts.txt", "_COUNTS.TXT", ".HTSeq.tsv"])
def test_folders_and_patterns_ignore_case_and_what_lies_beside(ending, write, tmp_path):
    for n, name in enumerate("ab"):
        write(f"run/{name}{ending}", f"{SIX}|{name}.bam\ng1|1|1|9|+|9|{n}\n")
        write(f"run/{name}{ending}.summary", f"Status|{name}.bam\nAssigned|1\n")
    sheet = write("run/counted samples.txt", "sample|x\na|1\nb|2\n")
    for source in (tmp_path / "run", f"{tmp_path}/run/*{ending.lower()}*"):
        assert mht.read_counts(source, sheet).to_df().to_dict() == {"g1": {"a": 0, "b": 1}}


@pytest.mark.parametrize(("counts", "lengths"), [("1-a|CD4+", "CD4.|X1.a"), ("X1.a|CD4.", "CD4+|1-a")])
def test_nfcore_lengths_under_names_that_r_respelt(counts, lengths, write):
    write("salmon.merged.gene_lengths.tsv", f"gene_id|{lengths}\ng2|9|8\ng1|300|200\n")
    adata = mht.read_counts(write("salmon.merged.gene_counts.tsv", f"gene_id|{counts}\ng1|1|2\ng2|1|2\n"))
    assert adata.layers["length"].tolist() == [[200, 8], [300, 9]]


@pytest.fixture
def summed(write):
    """Read twelve transcripts, two a gene, through a map that has a header and one pattern for its rows."""
    rows = "".join(f"T{t}|9|9|1|{t}\n" for t in range(12))
    path = write("a/quant.sf", f"Name|Length|EffectiveLength|TPM|NumReads\n{rows}")

    def summed(header, row):
        kinds = ["lncRNA", "protein_coding"]
        rows = [row.format(t=t, g=t // 2, h=t // 6, n=t + 1, size=900 + t * t, kind=kinds[t // 6]) for t in range(12)]
        return mht.read_counts(path, tx2gene=write("map.csv", "\n".join([header, *rows])))

    return summed


@pytest.mark.parametrize(
    ("header", "row", "said"),
    [
        ("transcript_id,gene_name,gene_type", "T{t},G{g},{kind}", "'gene_name'"),
        ('"","TXNAME","SYMBOL"', '"{n}","T{t}","G{g}"', "'SYMBOL'"),
        ("TXNAME,GENEID", "{n},T{t},G{g}", "'GENEID'"),
        ("tx_id,gene_biotype,gene_version,gene_id", "T{t},{kind},1,G{g}", "'gene_id'"),
        ("TXID,TXNAME,GENEID", "{size},T{t},G{g}", "'GENEID'"),
        ("entrezgene_id,ensembl_gene_id,ensembl_transcript_id", "7{h},G{g},T{t}", "'ensembl_gene_id'"),
        ("Gene start (bp),Transcript name,Gene name,Transcript stable ID", "{size},N{t},G{g},T{t}", "'Gene name'"),
        ("target_id,ext_gene,ens_gene", "T{t},S{h},G{g}", "'ens_gene'"),
        ("", "{n},T{t},G{g}", "column 3"),
        ("", "T{t},{kind},G{g}", "column 3"),
        ("", "G{g},T{t}", "column 1"),
        ("", "T{t},G{g},S{g},S{g}-20{t},chr1,{size},+", "column 2"),
    ],
)
def test_the_gene_column_of_a_map_is_found_and_named(header, row, said, summed):
    adata = summed(header, row)
    assert adata.to_df().loc["a"].to_dict() == {f"G{g}": 4 * g + 1 for g in range(6)}
    assert f"{said} of tx2gene ('G0'" in adata.uns["rnaseqmht_read"][0]


@pytest.mark.parametrize(
    ("header", "row", "message"),
    [
        ("transcript_id,gene_biotype", "T{t},{kind}", "no column of genes"),
        ("", "T{t},{kind}", "no column of genes"),
        (",transcript_id", "{n},T{t}", "no column of genes"),
        (",transcript_id", "{size},T{t}", "no column of genes"),
        ("", "T{t},F{h},G{g}", "both column 2 and column 3"),
        ("", "T{t},N{t},G{g}", "both column 2 and column 3"),
        ("tx,gene_a,gene_b", "T{t},F{h},G{g}", "both the column 'gene_a'"),
        ("tx,gene_id\nT3,other", "T{t},G{g}", "'T3' more than one gene"),
        ("tx,gene_id", "T{t},NA", "lacks transcripts with 100%"),
    ],
)
def test_a_map_in_doubt_is_refused(header, row, message, summed):
    with pytest.raises(mht.InputError, match=message):
        summed(header, row)


GFF = (
    "1|x|gene|1|9|.|+|.|ID=gene-b01;Name=thrL;locus_tag=L1\n1|x|mRNA|1|9|.|+|.|ID=rna-NM_1.2;Parent=gene-b01\n"
    "1|x|gene|1|9|.|+|.|ID=gene:E2;gene_id=g2;Name=thrA;locus_tag=L2\n1|x|CDS|1|9|.|+|.|ID=cds-P2;Parent=gene:E2\n"
)


@pytest.mark.parametrize("ids", [("gene-b01", "gene:E2"), ("b01", "g2"), ("L1", "L2"), ("rna-NM_1.2", "cds-P2")])
def test_counts_under_any_id_of_a_gff3(ids, write):
    counts = write("counts.csv", "gene,a\n{},1\n{},2\n".format(*ids))
    adata = mht.read_counts(counts, annotation=write("genes.gff3", GFF))
    assert adata.var["symbol"].to_dict() == dict(zip(ids, ["thrL", "thrA"], strict=True))


@pytest.mark.parametrize("name", ["rna-NM_1.2", "NM_1.2", "NM_1"])
def test_transcripts_under_any_id_of_a_gff3(name, write):
    path = write("a/quant.sf", f"Name|Length|EffectiveLength|TPM|NumReads\n{name}|9|9|1|4\ncds-P2|9|9|1|5\n")
    adata = mht.read_counts(path, tx2gene=write("genes.gff3", GFF))
    assert adata.to_df().loc["a"].to_dict() == {"b01": 4, "g2": 5} and list(adata.var["symbol"]) == ["thrL", "thrA"]
