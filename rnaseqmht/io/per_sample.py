"""The files that HTSeq and STAR write: one for each sample, with no header."""

import numpy as np
import pandas as pd

from rnaseqmht.errors import InputError, listing
from rnaseqmht.io.matrix import Counts, numbers, without_summary_rows
from rnaseqmht.io.tables import Source

STRANDS = ("unstranded", "forward", "reverse")  # STAR's columns 2, 3 and 4
_STRANDED = 0.8  # share of reads on one strand: about 0.5 in an unstranded library, and above 0.9 in a stranded one


def is_star(table: pd.DataFrame) -> bool:
    return table.shape[1] == 4 and table.iat[0, 0] == "N_unmapped"


def from_htseq(table: pd.DataFrame, source: Source, notes: list[str]) -> Counts:
    """Ids, any attributes that were asked for (the first is taken as the symbol), then the counts."""
    table = without_summary_rows(table.set_index(0), source, notes)
    if any(dtype.kind in "iuf" for dtype in table.dtypes.iloc[:-1]):
        raise InputError(
            f"{str(source)!r} has no header that names the samples: its first row is {listing(table.index[:1])} and "
            "numbers. Add one; or, if those numbers are the samples' names, call the first column 'gene_id'."
        )
    values = numbers(table.iloc[:, -1:].set_axis([str(source)], axis=1), source)
    return Counts(values, table.iloc[:, :-1].iloc[:, :1].rename(columns={1: "symbol"}))


def from_star(table: pd.DataFrame, source: Source, notes: list[str]) -> Counts:
    """The counts under each of `STRANDS`."""
    values = numbers(without_summary_rows(table.set_index(0).set_axis(STRANDS, axis=1), source, notes), source)
    return Counts(values, values[[]])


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
