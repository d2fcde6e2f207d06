"""salmon, kallisto and RSEM: estimated counts of transcripts, summed by gene, with effective lengths."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np
import pandas as pd

from rnaseqmht.errors import InputError, listing
from rnaseqmht.io.gtf import is_gtf, read_gtf
from rnaseqmht.io.matrix import Counts, numbers
from rnaseqmht.io.names import SYMBOL_COLUMNS, look_up, names_genes, plain_name, without_version
from rnaseqmht.io.tables import Source, read_table

_MOST_UNMAPPED = 0.1  # share of the reads; past it, the map is for another annotation


@dataclass(frozen=True)
class Quantifier:
    """The columns that a program writes."""

    name: str
    id: str
    count: str
    tpm: str
    length: str


_QUANTIFIERS = (
    Quantifier("salmon", "Name", "NumReads", "TPM", "EffectiveLength"),
    Quantifier("kallisto", "target_id", "est_counts", "tpm", "eff_length"),
    Quantifier("RSEM", "gene_id", "expected_count", "TPM", "effective_length"),
)


def quantifier(table: pd.DataFrame) -> Quantifier | None:
    """The program that wrote this table, if one of them did."""
    return next((q for q in _QUANTIFIERS if {q.id, q.count, q.tpm, q.length} <= set(table.columns)), None)


def from_quantifier(
    files: Iterable[tuple[Source, pd.DataFrame]], tx2gene: Source | pd.DataFrame | None, notes: list[str]
) -> Counts:
    """Sum each file's transcripts by gene.

    A gene's length in a sample is the mean of its transcripts' effective lengths, weighted by their TPM, so that a
    switch of isoform is not taken for a change of expression.
    """
    counts, lengths, genes = {}, {}, None
    for source, table in files:
        program = quantifier(table)
        if program is None:
            raise InputError(f"{str(source)!r} is not from salmon, kallisto or RSEM, as the first file is.")
        ids = pd.Index(table.get("transcript_id", table[program.id]))
        values = numbers(table[[program.count, program.tpm, program.length]].set_axis(ids), source)
        if genes is None:
            already_genes = program.name == "RSEM" or str(source).endswith((".genes.sf", ".genes.sf.gz"))
            genes = table[program.id].to_frame("gene_id").set_axis(ids) if already_genes else _genes(ids, tx2gene)
            code, gene_ids = pd.factorize(genes["gene_id"])
            notes.append(f"Read {program.name}'s estimated counts by gene, with effective lengths as offsets.")
        if not ids.equals(genes.index):
            if len(odd := ids.symmetric_difference(genes.index)) or ids.has_duplicates:
                raise InputError(
                    f"{str(source)!r} and the first file differ in their transcripts: {listing(odd)}. Quantify every "
                    "sample against the same index."
                )
            values = values.loc[genes.index]
        count, tpm, length = values.to_numpy(float).T
        _check_mapped(count, code >= 0, ids=genes.index, source=source)
        reads, abundance, weighted, total_length, n = (
            np.bincount(code + 1, weights)[1:] for weights in (count, tpm, tpm * length, length, None)
        )
        counts[str(source)] = reads
        with np.errstate(invalid="ignore"):
            lengths[str(source)] = weighted / abundance
    assert genes is not None
    if len(lost := genes.index[code < 0]):
        notes.append(f"Left out {len(lost):,} transcripts that the transcript-to-gene map lacks: {listing(lost, 3)}.")
    var = genes.dropna(subset="gene_id").drop_duplicates("gene_id").set_index("gene_id")
    filled = complete_lengths(pd.DataFrame(lengths, gene_ids), total_length / n)
    return Counts(pd.DataFrame(counts, gene_ids), var, lengths=filled)


def complete_lengths(lengths: pd.DataFrame, otherwise: np.ndarray | float) -> pd.DataFrame:
    """Give a gene that a sample does not express its geometric mean length in the others, which is a neutral offset."""
    log_length = np.log(lengths.where(lengths > 0))
    typical = np.exp(log_length.mean(axis=1))
    typical = typical.where(typical.notna(), np.maximum(otherwise, 1))
    return lengths.where(lengths > 0, typical, axis=0)


def _check_mapped(count: np.ndarray, mapped: np.ndarray, ids: pd.Index, source: Source) -> None:
    if count[~mapped].sum() > _MOST_UNMAPPED * count.sum():
        raise InputError(
            f"The transcript-to-gene map lacks transcripts with {count[~mapped].sum() / count.sum():.0%} of the reads "
            f"of {str(source)!r}: {listing(ids[~mapped], 3)}. Use the annotation that the index was built from."
        )


def _genes(ids: pd.Index, tx2gene: Source | pd.DataFrame | None) -> pd.DataFrame:
    """Each transcript's gene_id (NaN if unknown), and what else the map says of the gene."""
    fields = ids.str.split("|")
    if tx2gene is None:
        if not ids.str.match(r"ENS\w*T[^|]+\|ENS\w*G([^|]*\|){5}").all():
            raise InputError(
                "These are counts of transcripts. To sum them by gene, give tx2gene= (--tx2gene): a GTF or GFF file, "
                "or a table of transcript and gene ids."
            )
        return pd.DataFrame({"gene_id": fields.str[1], "symbol": fields.str[5]}, ids)  # GENCODE's FASTA headers
    names = pd.Index(fields.str[0])
    if isinstance(tx2gene, pd.DataFrame):
        table = tx2gene.reset_index(drop=isinstance(tx2gene.index, pd.RangeIndex))
    elif is_gtf(tx2gene):
        table = read_gtf(tx2gene)
    else:
        table = read_table(tx2gene, is_header=lambda first, second: any(map(names_genes, first)))
    table = table.loc[:, ~table.columns.duplicated()]
    known = without_version(names)
    overlap = {column: without_version(pd.Index(table[column])).isin(known).sum() for column in table}
    transcript = max(overlap, key=lambda column: (overlap[column], "gene" not in plain_name(column)))
    others = [column for column in table if column != transcript]
    if not overlap[transcript] or not others:
        raise InputError(
            f"tx2gene does not give the genes of these transcripts: {listing(names, 3)}. It needs a column of "
            "transcript ids and one of gene ids, from the annotation that the index was built from."
        )
    gene = min(others, key=lambda c: ("gene" not in plain_name(c), plain_name(c) in SYMBOL_COLUMNS))
    table = table.set_index(transcript).rename(columns={gene: "gene_id"} | ({2: "symbol"} if gene == 1 else {}))
    table = table[[c for c in table if c in ("gene_id", "biotype", "chromosome") or plain_name(c) in SYMBOL_COLUMNS]]
    table = table[table["gene_id"].notna() & (table["gene_id"] != "")].astype({"gene_id": str})
    return look_up(names, table).set_axis(ids)
