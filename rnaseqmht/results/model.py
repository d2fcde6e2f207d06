"""A ranking's design and hypothesis as arrays, also where it was loaded from a file."""

from __future__ import annotations

import re
from typing import TYPE_CHECKING, Any

import numpy as np

from rnaseqmht.design.build import Design, build_design
from rnaseqmht.design.contrasts import hypothesis
from rnaseqmht.errors import InputError
from rnaseqmht.results.wording import SLOPE, WHOLE_TERM

if TYPE_CHECKING:
    from rnaseqmht.results.ranking import Ranking

_WEIGHT = r"[+-]\d[\d.]*(?:e[+-]\d+)?"


def model_of(ranking: Ranking) -> tuple[Design, np.ndarray]:
    """The design, and the tested combinations of its columns as (effects, columns).

    They are rebuilt even where the fit is at hand, so that a stored ranking gives the same results.
    """
    analysis, stored = ranking.analysis, ranking.hypothesis_matrix
    factors = [column for column, reading in analysis.readings.items() if reading.startswith("a factor")]
    try:
        design = build_design(analysis.design, ranking.samples, factors)
        if stored is not None and set(stored.columns) == set(design.columns):
            return design, stored[list(design.columns)].to_numpy(float)
        return design, hypothesis(design, **_arguments(ranking)).matrix
    except InputError as error:
        raise InputError(f"The ranking's test cannot be rebuilt, so rank the genes again. {error}") from None


def _arguments(ranking: Ranking) -> dict[str, Any]:
    """What was asked, read back from its words, which are all that format 1 kept."""
    analysis = ranking.analysis
    columns = sorted(analysis.readings, key=len, reverse=True)
    starts = f"(?=(?:{'|'.join(map(re.escape, columns))}):? |{SLOPE})"
    test, *held = re.split(f", at {starts}", analysis.hypothesis)

    def split(words: str) -> tuple[str, str]:
        """The column that the words start with, and the rest."""
        column = next((name for name in columns if words.startswith((f"{name} ", f"{name}: "))), "")
        return column, words.removeprefix(column).removeprefix(":").removeprefix(" ")

    def weights(words: str) -> dict[str, float]:
        return {name: float(weight) for weight, name in re.findall(f"({_WEIGHT}) (.+?)(?= {_WEIGHT} |$)", words)}

    def part(words: str) -> Any:
        if words.startswith(SLOPE):
            return (words.removeprefix(SLOPE),)
        column, rest = split(words)
        if not re.match(f"{_WEIGHT} (?!over )", rest):
            return column, *rest.partition(" over ")[::2]
        rounded = weights(rest)
        if not column:
            return rounded
        return column, {level: weight - np.mean(list(rounded.values())) for level, weight in rounded.items()}

    within = dict(map(split, held))
    if test.startswith(WHOLE_TERM):
        return {"term": test.removeprefix(WHOLE_TERM), "within": within}
    if analysis.levels is not None:
        return {"contrast": (analysis.column, *analysis.levels), "within": within}
    parts = [part(words) for words in re.split(f"(?: by |, ){starts}", test)]
    return {"contrast": parts[0] if len(parts) == 1 else parts, "within": within}
