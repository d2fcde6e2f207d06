"""Where results go: checked before the work, and written whole after it."""

from __future__ import annotations

import os
import re
from collections.abc import Iterable
from contextlib import ExitStack
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from rnaseqmht.errors import InputError, listing
from rnaseqmht.files import atomic

if TYPE_CHECKING:
    import pandas as pd
    from anndata import AnnData

    from rnaseqmht.results.ranking import Ranking

RESULTS = ("results.tsv", "results.h5ad", "report.html")


def check_writable(paths: Iterable[Path], overwrite: bool, inputs: Iterable[str | Path | None] = ()) -> None:
    """Refuse files that could not be written, or whose writing would lose something."""
    paths = list(paths)
    sources = {Path(source).resolve() for source in inputs if source}
    for path in paths:
        folder = next(parent for parent in path.absolute().parents if parent.exists())
        if path.resolve() in sources:
            raise InputError(f"{str(path)!r} is an input, and would be replaced. Choose another --out.")
        if path.is_dir() or not folder.is_dir() or not os.access(folder, os.W_OK | os.X_OK):
            cause = "is a folder" if path.is_dir() else f"is under {str(folder)!r}, which is not a writable folder"
            raise InputError(f"Cannot write {str(path)!r}: it {cause}. Choose another --out.")
    if not overwrite and (earlier := [path for path in paths if path.exists()]):
        raise InputError(f"Earlier results are in the way: {listing(earlier, 3)}. Add --overwrite, or change --out.")


def input_files(options: dict[str, Any]) -> list[str | Path | None]:
    names = ("samples", "annotation", "tx2gene", "control_genes", "genes", "network")
    return [*options["counts"], *map(options.get, names)]


def folder_names(levels: Iterable[str]) -> dict[str, str]:
    """A different, harmless folder name for each level, also where file names ignore case."""
    names: dict[str, str] = {}
    for level in sorted(levels):
        name = re.sub(r"[^\w+-]+", "_", level).strip("_")[:60] or "_"
        while name.casefold() in map(str.casefold, names.values()):
            name += "_"
        names[level] = name
    return names


def write_results(folder: Path, ranking: Ranking, adata: AnnData, calibration: Any = None) -> None:
    """Write all of `RESULTS` or, if one fails, none. The ranking is added to `adata`."""
    from rnaseqmht.results.storage import DEFAULT_KEY

    folder.mkdir(parents=True, exist_ok=True)
    adata.uns.pop(DEFAULT_KEY, None)  # scanpy's results under this key remain in the input file
    ranking.add_to(adata)
    with ExitStack() as stack:
        table, h5ad, report = (stack.enter_context(atomic(folder / name)) for name in RESULTS)
        ranking.write(table)
        _write_h5ad(adata, h5ad)
        ranking.report(report, calibration=calibration)
    click.echo(f"Wrote {', '.join(RESULTS)} in {folder}", err=True)


def _write_h5ad(adata: AnnData, path: Path) -> None:
    import anndata

    # HDF5 reads "/" as a path, and sheets have columns such as "dose (mg/kg)".
    adata.obs.columns = [str(name).replace("/", "_") for name in adata.obs.columns]
    with anndata.settings.override(allow_write_nullable_strings=True):
        adata.write_h5ad(path)


def check_table_writable(path: Path, overwrite: bool, inputs: Iterable[str | Path | None]) -> None:
    if not path.name.lower().removesuffix(".gz").endswith((".tsv", ".txt", ".csv")):
        raise InputError(f"--out must name a file that ends in .tsv or .csv, with or without .gz, not {str(path)!r}.")
    check_writable([path], overwrite, inputs)


def write_table(table: pd.DataFrame, path: Path) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    with atomic(path) as temporary:
        is_csv = path.name.lower().removesuffix(".gz").endswith(".csv")
        table.to_csv(temporary, sep="," if is_csv else "\t", index=False, na_rep="NA")
    click.echo(f"Wrote {path}", err=True)
