"""What an experiment can still show when some combinations of levels have no samples."""

import numpy as np

from rnaseqmht.design.build import Design
from rnaseqmht.design.columns import Factor
from rnaseqmht.design.effects import Weights, combine, weigh
from rnaseqmht.design.fixed import FixedEffects
from rnaseqmht.errors import InputError, listing

ROUNDING = 1e-7


def is_estimable(fixed: FixedEffects, rows: np.ndarray) -> bool:
    """Whether the samples determine these rows over the full matrix."""
    return bool(np.abs(rows @ fixed.null_space).max(initial=0) < ROUNDING * np.abs(rows).max(initial=0))


def observed_part(fixed: FixedEffects, rows: np.ndarray, names: list[str]) -> tuple[np.ndarray, list[str]]:
    """The part of an interaction that cells with samples can show: their departures from an additive fit."""
    noise = ROUNDING * np.abs(rows).max()
    if not is_estimable(fixed, rows):
        unknowable = rows @ fixed.null_space
        rows = rows - unknowable @ (np.linalg.pinv(unknowable, rcond=ROUNDING) @ rows)
    shown = np.flatnonzero(np.abs(rows).max(axis=1) > noise)
    if np.linalg.matrix_rank(rows, tol=noise) == 1:
        shown = shown[:1]
    return rows[shown], [names[i] for i in shown]


def not_estimable(design: Design, title: str, tested: dict[str, Weights], held: dict[str, Weights]) -> InputError:
    """The error for a hypothesis that needs empty cells, with the levels at which it does not."""
    fixed = design.fixed
    problem = f'"{title}" cannot be estimated: some combinations of levels in "{design.formula}" have no samples.'
    for factor in fixed.variables.values():
        if not tested or not isinstance(factor, Factor) or factor.column in tested:
            continue
        possible = []
        for level in factor.levels:
            weights = tested | held | {factor.column: weigh(fixed.of_column(factor.column), [level], [1], [level])}
            if is_estimable(fixed, combine(fixed, list(weights.values()))[0]):
                possible.append(level)
        if possible:
            return InputError(
                f"{problem} It can be at {factor.column} {listing(possible)}: add "
                f"within={{{factor.column!r}: {possible[0]!r}}}, or leave the interaction out."
            )
    return InputError(f"{problem} Leave the interaction out. Subjects nested in groups belong in (1|subject).")
