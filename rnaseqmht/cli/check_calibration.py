"""`rnaseqmht check-calibration`."""

from pathlib import Path
from typing import Any

import click

import rnaseqmht as mht
from rnaseqmht.cli import options as shared
from rnaseqmht.cli.output import check_table_writable, input_files, write_table
from rnaseqmht.cli.request import analysis_arguments, one_test, read_experiment


@click.command(no_args_is_help=True)
@shared.experiment
@shared.repeats
@click.option("--out", type=click.Path(path_type=Path), metavar="FILE", help="Write the power table (.tsv or .csv).")
@shared.overwrite
def check_calibration(design: str, out: Path | None, overwrite: bool, **options: Any) -> None:
    """Measure false discoveries and power on your own counts.

    Removes the tested effect, plants known effects, and runs the analysis again. It takes the inputs and options of
    "rank"; to have the result in the report, use "rank --check-calibration".

    \b
    Example:
      rnaseqmht check-calibration counts.tsv --samples samples.csv --design "~ tissue + (1|patient)" \\
          --contrast tissue tumour normal --out power.tsv
    """
    arguments = one_test(options) | analysis_arguments(options) | shared.given(options, "repeats", "seed")
    if out:
        check_table_writable(out, overwrite, input_files(options))
    result = mht.check_calibration(read_experiment(options), design, **arguments)
    click.echo(result)
    if out:
        write_table(result.power.reset_index() if any(result.power.index.names) else result.power, out)
