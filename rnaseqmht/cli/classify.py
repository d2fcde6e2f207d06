"""`rnaseqmht classify`."""

from __future__ import annotations

import sys
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

import rnaseqmht as mht
from rnaseqmht.cli import options as shared
from rnaseqmht.cli.output import check_table_writable, write_table
from rnaseqmht.errors import InputError, listing, unknown

if TYPE_CHECKING:
    import pandas as pd


@click.command(no_args_is_help=True)
@click.argument("table")
@click.option("--pvalues", metavar="COLUMN", help="The column of unadjusted p-values.")
@click.option("--log-bf", metavar="COLUMN", help="The column of natural-log Bayes factors, alternative over null.")
@click.option(
    "--method",
    metavar="NAME",
    help="calibrated (the default), paper, paper_pvalues, uncorrected, bonferroni, holm, bh, by or storey.",
)
@shared.calls
@click.option("--out", type=click.Path(path_type=Path), metavar="FILE", help=".tsv or .csv.  [default: print it]")
@shared.overwrite
def classify(table: str, out: Path | None, overwrite: bool, **options: Any) -> None:
    """Call the significant tests in any table of p-values or Bayes factors.

    TABLE (CSV, TSV or xlsx) must hold every test that was made. It is written again as it was, with the columns
    probability, qvalue and significant added.

    \b
    Examples:
      rnaseqmht classify deseq2.csv --pvalues pvalue --out called.tsv
      rnaseqmht classify gwas.tsv.gz --pvalues P --method by --fdr 0.01 --out called.tsv.gz
    """
    from rnaseqmht.io.tables import read_table

    if out:
        check_table_writable(out, overwrite, [table, options["network"]])
    tests = read_table(table)
    if not (columns := shared.given(options, "log_bf", "pvalues")):
        raise InputError(f"Name a column with --pvalues or --log-bf. The columns are: {listing(tests.columns, 20)}.")
    evidence = {kind: _numbers(tests, column) for kind, column in columns.items()}
    calls = mht.classify(**evidence, **shared.given(options, "method", "fdr", "network"))
    summary = f"{calls['significant'].sum():,} of {calls['qvalue'].count():,} tests are significant"
    click.echo(f"{summary} (method: {calls.attrs['method']}).", err=True)
    while calls.columns.isin(tests.columns).any():
        calls = calls.add_prefix("mht_")
    tests = tests.join(calls)
    if out:
        write_table(tests, out)
    else:
        tests.to_csv(sys.stdout, sep="\t", index=False, na_rep="NA")


def _numbers(tests: pd.DataFrame, column: str) -> pd.Series:
    from rnaseqmht.io.numerals import to_numbers
    from rnaseqmht.io.tables import MISSING

    if column not in tests:
        raise unknown("column", column, tests.columns)
    if list(tests.columns).count(column) > 1:
        raise InputError(f"More than one column is named {column!r}. Rename all but one.")
    numbers = to_numbers(tests[column])
    if len(words := tests[column][numbers.isna() & ~tests[column].isin([*MISSING, "."])]):
        raise InputError(
            f"The column {column!r} holds {listing(words.unique(), 3)}, first in row {words.index[0] + 1} below the "
            "header. Give exact numbers, with NA for a missing test."
        )
    return numbers
