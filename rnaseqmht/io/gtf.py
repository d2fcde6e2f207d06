"""Genes and their transcripts, from a GTF or GFF3 file."""

import io
import re
from pathlib import Path
from urllib.parse import unquote

import pandas as pd

from rnaseqmht.errors import InputError
from rnaseqmht.io.limits import MAX_LINE, Source, too_large
from rnaseqmht.io.text import UNREADABLE, open_bytes, unreadable

# The columns of `read_gtf` that are only other names under which a counter may list a gene or a transcript.
ALIASES = ["locus_tag", "gff_gene", "transcript_id", "gff_transcript"]
_GTF_ATTRIBUTE = re.compile(r'(\w+) +"?((?<=")[^"]*|[^";]+)')
_GTF_TRANSCRIPT = re.compile(r'\btranscript_id +"?([^";]*)')
_GFF = re.compile(r"\s*\w+=")
_GFF_PARENT = re.compile(r"\bParent=([^;,]*)")
_KIND_OF_ID = re.compile(r"^(gene|transcript|rna)[:-]", re.IGNORECASE)  # as Ensembl, NCBI and WormBase begin an id


def is_gtf(source: Source) -> bool:
    return str(source).lower().removesuffix(".gz").endswith((".gtf", ".gff", ".gff3"))


def read_gtf(source: Source) -> pd.DataFrame:
    """A row for each gene and each transcript, with gene_id, symbol, biotype, chromosome and `ALIASES`.

    A gene's own row has "" for its transcript. "gff_gene" and "gff_transcript" are a GFF3's ids with their prefixes.
    """
    genes: dict[str, tuple[str | None, ...]] = {}  # by the name under which its children refer to it
    transcripts: dict[str, tuple[str, str]] = {}  # likewise, to its parent and its transcript_id
    try:
        # Streamed, as these files run to gigabytes. Their ids are ASCII, so a stray byte in a description is harmless.
        with io.TextIOWrapper(open_bytes(Path(source).expanduser()), "utf-8-sig", errors="replace") as file:
            while line := file.readline(MAX_LINE):
                if line.startswith("##FASTA"):
                    break
                if len(line) == MAX_LINE:
                    raise too_large(source, "characters in a line", MAX_LINE, "Is it a GTF or GFF3 file?")
                fields = line.rstrip().split("\t")
                if len(fields) >= 9 and not line.startswith("#"):
                    (_add_gff if _GFF.match(fields[8]) else _add_gtf)(fields, genes, transcripts)
    except UNREADABLE as error:
        raise unreadable(source, error) from error
    if not genes:
        raise InputError(f"{str(source)!r} has no genes. Expected the nine tab-separated columns of GTF or GFF3.")
    rows = [(*about, name, "", "") for name, about in genes.items()]
    for name, (parent, transcript) in transcripts.items():
        gene = parent if parent in genes else transcripts.get(parent, ("",))[0]  # a miRNA's parent is its precursor
        if gene in genes:
            rows.append((*genes[gene], gene, transcript, name))
    return pd.DataFrame(rows, columns=["gene_id", "symbol", "biotype", "chromosome", *ALIASES])


def _add_gtf(fields: list[str], genes: dict, transcripts: dict) -> None:
    if (found := _GTF_TRANSCRIPT.search(fields[8])) and found[1] in transcripts:
        return  # most lines are further exons of a transcript
    attributes = dict(_GTF_ATTRIBUTE.findall(fields[8]))
    if gene := attributes.get("gene_id"):
        if gene not in genes:
            genes[gene] = _gene(gene, attributes, fields[0])
        if transcript := attributes.get("transcript_id"):
            transcripts[transcript] = (gene, transcript)


def _add_gff(fields: list[str], genes: dict, transcripts: dict) -> None:
    kind = fields[2]
    if kind == "exon" or kind.endswith(("UTR", "codon")):
        return
    if kind == "CDS" and not ((found := _GFF_PARENT.search(fields[8])) and found[1] in genes):
        return  # in bacteria, a CDS stands in the place of the transcript
    pairs = (pair.partition("=") for pair in fields[8].split(";"))
    attributes = {key.strip(): unquote(value) for key, _, value in pairs}
    name = attributes.get("ID") or attributes.get("gene_id") or ""
    if parent := attributes.get("Parent"):
        transcripts[name] = (parent, attributes.get("transcript_id") or _KIND_OF_ID.sub("", name))
    elif name and ("gene" in kind or "gene_id" in attributes):
        genes.setdefault(name, _gene(attributes.get("gene_id") or _KIND_OF_ID.sub("", name), attributes, fields[0]))


def _gene(gene_id: str, attributes: dict[str, str], chromosome: str) -> tuple[str | None, ...]:
    def first(*names: str) -> str | None:
        return next((attributes[name] for name in names if attributes.get(name)), None)

    symbol, biotype = first("gene_name", "gene_symbol", "gene", "Name"), first("gene_biotype", "gene_type", "biotype")
    return gene_id, symbol, biotype, chromosome, first("locus_tag")
