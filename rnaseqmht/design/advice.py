"""The search for the formula that works and gives up least of the one that does not."""

import heapq
import itertools
from collections.abc import Callable, Collection, Iterable

from rnaseqmht.design.formula import Formula
from rnaseqmht.design.names import kinds_in_name
from rnaseqmht.errors import InputError

MAX_CURES_TRIED = 16
_MOST_MARGINS = 500  # of the fixed terms. No formula near a larger one works, and each try would take a second


class UnfitDesign(InputError):
    """The experiment cannot support the formula. `cures` are formulas that it might support, best first."""

    def __init__(self, message: str, cures: Iterable[Formula] = ()) -> None:
        super().__init__(message)
        self.cures = list(cures)


def nearest_that_works(
    formula: Formula, cures: Iterable[Formula], tested: Collection[str], attempt: Callable[[Formula], object]
) -> Formula | None:
    """Of the `cures`, and of the cures for those, the first in order of loss for which `attempt` raises no error."""
    if sum(2 ** len(term) for term in formula.fixed) > _MOST_MARGINS:
        return None
    queue: list[tuple[tuple[int, ...], int, Formula]] = []
    seen, order, needed = {formula}, itertools.count(), formula.fixed_columns & set(tested)
    for _ in range(MAX_CURES_TRIED):
        for cure in cures:
            if cure not in seen and cure.fixed and needed <= cure.fixed_columns:
                seen.add(cure)
                heapq.heappush(queue, (_loss(formula, cure), next(order), cure))
        if not queue:
            break
        cure = heapq.heappop(queue)[-1]
        try:
            attempt(cure)
        except InputError as error:
            cures = getattr(error, "cures", [])
        else:
            return cure
    return None


def _loss(formula: Formula, cure: Formula) -> tuple[int, ...]:
    """What the cure gives up, the gravest first: pairings and times, a time's fixed effects, and then all else."""
    times = {column for column in formula.columns if "time" in kinds_in_name(column)}
    pairings = {column for column in formula.columns if "subject" in kinds_in_name(column)}
    pairings |= {key.column for spec in formula.random for key in spec.groups}
    lost = formula.columns - cure.columns
    interactions = {term for term in formula.fixed if len(term) > 1} - set(cure.fixed)
    untestable = formula.fixed_columns - cure.fixed_columns
    moved = len(untestable) + len(set(formula.random) - set(cure.random))
    return len(lost & (times | pairings)), len(untestable & times), len(lost), len(interactions), moved
