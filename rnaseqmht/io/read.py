"""`read_counts`: from the files that a pipeline wrote to an AnnData."""

import glob
import os
from collections.abc import Iterable, Iterator
from dataclasses import replace
from itertools import chain
from pathlib import Path
from typing import Literal

import anndata
import numpy as np
import pandas as pd

from rnaseqmht.counts.validate import NOTES, SHEET_ORDER
from rnaseqmht.errors import InputError, listing, near_matches, unknown
from rnaseqmht.io import per_sample, transcripts
from rnaseqmht.io.annotation import annotated, storable
from rnaseqmht.io.matrix import Counts, from_table, has_header, read_count_table
from rnaseqmht.io.names import sample_name
from rnaseqmht.io.sheet import Sheet
from rnaseqmht.io.tables import Source, split_worksheet

# The files of samples in a folder. The first pattern that finds any is used.
_IN_FOLDER = (
    "quant.sf*", "*/quant.sf*", "abundance.tsv*", "*/abundance.tsv*", "*.genes.results*", "*/*.genes.results*",
    "*ReadsPerGene.out.tab*", "*/*ReadsPerGene.out.tab*", "*htseq*", "*count*",
)  # fmt: skip


def read_counts(
    paths: Source | Iterable[Source],
    samples: Source | pd.DataFrame | None = None,
    *,
    tx2gene: Source | pd.DataFrame | None = None,
    annotation: Source | pd.DataFrame | None = None,
    strand: Literal["unstranded", "forward", "reverse"] | None = None,
    genes_in: Literal["rows", "columns"] | None = None,
) -> anndata.AnnData:
    """Read raw counts, in whichever format they come, and join them to a sample sheet.

    Parameters
    ----------
    paths
        An h5ad file or zarr store; a table (CSV, TSV, xlsx, GCT, featureCounts, nf-core, GEO), gzipped or not; or one
        file for each sample (HTSeq, STAR, salmon, kallisto, RSEM), given as a list, a pattern such as ``"star/*.tab"``
        or their folder. ``"book.xlsx#counts"`` names a worksheet.
    samples
        The sample sheet, as a file or a DataFrame. It is joined by name, never by position. Every sample that it lists
        must have counts; samples that it does not list are left out.
    tx2gene
        For salmon and kallisto: a table of transcript and gene ids, or a GTF or GFF3 file.
    annotation
        Symbols and other facts about the genes, as for `annotate`.
    strand
        For STAR: the column to use. By default it follows from the share of reads on each strand.
    genes_in
        Which way round a table is. By default it follows from the sample sheet, the headings or the shape.

    Returns
    -------
    AnnData
        Samples x genes. `obs` is the sample sheet, and `var` the annotation, with ``symbol`` where symbols are known.
        ``layers["length"]`` holds the effective lengths from a transcript quantifier, which `fit` uses as offsets.
        ``uns["rnaseqmht_read"]`` lists, in sentences, the choices that were made.

    Examples
    --------
    >>> import tempfile, rnaseqmht as mht
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     _ = Path(folder, "counts.csv").write_text("gene_id,Length,a,b\\nTP53,2512,10,30\\nMYC,3721,0,4\\n")
    ...     adata = mht.read_counts(f"{folder}/counts.csv", pd.DataFrame({"sample": ["b", "a"], "dose": [5, 0]}))
    >>> adata.obs["dose"].to_dict(), adata.X.tolist()
    ({'a': 0, 'b': 5}, [[10, 0], [30, 4]])
    >>> adata.uns["rnaseqmht_read"]
    ["Read as annotation, not as samples: 'Length'."]
    """
    if strand not in (None, *per_sample.STRANDS):
        raise unknown("strand", strand, per_sample.STRANDS)
    if genes_in not in (None, "rows", "columns"):
        raise unknown("value of genes_in", genes_in, ["rows", "columns"])
    files = find_files(paths)
    sheet = None if samples is None else Sheet(samples)
    notes: list[str] = []
    if any(map(is_anndata, files)):
        adata = _read_anndata(files)
        names, notes = list(adata.obs_names), list(adata.uns.get(NOTES, []))
    else:
        counts = _read_tables(files, sheet, tx2gene, strand, genes_in, notes)
        adata, names = _as_anndata(counts, notes), list(counts.values.columns)
    if sheet is not None:
        if len(sheet.match(names)[1]) < len(sheet.table):  # the files may be told apart by their folders alone
            names = max(names, list(adata.obs_names), key=lambda spelling: len(sheet.match(spelling)[1]))
        kept, obs = sheet.join(names, notes)
        adata.uns[SHEET_ORDER] = list(obs.index[np.argsort(list(sheet.match(names)[1].values()))])
        if len(kept) < adata.n_obs:
            adata = adata[kept].copy()
        adata.obs = pd.concat([adata.obs.drop(columns=obs.columns, errors="ignore").set_axis(obs.index), obs], axis=1)
        if adata.obs.index.name in adata.obs.columns:
            adata.obs.index.name = None
    adata.var = storable(adata.var) if annotation is None else annotated(adata.var, annotation)
    adata.uns[NOTES] = list(dict.fromkeys(notes))
    return adata


def is_anndata(source: Source) -> bool:
    return Path(source).suffix.lower() in (".h5ad", ".zarr")


def find_files(paths: Source | Iterable[Source]) -> list[Source]:
    """The files that some paths, patterns and folders stand for."""
    if isinstance(paths, pd.DataFrame | anndata.AnnData):
        raise InputError(
            "read_counts takes the paths of files. An AnnData needs no reading; from a DataFrame of genes by samples, "
            "make one with anndata.AnnData(counts.T, obs=sheet.loc[counts.columns])."
        )
    files: list[Source] = []
    for source in [paths] if isinstance(paths, str | os.PathLike) else paths:
        path, worksheet = split_worksheet(source)
        found = [path] if path.exists() else sorted(map(Path, glob.glob(str(path))))  # noqa: PTH207
        if not found:
            near = near_matches(path.name, (file.name for file in path.parent.glob("*")))
            raise InputError(f"There is no file {str(path)!r}." + (f" Did you mean {listing(near)}?" if near else ""))
        for path in found:
            files += [source] if worksheet else _in_folder(path) if path.is_dir() and not is_anndata(path) else [path]
    if not files:
        raise InputError("No files of counts were given.")
    return files


def _in_folder(folder: Path) -> list[Path]:
    if any(folder.glob("*matrix.mtx*")):
        raise InputError(
            f"{str(folder)!r} holds single cells from 10x. Read them with scanpy.read_10x_mtx, say in `obs` which "
            "sample each cell is from, and sum them with rnaseqmht.pseudobulk."
        )
    for pattern in _IN_FOLDER:
        if found := [file for file in sorted(folder.glob(pattern)) if file.is_file() and file.suffix != ".summary"]:
            return [file for file in found if not file.name.startswith(".")]
    raise InputError(f"Found no files of counts in the folder {str(folder)!r}. Name the files, as in '{folder}/*.txt'.")


def _read_anndata(files: list[Source]) -> anndata.AnnData:
    if len(files) > 1:
        raise InputError("Give one h5ad file or zarr store. anndata.concat joins several.")
    path = Path(files[0])
    try:
        return anndata.read_zarr(path) if path.is_dir() else anndata.read_h5ad(path)
    except (OSError, KeyError, TypeError, ValueError) as error:
        raise InputError(f"Cannot read {str(path)!r} as an AnnData: {error}.") from error


def _read_tables(
    files: list[Source],
    sheet: Sheet | None,
    tx2gene: Source | pd.DataFrame | None,
    strand: str | None,
    genes_in: str | None,
    notes: list[str],
) -> Counts:
    if len(twice := pd.Index(map(str, files))[pd.Index(map(str, files)).duplicated()]):
        raise InputError(f"{listing(twice)} is given more than once.")
    first = read_count_table(files[0])
    # One at a time, since a thousand tables of transcripts do not fit in memory.
    tables: Iterator[tuple[Source, pd.DataFrame]] = chain(
        [(files[0], first)], ((file, read_count_table(file)) for file in files[1:])
    )
    if transcripts.quantifier(first):
        return transcripts.from_quantifier(tables, tx2gene, notes)
    if tx2gene is not None:
        raise InputError(f"tx2gene is for the files of salmon and kallisto, and {str(files[0])!r} is not one.")
    parts, star = [], {}
    for file, table in tables:
        if per_sample.is_star(table):
            star[file] = per_sample.from_star(table, file, notes)
        elif transcripts.quantifier(table):
            raise InputError(f"{str(file)!r} is from a transcript quantifier, and the first file is not.")
        elif not has_header(table):
            parts.append(per_sample.from_htseq(table, file, notes))
        else:
            parts.append(from_table(table, file, sheet if len(files) == 1 else None, genes_in, notes))
    if star and parts:
        raise InputError(f"Only some of the files are STAR's ({listing(star, 3)}). Count every sample in one way.")
    if len(files) == 1 and parts:
        return _with_nfcore_lengths(parts[0], Path(files[0]), notes)
    return _side_by_side(per_sample.on_one_strand(star, strand, notes) if star else parts, files)


def _with_nfcore_lengths(counts: Counts, file: Path, notes: list[str]) -> Counts:
    """nf-core/rnaseq writes the effective lengths beside the counts."""
    beside = file.with_name(file.name.replace("merged.gene_counts.tsv", "merged.gene_lengths.tsv"))
    if beside == file or not beside.exists():
        return counts
    lengths = from_table(read_count_table(beside), beside, None, "rows", []).values
    if not (lengths.index.equals(counts.values.index) and counts.values.columns.isin(lengths.columns).all()):
        raise InputError(
            f"{str(beside)!r} has other genes or samples than {file.name!r}. Move it, if it is not theirs."
        )
    notes.append(f"Effective lengths from {beside.name} are used as offsets.")
    return replace(counts, lengths=transcripts.complete_lengths(lengths[counts.values.columns], 1))


def _side_by_side(parts: list[Counts], files: list[Source]) -> Counts:
    genes = parts[0].values.index
    columns = []
    for file, part in zip(files, parts, strict=True):
        if part.values.index.equals(genes):
            columns.append(part.values)
        elif len(odd := genes.symmetric_difference(part.values.index)) or not part.values.index.is_unique:
            raise InputError(
                f"{str(file)!r} and {str(files[0])!r} differ in their genes: {listing(odd) or 'some are repeated'}. "
                "Count every sample against the same annotation, and give no other files."
            )
        else:
            columns.append(part.values.loc[genes])
    values = pd.concat(columns, axis=1)
    if values.columns.has_duplicates:
        if values.shape[1] > len(files):
            twice = values.columns[values.columns.duplicated()].unique()
            raise InputError(f"More than one file has a sample named {listing(twice)}. Give each its own name.")
        values.columns = [str(file) for file in files]  # one sample a file, under a heading such as "count"
    described = [part.obs for part in parts if part.obs is not None]
    return Counts(values, parts[0].var, pd.concat(described) if len(described) == len(parts) else None)


def _as_anndata(counts: Counts, notes: list[str]) -> anndata.AnnData:
    given = list(counts.values.columns)
    spellings = ([sample_name(name) for name in given], [Path(name).parent.name for name in given], given)
    names = pd.Index(next(s for s in spellings if all(s) and len(set(s)) == len(s)), name="sample")
    values = counts.values.to_numpy().T
    whole = values.dtype.kind in "iu" or (np.abs(values).max() < 2**53 and not (values % 1).any())
    if counts.var.index.has_duplicates:
        repeated = counts.var.index[counts.var.index.duplicated()].unique()
        notes.append(f"Genes that have more than one row are kept apart: {listing(repeated)}.")
    return anndata.AnnData(
        np.array(values, dtype=np.int64 if whole else np.float64, order="C"),
        obs=pd.DataFrame(index=names) if counts.obs is None else counts.obs.set_axis(names),
        var=counts.var.rename_axis(index=None if "gene_id" in counts.var else "gene_id", columns=None),
        layers={} if counts.lengths is None else {"length": np.array(counts.lengths.T, dtype=np.float64, order="C")},
    )
