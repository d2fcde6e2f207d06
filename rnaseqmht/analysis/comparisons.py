"""The named tests of a study, from the ways that users give them."""

from __future__ import annotations

import itertools
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import pandas as pd

from rnaseqmht.design import contrasts
from rnaseqmht.design.columns import Factor, read_factor
from rnaseqmht.design.levels import level_order
from rnaseqmht.errors import InputError, unknown

MAX_COMPARISONS = 500
_OWN_OPTIONS = ("contrast", "term", "within", "min_log2_fc", "fdr")


@dataclass(frozen=True)
class Pairwise:
    """Comparisons between the levels of a column, which are not known until there are samples. See `pairwise`."""

    column: str
    against: object = None
    within: str | None = None


def pairwise(column: str, against: object = None, *, within: str | None = None) -> Pairwise:
    """Every pair of a column's levels, as contrasts for `rank_all`.

    Each is named like ``"Day8 vs Day0"``, the later level over the earlier. Levels go by a categorical's own order,
    or by the number in which they differ, or else by their first place in the sample sheet.

    Parameters
    ----------
    column
        A column of the sample sheet.
    against
        A reference level. Each other level is then compared with it alone.
    within
        Another column, at each of whose levels the pairs are compared, as in ``"treated vs control at hours 6"``.
        The design must have the interaction of the two.

    Examples
    --------
    >>> import rnaseqmht as mht
    >>> list(mht.rank_all(mht.datasets.example(), "~ condition + (1|patient)", mht.pairwise("condition")))
    ['treated vs control']
    """
    if not isinstance(column, str) or not isinstance(within, str | None):
        raise InputError('pairwise takes names of columns, as in pairwise("condition", within="time").')
    return Pairwise(column, against, within)


@dataclass(frozen=True)
class Comparison:
    """One test of a study."""

    name: str | None  # None if the words of its hypothesis are to name it
    arguments: dict[str, Any] = field(default_factory=dict)  # of `Fit.rank`
    source: Pairwise | None = None  # what it was one pair of

    @property
    def factors(self) -> set[str]:
        """The columns whose levels it names."""
        return contrasts.columns_used_by_level(self.arguments.get("contrast"), self.arguments.get("within"))

    def with_options(self, options: dict[str, Any]) -> Comparison:
        """The test with the options of the whole study, where it has none of its own."""
        arguments = options | self.arguments
        if all(isinstance(each.get("within"), Mapping) for each in (options, self.arguments)):
            arguments["within"] = {**options["within"], **self.arguments["within"]}
        return replace(self, arguments=arguments)


def comparisons(asked: object, samples: pd.DataFrame, sheet_order: Sequence[str] = ()) -> list[Comparison]:
    """The tests that the `contrasts` argument of `rank_all` asks for, in order."""
    entries = list(_entries(asked))
    several_columns = len({entry.column for _, entry in entries if isinstance(entry, Pairwise)}) > 1
    found: list[Comparison] = []
    for name, entry in entries:
        if isinstance(entry, Pairwise):
            prefix = f"{name}: " if name else f"{entry.column} " * several_columns
            found += itertools.islice(_pairs(entry, samples, sheet_order, prefix), MAX_COMPARISONS + 1)
        else:
            found.append(Comparison(name, _arguments(entry)))
    if not found:
        raise InputError('Say what to test, as in {"early": ("time", "Day4", "Day0")} or mht.pairwise("time").')
    if len(found) > MAX_COMPARISONS:
        raise InputError(
            f"A study takes at most {MAX_COMPARISONS} contrasts. Compare each level with one reference, or test the "
            "whole term."
        )
    return found


def _has_own_options(entry: object) -> bool:
    return isinstance(entry, Mapping) and any(key in entry for key in ("contrast", "term"))


def _entries(asked: object) -> Iterator[tuple[str | None, object]]:
    """Lists hold several tests and mappings name them. A tuple is one contrast, as it is for `rank_genes`."""
    if isinstance(asked, list) or (isinstance(asked, tuple) and any(isinstance(part, Pairwise) for part in asked)):
        for part in asked:
            yield from _entries(part)
    elif isinstance(asked, Mapping) and not (_has_own_options(asked) and asked.keys() <= set(_OWN_OPTIONS)):
        for name, entry in asked.items():
            if not isinstance(name, str) or not name.strip():
                raise InputError(f"The name of a contrast must be text, not {name!r}.")
            yield name, entry
    elif asked is not None:
        yield None, asked


def _arguments(entry: Any) -> dict[str, Any]:
    if isinstance(entry, str):  # the term of a numeric column is its slope
        return {"term": entry}
    if not _has_own_options(entry):
        return {"contrast": entry}
    for key in entry.keys() - set(_OWN_OPTIONS):
        raise unknown("option of one contrast", key, _OWN_OPTIONS)
    return dict(entry)


def _factor(samples: pd.DataFrame, column: str) -> Factor:
    if column not in samples:
        raise unknown("column", column, samples.columns)
    return read_factor(samples, column)


def _pairs(asked: Pairwise, samples: pd.DataFrame, sheet_order: Sequence[str], prefix: str) -> Iterator[Comparison]:
    factor = _factor(samples, asked.column)
    reference = None if asked.against is None else factor.level(asked.against)
    prefix = prefix or f"{asked.column} " * factor.is_numeric
    strata: dict[str | None, Any] = {None: slice(None)}
    if asked.within is not None:
        other = _factor(samples, asked.within)
        strata = {
            at: other.codes == other.levels.index(at)
            for at in map(other.level, level_order(samples[asked.within], sheet_order))
        }
    order, n_pairs = list(map(factor.level, level_order(samples[asked.column], sheet_order))), 0
    for at, rows in strata.items():
        present = {factor.levels[code] for code in factor.codes[rows]}
        levels = [level for level in order if level in present]
        if reference is None:
            pairs: Any = ((a, b) for b, a in itertools.combinations(levels, 2))
        else:
            pairs = [(a, reference) for a in levels if a != reference and reference in levels]
        for a, b in pairs:
            n_pairs += 1
            name, arguments = f"{prefix}{a} vs {b}", dict[str, Any](contrast=(asked.column, a, b))
            if at is not None:
                name, arguments["within"] = f"{name} at {asked.within} {at}", {asked.within: at}
            yield Comparison(name, arguments, asked)
    if not n_pairs:
        where = f" at any one {asked.within}" if asked.within else ""
        raise InputError(f"The column {asked.column!r} has no two levels to compare{where}.")
