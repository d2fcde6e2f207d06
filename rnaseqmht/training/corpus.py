"""A folder of real studies to learn from.

It has a folder for each species. That holds ``genes.tsv.gz``, with the columns ``ensembl``, ``entrez`` and ``symbol``,
and a folder for each study with ``counts.tsv.gz``, genes by samples, and ``samples.tsv``, with a column ``group``.
"""

from functools import lru_cache
from pathlib import Path

import pandas as pd
from anndata import AnnData

from rnaseqmht.errors import InputError


def study_folders(corpus: Path, species: str = "*") -> list[Path]:
    folders = sorted(sheet.parent for sheet in corpus.glob(f"{species}/*/samples.tsv"))
    if not folders:
        raise InputError(f"There are no studies in {corpus / species}. Each needs counts.tsv.gz and samples.tsv.")
    return folders


def read_sheet(folder: Path) -> pd.DataFrame:
    return pd.read_csv(folder / "samples.tsv", sep="\t", index_col=0, dtype=str).rename(index=str)


@lru_cache(maxsize=2)
def read_study(folder: Path) -> AnnData:
    """Callers share the result, so they must not change it."""
    counts = pd.read_csv(folder / "counts.tsv.gz", sep="\t", index_col=0, dtype={0: str})
    samples = read_sheet(folder)
    return AnnData(counts[samples.index].T.to_numpy(), obs=samples, var=counts[[]].rename(index=str))


def read_synonyms(species_folder: Path) -> pd.DataFrame:
    return pd.read_csv(species_folder / "genes.tsv.gz", sep="\t", dtype=str)[["ensembl", "symbol", "entrez"]]
