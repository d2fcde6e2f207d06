"""Run studies of the paper and the thesis. Each writes its tables and figures to OUT/NAME."""

import pkgutil
from pathlib import Path

import click

from rnaseqmht.errors import InputError
from rnaseqmht.studies.study import Run

STUDIES = {
    "paper-training": "paper_training:STUDY",
    "paper-normal": "paper_normal:STUDY",
    "paper-poisson": "paper_poisson:STUDY",
    "paper-genes": "paper_genes:STUDY",
    "thesis-1.1": "thesis_mice:POWER",
    "thesis-1.2": "thesis_mice:ONE_PROBLEM",
    "thesis-1.3": "thesis_mice:HUNDRED_TESTS",
    "thesis-1.4": "thesis_mice:THOUSAND_TESTS",
    "thesis-2": "thesis_normal:STUDY",
}


def write(name: str, run: Run, out: Path) -> list[Path]:
    """Run one study into its own folder under `out`, and return the files written."""
    return pkgutil.resolve_name(f"rnaseqmht.studies.{STUDIES[name]}").write(run, out / name)


@click.command(help=__doc__)
@click.argument("names", nargs=-1, required=True, type=click.Choice(list(STUDIES)))
@click.option(
    "--size",
    type=click.Choice(["quick", "full"]),
    default="quick",
    show_default=True,
    help="Quick takes about a minute at most. Full is the published size, and can take days.",
)
@click.option("--seed", type=click.IntRange(0, 2**32 - 1), default=0, show_default=True)
@click.option("--out", type=click.Path(file_okay=False, path_type=Path), default="studies", show_default=True)
def main(names: tuple[str, ...], size: str, seed: int, out: Path) -> None:
    try:
        for name in names:
            for path in write(name, Run(full=size == "full", seed=seed), out):
                click.echo(path)
    except (InputError, OSError) as error:
        raise click.UsageError(str(error)) from error


if __name__ == "__main__":
    main()
