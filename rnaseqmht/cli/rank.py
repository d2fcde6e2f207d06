"""`rnaseqmht rank`."""

from pathlib import Path
from typing import Any

import click

import rnaseqmht as mht
from rnaseqmht.cli import options as shared
from rnaseqmht.cli.output import RESULTS, check_writable, folder_names, input_files, write_results
from rnaseqmht.cli.request import analysis_arguments, gene_list, read_experiment
from rnaseqmht.errors import unknown


@click.command(no_args_is_help=True)
@shared.experiment
@click.option("--by", metavar="COLUMN", help="Rank separately for each level, such as each cell type, in subfolders.")
@click.option("--genes", type=shared.FILE, help="With --engine pymc, recompute only these genes, one a line.")
@click.option("--check-calibration", is_flag=True, help="Add a check of false discoveries and power to the report.")
@shared.repeats
@click.option("--out", type=click.Path(path_type=Path), default="rnaseqmht-results", show_default=True, metavar="DIR")
@shared.overwrite
def rank(design: str, out: Path, overwrite: bool, check_calibration: bool, **options: Any) -> None:
    """Rank genes by their evidence of a change.

    COUNTS is an h5ad or zarr; a table (CSV, TSV, xlsx, GCT, featureCounts, nf-core); or the files or folder of HTSeq,
    STAR, salmon, kallisto or RSEM. Writes results.tsv, results.h5ad and report.html.

    \b
    Examples:
      # Paired samples
      rnaseqmht rank counts.tsv --samples samples.csv --design "~ tissue + (1|patient)" \\
          --contrast tissue tumour normal --out results
    \b
      # Any difference between two strains' time courses, from salmon
      rnaseqmht rank salmon/ --tx2gene genes.gtf --samples samples.csv \\
          --design "~ strain * C(minute)" --term strain:minute --out results
    \b
      # Single cells, with one ranking for each cell type
      rnaseqmht rank cells.h5ad --pseudobulk donor --pseudobulk condition --by cell_type \\
          --design "~ condition + (1|donor)" --contrast condition stim ctrl --out results
    """
    arguments, by = analysis_arguments(options), options["by"]
    arguments |= shared.given(options, "seed")
    if (checking := shared.given(options, "repeats")) and not check_calibration:
        raise click.UsageError("--repeats needs --check-calibration.")
    genes = gene_list(options["genes"]) if options["genes"] else None

    def check(folders: list[Path]) -> None:
        check_writable((folder / name for folder in folders for name in RESULTS), overwrite, input_files(options))

    check([out])
    adata = read_experiment(options)
    if by is None:
        folders = {"": out}
        rankings = {"": mht.rank_genes(adata, design, genes=genes, **arguments)}
    else:
        if by not in adata.obs:
            raise unknown("column", by, adata.obs.columns)
        levels = adata.obs[by].dropna().astype(str).unique()
        folders = {level: out / name for level, name in folder_names(levels).items()}
        check(list(folders.values()))
        rankings = mht.rank_genes(adata, design, by=by, genes=genes, **arguments)
    for level, ranking in rankings.items():
        samples = adata if by is None else adata[adata.obs[by].astype(str) == level].copy()
        click.echo(f"{by}: {level}\n{ranking}\n" if by else f"{ranking}\n")
        calibration = mht.check_calibration(samples, design, **arguments, **checking) if check_calibration else None
        if calibration is not None:
            click.echo(f"{calibration}\n")
        check([folders[level]])  # another run may have finished meanwhile
        write_results(folders[level], ranking, samples, calibration)
