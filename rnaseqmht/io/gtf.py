"""Genes and their transcripts, from a GTF or GFF3 file."""

import re
from pathlib import Path
from urllib.parse import unquote

import pandas as pd

from rnaseqmht.errors import InputError
from rnaseqmht.io.tables import UNREADABLE, Source, open_file, unreadable

_GTF_ATTRIBUTE = re.compile(r'(\w+) +"?((?<=")[^"]*|[^";]+)')
_GTF_TRANSCRIPT = re.compile(r'\btranscript_id +"?([^";]*)')
_GFF = re.compile(r"\s*\w+=")
_KIND_OF_ID = re.compile(r"^(gene|transcript|rna)[:-]")  # as Ensembl and NCBI begin a GFF3 id


def is_gtf(source: Source) -> bool:
    return str(source).lower().removesuffix(".gz").endswith((".gtf", ".gff", ".gff3"))


def read_gtf(source: Source) -> pd.DataFrame:
    """A row for each gene and each transcript: gene_id, transcript_id (or ""), symbol, biotype and chromosome."""
    genes: dict[str, tuple[str | None, str | None, str]] = {}
    gene_of: dict[str, str] = {}
    try:
        with open_file(Path(source).expanduser()) as file:
            for line in file:
                fields = line.rstrip().split("\t")
                if len(fields) < 9 or line.startswith("#"):
                    continue
                if _GFF.match(fields[8]):
                    attributes = _gff_attributes(fields[2], fields[8])
                elif (found := _GTF_TRANSCRIPT.search(fields[8])) and found[1] in gene_of:
                    continue  # most lines are further exons of a transcript
                else:
                    attributes = dict(_GTF_ATTRIBUTE.findall(fields[8]))
                if not (gene := attributes.get("gene_id")):
                    continue
                if gene not in genes and not attributes.get("Parent"):
                    symbol = _first(attributes, "gene_name", "gene_symbol", "gene", "Name")
                    genes[gene] = (symbol, _first(attributes, "gene_biotype", "gene_type", "biotype"), fields[0])
                if transcript := attributes.get("transcript_id"):
                    gene_of[transcript] = gene
    except UNREADABLE as error:
        raise unreadable(source, error) from error
    if not genes:
        raise InputError(f"{str(source)!r} has no genes. Expected the nine tab-separated columns of GTF or GFF3.")
    rows = [(gene, "", *about) for gene, about in genes.items()]
    rows += [(gene, transcript, *genes[gene]) for transcript, gene in gene_of.items() if gene in genes]
    return pd.DataFrame(rows, columns=["gene_id", "transcript_id", "symbol", "biotype", "chromosome"])


def _first(attributes: dict[str, str], *names: str) -> str | None:
    return next((attributes[name] for name in names if attributes.get(name)), None)


def _gff_attributes(kind: str, text: str) -> dict[str, str]:
    """The attributes of a gene or of a child of one, with the gene_id and transcript_id that GTF would give."""
    if kind in ("exon", "CDS") or kind.endswith(("UTR", "codon")):
        return {}
    attributes = {key.strip(): unquote(value) for key, _, value in (pair.partition("=") for pair in text.split(";"))}
    own, parent = (_KIND_OF_ID.sub("", attributes.get(key, "")) for key in ("ID", "Parent"))
    if parent:
        return {"gene_id": parent, "transcript_id": own} | attributes
    return {"gene_id": own} | attributes if "gene" in kind else {}
