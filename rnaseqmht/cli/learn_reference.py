"""`rnaseqmht learn-reference`."""

from pathlib import Path
from typing import Any

import click

import rnaseqmht as mht
from rnaseqmht.cli import options as shared
from rnaseqmht.cli.output import check_writable, input_files
from rnaseqmht.cli.request import read_experiment


@click.command(no_args_is_help=True)
@shared.sources
@click.option("--design", required=True, metavar="FORMULA", help='What is not a replicate: "~ group", or "~ 1".')
@shared.reading
@shared.jobs
@click.option("--out", required=True, type=click.Path(path_type=Path), metavar="FILE", help="A .safetensors file.")
@shared.overwrite
def learn_reference(design: str, out: Path, overwrite: bool, **options: Any) -> None:
    """Learn how much each gene varies, from an earlier experiment.

    Give the result to "rank --reference", for later experiments with few samples of the same tissue. It holds no
    counts and no sample names.

    \b
    Example:
      rnaseqmht learn-reference earlier.tsv --samples earlier.csv --design "~ group" --out liver.safetensors
    """
    check_writable([out], overwrite, input_files(options))
    arguments = shared.given(options, "n_jobs", *["layer"] * (not options["pseudobulk"]))
    reference = mht.learn_reference(read_experiment(options, needs_sheet=False), design, **arguments)
    reference.save(out)
    click.echo(f"Wrote {out}: a reference for {len(reference.features):,} genes, from {reference.source}.")
