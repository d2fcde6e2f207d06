"""From a contrast or a term, in the user's words, to a hypothesis about a design's coefficients."""

import re
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from rnaseqmht.design.build import Design
from rnaseqmht.design.columns import Covariate, Factor, as_number
from rnaseqmht.design.effects import Variables, Weights, combine, each_level, slope, spread, weigh
from rnaseqmht.design.estimable import ROUNDING, is_estimable, not_estimable, observed_part
from rnaseqmht.design.expressions import quote
from rnaseqmht.design.fixed import row_products
from rnaseqmht.design.formula import term_name
from rnaseqmht.design.terms import Hypothesis
from rnaseqmht.errors import InputError, unknown

Contrast = str | Sequence[Any] | Mapping[str, float]
Within = Mapping[str, object]


def hypothesis(
    design: Design, contrast: Contrast | None = None, term: str | None = None, within: Within | None = None
) -> Hypothesis:
    """The null hypothesis that a contrast, or a whole term, is zero.

    Factors that interact with the tested columns are averaged with equal weight on each level, and covariates are
    held at their mean, so that no result depends on a reference level.

    Parameters
    ----------
    design
        From `build_design`.
    contrast
        ``(column, a, b)`` for a over b; a numeric column's name for its slope; two such triples for a difference of
        differences; ``(column, {level: weight})``; or ``{coefficient: weight}``.
    term
        A term of the formula, such as ``"time"`` or ``"strain:minute"``, in place of a contrast.
    within
        ``{column: level or value}`` at which to hold other columns.

    Examples
    --------
    >>> import pandas as pd
    >>> from rnaseqmht.design.build import build_design
    >>> design = build_design("~ tissue", pd.DataFrame({"tissue": ["normal", "tumour"] * 2}))
    >>> test = hypothesis(design, ("tissue", "normal", "tumour"))
    >>> test.label, test.matrix.tolist()
    ('tissue: normal over tumour', [[0.0, -1.0]])
    """
    if (contrast is None) == (term is None):
        raise InputError('Give either contrast=("condition", "treated", "control") or term="condition", and not both.')
    if isinstance(contrast, Mapping):
        if within:
            raise InputError("within= does not apply to weights on coefficients. Use (column, {level: weight}).")
        return _coefficients(design, contrast)
    levels = None
    if term is not None:
        tested = _term_weights(design, term)
        title = f"any effect of {':'.join(tested)}"
    else:
        parts = _parts(contrast)
        tested = {part[0]: _contrast_weights(design, *part) for part in parts}
        if len(tested) < len(parts):
            raise InputError(f"Both differences are in {parts[0][0]}. Write ({parts[0][0]!r}, {{level: weight}}).")
        title = " by ".join(weights.names[0] for weights in tested.values())
        if len(parts) == 1 and len(parts[0]) == 3:
            variable = next(iter(_variables(design, parts[0][0]).values()))
            levels = (variable.level(parts[0][1]), variable.level(parts[0][2]))
    held = {column: _hold(design, column, value, list(tested)) for column, value in _checked(within).items()}
    _require_interaction(design, list(tested))
    rows, names = combine(design.fixed, [*tested.values(), *held.values()])
    if rows[:, 0].any():  # "~ a:b" without its margins: each cell against the mean of cells
        rows, names = rows - rows.mean(axis=0), [f"{name} over the mean" for name in names]
    if term is not None and len(tested) > 1:
        rows, names = observed_part(design.fixed, rows, names)
    if not is_estimable(design.fixed, rows):
        raise not_estimable(design, title, tested, held)
    rows[:, 0] = 0
    title = names[0] if term and len(rows) == 1 else ", ".join([title, *(w.names[0] for w in held.values())])
    matrix = rows[:, design.fixed.kept] + 0.0  # no negative zeros
    return Hypothesis(title, matrix, tuple(names) if len(rows) > 1 else (title,), next(iter(tested)), levels)


def columns_used_by_level(contrast: Contrast | None, within: Within | None = None) -> set[str]:
    """The columns whose levels a contrast names, which must be read as factors.

    In `within`, a number with a decimal point is a value of a covariate, and anything else is a level.

    Examples
    --------
    >>> sorted(columns_used_by_level(("group", 2, 1), {"minute": 30, "age": 50.0}))
    ['group', 'minute']
    """
    parts = [] if contrast is None or isinstance(contrast, Mapping) else _parts(contrast)
    held = {column for column, value in _checked(within).items() if "." not in str(value) or np.isnan(as_number(value))}
    return held | {part[0] for part in parts if len(part) > 1}


def _checked(within: Within | None) -> Within:
    if not isinstance(within, Mapping | None):
        raise InputError(f'within= takes a mapping such as {{"time": "T2"}}, not {within!r}.')
    return within or {}


def _parts(contrast: object) -> list[tuple]:
    """A contrast as one (column, ...) for each column that it involves."""
    match contrast:
        case str() | [str()]:
            return [(contrast if isinstance(contrast, str) else contrast[0],)]
        case [str(column), Mapping() as weights]:
            return [(column, weights)]
        case [str(column), a, b]:
            return [(column, a, b)]
        case [first, second] if not isinstance(first, str) or not isinstance(second, str):
            if all(isinstance(part, Sequence) for part in (first, second)):
                return _parts(first) + _parts(second)
    raise InputError(
        f'Cannot read the contrast {contrast!r}. Write ("condition", "treated", "control"), the name of a numeric '
        "column, two such triples, (column, {level: weight}) or {coefficient: weight}."
    )


def _variables(design: Design, column: str) -> Variables:
    if variables := design.fixed.of_column(column):
        return variables
    choices = dict.fromkeys(variable.column for variable in design.fixed.variables.values())
    error = unknown("fixed effect", column, choices)
    raise InputError(f'{error} A column can be tested only if it is a fixed term of the formula "{design.formula}".')


def _contrast_weights(design: Design, column: str, *levels: Any) -> Weights:
    if not levels:
        column = next((key.column for key in design.fixed.variables if key.text == column), column)
    variables = _variables(design, column)
    variable = next(iter(variables.values()))
    if not levels:
        if per_unit := slope(variables):
            return per_unit
        raise InputError(
            f"{column} has no single slope: it was read as {design.readings[column]}. Compare two of its values with "
            f"contrast=({column!r}, a, b), or test it whole with term={column!r}."
        )
    if all(isinstance(v, Covariate) and v.expression.is_bare for v in variables.values()):
        raise InputError(
            f"{column} was fitted as a slope, so it has no levels to compare. Write C({quote(column)}) in the formula "
            f"to make it a factor, or test the slope with contrast={column!r}."
        )
    if len(levels) == 2:
        a, b = map(variable.level, levels)
        if a == b:
            raise InputError(f"The contrast compares {column} {a!r} with itself. Name two different levels.")
        return weigh(variables, levels, [1, -1], [f"{column}: {a} over {b}"])
    weights = _numeric_weights(levels[0])
    if abs(weights.sum()) > ROUNDING * np.abs(weights).max():
        raise InputError(
            f"The weights on {column} add up to {weights.sum():g}, but a comparison needs 0, as in 1, -0.5, -0.5."
        )
    return weigh(variables, list(levels[0]), weights, [f"{column}: {_weighted_sum(levels[0])}"])


def _numeric_weights(weights: Mapping) -> np.ndarray:
    values = np.array([as_number(weight) for weight in weights.values()])
    if not np.isfinite(values).all() or not values.any():
        raise InputError(f"A contrast's weights must be numbers, and not all zero, but they are {dict(weights)!r}.")
    return values


def _weighted_sum(weights: Mapping) -> str:
    return " ".join(f"{as_number(weight):+.3g} {name}" for name, weight in weights.items())


def _coefficients(design: Design, contrast: Mapping[str, float]) -> Hypothesis:
    fixed = design.fixed
    scales = [row_products(fixed.variables[key].scale[None] for key in block)[0] for block in fixed.blocks]
    names, row = fixed.names, np.zeros(len(fixed.names))
    for name, weight in zip(contrast, _numeric_weights(contrast), strict=True):
        if name not in names[1:] and (weight or name != names[0]):
            error = unknown("coefficient", name, design.columns[1:])
            raise InputError(f"{error} To put weights on levels, write contrast=(column, {{level: weight}}).")
        row[names.index(name)] = weight
    row /= np.concatenate([[1], *scales])
    title = _weighted_sum(contrast)
    if not is_estimable(fixed, row):
        raise not_estimable(design, title, {}, {})
    block = [block for block, scale in zip(fixed.blocks, scales, strict=True) for _ in scale][np.argmax(row != 0) - 1]
    return Hypothesis(title, row[None, fixed.kept], (title,), block[0].column)


def _term_weights(design: Design, text: str) -> dict[str, Weights]:
    def spelling(name: str) -> list[str]:
        return sorted(re.sub(r"[\s`]", "", name).split(":"))

    fixed = design.fixed
    terms = {":".join(key.column for key in term): term for term in fixed.terms}
    # A term is tested through all functions of its columns, so I(dose**2) beside dose has no test of its own.
    alone = {term_name(term): term for term in fixed.terms if all(len(fixed.of_column(k.column)) == 1 for k in term)}
    term = next((term for name, term in (terms | alone).items() if spelling(name) == spelling(str(text))), None)
    if term is None:
        raise unknown("fixed term", text, terms)
    margins = {frozenset(), *(frozenset(key.column for key in other) for other in fixed.terms)}
    weights = {}
    for key in term:
        variable, variables = fixed.variables[key], fixed.of_column(key.column)
        # In "~ a + a:b" the term a:b is the effect of b at each level of a, and not only their interaction.
        if isinstance(variable, Factor) and frozenset(other.column for other in term if other != key) not in margins:
            weights[key.column] = each_level(variable, variables)
        else:
            weights[key.column] = spread(variables)
    return weights


def _hold(design: Design, column: str, value: object, tested: list[str]) -> Weights:
    if column in tested:
        raise InputError(f"{column} cannot be both tested and held fixed by within=.")
    variables = _variables(design, column)
    _require_interaction(design, [*tested, column])
    return weigh(variables, [value], [1], [f"at {column} {next(iter(variables.values())).level(value)}"])


def _require_interaction(design: Design, columns: list[str]) -> None:
    if not any(set(columns) <= {key.column for key in term} for term in design.fixed.terms):
        raise InputError(
            f'In "{design.formula}" the effect of {columns[0]} is the same for every {columns[-1]}. To let it differ, '
            f"put {' * '.join(map(quote, columns))} in the formula."
        )
