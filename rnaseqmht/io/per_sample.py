"""The files that HTSeq and STAR write, and GDC's edition of STAR's: one for each sample."""

import numpy as np
import pandas as pd

from rnaseqmht.errors import InputError, listing
from rnaseqmht.io.formats import CountFile
from rnaseqmht.io.limits import Source
from rnaseqmht.io.matrix import Counts, plain_counts, unnamed_symbols, without_summary_rows

STRANDS = ("unstranded", "forward", "reverse")  # STAR's columns 2, 3 and 4
_GDC_STRANDS = ["unstranded", "stranded_first", "stranded_second"]
_STRANDED = 0.8  # share of reads on one strand: about 0.5 in an unstranded library, and above 0.9 in a stranded one


def is_star(file: CountFile) -> bool:
    table = file.table
    if file.has_header:
        return table.columns.is_unique and set(_GDC_STRANDS) <= set(table.columns[1:])
    return table.shape[1] == 4 and table.iat[0, 0] == "N_unmapped"


def from_htseq(file: CountFile, notes: list[str]) -> Counts:
    """Ids, any attributes that were asked for, then the counts."""
    table = without_summary_rows(file.table.set_index(0), file.source, notes)
    extra = table.iloc[:, :-1]
    if any(dtype.kind in "iuf" for dtype in extra.dtypes.iloc[(file.n_annotation or 1) - 1 :]):
        raise InputError(
            f"{str(file.source)!r} has no header that names the samples: its first row is {listing(table.index[:1])} "
            "and numbers. Add one (htseq-count has --with-header); or, if those numbers are the samples' names, call "
            "the first column 'gene_id'."
        )
    values = plain_counts(table.iloc[:, -1:].set_axis([str(file.source)], axis=1), file.source)
    return Counts(values, unnamed_symbols(extra))


def from_star(file: CountFile, notes: list[str]) -> Counts:
    """The counts under each of `STRANDS`."""
    table = without_summary_rows(file.table.set_index(file.table.columns[0]), file.source, notes)
    strands = table[_GDC_STRANDS] if file.has_header else table
    var = table.loc[:, table.columns.isin(["gene_name", "gene_type"])]
    return Counts(plain_counts(strands.set_axis(STRANDS, axis=1), file.source), var)


def on_one_strand(files: dict[Source, Counts], strand: str | None, notes: list[str]) -> list[Counts]:
    """The same column of every STAR file: the one asked for, or the one that suits the libraries."""
    totals = pd.DataFrame([counts.values.sum() for counts in files.values()])
    share = (totals["forward"] / (totals["forward"] + totals["reverse"])).dropna()
    # The unstranded column counts every kind of library, so it is the safe one when they differ.
    fitting = "forward" if share.min() > _STRANDED else "reverse" if share.max() < 1 - _STRANDED else "unstranded"
    strand = strand or fitting
    notes.append(
        f"Used STAR's {strand} counts (column {STRANDS.index(strand) + 2}): {share.min():.0%} to {share.max():.0%} of "
        "a sample's reads are on the forward strand."
        + (" The libraries differ in strandedness." if np.ptp([share.min(), share.max()]) > 0.25 else "")
    )
    return [Counts(counts.values[strand].to_frame(str(source)), counts.var) for source, counts in files.items()]
