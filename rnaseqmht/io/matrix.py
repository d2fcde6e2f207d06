"""From a table to counts: which way round it is, and which rows and columns are not counts."""

import re
from dataclasses import dataclass

import numpy as np
import pandas as pd

from rnaseqmht.errors import InputError, listing
from rnaseqmht.io.names import SYMBOL_COLUMNS, names_genes, names_samples, plain_name
from rnaseqmht.io.sheet import Sheet, typed
from rnaseqmht.io.tables import MISSING, Row, Source, read_table, to_numbers

# Columns that may hold numbers and yet are not counts, as `plain_name` spells them.
_ABOUT_GENES = re.compile(
    r"(gene|exonic|exon|transcript|tx|effective|eff|mean)?(length|len|width|size|start|end|stop|strand)(bp|position)?"
    r"|chr|chrom|chromosome(name)?|seqnames?|(percent)?gc(content|percent)?|(n|nbrof)exons|description|taxid"
    r"|(row|grand)?(totals?|sums?|means?|average)(counts?|reads)?|basemean|log2?(fc|foldchange|cpm)|pval(ue)?|padj|fdr"
)
_ABOUT_SAMPLES = re.compile(
    r"(patient|donor|subject|batch|replicate|rep|lane|group|condition|treatment)(id)?"
    r"|time(point)?|day|hour|age|dose|sex|rin|libsize|librarysize|sizefactor|totals?"
)
# The tallies of HTSeq (before version 0.5.4 without "__") and STAR, the end of a GEO matrix, and totals.
_SUMMARY_ROW = (
    r"(__)?(no_feature|ambiguous|too_low_aQual|not_aligned|alignment_not_unique)|!series_matrix_table_end"
    r"|N_(unmapped|multimapping|noFeature|ambiguous)|(Grand )?[Tt]otals?:?|TOTALS?|Sum"
)
_NORMALISED = r"(?:^|[ ._:(-])(?:fpkm|rpkm|tpm|cpm)(?:$|[ ._:)-])"
_MANY = 100  # rows or columns
_LIKE_A_NUMBER = r"[-+]?\d[\d.,\s]*([eE][-+]?\d+)?"
_DATE = r"\d{1,2}-(Mar|Sep|Dec|Oct|Nov|Apr|Feb)|\d{4}-\d\d-\d\d 00:00:00"


@dataclass(frozen=True)
class Counts:
    """What one or more files hold."""

    values: pd.DataFrame  # genes x samples; the samples are named as in the file
    var: pd.DataFrame
    obs: pd.DataFrame | None = None  # what a table with a row for each sample says about them
    lengths: pd.DataFrame | None = None  # genes x samples, effective lengths


def read_count_table(source: Source) -> pd.DataFrame:
    """A file as a table in which ids are text and counts are numbers."""
    return read_table(source, is_header=_is_header, is_text=lambda name: names_genes(name) or names_samples(name))


def _is_header(first: Row, second: Row) -> bool:
    """HTSeq and STAR write no header, and samples can be named by numbers, so the first cell decides."""
    if not first[0] or names_genes(first[0]) or names_samples(first[0]):
        return True
    above, below = (pd.to_numeric(pd.Series(row[1:], dtype=object), errors="coerce").notna() for row in (first, second))
    return not (above.any() and above.equals(below))


def has_header(table: pd.DataFrame) -> bool:
    return not isinstance(table.columns, pd.RangeIndex)


def from_table(
    table: pd.DataFrame, source: Source, sheet: Sheet | None, genes_in: str | None, notes: list[str]
) -> Counts:
    """The counts and annotation in a table that has a header."""
    separator = table.attrs["separator"]
    ids, table = _split_ids(table)
    if (genes_in or _orientation(ids, table, sheet)) == "rows":
        counts = _genes_in_rows(ids, table, source, sheet, notes)
    else:
        notes.append("The table has a row for each sample and a column for each gene.")
        counts = _genes_in_columns(ids, table, source, sheet, notes)
    if separator == ";" and (values := counts.values.to_numpy()).max() < 1000:
        fractions = values[values % 1 > 0]
        if len(fractions) and np.allclose(fractions, fractions.round(3)) and not np.allclose(values, values.round(2)):
            raise InputError(
                f"In {str(source)!r}, the point in {fractions[0]:.3f} may mark thousands. Save the counts without "
                "thousands separators, or with tabs between the columns."
            )
    if len(dates := counts.var.index[counts.var.index.str.fullmatch(_DATE)]):
        notes.append(f"A spreadsheet seems to have turned some gene names into dates: {listing(dates)}.")
    return counts


def _split_ids(table: pd.DataFrame) -> tuple[pd.Index, pd.DataFrame]:
    """The column that names the rows, and the others."""
    names = list(table.columns)
    if not names[0] and len(names) > 2:
        row_numbers = to_numbers(table.iloc[:, 0])
        if row_numbers.iloc[0] in (0, 1) and (row_numbers.diff()[1:] == 1).all() and table.dtypes.iloc[1].kind == "O":
            return _split_ids(table.iloc[:, 1:])
    position = 0
    # The first column names the rows, unless it holds counts or symbols and another has a heading such as "gene_id".
    named = [i for i, name in enumerate(names) if names_genes(name) or names_samples(name)]
    if names[0] and named:
        symbols = plain_name(names[0]) in set(SYMBOL_COLUMNS) - {"name", "gene"}
        if symbols or (0 not in named and to_numbers(table.iloc[:_MANY, 0]).notna().all()):
            position = min(named, key=lambda i: plain_name(names[i]) in SYMBOL_COLUMNS)
    ids = pd.Index(table.iloc[:, position].astype(str), name=names[position])
    return ids, table.iloc[:, [i for i in range(len(names)) if i != position]]


def _orientation(ids: pd.Index, table: pd.DataFrame, sheet: Sheet | None) -> str:
    if names_genes(ids.name) and plain_name(ids.name) not in ("id", "name", "rownames"):
        return "rows"
    if sheet is not None:
        in_header = len(sheet.match(list(table.columns))[1])
        in_rows = len(sheet.match(list(ids))[1]) if in_header < len(sheet.table) else 0
        if in_header != in_rows:
            return "rows" if in_header > in_rows else "columns"
    if max(table.shape) > _MANY:  # the shape is a better guide than "sample" in the corner, which may label the header
        return "columns" if table.shape[1] > len(table) else "rows"
    return "columns" if names_samples(ids.name) else "rows"


def _without_normalised(table: pd.DataFrame, source: Source, notes: list[str]) -> pd.DataFrame:
    """Some tables have each sample's FPKM or TPM beside its counts, or in their place."""
    labelled = np.flatnonzero(table.columns.str.contains(_NORMALISED, case=False))
    found = [i for i in labelled if (to_numbers(table.iloc[:, i]) % 1 > 0).any()]
    if not found:
        return table
    names, table = listing(table.columns[found], 3), table.iloc[:, np.setdiff1d(range(table.shape[1]), found)]
    if _is_annotation(table, _ABOUT_GENES).all():
        raise InputError(f"{str(source)!r} has normalised values ({names}), but the model needs raw counts.")
    notes.append(f"Left out the columns of normalised values: {names}.")
    return table


def _genes_in_rows(ids: pd.Index, table: pd.DataFrame, source: Source, sheet: Sheet | None, notes: list[str]) -> Counts:
    table = _without_normalised(without_summary_rows(table.set_axis(ids), source, notes), source, notes)
    is_sample = ~_is_annotation(table, _ABOUT_GENES) & ~np.array([names_genes(name) for name in table.columns], bool)
    chosen = is_sample
    if sheet is not None:
        _refuse_repeats(table.columns[is_sample], source)
        listed = np.isin(np.arange(table.shape[1]), list(sheet.match(list(table.columns))[1]))
        is_sample = is_sample | listed
        chosen = listed if listed.sum() == len(sheet.table) else is_sample  # a sample that is left out may be faulty
        if len(unlisted := table.columns[is_sample & ~chosen]):
            notes.append(f"Left out, as they are not in the sample sheet: {listing(unlisted)}.")
    var = table.loc[:, ~is_sample & ~table.columns.duplicated() & (table.columns != "")]
    if len(var.columns):
        notes.append(f"Read as annotation, not as samples: {listing(var.columns, 12)}.")
    _refuse_repeats(table.columns[chosen], source)
    return Counts(numbers(table.loc[:, chosen], source), var)


def _genes_in_columns(
    ids: pd.Index, table: pd.DataFrame, source: Source, sheet: Sheet | None, notes: list[str]
) -> Counts:
    table = table.set_axis(ids)[~ids.str.fullmatch(_SUMMARY_ROW)]
    _refuse_repeats(table.index, source)
    about = _is_annotation(table, _ABOUT_SAMPLES) & ~(table.columns.str.isupper() & (table.dtypes != "O").to_numpy())
    about |= table.columns.isin(list(sheet.keys) if sheet else [])
    if about.any():
        notes.append(f"Read as describing the samples, not as genes: {listing(table.columns[about], 12)}.")
    values = without_summary_rows(numbers(table.loc[:, ~about], source).T, source, notes)
    obs = table.loc[:, about & ~table.columns.duplicated()].astype("string").fillna("").astype(object)
    return Counts(values, values[[]], typed(obs, notes))


def _is_annotation(table: pd.DataFrame, usual: re.Pattern[str]) -> np.ndarray:
    """Columns with a usual name, or mostly of words. One with a few bad cells is counts, and is refused later."""
    found = np.array([usual.fullmatch(plain_name(name)) is not None for name in table.columns], bool)
    for i in np.flatnonzero([dtype.kind not in "iuf" for dtype in table.dtypes]):
        cells = table.iloc[:, i]
        cells = cells[~cells.isin(MISSING)]
        found[i] |= cells.str.fullmatch(_LIKE_A_NUMBER).mean() < 0.5
    return found


def without_summary_rows(table: pd.DataFrame, source: Source, notes: list[str]) -> pd.DataFrame:
    """A table of genes, without the rows that are not genes."""
    summary = table.index.str.fullmatch(_SUMMARY_ROW)
    if summary.any():
        notes.append(f"Dropped the rows that are not genes: {listing(table.index[summary])}.")
        table = table[~summary]
    if len(blank := np.flatnonzero(table.index == "")):
        place = f"after {table.index[blank[0] - 1]!r}" if blank[0] else "below the header"
        raise InputError(f"In {str(source)!r}, the row {place} has no gene id. Give it one, or remove it.")
    return table


def numbers(table: pd.DataFrame, source: Source) -> pd.DataFrame:
    """The same table as finite numbers, or an error that names the first cell that is not one."""
    if table.empty:
        raise InputError(f"{str(source)!r} has no counts. Expected one header row, then gene ids beside numbers.")
    values = table.apply(to_numbers) if any(dtype.kind not in "iuf" for dtype in table.dtypes) else table
    if not (finite := np.isfinite(values.to_numpy())).all():
        row, column = np.argwhere(~finite)[0]
        cell = table.iat[row, column]
        raise InputError(
            f"In {str(source)!r}, row {table.index[row]!r} of column {table.columns[column]!r} is "
            f"{'empty' if pd.isna(cell) or cell == '' else repr(str(cell))}, which is not a count "
            f"(cells like it: {(~finite).sum():,}). Below one header row, every count must be a plain number, with no "
            "thousands separators and with 0 for no reads."
        )
    return values


def _refuse_repeats(samples: pd.Index, source: Source) -> None:
    if (samples == "").any():
        raise InputError(f"In {str(source)!r}, a sample has no name. The table needs one header row that names each.")
    if samples.has_duplicates:
        raise InputError(
            f"In {str(source)!r}, more than one sample is named {listing(samples[samples.duplicated()].unique())}. "
            "The table needs one header row, with a different name for each sample."
        )
