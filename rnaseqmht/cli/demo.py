"""`rnaseqmht demo`."""

from pathlib import Path

import click

import rnaseqmht as mht
from rnaseqmht.cli import options as shared
from rnaseqmht.cli.folder import possible_files, ranking_files, write_folder
from rnaseqmht.cli.output import check_writable

_ANALYSES = {
    "example": ("~ condition + (1|patient)", ("condition", "treated", "control")),
    "tuch": ("~ tissue + (1|patient)", ("tissue", "tumour", "normal")),
    "arab": ("~ treatment + ar1(time)", ("treatment", "hrcc", "mock")),
}
_MARK = "rnaseqmht_demo"  # the key in `uns` by which a demo knows the results that it may replace


@click.command()
@click.argument("dataset", type=click.Choice(list(_ANALYSES)), default="example")
@click.option("--preset", type=click.Choice(["calibrated", "paper"]), default="calibrated", show_default=True)
@click.option("--out", type=click.Path(path_type=Path), default="rnaseqmht-demo", show_default=True, metavar="DIR")
@shared.overwrite
def demo(dataset: str, preset: str, out: Path, overwrite: bool) -> None:
    """Analyse an example experiment, and write its results and report.

    "example" is simulated. "tuch" (oral tumours) and "arab" (infected Arabidopsis) are the paper's, and are downloaded
    once. The results of an earlier demo are replaced; any others need --overwrite.

    \b
    Examples:
      rnaseqmht demo
      rnaseqmht demo tuch --preset paper
    """
    check_writable(paths := possible_files(out), overwrite or _is_demo(out / "results.h5ad"))
    adata = getattr(mht.datasets, dataset)()
    ranking = mht.rank_genes(adata, *_ANALYSES[dataset], preset=preset)
    click.echo(f"{ranking}\n")
    adata.uns[_MARK] = dataset
    write_folder(out, ranking_files(out, ranking, adata), paths)


def _is_demo(path: Path) -> bool:
    import h5py

    if not (path.is_file() and h5py.is_hdf5(path)):
        return False
    with h5py.File(path) as file:
        return f"uns/{_MARK}" in file
