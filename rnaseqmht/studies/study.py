"""What a study is, and how its tables and figures are written."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from itertools import product
from pathlib import Path
from typing import Any, TypeVar

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from rnaseqmht.errors import InputError
from rnaseqmht.files import atomic

T = TypeVar("T")
Tables = dict[str, pd.DataFrame]


@dataclass(frozen=True)
class Run:
    """How a study is run."""

    full: bool = False  # at the published size
    seed: int = 0
    only_calibrated: bool = False  # on the same problems, but with none of the other methods

    def size(self, quick: T, full: T) -> T:
        """The setting for this run's size."""
        return full if self.full else quick

    def rng(self) -> np.random.Generator:
        """A fresh generator."""
        return np.random.default_rng(self.seed)

    def wants(self, method: str) -> bool:
        """Whether this run includes a method."""
        return not self.only_calibrated or method.startswith("calibrated")


@dataclass(frozen=True)
class Study:
    """Figures are drawn from the tables alone, so that part of a table can be computed again."""

    compute: Callable[[Run], Tables]
    draw: Callable[[Tables], dict[str, Figure]]

    def write(self, run: Run, folder: Path) -> list[Path]:
        """Run the study and write its files. With `only_calibrated`, other methods keep the rows they have there."""
        if run.only_calibrated and not any(folder.glob("*.tsv")):
            raise InputError(f"There are no tables to update in {folder}. Run the whole study there first.")
        folder.mkdir(parents=True, exist_ok=True)
        tables = self.compute(run)
        if run.only_calibrated:
            earlier = {path.stem: pd.read_csv(path, sep="\t") for path in folder.glob("*.tsv")}
            tables = earlier | {name: _update(earlier[name], table, run) for name, table in tables.items()}
        written = []
        for name, table in tables.items():
            written.append(folder / f"{name}.tsv")
            with atomic(written[-1]) as temporary:
                table.to_csv(temporary, sep="\t", index=False, float_format="%.5g")
        for name, figure in self.draw(tables).items():
            written.append(folder / f"{name}.png")
            with atomic(written[-1]) as temporary:
                figure.savefig(temporary, dpi=90)
        return written


def _update(earlier: pd.DataFrame, table: pd.DataFrame, run: Run) -> pd.DataFrame:
    if "method" not in table:
        return table
    return pd.concat([earlier[~earlier["method"].map(run.wants)], table], ignore_index=True)


def grid(**levels: Iterable[Any]) -> list[dict[str, Any]]:
    """Every combination of the levels, as keyword arguments."""
    return [dict(zip(levels, values, strict=True)) for values in product(*levels.values())]


def stack(parts: Iterable[tuple[Mapping[str, Any], pd.DataFrame]]) -> pd.DataFrame:
    """One table from pairs of a scenario and its results, with the scenario in the first columns."""
    return pd.concat([table.assign(**scenario)[[*scenario, *table]] for scenario, table in parts], ignore_index=True)
