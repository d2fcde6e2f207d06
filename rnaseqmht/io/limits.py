"""How large a file may be. Each limit is checked while reading, before the slow work of parsing."""

import os
from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np

from rnaseqmht.counts.validate import MAX_ENTRIES, MAX_GENES, MAX_SAMPLES
from rnaseqmht.errors import InputError

Source = str | os.PathLike[str]
MAX_BYTES = 2 * 10**9  # of a text file or a workbook, unpacked
MAX_LINE = 32 * 10**6  # characters: a name of 60 for each of the most genes
MAX_WORKBOOK_CELLS = 20 * 10**6
MAX_SHEET_CELLS = 4 * 10**6
MAX_SHEET_COLUMNS = 5_000
_NOT_COUNTS = 100  # rows or columns of annotation, which are not told apart until the table is parsed
BYTES_A_CELL = 32  # at the peak, from the text to an AnnData
_CELLS = "If these are single cells, read them with scanpy and sum them with rnaseqmht.pseudobulk."


def too_large(source: Source, what: str, limit: int, cure: str) -> InputError:
    return InputError(f"{str(source)!r} has more than {limit:,} {what}, which is the limit. {cure}")


def check_bytes(source: Source, size: int) -> None:
    if size > MAX_BYTES:
        raise too_large(source, "bytes when unpacked", MAX_BYTES, f"Keep only what you need, or use h5ad. {_CELLS}")


def check_counts(source: Source, rows: int, columns: int, genes_in: str | None = None) -> None:
    """Refuse a table of counts of at least this shape. If the way round is unknown, the longer side is the genes."""
    samples, genes = {"rows": (columns, rows), "columns": (rows, columns)}.get(genes_in or "", sorted((rows, columns)))
    if samples > MAX_SAMPLES + _NOT_COUNTS:
        raise too_large(source, "samples", MAX_SAMPLES, f"Keep the samples that you need. {_CELLS}")
    if genes > MAX_GENES + _NOT_COUNTS:
        raise too_large(source, "genes", MAX_GENES, "Leave out the genes with the fewest reads.")
    if rows * columns > MAX_ENTRIES:
        raise too_large(source, "counts", MAX_ENTRIES, f"Keep the samples and genes that you need. {_CELLS}")


def check_sheet(source: Source, rows: int, columns: int) -> None:
    cure = "A sample sheet has a row for each sample: is this the table of counts?"
    if columns > MAX_SHEET_COLUMNS:
        raise too_large(source, "columns", MAX_SHEET_COLUMNS, cure)
    if rows * columns > MAX_SHEET_CELLS:
        raise too_large(source, "cells", MAX_SHEET_CELLS, cure)


def check_memory(n_bytes: int) -> None:
    """Raise at once the MemoryError that parsing would end in. The pages are never touched, so this costs nothing."""
    np.empty(n_bytes, np.uint8)


@contextmanager
def within_memory(source: Source) -> Iterator[None]:
    try:
        yield
    except MemoryError:
        raise InputError(
            f"{str(source)!r} is too large for the memory that this process may use. Ask for more memory, or keep only "
            f"the samples and genes that you need. {_CELLS}"
        ) from None
