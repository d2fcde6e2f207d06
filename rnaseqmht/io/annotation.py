"""Gene symbols and other annotation."""

from __future__ import annotations

from typing import TYPE_CHECKING

import pandas as pd

from rnaseqmht.errors import InputError, listing
from rnaseqmht.io.gtf import ALIASES, is_gtf, read_gtf
from rnaseqmht.io.limits import Source
from rnaseqmht.io.names import SYMBOL_COLUMNS, look_up, names_genes, plain_name, without_version
from rnaseqmht.io.tables import read_table

if TYPE_CHECKING:
    from anndata import AnnData


def symbols(var: pd.DataFrame) -> pd.Series:
    """Each gene's symbol, from the column that holds them under any usual name. A gene without one keeps its id.

    Examples
    --------
    >>> symbols(pd.DataFrame({"gene_name": ["TP53", None]}, index=["g1", "g2"])).tolist()
    ['TP53', 'g2']
    """
    ids = pd.Series(var.index.astype(str), index=var.index, name="symbol")
    column = symbol_column(var)
    if column is None:
        return ids
    found = var.iloc[:, column].astype("string").str.strip().fillna("")
    return ids.where(found.isin(["", "NA", "nan", "None", "-"]).to_numpy(), found.to_numpy(dtype=object))


def symbol_column(var: pd.DataFrame) -> int | None:
    """The position of the column of symbols, if there is one."""
    names = [plain_name(column) for column in var.columns]
    return next((names.index(name) for name in SYMBOL_COLUMNS if name in names), None)


def annotate(adata: AnnData, annotation: Source | pd.DataFrame) -> AnnData:
    """A copy of `adata` whose `var` has the genes' symbols and whatever else the annotation says of them.

    Parameters
    ----------
    adata
        Samples x genes. It is not changed.
    annotation
        A GTF or GFF3 file, gzipped or not, which gives ``symbol``, ``biotype`` and ``chromosome``; or a table (a file
        or a DataFrame) with the genes' ids in any column. The versions of Ensembl and RefSeq ids do not matter.

    Returns
    -------
    AnnData
        The same genes in the same order. A gene that the annotation lacks keeps what `var` had, and its id as symbol.

    Examples
    --------
    >>> import anndata, numpy as np, rnaseqmht as mht
    >>> adata = anndata.AnnData(np.ones((1, 2)), var=pd.DataFrame(index=["ENSG00000141510.18", "novel"]))
    >>> table = pd.DataFrame({"id": ["ENSG00000141510"], "Gene name": ["TP53"]})
    >>> mht.annotate(adata, table).var["symbol"].tolist()
    ['TP53', 'novel']
    """
    from rnaseqmht.counts.validate import frame_in_memory

    var = annotated(frame_in_memory(adata.var), annotation)
    adata = adata.to_memory() if adata.isbacked or not isinstance(adata.var, pd.DataFrame) else adata.copy()
    adata.var = var
    return adata


def annotated(var: pd.DataFrame, annotation: Source | pd.DataFrame) -> pd.DataFrame:
    """`var` with the columns of the annotation."""
    unwanted = [""]
    if isinstance(annotation, pd.DataFrame):
        table = annotation.reset_index(drop=isinstance(annotation.index, pd.RangeIndex), allow_duplicates=True)
    elif is_gtf(annotation):
        table, unwanted = read_gtf(annotation), ALIASES
    else:
        ids = set(without_version(var.index))
        table = read_table(
            annotation,
            is_header=lambda first, _: any(map(names_genes, first)) or ids.isdisjoint(without_version(pd.Index(first))),
        ).rename(columns={0: "gene_id", 1: "symbol"})
    table = table.loc[:, ~table.columns.duplicated()].rename(columns=str)
    # Entrez ids in a column with gaps are floats, and 7157.0 must match "7157".
    keys = {column: pd.Index(table[column].convert_dtypes().astype(str)) for column in table}
    known = without_version(var.index)
    overlap = {column: known.isin(without_version(keys[column])).sum() for column in table}
    if not any(overlap.values()):
        first = table.drop(columns=unwanted, errors="ignore").head(1).to_numpy().ravel()
        raise InputError(
            f"The annotation has none of these genes: {listing(var.index, 3)}. Its first row is "
            f"{listing(first)}. Use one for the same species and kind of id."
        )
    key = max(overlap, key=overlap.__getitem__)
    found = look_up(var.index, table.drop(columns=[key, *unwanted], errors="ignore").set_axis(keys[key])).replace(
        "", None
    )
    found = found.dropna(axis=1, how="all").set_axis(range(len(var)))
    old = var.assign(symbol=symbols(var).to_numpy()).set_axis(found.index)
    if (column := symbol_column(found)) is not None:
        found = found.rename(columns={found.columns[column]: "symbol"})
    for name in found:
        old[name] = found[name].astype(object).where(found[name].notna(), old[name]) if name in old else found[name]
    return storable(old.set_axis(var.index))


def storable(var: pd.DataFrame) -> pd.DataFrame:
    """`var` with a symbol for every gene where any is known, and with columns that an h5ad file can hold."""
    var = var.infer_objects().rename(columns=lambda name: str(name).replace("/", "_"))
    text = [name for name in var if var[name].dtype.kind == "O" and var[name].dtype != "category"]
    var = var.assign(**{name: var[name].astype("string").fillna("").astype(str) for name in text})
    if symbol_column(var) is not None:
        var["symbol"] = symbols(var).to_numpy()
    return var.rename_axis(None) if var.index.name in var.columns else var
