"""Real experiments as AnnData, from a folder with NAME/counts.tsv.gz and NAME/samples.tsv.

The training corpus is in corpus/human and corpus/mouse, each with a table of genes, genes.tsv.gz.
"""

from collections.abc import Iterator
from functools import cache
from pathlib import Path

import anndata
import pandas as pd


@cache
def _symbols(folder: Path) -> dict[str, str]:
    tables = (pd.read_csv(path, sep="\t", dtype=str) for path in sorted(folder.glob("corpus/*/genes.tsv.gz")))
    genes = pd.concat(tables).dropna(subset="symbol")
    return {
        gene: symbol for key in ("entrez", "ensembl") for gene, symbol in zip(genes[key], genes.symbol, strict=True)
    }


def read(folder: Path, name: str) -> anndata.AnnData:
    """With symbols for human and mouse genes."""
    sheet = pd.read_csv(folder / name / "samples.tsv", sep="\t", index_col=0).rename(index=str)
    counts = pd.read_csv(folder / name / "counts.tsv.gz", sep="\t", index_col=0, dtype={0: str})[sheet.index]
    var = pd.DataFrame({"symbol": [_symbols(folder).get(gene, gene) for gene in counts.index]}, counts.index)
    return anndata.AnnData(counts.T.to_numpy(), obs=sheet, var=var)


def corpus(folder: Path) -> Iterator[tuple[str, anndata.AnnData]]:
    for path in sorted(folder.glob("corpus/*/*/samples.tsv")):
        yield path.parent.name, read(folder, str(path.parent.relative_to(folder)))
