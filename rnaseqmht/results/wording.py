"""A ranking's question and its numbers, in words that need no knowledge of formulas."""

from __future__ import annotations

import re
from typing import TYPE_CHECKING

import numpy as np

if TYPE_CHECKING:
    from rnaseqmht.results.ranking import Ranking

WHOLE_TERM, SLOPE = "any effect of ", "per unit of "
ASIDE = re.compile("(?=, at |, without )")  # begins what a hypothesis holds fixed or leaves out


def tested_columns(ranking: Ranking) -> list[str]:
    """The columns of the sample sheet whose effect is tested, in the order of the hypothesis."""
    analysis = ranking.analysis
    test = ASIDE.split(analysis.hypothesis)[0]
    # A hypothesis names a column at the start of each of its parts, or after the words for a term or a slope.
    before = f"(?:^|{WHOLE_TERM}|{SLOPE}(?:\\w+\\()?|, | by |(?<=\\S):)"
    places = {name: re.search(f"{before}{re.escape(name)}(?!\\w)", test) for name in analysis.readings}
    found = sorted((match.end(), name) for name, match in places.items() if match and name in ranking.samples)
    return [name for _, name in found] or [name for name in [analysis.column] if name and name in ranking.samples]


def held_columns(ranking: Ranking) -> list[str]:
    """The columns that the test holds at one level."""
    return [name for name in ranking.analysis.readings if f", at {name} " in ranking.analysis.hypothesis]


def _compared(ranking: Ranking) -> tuple[str, str] | None:
    """The two levels, or combinations of levels, of "a over b"."""
    start = re.escape(":".join(tested_columns(ranking)))
    cells = re.fullmatch(f"{start}:? (.+) over (.+)", ASIDE.split(ranking.analysis.hypothesis)[0])
    return ranking.analysis.levels or (cells and (cells[1], cells[2]))


def _differenced(ranking: Ranking) -> list[str]:
    """The tested columns across which a whole term's effects are differences; they are taken at each level of the rest.

    An interaction's effect reads "strain wt over mut, minute 0 over the mean", and a nested term's "minute 0, strain
    wt over mut". A term with no margins compares all its combinations of levels, and has no such column.
    """
    columns = tested_columns(ranking)
    if ranking.effects is None or len(columns) < 2:
        return columns
    names = ranking.effects.columns.unique(0)
    parts = ASIDE.split(names[0])[0].split(", ")
    differences = [part for part in parts if " over " in part or part.startswith(SLOPE)]
    found = [
        name
        for name in columns
        if any(re.match(f"(?:{SLOPE}(?:\\w+\\()?)?{re.escape(name)}(?!\\w)", part) for part in differences)
    ]
    tested = (
        ranking.hypothesis_matrix
        if ranking.hypothesis_matrix is not None
        else ranking.effects.xs("log2_fc", axis=1, level=1)
    )
    # Effects over one mean of them all have just one constraint: they add up to zero.
    is_one_mean = (
        names[0].count(" over the mean") == len(differences) == 1
        and np.linalg.matrix_rank(tested.to_numpy(), rtol=1e-6) == len(names) - 1
    )
    return [] if is_one_mean else found


def question(ranking: Ranking) -> str:
    """What the test asks of each gene, as a question."""
    analysis, columns = ranking.analysis, tested_columns(ranking)
    test, *asides = ASIDE.split(analysis.hypothesis)
    ending = "".join(asides) + "?"
    if levels := _compared(ranking):
        return f"Which genes differ between {levels[0]} and {levels[1]}{ending}"
    across = _differenced(ranking)
    if at := [name for name in columns if name not in across]:
        if not across:
            return f"Which genes differ between any combinations of {' and '.join(at)}{ending}"
        return f"Which genes change with {' by '.join(across)} at any level of {' and '.join(at)}{ending}"
    if len(columns) > 1:
        return f"In which genes does the effect of {columns[0]} depend on {' and '.join(columns[1:])}{ending}"
    if columns and test.startswith(SLOPE):
        return f"Which genes rise or fall with {columns[0]}{ending}"
    if columns and test.startswith(WHOLE_TERM):
        return f"Which genes change with {columns[0]}, in any pattern{ending}"
    return f"Which genes differ in this comparison: {test}{ending}"


def is_range(ranking: Ranking) -> bool:
    """A whole term's `log2_fc` is the range of its effects; in a ranking of format 1 it is the strongest of them."""
    return ranking.effects is not None and "log2_fc_raw" in ranking.table


def size_of_change(ranking: Ranking) -> str:
    """What a gene's `log2_fc` is, for a whole term."""
    return "the highest effect minus the lowest" if is_range(ranking) else "its strongest effect"


def effect_label(ranking: Ranking) -> str:
    """What `log2_fc` is, short enough for an axis."""
    analysis = ranking.analysis
    if ranking.effects is not None:
        return "log2 range, highest minus lowest" if is_range(ranking) else "Strongest log2 fold change"
    if levels := _compared(ranking):
        return f"log2 fold change, {levels[0]} over {levels[1]}"
    if len(tested_columns(ranking)) > 1:
        return "Difference of log2 fold changes"
    return f"log2 fold change {analysis.hypothesis}" if analysis.hypothesis.startswith(SLOPE) else "log2 fold change"


def effect_meaning(ranking: Ranking) -> str:
    """How to read `log2_fc` and, for a whole term, each effect."""
    analysis, columns = ranking.analysis, tested_columns(ranking)
    if ranking.effects is None:
        if levels := _compared(ranking):
            a, b = levels
            return f"A log2 fold change of +1 means twice as much in {a} as in {b}, and -1 half as much."
        if len(columns) > 1:
            return (
                f"The log2 fold change is a difference of differences ({analysis.hypothesis}): +1 means that the fold "
                f"change with {columns[0]} is twice as large, and 0 that it does not depend on {columns[-1]}."
            )
        if analysis.hypothesis.startswith(SLOPE):
            return f"The log2 fold change is a slope: +1 means a doubling {analysis.hypothesis}, and -1 a halving."
        return f"A log2 fold change of +1 is a doubling ({analysis.hypothesis}), and -1 a halving."
    across, names = _differenced(ranking), ranking.effects.columns.unique(0)
    # A column with two levels is named in every effect, as in "strain wt over mut, minute 30 over the mean".
    shared = set.intersection(*(set(ASIDE.split(name)[0].split(", ")) for name in names))
    ratio = min((part for part in shared if " over " in part or part.startswith(SLOPE)), default="")
    if len(columns) < 2 or not across:
        each = (
            'Each effect is the log2 expression in one group minus the average of all groups ("over the mean"): '
            "+1 is twice that average."
        )
    elif at := " and ".join(name for name in columns if name not in across):
        change = ratio or f"one level of {across[0]} over the mean of its levels"
        each = f"Each effect is the log2 fold change ({change}) at one level of {at}: +1 is twice as much."
    else:
        rest = " and ".join(name for name in columns if name not in (ratio or columns[0]).split(" over ")[0])
        change = ratio or f"one level of {columns[0]} over the mean of its levels"
        each = (
            f"Each effect is the log2 fold change ({change}) at one level of {rest or columns[-1]}, minus the average "
            'of these fold changes ("over the mean"). Effects near 0 mean parallel lines in the gene\'s chart.'
        )
    return f"{each} A gene's size of change is {size_of_change(ranking)}."
