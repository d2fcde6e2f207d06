"""`rnaseqmht check-samples`."""

from functools import partial
from pathlib import Path
from typing import Any

import click

import rnaseqmht as mht
from rnaseqmht.cli import options as shared
from rnaseqmht.cli.output import check_writable, input_files, write_files
from rnaseqmht.cli.request import read_experiment

FILES = "samples.html", "sample_checks.tsv", "sheet_columns.tsv"


@click.command(no_args_is_help=True)
@shared.sources
@click.option("--design", metavar="FORMULA", help="The formula that you mean to fit.  [default: check every column]")
@shared.reading
@click.option("--out", type=click.Path(path_type=Path), metavar="DIR", help="Write a report and tables here.")
@shared.overwrite
def check_samples(design: str | None, out: Path | None, overwrite: bool, **options: Any) -> None:
    """Look for swapped, duplicated and poor samples.

    It reads the inputs of "rank", prints what stands out, and changes nothing.

    \b
    Example:
      rnaseqmht check-samples counts.tsv --samples samples.csv --design "~ tissue + (1|patient)" --out checks
    """
    from rnaseqmht.files import write_delimited

    paths = [out / name for name in FILES] if out else []
    check_writable(paths, overwrite, input_files(options))
    layer = None if options["pseudobulk"] else options["layer"]
    checks = mht.check_samples(read_experiment(options, needs_sheet=design is not None), design, layer=layer)
    click.echo(checks)
    if paths:
        tables = checks.table.rename_axis("sample").reset_index(), checks.columns.reset_index()
        writers = [partial(write_delimited, table, separator="\t", index=False, na_rep="NA") for table in tables]
        write_files(dict(zip(paths, [checks.report, *writers], strict=True)))
        click.echo(f"Wrote {paths[0]} and its tables", err=True)
